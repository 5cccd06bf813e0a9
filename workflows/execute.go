package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// act only lends the activities' names.
var act *activities.Activities

// maxSummary is what Temporal's UI shows of an activity's summary, in bytes.
const maxSummary = 200

// execute starts an activity on the worker that holds the task's worktree.
func (t *taskRun) execute(ctx workflow.Context, summary string, activity, input any) workflow.Future {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: t.Spec.Queue,
		Summary:   task.Clip(summary, maxSummary),
		// Every process has a deadline of its own, and an activity may queue
		// behind other tasks. The heartbeat is what notices a dead worker.
		StartToCloseTimeout: 7 * 24 * time.Hour,
		HeartbeatTimeout:    30 * time.Second,
		WaitForCancellation: true,
		// Only attempts that a crash or a stop cut off are retried.
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:    100 * time.Millisecond,
			BackoffCoefficient: 1.2,
			MaximumInterval:    2 * time.Second,
			MaximumAttempts:    100,
		},
	})
	return workflow.ExecuteActivity(ctx, activity, input)
}

// runAgent runs the agent of the brief's role on a commit.
func (t *taskRun) runAgent(ctx workflow.Context, activity any, brief task.Brief, commit task.Commit, result any) error {
	doing := task.InRound(brief.Role.Label(), brief.Round)
	t.begin(ctx, brief.Role, brief.Round, doing)
	t.Runs++
	err := t.execute(ctx, doing, activity, activities.RunInput{
		Scope:  t.scope(),
		Number: t.Runs,
		Agent:  t.Spec.Cast[brief.Role],
		Commit: commit,
		Spent:  t.Status.Spent,
		Budget: t.Status.Budget,
		Brief:  brief,
	}).Get(ctx, result)
	return t.explain("the "+brief.Role.Label(), err)
}

// explain turns an activity's error into one that a person can act on.
func (t *taskRun) explain(what string, err error) error {
	if err == nil || temporal.IsCanceledError(err) {
		return err
	}
	why, message, spent := activities.Halted(err)
	t.Status.Account(spent)
	if why == activities.OverBudget {
		return fmt.Errorf("the budget of %s is used up; run the task again with a higher --budget or --budget-tokens", t.Status.Budget)
	}
	return fmt.Errorf("%s failed: %s", what, message)
}
