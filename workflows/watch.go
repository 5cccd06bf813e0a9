package workflows

import (
	"bytes"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// WatchSignal takes a watch.Order to a Watch, which is started with one.
const WatchSignal = "order"

// pollsPerRun keeps a history near two thousand events.
const pollsPerRun = 200

// WatchInput is what a watcher goes on from.
type WatchInput struct {
	State watch.State `json:"state"`
}

// Watch looks after a task's pull request until it is merged or closed. It runs on the queue of
// the home that has the task's record and the token.
func Watch(ctx workflow.Context, in WatchInput) error {
	w := &pullRequestWatch{State: in.State, orders: workflow.GetSignalChannel(ctx, WatchSignal)}
	// A cancellation is an order to stop, and what is under way is finished first.
	steady, _ := workflow.NewDisconnectedContext(ctx)
	steady = workflow.WithActivityOptions(steady, workflow.ActivityOptions{
		StartToCloseTimeout: 15 * time.Minute,
		HeartbeatTimeout:    time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: time.Minute, MaximumAttempts: 5},
	})
	for polls := 0; ; polls++ {
		w.takeOrders(ctx)
		if polls >= pollsPerRun || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, WatchType, WatchInput{State: w.State})
		}
		if w.save(steady) && w.Active() {
			w.poll(steady)
		}
		if saved := w.save(steady); saved && !w.Active() && w.orders.Len() == 0 {
			return nil
		}
		w.pause(ctx, steady)
	}
}

type pullRequestWatch struct {
	watch.State
	orders workflow.ReceiveChannel
	// saved is the state as the home has it.
	saved []byte
	// sight is the last one that had news.
	sight watch.Sight
}

func (w *pullRequestWatch) takeOrders(ctx workflow.Context) {
	for w.orders.Len() > 0 {
		var order watch.Order
		if w.orders.ReceiveAsync(&order) {
			w.Obey(order, workflow.Now(ctx))
		}
	}
	if ctx.Err() != nil {
		w.Obey(watch.Order{Ref: "cancelled " + workflow.GetInfo(ctx).WorkflowExecution.RunID, Stop: true}, workflow.Now(ctx))
	}
}

// pause ends early for an order, and for the first news of a cancellation.
func (w *pullRequestWatch) pause(ctx, steady workflow.Context) {
	timer, cancel := workflow.WithCancel(steady)
	defer cancel()
	selector := workflow.NewSelector(steady).
		AddFuture(workflow.NewTimer(timer, w.Pause(workflow.Now(ctx))), func(workflow.Future) {}).
		AddReceive(w.orders, func(workflow.ReceiveChannel, bool) {})
	if w.Active() {
		selector.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	}
	selector.Select(steady)
}

// poll looks once, and does what that calls for. Each step is saved before it is taken, so
// that a later watcher knows of it.
func (w *pullRequestWatch) poll(ctx workflow.Context) {
	sight, problem := watchCall(ctx, activities.PollPullRequest, activities.PollInput{Task: w.ID, Digest: w.sight.Digest})
	if problem != nil {
		sight.Problem = problem
	}
	if !sight.Same {
		w.sight = sight
	}
	w.See(w.sight, workflow.Now(ctx))
	if w.PollProblem != nil {
		return
	}
	switch {
	case w.Repair == nil:
	case !w.Active():
		w.cancelRepair(ctx)
	case w.Repair.MayResume(w.sight.Outcome):
		_, problem := watchCall(ctx, activities.ResumeRepair, activities.ResumeInput{Task: w.ID, Question: w.sight.Outcome.Fault})
		w.Repair.CutOff = problem != nil
	case !w.Repair.Started && w.save(ctx):
		start, problem := watchCall(ctx, activities.StartRepair, activities.RepairInput{Task: w.ID, Repair: *w.Repair})
		if problem != nil {
			start.Problem = problem
		}
		w.Began(start, workflow.Now(ctx))
	}
	for len(w.Outbox) > 0 {
		refused, problem := watchCall(ctx, activities.PostOnPullRequest, activities.PostInput{Task: w.ID, URL: w.URL, Post: w.Outbox[0]})
		if problem == nil {
			problem = refused
		}
		w.Sent(problem)
		if problem != nil {
			return
		}
	}
}

// cancelRepair keeps the watcher going until that has worked.
func (w *pullRequestWatch) cancelRepair(ctx workflow.Context) {
	outcome, problem := watchCall(ctx, activities.CancelRepair, activities.RepairInput{Task: w.ID, Repair: *w.Repair})
	switch {
	case problem != nil:
		w.State.State = task.Watching
	case outcome == nil:
		w.Repair = nil
	default:
		w.Finish(*outcome)
	}
}

// save reports whether the home has the state as it is.
func (w *pullRequestWatch) save(ctx workflow.Context) bool {
	now, _ := json.Marshal(w.State) // it has only plain values
	if bytes.Equal(now, w.saved) {
		return true
	}
	_, problem := watchCall(ctx, activities.SaveWatch, w.State)
	if problem == nil {
		w.saved = now
	}
	return problem == nil
}

// watchCall takes any failure of an activity as passing, since the next poll tries again.
func watchCall[In, Out any](ctx workflow.Context, name activities.Name[In, Out], in In) (out Out, problem *watch.Problem) {
	if err := workflow.ExecuteActivity(ctx, string(name), in).Get(ctx, &out); err != nil {
		problem = &watch.Problem{Why: task.Clip(activities.FailureOf(err).Message, task.MaxLine), Passing: true}
	}
	return out, problem
}
