// Package activities makes the operations of package taskenv Temporal activities. It
// names them, heartbeats while they run, classifies their errors and keeps secrets out
// of their results. It holds no policy.
//
// A new activity is a method of taskenv.Env, a constant in names.go and a line in
// [Activities.Register].
package activities

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
	"github.com/belay/belay/internal/watch/watcher"
)

// Activities are those of one worker.
type Activities struct {
	Home *taskenv.Home
	// Watcher acts for the workflows that watch a forge.
	Watcher *watcher.Watcher
	// OutsideServer makes heartbeats as rare as is safe, since Temporal Cloud bills each.
	OutsideServer bool

	running sync.WaitGroup
}

// Registry is a worker or a test environment.
type Registry interface {
	RegisterActivityWithOptions(fn any, options activity.RegisterOptions)
}

// Register adds the activities of the worker's own queue to r.
func (a *Activities) Register(r Registry) {
	register(r, Prepare, inEnv(a, func(env *taskenv.Env, ctx context.Context, _ Scope) (None, error) {
		return None{}, env.Prepare(ctx)
	}))
	register(r, Baseline, inEnv(a, (*taskenv.Env).Baseline))
	register(r, TryChecks, inEnv(a, (*taskenv.Env).TryChecks))
	register(r, Produce, inEnv(a, (*taskenv.Env).Produce))
	register(r, Judge, inEnv(a, (*taskenv.Env).Judge))
	register(r, Manage, inEnv(a, (*taskenv.Env).Manage))
	register(r, Learn, inEnv(a, (*taskenv.Env).Learn))
	register(r, Check, inEnv(a, (*taskenv.Env).Check))
	register(r, Prove, inEnv(a, (*taskenv.Env).Prove))
	register(r, Touches, inEnv(a, (*taskenv.Env).Touches))
	register(r, CommitHeld, inEnv(a, (*taskenv.Env).CommitHeld))
	register(r, Deliver, inEnv(a, (*taskenv.Env).Deliver))
	register(r, Finalize, inEnv(a, (*taskenv.Env).Finalize))
	register(r, Merge, inEnv(a, (*taskenv.Env).Merge))
	register(r, Advance, inEnv(a, (*taskenv.Env).Advance))
	register(r, CatchUp, inEnv(a, (*taskenv.Env).CatchUp))
	register(r, Pull, inEnv(a, (*taskenv.Env).Pull))
	register(r, CommitMerge, inEnv(a, (*taskenv.Env).CommitMerge))
	register(r, Push, inEnv(a, (*taskenv.Env).Push))
	register(r, Publish, inEnv(a, (*taskenv.Env).Publish))
	register(r, Admit, inEnv(a, (*taskenv.Env).Admit))
	register(r, Readmit, inEnv(a, (*taskenv.Env).Readmit))
	register(r, Lend, inEnv(a, (*taskenv.Env).Lend))
	register(r, TakeBack, inEnv(a, (*taskenv.Env).TakeBack))
	register(r, Ask, a.ask)
	register(r, Close, a.close)
	register(r, Release, inEnv(a, func(env *taskenv.Env, ctx context.Context, _ Scope) (CloseResult, error) { return env.Release(ctx) }))
	register(r, Record, inHome(a, a.Home.Record))
	register(r, Notify, inHome(a, a.Home.Notify))
	a.registerWatch(r)
	a.registerIntake(r)
	a.RegisterShared(r)
}

// RegisterShared adds the one activity of a [SharedQueue] to r.
func (a *Activities) RegisterShared(r Registry) { register(r, Adopt, a.adopt) }

// Wait returns once the activities that are still running have ended their processes.
func (a *Activities) Wait() { a.running.Wait() }

func register[In, Out any](r Registry, name Name[In, Out], fn func(context.Context, In) (Out, error)) {
	r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: string(name)})
}

// close frees disk space, so it runs on a full disk too.
func (a *Activities) close(ctx context.Context, scope Scope) (CloseResult, error) {
	result, err := open(ctx, a, scope, func(env *taskenv.Env) (CloseResult, error) { return env.Close(ctx) })
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	if left, ok := a.Home.LeaveWorktree(ctx, scope.Task, FailureOf(err)); ok {
		return left, nil
	}
	return result, err
}

// adopt lets Temporal retry its errors, since another worker may be able to take the task.
func (a *Activities) adopt(ctx context.Context, in AdoptInput) (string, error) {
	defer a.begin(ctx, new(taskenv.Progress))()
	queue, err := a.Home.Adopt(ctx, in)
	return queue, classify(err)
}

// AskInput names a query, and the task whose workflow is to answer it.
type AskInput struct {
	Task  task.ID `json:"task"`
	Query string  `json:"query"`
}

// ask is for a workflow that needs the answer of one that has ended, which no signal reaches.
func (a *Activities) ask(ctx context.Context, in AskInput) (json.RawMessage, error) {
	return perform(ctx, a, func(*taskenv.Progress) (raw json.RawMessage, err error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		answer, err := activity.GetClient(ctx).QueryWorkflow(ctx, in.Task.WorkflowID(), "", in.Query)
		if err == nil {
			err = answer.Get(&raw)
		}
		return raw, err
	})
}

// inHome is the activity of an operation that needs no repository.
func inHome[In any](a *Activities, op func(context.Context, In) error) func(context.Context, In) (None, error) {
	return func(ctx context.Context, in In) (None, error) {
		return perform(ctx, a, func(*taskenv.Progress) (None, error) { return None{}, classify(op(ctx, in)) })
	}
}

// inEnv is the activity of an operation on a task. Whatever fails while one of the
// task's disks is full is put down to that.
func inEnv[In taskenv.Input, Out any](a *Activities, op func(*taskenv.Env, context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return open(ctx, a, in, func(env *taskenv.Env) (result Out, err error) {
			err = env.CheckDisks()
			if err == nil {
				result, err = op(env, ctx, in)
			}
			if err == nil {
				return result, nil
			}
			if full := env.CheckDisks(); full != nil {
				return result, fail(DiskFull, full, env.Spent(), FailureDetails{Outage: &task.Outage{Disk: true, Why: full.Error()}})
			}
			return result, err
		})
	}
}

// open performs body in the task's environment, and masks what it returns.
func open[Out any](ctx context.Context, a *Activities, in taskenv.Input, body func(*taskenv.Env) (Out, error)) (Out, error) {
	return perform(ctx, a, func(progress *taskenv.Progress) (none Out, err error) {
		env, err := a.Home.Open(ctx, in, progress)
		if err != nil {
			return none, classify(err)
		}
		result, err := body(env)
		return masked(env.Secrets(), result, classify(err))
	})
}

// retryPauses lie between the tries of an activity whose error is not classified.
var retryPauses = []time.Duration{200 * time.Millisecond, time.Second}

// perform runs the body of an activity under a heartbeat of its own.
//
// Temporal's retries are kept for attempts that a crash or a stop cut off, of
// which a long task may meet many. An error that the body itself returns gets
// a few quick tries here and is then final.
func perform[Out any](ctx context.Context, a *Activities, body func(*taskenv.Progress) (Out, error)) (result Out, err error) {
	progress := new(taskenv.Progress)
	defer a.begin(ctx, progress)()
	for try := 0; ctx.Err() == nil; try++ {
		result, err = body(progress)
		if err != nil {
			a.Home.ClearCache()
		}
		switch {
		case ctx.Err() != nil:
			return result, ctx.Err()
		case err == nil || is[*temporal.ApplicationError](err):
			return result, err
		case try == len(retryPauses):
			return result, fail(EnvironmentFault, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryPauses[try]):
		}
	}
	return result, ctx.Err()
}
