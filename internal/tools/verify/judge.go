package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// judge runs the engine. The ProofReport of a green report is complete.
func (v *verification) judge(ctx context.Context, spec taskenv.CloneSpec, job check.Job) (task.CheckReport, error) {
	if report, err := check.Leaks(ctx, v.repo, v.secrets, job.Base, job.Commit); err != nil || !report.Green() {
		return report, err
	}
	clone, err := spec.LockScratch(ctx)
	if err != nil {
		return task.CheckReport{}, err
	}
	defer clone.Unlock()
	runner := clone.Runner()
	report, err := runner.Verify(ctx, job)
	if err == nil && lacksSomething(report) && job.Base != "" {
		known := len(spec.Record.Hosts())
		err = tryBase(ctx, runner, job, report)
		if err == nil && len(spec.Record.Hosts()) > known {
			// Another key has the runs that met a refusal made again.
			runner = clone.Runner()
			runner.EnvKey = "with the base's hosts"
			report, err = runner.Verify(ctx, job)
		}
	}
	if err != nil || !report.Green() {
		return report, cmp.Or(err, machineFault(report))
	}
	report.ProofReport, err = runner.Prove(ctx, job, report.ProofReport, spec.Limits)
	return report, err
}

// lacksSomething reports whether a red run may have lacked a host, a program or its set-up.
func lacksSomething(report task.CheckReport) bool {
	return !report.Green() && (report.Refusals.Values(task.AllowHost) != nil || setupFailed(report) ||
		slices.ContainsFunc(report.Findings, func(f task.Finding) bool { return strings.Contains(f.Problem, "code 127") }))
}

func setupFailed(report task.CheckReport) bool {
	return len(report.Results) == 1 && report.Results[0].Name == "setup" && report.Results[0].Red()
}

// tryBase runs the baseline with which a task begins, and which most changes can do without.
// That lets the change reach the hosts that the base does. It fails if neither can run here.
func tryBase(ctx context.Context, runner check.Runner, job check.Job, report task.CheckReport) error {
	if !runner.User.Trusted.Covers(job.Base, job.Suite) {
		return nil // The checks are the change's own.
	}
	_, err := runner.Baseline(ctx, job.Suite, job.Base)
	if missing, ok := errors.AsType[*check.MissingProgramError](err); ok {
		return fmt.Errorf("no verdict, since the check `%s` needs %s, which is not on PATH; install it, or give another command with --check", missing.Check.Run, missing.Program)
	}
	broken, ok := errors.AsType[*check.SetupError](err)
	switch {
	case !ok:
		return err
	case !setupFailed(report):
		return nil // The change mends it.
	case len(broken.Refusals.Causes()) > 0:
		err = fmt.Errorf("%w\n%s", err, broken.Refusals.Causes().Explain())
	}
	return fmt.Errorf("no verdict, since on the base too, %w", err)
}

// machineFault is set for a report that is red through no fault of the change.
func machineFault(report task.CheckReport) error {
	d := report.Diagnosis
	if d == nil || d.Class != task.Environment {
		return nil
	}
	// A remedy is worded for a task's question.
	remedy := strings.NewReplacer("answer from", "run this from", "you answer", "you run this").Replace(d.Remedy)
	if causes := report.Refusals.Causes(); len(causes) > 0 && !strings.Contains(remedy, causes.String()) {
		remedy += "\n" + causes.Explain()
	}
	return fmt.Errorf("no verdict, since the checks cannot run here: %s\n%s", d.First, remedy)
}
