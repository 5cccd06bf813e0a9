package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
)

const (
	// A job without an attempt asks whether one is still to come, maxRetryPolls times.
	retryPollInterval = 500 * time.Millisecond
	retryPollTimeout  = 2 * time.Second
	maxRetryPolls     = 120
)

// jobs lets an activity's next attempt take over the work of the last. Temporal gives
// up on an attempt whose heartbeats a frozen process or a broken connection has missed,
// but its agent is still there, and ending that would pay for the same work twice.
type jobs struct {
	interceptor.WorkerInterceptorBase
	client client.Client

	mu      sync.Mutex
	running map[jobKey]*job
}

type jobKey struct{ workflow, run, activity string }

// job is an activity's work, which may outlive the attempt that began it.
type job struct {
	key    jobKey
	cancel context.CancelCauseFunc
	// attempt is the latest. Only it may end the job.
	attempt atomic.Pointer[attempt]

	// done is closed once the rest is set.
	done     chan struct{}
	result   any
	err      error
	panicked string
}

// attempt is one of Temporal's tries at an activity.
type attempt struct {
	interceptor.ActivityInboundInterceptorBase
	jobs     *jobs
	outbound interceptor.ActivityOutboundInterceptor
	// job is nil for a local activity. Lost means that Temporal no longer hears this attempt.
	job  *job
	lost atomic.Bool
}

func newJobs(c client.Client) *jobs { return &jobs{client: c, running: map[jobKey]*job{}} }

func (js *jobs) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &attempt{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}, jobs: js}
}

func (a *attempt) Init(outbound interceptor.ActivityOutboundInterceptor) error {
	a.outbound = outbound
	return a.Next.Init(&heartbeats{interceptor.ActivityOutboundInterceptorBase{Next: outbound}, a})
}

// heartbeats sends those of a job as its latest attempt's.
type heartbeats struct {
	interceptor.ActivityOutboundInterceptorBase
	first *attempt
}

func (h *heartbeats) RecordHeartbeat(ctx context.Context, details ...any) {
	if h.first.job == nil {
		return
	}
	if latest := h.first.job.attempt.Load(); !latest.lost.Load() {
		latest.outbound.RecordHeartbeat(ctx, details...)
	}
}

func (a *attempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if activity.GetInfo(ctx).IsLocalActivity {
		return a.Next.ExecuteActivity(ctx, in)
	}
	a.join(ctx, in)
	select {
	case <-a.job.done:
	case <-ctx.Done():
	}
	cause := context.Cause(ctx)
	// A heartbeat has failed. A cancellation and a stop of the worker have other causes.
	if _, unheard := errors.AsType[serviceerror.ServiceError](cause); unheard {
		a.lost.Store(true)
		go a.awaitRetry(context.WithoutCancel(ctx))
		return nil, cause
	}
	if !a.end(cause) {
		return nil, errors.New("a later attempt has taken over")
	}
	<-a.job.done
	if a.job.panicked != "" {
		panic(a.job.panicked) // here, the SDK recovers
	}
	return a.job.result, a.job.err
}

// join makes this the attempt of the activity's job, which it begins if there is none.
func (a *attempt) join(ctx context.Context, in *interceptor.ExecuteActivityInput) {
	info := activity.GetInfo(ctx)
	key := jobKey{info.WorkflowExecution.ID, info.WorkflowExecution.RunID, info.ActivityID}
	a.jobs.mu.Lock()
	defer a.jobs.mu.Unlock()
	if running := a.jobs.running[key]; running != nil {
		a.job = running
		running.attempt.Store(a)
		return
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	j := &job{key: key, cancel: cancel, done: make(chan struct{})}
	j.attempt.Store(a)
	a.job, a.jobs.running[key] = j, j
	go func() {
		defer close(j.done)
		defer func() {
			if p := recover(); p != nil {
				j.panicked = fmt.Sprintf("%v\n%s", p, debug.Stack())
			}
		}()
		j.result, j.err = a.Next.ExecuteActivity(ctx, in)
	}()
}

// end cancels and forgets the job, unless a later attempt has it.
func (a *attempt) end(cause error) bool {
	a.jobs.mu.Lock()
	defer a.jobs.mu.Unlock()
	if a.job.attempt.Load() != a {
		return false
	}
	delete(a.jobs.running, a.job.key)
	a.job.cancel(cause)
	return true
}

// awaitRetry keeps the job, or its result, for as long as another attempt may come for it.
func (a *attempt) awaitRetry(ctx context.Context) {
	defer a.end(context.Canceled)
	for range maxRetryPolls {
		if a.job.attempt.Load() != a || !a.mayBeRetried(ctx) {
			return
		}
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			return
		case <-time.After(retryPollInterval):
		}
	}
}

// mayBeRetried is false once the workflow has ended, or no longer waits for the activity.
func (a *attempt) mayBeRetried(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, retryPollTimeout)
	defer cancel()
	described, err := a.jobs.client.DescribeWorkflowExecution(ctx, a.job.key.workflow, a.job.key.run)
	if err != nil {
		_, gone := errors.AsType[*serviceerror.NotFound](err)
		return !gone
	}
	if described.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return false
	}
	for _, pending := range described.GetPendingActivities() {
		if pending.GetActivityId() == a.job.key.activity {
			return pending.GetState() != enumspb.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED
		}
	}
	return false
}
