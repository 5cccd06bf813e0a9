package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// finish tidies up and ends the workflow as the task ended, so that Temporal
// shows a failed task as failed.
func (t *taskRun) finish(ctx workflow.Context, outcome error) (task.Status, error) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	t.dropBaseline(ctx)
	t.tidy(ctx)

	switch {
	case outcome == nil:
		t.end(ctx, task.Done, task.EventDone, t.delivery())
		return t.Status, nil
	case temporal.IsCanceledError(outcome):
		t.end(ctx, task.Cancelled, task.EventCancelled, "")
		return t.Status, temporal.NewCanceledError()
	default:
		t.Status.Failure = &task.Failure{Reason: outcome.Error()}
		if s, ok := errors.AsType[*stuck](outcome); ok {
			t.Status.Failure.Attempts = task.Abridge(s.attempts)
		}
		t.end(ctx, task.Failed, task.EventFailed, outcome.Error())
		return t.Status, temporal.NewNonRetryableApplicationError(outcome.Error(), "TaskFailed", nil)
	}
}

// tidy removes the task's clones. When it cannot, they stay with all that is in
// them, and the task's result stands.
func (t *taskRun) tidy(ctx workflow.Context) {
	var left activities.CloseResult
	if err := t.execute(ctx, "removing the worktree", act.Close, t.scope()).Get(ctx, &left); err != nil {
		workflow.GetLogger(ctx).Warn("The worktree was left in place", "error", err)
		return
	}
	t.Status.Account(left.Spent)
	t.Status.Checkpoint = cmp.Or(left.Salvaged, t.Status.Checkpoint)
}

func (t *taskRun) end(ctx workflow.Context, state task.State, kind task.EventKind, text string) {
	t.Status.State, t.Status.Doing, t.Status.Ended = state, "", workflow.Now(ctx)
	t.record(ctx, task.Event{Kind: kind, Text: text})
	t.flush(ctx)
}

func (t *taskRun) delivery() string {
	if t.Status.Result.NoChange {
		return "no change was needed"
	}
	return fmt.Sprintf("%s at %s, %s", t.Status.Branch, t.Status.Commit.Short(), t.Status.Result.Stat)
}
