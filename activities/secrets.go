package activities

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/secret"
	"github.com/belay/belay/internal/task"
)

// keyVariables name the keys that only an agent may have.
func (s *site) keyVariables() []string {
	return append(agent.ProviderKeys(), agent.KeyVariables(s.launch.Agents)...)
}

// secrets are the credentials in the task's environment and copied files.
func (s *site) secrets() secret.Set {
	return secret.Gather(s.launch.Env, s.keyVariables(), s.repo.Root(), s.Copy)
}

// scrub takes the secrets out of what programs have written to a folder of the record.
func (s *site) scrub(dir string, since time.Time) error {
	secrets := s.secrets()
	if len(secrets.Certain()) == 0 {
		return nil
	}
	return record.Scrub(dir, since, secrets.Mask)
}

// masked is all that an activity hands to the history, without the secrets.
func masked[T any](secrets secret.Set, result T, err error) (T, error) {
	if err == nil {
		return maskedValue(secrets, result), nil
	}
	if stop := Halted(err); secrets.Mask(stop.Message) != stop.Message {
		err = halt(stop.Why, errors.New(secrets.Mask(stop.Message)), stop.Spent, maskedValue(secrets, stop.Aftermath))
	}
	return result, err
}

func maskedValue[T any](secrets secret.Set, value T) T {
	data, err := json.Marshal(value)
	var clean T
	if text := secrets.Mask(string(data)); err == nil && text != string(data) && json.Unmarshal([]byte(text), &clean) == nil {
		return clean
	}
	return value
}

// leaks is red if the change adds a secret that the base commit did not have.
func (s *site) leaks(ctx context.Context, commit task.Commit) (task.CheckReport, error) {
	report, secrets := task.CheckReport{Commit: commit}, s.secrets().Certain()
	if len(secrets) == 0 {
		return report, nil
	}
	diff := proc.NewCapture(maxDiffFile)
	if err := s.repo.Diff(ctx, diff, s.Base, commit); err != nil {
		return report, err
	}
	for _, file := range additions(diff.String()) {
		for _, c := range secrets {
			if !strings.Contains(file.text, c.Value) {
				continue
			}
			old, err := s.repo.Holds(ctx, s.Base, slices.MaxFunc(strings.Split(c.Value, "\n"), func(a, b string) int { return len(a) - len(b) }))
			if err != nil {
				return report, err
			}
			if !old {
				report.Findings = append(report.Findings, task.Finding{
					Where: file.name, Problem: "The change holds the secret value of " + c.Name + ".",
					Expected: "The code reads it from the environment, and tests use a made-up value.",
				})
			}
		}
	}
	if report.Findings != nil {
		report.Results = []task.CheckResult{{Name: "secrets", Outcome: task.CheckFailed}}
		report.Findings, report.Failures = task.CapFindings(report.Findings), len(report.Findings)
		report.Diagnosis = &task.Diagnosis{Class: task.BadCode, First: report.Findings[0].Line()}
	}
	return report, nil
}

// addition is the lines that a patch adds to one file.
type addition struct{ name, text string }

func additions(patch string) (files []addition) {
	for section := range strings.SplitSeq("\n"+patch, "\ndiff --git ") {
		header, hunks, _ := strings.Cut(section, "\n@@")
		_, name, _ := strings.Cut(header, "\n+++ ")
		var text strings.Builder
		for line := range strings.Lines(hunks) {
			if added, ok := strings.CutPrefix(line, "+"); ok {
				text.WriteString(added)
			}
		}
		files = append(files, addition{strings.TrimPrefix(strings.Trim(name, "\"\t"), "b/"), text.String()})
	}
	return files
}
