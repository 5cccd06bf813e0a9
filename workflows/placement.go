package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// workspace is a task's worktree and record, on the worker that holds them.
type workspace struct {
	Placement
	spec   *task.Spec
	status *tracker
	files  *task.FileChoices
	// setup, while it is set, takes the place of a suite's that fails.
	setup *string
}

// scope tells an activity which task it works for.
func (w *workspace) scope() activities.Scope {
	return activities.Scope{
		Task:       w.spec.ID,
		Repo:       w.spec.Repo,
		Generation: w.status.Generation,
		Base:       w.spec.Base,
		Setup:      *cmp.Or(w.setup, &w.spec.Suite.Setup),
		Copy:       w.spec.Copy,
		Limits:     w.spec.Limits,
		Trusted:    w.spec.Trusted,
		Delegated:  w.spec.Delegated,
		Files:      *w.files,

		GuidanceAfter: w.spec.GuidanceAfter,
	}
}

// notify tells the user of a status. A failure to is only worth a warning.
func (w *workspace) notify(ctx workflow.Context, status task.Status) {
	if !w.spec.Notify {
		return
	}
	status.Timeline, status.Tasks, status.Settling = nil, nil, false
	_, err := call(ctx, w.Placement, "notifying", activities.Notify, activities.NotifyInput{Scope: w.scope(), Status: status})
	w.status.warn(ctx, "the notification failed", err)
}

// remove deletes the task's clones. When it cannot, they stay with all that is in
// them, and the task's result stands.
func (w *workspace) remove(ctx workflow.Context) {
	w.status.do(ctx, "tidying up")
	left, err := call(ctx, w.Placement, "removing the worktree", activities.Close, w.scope())
	if err != nil {
		w.status.warn(ctx, "the worktree was left in place", err)
		return
	}
	w.status.setSpent(left.Spent)
	w.status.relay(ctx, left.Events)
	w.status.setCheckpoint(cmp.Or(left.Salvaged, w.status.Checkpoint))
}

// release deletes the clones of a task that will rest. It can do so with them, too.
func (w *workspace) release(ctx workflow.Context) {
	left, err := call(ctx, w.Placement, "removing the worktree for now", activities.Release, w.scope())
	w.status.warn(ctx, "the worktree was left in place", err)
	w.status.relay(ctx, left.Events)
}

// Placement is where a task's activities run.
type Placement struct {
	// Queue reaches the worker that holds the task's worktree.
	Queue string `json:"queue"`
	// Failover supersedes it, for a shared task.
	Failover *Failover `json:"berth,omitempty"`
}

// call runs an activity. Its error is a cancellation or an activities.Failure.
func call[In, Out any](ctx workflow.Context, p Placement, summary string, activity activities.Name[In, Out], in In) (Out, error) {
	return await[Out](ctx, p.start(ctx, summary, activity.With(in)))
}

func await[Out any](ctx workflow.Context, activity workflow.Future) (result Out, err error) {
	err = activity.Get(ctx, &result)
	if err == nil || temporal.IsCanceledError(err) {
		return result, err
	}
	return result, activities.FailureOf(err)
}

func (p Placement) start(ctx workflow.Context, summary string, c activities.Call) workflow.Future {
	if p.Failover == nil {
		return startActivity(ctx, activityOptions(p.Queue, summary), c)
	}
	future, settable := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if done, err := p.Failover.complete(ctx, summary, c); err != nil {
			settable.SetError(err)
		} else {
			settable.Chain(done)
		}
	})
	return future
}

// lend returns the placement for another workflow, which fails over by itself.
func (p Placement) lend() Placement {
	if p.Failover == nil {
		return p
	}
	spec := p.Failover.Spec
	spec.Text = task.Clip(spec.Text, task.MaxSummary)
	return Placement{Queue: spec.Queue, Failover: &Failover{Spec: spec}}
}

func startActivity(ctx workflow.Context, options workflow.ActivityOptions, c activities.Call) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), c.Name, c.Input)
}

func activityOptions(queue, summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: queue,
		Summary:   label(summary),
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
	}
}

// label fits text to the Web UI's timeline, which renders Markdown.
func label(text string) string {
	const maxSummary = 200
	return task.Clip(task.EscapeMarkdown(text), maxSummary)
}

// Failover runs a shared task's activities. When their worker is gone it finds
// another and asks again, so no caller ever sees the loss. That is safe since every
// activity can be repeated, and every commit that it names is on the remote.
type Failover struct {
	// Spec names the worker's queue.
	Spec task.Spec `json:"spec"`

	// owner is nil in a workflow that has only borrowed the placement.
	owner  *tracker
	moving bool
}

// complete returns an attempt that some worker saw to its end.
func (f *Failover) complete(ctx workflow.Context, summary string, c activities.Call) (workflow.Future, error) {
	// An activity that brings down every worker ends as a fault, which a person hears of.
	const maxLosses = 10
	for losses := 0; ; losses++ {
		if err := workflow.Await(ctx, func() bool { return !f.moving }); err != nil {
			return nil, err
		}
		queue := f.Spec.Queue
		options := f.options(queue, summary)
		options.ScheduleToStartTimeout = time.Duration(f.Spec.Limits.TakeoverAfter)
		attempt := startActivity(ctx, options, c)
		timeout, lost := errors.AsType[*temporal.TimeoutError](attempt.Get(ctx, nil))
		if !lost || losses == maxLosses {
			return attempt, nil
		}
		// The lost worker's ledger is out of reach, but its last heartbeat had the total.
		var spent task.Spend
		if in, ok := c.Input.(activities.RunInput); ok && timeout.LastHeartbeatDetails(&spent) == nil {
			in.Spent = in.Spent.Max(spent)
			c.Input = in
			if f.owner != nil {
				f.owner.setSpent(spent)
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if !f.moving && f.Spec.Queue == queue {
			if err := f.findWorker(ctx); err != nil {
				return nil, err
			}
		}
	}
}

func (f *Failover) options(queue, summary string) workflow.ActivityOptions {
	options := activityOptions(queue, summary)
	options.HeartbeatTimeout = min(options.HeartbeatTimeout, time.Duration(f.Spec.Limits.TakeoverAfter))
	return options
}

// findWorker waits for any worker of the remote, or for the old one to come back.
func (f *Failover) findWorker(ctx workflow.Context) (err error) {
	f.moving = true
	defer func() { f.moving = false }()
	f.note(ctx, task.EventWaiting, fmt.Sprintf("for a worker, since %s has not answered for %s", f.Spec.Queue, f.Spec.Limits.TakeoverAfter))
	race, stop := workflow.WithCancel(ctx)
	defer stop()
	var winner string
	first := workflow.NewSelector(ctx)
	for _, queue := range []string{activities.SharedQueue(f.Spec.Repo), f.Spec.Queue} {
		options := f.options(queue, "looking for a worker")
		// Without a limit, since a worker that can take the task may be days away.
		options.RetryPolicy = &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute}
		first.AddFuture(f.adopt(race, options), func(adopted workflow.Future) { err = adopted.Get(ctx, &winner) })
	}
	first.Select(ctx)
	if err == nil {
		f.moveTo(ctx, winner)
	}
	return err
}

// offer lets any worker have a shared task that has not begun. If none will, it stays.
func (f *Failover) offer(ctx workflow.Context) {
	if f == nil || f.moving {
		return
	}
	f.moving = true
	defer func() { f.moving = false }()
	options := f.options(activities.SharedQueue(f.Spec.Repo), "offering the task to the workers")
	options.ScheduleToStartTimeout, options.RetryPolicy = 3*time.Second, &temporal.RetryPolicy{MaximumAttempts: 1}
	if winner, err := await[string](ctx, f.adopt(ctx, options)); err == nil {
		f.moveTo(ctx, winner)
	}
}

func (f *Failover) adopt(ctx workflow.Context, options workflow.ActivityOptions) workflow.Future {
	in := activities.AdoptInput{Spec: f.Spec, Status: task.NewStatus(f.Spec, workflow.Now(ctx))}
	if f.owner != nil {
		in.Status = f.owner.forNewRecord()
	}
	options.WaitForCancellation = false
	return startActivity(ctx, options, activities.Adopt.With(in))
}

func (f *Failover) moveTo(ctx workflow.Context, queue string) {
	if queue == f.Spec.Queue {
		return
	}
	f.Spec.Queue = queue
	if f.owner != nil {
		f.owner.spec.Queue = queue
	}
	f.note(ctx, task.EventMoved, "to the worker "+queue)
}

func (f *Failover) note(ctx workflow.Context, kind task.EventKind, text string) {
	if f.owner != nil && !f.owner.State.Ended() {
		f.owner.note(ctx, kind, text)
	}
}
