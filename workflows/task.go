package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// TaskInput starts a task.
type TaskInput struct {
	Spec task.Spec `json:"spec"`
	// Searchable says that the server knows Belay's search attributes.
	Searchable bool `json:"searchable,omitempty"`
}

// Task carries one task from its text to a verified branch.
func Task(ctx workflow.Context, in TaskInput) (task.Status, error) {
	t := newTaskRun(ctx, in)
	if err := workflow.SetQueryHandler(ctx, StatusQuery, t.query); err != nil {
		return t.Status, err
	}
	return t.finish(ctx, t.pipeline(ctx))
}

// pipeline is the seven stages. Each producer's work passes its critics in
// order, and the first that rejects sends it back.
func (t *taskRun) pipeline(ctx workflow.Context) error {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	t.startBaseline(ctx)
	if err := t.converge(ctx, task.Researcher, t.judge(task.ResearchValidator)); err != nil {
		return err
	}
	if err := t.awaitBaseline(ctx); err != nil {
		return err
	}
	if err := t.converge(ctx, task.Planner, t.requireChecks, t.judge(task.PlanValidator)); err != nil {
		return err
	}
	if err := t.converge(ctx, task.Worker,
		t.ruleOnExceptions, t.check, t.judge(task.WorkValidator), t.judge(task.Reviewer)); err != nil {
		return err
	}
	return t.deliver(ctx)
}
