package taskenv

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// BaselineInput asks for the suite's result on the base commit.
type BaselineInput struct {
	Scope `json:"scope"`
	Suite task.Suite `json:"suite"`
	// Task is the task's text, which may name an optional check.
	Task string `json:"task,omitempty"`
}

// Baseline runs the checks on the base commit.
func (e *Env) Baseline(ctx context.Context, in BaselineInput) (report task.CheckReport, err error) {
	err = e.withChecks(ctx, func(_ *Clone, runner check.Runner) (err error) {
		runner.Task = in.Task
		report, err = runner.Baseline(ctx, in.Suite, e.Base)
		return err
	})
	return report, err
}

// CheckInput asks for the suite's result on a checkpoint.
type CheckInput struct {
	Scope   `json:"scope"`
	Suite   task.Suite      `json:"suite"`
	Commit  task.Commit     `json:"commit"`
	Allowed task.Exceptions `json:"allowed,omitzero"`
	// Task is the task's text: a test that it names is never excused.
	Task    string   `json:"task"`
	Protect []string `json:"protect,omitempty"`
	// Earlier are the rounds that have been checked before.
	Earlier []task.Checkpoint `json:"earlier,omitempty"`
	// Conflicts are the files that the worker was given with conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Lands has the checks run too that the change adds to belay.yaml.
	Lands bool `json:"lands,omitempty"`
	// Held are files to judge with the commit, which a person has yet to let into it.
	Held []string `json:"held,omitempty"`
	// Branch is set when a worker has had to fit a whole branch to its target.
	Branch *BranchWork `json:"branch,omitempty"`
	// Requested, if set, has a green report list what only a person may grant.
	Requested *task.Requested `json:"requested,omitempty"`
	// AffectedOnly allows a partial report.
	AffectedOnly bool `json:"affected_only,omitempty"`
}

// BranchWork is a branch that was delivered before, and whose tests are therefore guarded too.
type BranchWork struct {
	// Tip is where it stands, and Moved its change on the task's base, with any conflict markers.
	Tip   task.Commit `json:"tip"`
	Moved task.Commit `json:"moved"`
	// ByHand are the files of a person's commits. Unlike TestChanges, they are no leave for the worker.
	ByHand      []string          `json:"by_hand,omitempty"`
	TestChanges []task.TestChange `json:"test_changes,omitempty"`
}

// Check runs the checks on a checkpoint. Red is a result, not an error.
func (e *Env) Check(ctx context.Context, in CheckInput) (report task.CheckReport, err error) {
	err = e.withChecks(ctx, func(c *Clone, runner check.Runner) (err error) {
		in.Commit, err = e.withHeld(ctx, c, in)
		if err == nil {
			report, err = e.verify(ctx, runner, in)
		}
		if err == nil {
			report.Proposed = in.Suite.InForce()
			report.Sandbox, err = e.describeSandbox()
		}
		return err
	})
	return report, err
}

func (e *Env) verify(ctx context.Context, runner check.Runner, in CheckInput) (task.CheckReport, error) {
	if report, err := check.Leaks(ctx, e.repo, e.secrets, e.Base, in.Commit); err != nil || !report.Green() {
		return report, err
	}
	if report, err := runner.Unresolved(ctx, in.Commit, in.Conflicts); err != nil || !report.Green() {
		return report, err
	}
	job, err := e.job(ctx, in)
	if err != nil {
		return task.CheckReport{}, err
	}
	report, err := runner.Verify(ctx, job)
	if err != nil || !report.Green() || in.Branch == nil {
		return report, err
	}
	return e.guardBranch(ctx, runner, job, in, report)
}

// withHeld returns the commit to judge, which has the held files too.
func (e *Env) withHeld(ctx context.Context, c *Clone, in CheckInput) (task.Commit, error) {
	if len(in.Held) == 0 {
		return in.Commit, nil
	}
	return e.repo.Clone(c.dir, nil).WithHeld(ctx, e.checkpoint(ctx, e.Generation, ""), in.Commit, in.Held)
}

func (e *Env) job(ctx context.Context, in CheckInput) (check.Job, error) {
	allowed, err := e.withDeclaredChecks(ctx, in)
	return check.Job{
		Suite: in.Suite, Base: e.Base, Commit: in.Commit, Allowed: allowed, Task: in.Task, Delegated: e.Delegated,
		Protect: in.Protect, Earlier: in.Earlier, Requested: in.Requested, AffectedOnly: in.AffectedOnly && in.Branch == nil,
	}, err
}

// guardBranch verifies green work again, with the branch in the base's place. The target
// lacks the branch's tests, so a comparison with that alone lets a worker drop them.
func (e *Env) guardBranch(ctx context.Context, runner check.Runner, job check.Job, in CheckInput, report task.CheckReport) (_ task.CheckReport, err error) {
	job.Base, err = e.repo.Compose(ctx, in.Branch.Moved, in.Branch.Tip, in.Conflicts)
	if err != nil {
		return report, err
	}
	job.Allowed.TestChanges, job.Earlier = in.Branch.TestChanges, nil
	second, err := runner.Verify(ctx, job)
	if err != nil || !second.Green() {
		return second, err
	}
	for _, grant := range second.Grants {
		if !slices.ContainsFunc(report.Grants, func(g task.Grant) bool { return g.What == grant.What }) {
			report.Grants = append(report.Grants, grant)
		}
	}
	changed, err := e.repo.Changed(ctx, in.Branch.Moved, in.Commit)
	for _, file := range changed {
		if slices.Contains(in.Branch.ByHand, file) {
			report.Findings = append(report.Findings, task.Finding{
				Where: file, Problem: "A person's commit changed it, and the worker has changed or removed it since.", Severity: task.Note,
			})
		}
	}
	report.Findings = task.CapFindings(report.Findings)
	return report, err
}

// withDeclaredChecks adds the checks that the change itself writes into belay.yaml.
// They are the target's from the moment that it lands, so it must pass them.
func (e *Env) withDeclaredChecks(ctx context.Context, in CheckInput) (task.Exceptions, error) {
	allowed := in.Allowed
	if !in.Lands || in.Suite.Fixed {
		return allowed, nil
	}
	after, err := e.rulesIn(ctx, in.Commit)
	if err != nil && !errors.Is(err, errBadRules) {
		return allowed, err
	}
	if len(allowed.DeclaredChecks(in.Suite, task.Rules{}, after)) == 0 {
		return allowed, nil // All of them run anyway, so the base's file need not be read.
	}
	before, err := e.rulesIn(ctx, e.Base)
	if err != nil && !errors.Is(err, errBadRules) {
		return allowed, err
	}
	allowed.Checks = slices.Concat(allowed.Checks, allowed.DeclaredChecks(in.Suite, before, after))
	return allowed, nil
}

// withChecks holds a slot and the checks' clone during use, and then masks the logs.
func (e *Env) withChecks(ctx context.Context, use func(*Clone, check.Runner) error) error {
	release, err := e.takeSlot(ctx, "checks/"+string(e.Repo), e.Limits.ParallelChecks)
	if err != nil {
		return err
	}
	defer release()
	c, err := e.lockClone(ctx, record.ChecksClone)
	if err != nil {
		return err
	}
	defer c.Unlock()

	start, runner := time.Now(), c.Runner()
	runner.Baselines, runner.EnvKey = &e.home.baselines, e.envKey()
	err = use(c, runner)
	_ = e.scrub(filepath.Join(e.record.Dir, "checks"), start) // Close tries again
	return err
}

// envKey digests what a check can see beside the commit, as far as Belay gives it.
func (e *Env) envKey() string {
	env := slices.Sorted(slices.Values(e.launch.Env.Without("PWD", "OLDPWD", "_")))
	return task.Digest(fmt.Sprintf("%q %q %q %q", e.Repo, env, e.launch.Sandbox, e.repo.CopyVersions(e.Copy)))
}

// TouchesInput asks whether a change matches any of the Globs.
type TouchesInput struct {
	Scope  `json:"scope"`
	Commit task.Commit `json:"commit"`
	// Held are files that count as changed, although the commit lacks them.
	Held  []string `json:"held,omitempty"`
	Globs []string `json:"globs"`
}

// Touches matches globs as a check's paths do. A deleted file counts, and so do both
// names of one that was renamed.
func (e *Env) Touches(ctx context.Context, in TouchesInput) (bool, error) {
	changed, err := e.repo.Changed(ctx, e.Base, in.Commit)
	changed = append(changed, in.Held...)
	return slices.ContainsFunc(in.Globs, func(glob string) bool { return check.Touches(glob, changed) }), err
}

// CommitHeldInput names a checkpoint, and the files held back from it that a person has let in.
type CommitHeldInput struct {
	Scope  `json:"scope"`
	Round  int         `json:"round"`
	Commit task.Commit `json:"commit"`
	Files  []string    `json:"files"`
}

// CommitHeldResult is the checkpoint that has them, and all that is still kept aside.
type CommitHeldResult struct {
	Snapshot task.Snapshot `json:"snapshot"`
	Events   []task.Event  `json:"events,omitempty"`
}

// CommitHeld adds the files to the checkpoint, as the worker had left them.
func (e *Env) CommitHeld(ctx context.Context, in CommitHeldInput) (CommitHeldResult, error) {
	c, err := e.lockClone(ctx, record.ChecksClone)
	if err != nil {
		return CommitHeldResult{}, err
	}
	defer c.Unlock()
	point := e.checkpoint(ctx, e.Generation, fmt.Sprintf("r%d-approved", in.Round))
	snapshot, err := c.CommitHeld(ctx, point, in.Commit, in.Files)
	if err != nil {
		return CommitHeldResult{}, err
	}
	return CommitHeldResult{Snapshot: snapshot, Events: keptEvents(e.record)}, e.share(ctx, e.Task, point.Name, snapshot.Commit)
}
