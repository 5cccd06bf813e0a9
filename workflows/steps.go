package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

func (t *taskRun) prepare(ctx workflow.Context) error {
	const doing = "preparing the worktree"
	t.begin(ctx, task.Researcher, 0, doing)
	return t.explain(doing, t.execute(ctx, doing, act.Prepare, t.scope()).Get(ctx, nil))
}

const checkingBase = "checking the base commit"

// startBaseline checks the base commit while research goes on.
func (t *taskRun) startBaseline(ctx workflow.Context) {
	if t.Baseline != nil || t.baseline != nil || t.Spec.Base == "" || len(t.Spec.Suite.Checks) == 0 {
		return
	}
	ctx, t.stopBaseline = workflow.WithCancel(ctx)
	t.baseline = t.execute(ctx, checkingBase, act.Baseline, activities.BaselineInput{Scope: t.scope(), Suite: t.Spec.Suite})
}

func (t *taskRun) awaitBaseline(ctx workflow.Context) error {
	running := t.baseline
	if running == nil {
		return nil
	}
	t.baseline = nil
	t.begin(ctx, task.Planner, 0, checkingBase)
	if err := running.Get(ctx, &t.Baseline); err != nil {
		return t.explain(checkingBase, err)
	}
	t.record(ctx, task.Event{Kind: task.EventBaseline, Text: t.Baseline.Line()})
	return nil
}

// dropBaseline ends a baseline that nothing will read.
func (t *taskRun) dropBaseline(ctx workflow.Context) {
	if t.baseline != nil {
		t.stopBaseline()
		_ = t.baseline.Get(ctx, nil)
		t.baseline = nil
	}
}

// deliver hands over the very commit that the checks and both judges saw.
func (t *taskRun) deliver(ctx workflow.Context) error {
	// A cancellation must not leave it open whether a ref has moved.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	c := t.Verified
	doing := "delivering " + t.Status.Branch
	t.begin(ctx, task.Reviewer, c.Round, doing)
	if err := t.execute(ctx, doing, act.Deliver, activities.DeliverInput{Scope: t.scope(), Commit: c.Commit}).Get(ctx, nil); err != nil {
		return t.explain(doing, err)
	}
	t.Status.Commit = c.Commit
	t.Status.Result = &task.Result{
		Summary:    c.Submission.Summary,
		Stat:       c.Snapshot.Stat,
		NoChange:   c.Commit == t.Spec.Base,
		Checks:     *c.Checks,
		Exceptions: t.Allowed,
		Notes:      task.CapFindings(t.Notes),
	}
	if t.Spec.Into == "" {
		return nil
	}
	doing = "landing on " + t.Spec.Into
	if err := t.execute(ctx, doing, act.Land, activities.LandInput{Scope: t.scope(), Commit: c.Commit, Branch: t.Spec.Into}).Get(ctx, nil); err != nil {
		return fmt.Errorf("the verified work is on %s, but %w", t.Status.Branch, t.explain(doing, err))
	}
	t.Status.Result.Landed = t.Spec.Into
	return nil
}
