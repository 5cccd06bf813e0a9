package starter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/task"
)

// A follower asks often while a task moves, and seldom while it does not.
const (
	quickPoll = 100 * time.Millisecond
	slowPoll  = time.Second
	// maxLosses is how often in a row the connection may be lost and made again.
	maxLosses = 5
)

// Follow calls see with the task's status until the task has ended or waits
// for a person, and returns the last one. Ending ctx leaves the task running.
func (c *Client) Follow(ctx context.Context, id ID, see func(Status)) (status Status, err error) {
	f := follower{Client: c, id: id}
	defer f.unwatch()
	for pause, losses := quickPoll, 0; ; {
		latest, err := c.Status(ctx, id)
		_, refused := errors.AsType[*InputError](err)
		switch {
		case ctx.Err() != nil:
			return status, ctx.Err()
		case refused, err != nil && losses == maxLosses:
			return status, err
		case err != nil:
			// Dialling again restarts a local service that has died.
			losses++
			f.unwatch()
			c.Close()
			continue
		}
		pause, losses = min(pause*3/2, slowPoll), 0
		if latest.Seq() != status.Seq() || latest.Doing != status.Doing {
			pause = quickPoll
		}
		status = latest
		see(status)
		if status.State.Ended() || status.State == task.Waiting {
			f.settle(ctx, status)
			return status, nil
		}
		f.wait(ctx, pause)
	}
}

// follower hears of a workflow's end at once, between polls.
type follower struct {
	*Client
	id     ID
	closed chan struct{}
	stop   context.CancelFunc
}

func (f *follower) watch(ctx context.Context) <-chan struct{} {
	if f.closed == nil {
		ctx, stop := context.WithCancel(ctx)
		closed, run := make(chan struct{}), f.conn.Client.GetWorkflow(ctx, f.id.WorkflowID(), "")
		f.closed, f.stop = closed, stop
		go func() {
			defer close(closed)
			_ = run.Get(ctx, nil) // how it ended is in the status
		}()
	}
	return f.closed
}

func (f *follower) unwatch() {
	if f.closed != nil {
		f.stop()
		<-f.closed
		f.closed = nil
	}
}

func (f *follower) wait(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	case <-f.watch(ctx):
		f.unwatch()
	}
}

// settle gives an ended task the moment it needs to finish its record.
func (f *follower) settle(ctx context.Context, status Status) {
	if saved, _ := f.store.Task(f.id).Status(); status.State.Ended() && !saved.State.Ended() {
		f.wait(ctx, queryTimeout)
	}
}

// Cancel stops a task and returns once its processes have ended and its work
// is under a ref. A task that has ended is refused.
func (c *Client) Cancel(ctx context.Context, id ID) (Status, error) {
	status, err := c.Status(ctx, id)
	if err != nil {
		return status, err
	}
	if status.State.Ended() {
		return status, refuse("task %s has already ended (%s); nothing was changed", id, status.State)
	}
	if err := c.conn.Client.CancelWorkflow(ctx, id.WorkflowID(), ""); err != nil {
		return status, fmt.Errorf("cancel %s: %w", id, err)
	}
	return c.Follow(ctx, id, func(Status) {})
}
