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

// finish ends the run: by continuing as new, or as the task ended, so that
// Temporal shows a failed task as failed.
func (t *taskRun) finish(ctx workflow.Context, outcome error) (task.Status, error) {
	t.dropBaseline(ctx)
	if errors.Is(outcome, errContinue) {
		t.drain(ctx)
		// A cancellation does not carry over to the next run.
		if outcome = ctx.Err(); outcome == nil {
			return t.Status, workflow.NewContinueAsNewError(ctx, Task, TaskInput{Spec: t.Spec, Searchable: t.searchable, Carried: &t.Progress})
		}
	}

	t.Status.Question = nil
	t.learn(ctx, outcome)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	t.begin(ctx, t.Status.Stage, t.Status.Round, "tidying up")
	t.tidy(ctx)
	switch {
	case outcome == nil:
		t.end(ctx, task.Done, task.EventDone, t.delivery())
		return t.Status, nil
	case temporal.IsCanceledError(outcome):
		t.end(ctx, task.Cancelled, task.EventCancelled, "")
		return t.Status, temporal.NewCanceledError()
	default:
		t.Status.Failure = cmp.Or(t.Abandoned, &task.Failure{Reason: outcome.Error()})
		t.end(ctx, task.Failed, task.EventFailed, outcome.Error())
		return t.Status, temporal.NewNonRetryableApplicationError(outcome.Error(), "TaskFailed", nil)
	}
}

// tidy removes the task's clones. When it cannot, they stay with all that is in
// them, and the task's result stands.
func (t *taskRun) tidy(ctx workflow.Context) {
	var left activities.CloseResult
	if err := await(ctx, t.execute(ctx, "removing the worktree", act.Close, t.scope()), &left); err != nil {
		t.note(ctx, task.EventWarning, "the worktree was left in place: "+err.Error())
		return
	}
	t.Status.Account(left.Spent)
	t.relay(ctx, left.Events)
	t.Status.Checkpoint = cmp.Or(left.Salvaged, t.Status.Checkpoint)
}

func (t *taskRun) end(ctx workflow.Context, state task.State, kind task.EventKind, text string) {
	t.Status.State, t.Status.Doing, t.Status.Ended, t.Status.Settling = state, "", workflow.Now(ctx), true
	t.held = true
	t.notify(ctx, t.Status)
	t.held = false
	t.record(ctx, task.Entry{Event: task.Event{Kind: kind, Text: text}, Body: text})
	t.drain(ctx)
	t.Status.Settling = false
}

func (t *taskRun) delivery() string {
	if t.Status.Result.NoChange {
		return "no change was needed"
	}
	return fmt.Sprintf("%s at %s, %s", t.Status.Branch, t.Status.Commit.Short(), t.Status.Result.Stat)
}
