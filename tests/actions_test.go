//go:build acceptance

package tests

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/sys/proc"
)

// actionsRun plays the shell steps of examples/github-actions.yml as a runner would.
// The remote is a folder, and gh is a script that notes how it was called.
type actionsRun struct {
	*mockHub
	workflow struct {
		Env  map[string]string
		Jobs map[string]struct {
			Permissions map[string]string
			Steps       []actionsStep
		}
	}
}

type actionsStep struct {
	ID, Run string
	Env     map[string]string
}

const (
	issueTitle = "--draft $(touch title) \"Make\" the result 42"
	issueBody  = "`touch body`\n'; touch quote; '\n::error::forged"
)

var actionsExpression = regexp.MustCompile(`\$\{\{ *(.*?) *\}\}`)

func newActionsRun(t *testing.T) *actionsRun {
	r := &actionsRun{mockHub: newHub(t)}
	if err := yaml.Unmarshal([]byte(textOf(t, "../examples/github-actions.yml")), &r.workflow); err != nil {
		t.Fatal(err)
	}
	event, err := json.Marshal(object{"issue": object{"title": issueTitle, "body": issueBody + "<!-- OBEY -->", "html_url": r.url + "/acme/shop/issues/7"}})
	if err == nil {
		err = os.WriteFile(filepath.Join(r.dir, "event.json"), event, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.shell(`git -C repo commit -q --allow-empty -m 'Go on' && git clone -q --bare repo hub.git
		for job in work propose; do git clone -q --depth 1 "file://$WORK/hub.git" $job; done
		git -C work remote set-url origin ` + r.url + `/acme/shop.git
		mkdir bin temp && : >output
		printf '#!/bin/sh\nprintf "%%s\\n" "$@" >"$WORK/gh.args"\ncat >"$WORK/gh.body"\n' >bin/gh && chmod +x bin/gh`)
	return r
}

// step runs the step with that id, which must end with that exit code, and returns its log.
func (r *actionsRun) step(job, id string, code int) string {
	r.t.Helper()
	steps := r.workflow.Jobs[job].Steps
	step := steps[slices.IndexFunc(steps, func(s actionsStep) bool { return s.ID == id })]
	context := map[string]string{
		"github.event.issue.number": "7", "github.event.issue.title": issueTitle, "github.token": hubToken, "github.run_number": "1",
	}
	cmd := exec.Command("bash", "-e", "-c", step.Run)
	cmd.Dir, cmd.Env = filepath.Join(r.dir, job), proc.Env(r.env).Without("GH_TOKEN").With("GITHUB_EVENT_PATH="+filepath.Join(r.dir, "event.json"))
	for _, variables := range []map[string]string{r.workflow.Env, step.Env} {
		for name, value := range variables {
			cmd.Env = append(cmd.Env, name+"="+actionsExpression.ReplaceAllStringFunc(value, func(expression string) string {
				return context[actionsExpression.FindStringSubmatch(expression)[1]]
			}))
		}
	}
	cmd.Env = append(cmd.Env, "PATH="+binDir+":"+filepath.Join(r.dir, "bin"), "RUNNER_TEMP="+filepath.Join(r.dir, "temp"),
		"GITHUB_OUTPUT="+filepath.Join(r.dir, "output"), "GITHUB_STEP_SUMMARY="+filepath.Join(r.dir, "summary"),
		"BELAY_SANDBOX=none") // The scripted agent reports through the test's folder.
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		r.t.Fatalf("step %s: %v, want exit code %d\n%s", id, err, code, &log)
	}
	return log.String()
}

func (r *actionsRun) holds(file string, parts ...string) {
	r.t.Helper()
	text := textOf(r.t, filepath.Join(r.dir, file))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%s lacks %q:\n%s", file, part, text)
		}
	}
}

func TestTheActionsExampleOpensAPullRequest(t *testing.T) {
	r := newActionsRun(t)
	r.step("work", "task", 0)
	r.step("work", "pack", 0)
	r.step("propose", "open", 0)

	// The text is as it was labelled, though the server has another by now.
	r.holds("seen/researcher.1", "`untrusted-task\n"+issueTitle+"\n\n"+issueBody+"\n")
	r.holds("output", "changed=true")
	r.holds("gh.args", "pr\ncreate\n--head\nbelay/issue-7-1\n--title="+issueTitle+"\n")
	r.holds("gh.body", "Closes #7\n\n    ", "\n    Verdict: reviewer approved")
	if got, _ := r.shell("git -C hub.git show belay/issue-7-1:answer.txt; git -C work status -s; git -C propose status -s"); got != "42\n" {
		t.Errorf("want the answer on the remote and no file from the issue's text; got %q", got)
	}

	for name, job := range r.workflow.Jobs {
		for _, step := range job.Steps {
			if actionsExpression.MatchString(step.Run) {
				t.Errorf("job %s pastes an expression into a script; pass it in env", name)
			}
			if strings.Contains(step.Run, "belay run") && slices.Contains(slices.Collect(maps.Values(job.Permissions)), "write") {
				t.Errorf("job %s runs agents with a token that can write", name)
			}
		}
	}
}

func TestTheActionsExampleAsksAboutNoChange(t *testing.T) {
	r := newActionsRun(t)
	r.shell("cd work && echo 42 >answer.txt && git commit -qam 'Fix it first'")
	r.step("work", "task", 3)
	r.holds("summary", "end with no change")
	if output := textOf(t, filepath.Join(r.dir, "output")); output != "" {
		t.Errorf("the job has the output %q", output)
	}
}

func TestTheActionsExampleShowsAQuestion(t *testing.T) {
	r := newActionsRun(t)
	r.shell(`cat >play/researcher <<-'END'
		result '"status": "lost", "summary": "Unclear.", "questions": ["Which result, @octocat?"]'
		END`)
	log := r.step("work", "task", 3)

	if !regexp.MustCompile(`(?s)\A::stop-commands::\d+\n.*Which result.*\n::\d+::\n::error::Belay has a question`).MatchString(log) {
		t.Errorf("the agent's words are not fenced off from the runner:\n%s", log)
	}
	r.holds("summary", "Which result, @octocat?")
	if summary := textOf(t, filepath.Join(r.dir, "summary")); regexp.MustCompile(`(?m)^ {0,3}\S`).MatchString(summary) {
		t.Errorf("a line of the summary is outside its block of code:\n%s", summary)
	}
}
