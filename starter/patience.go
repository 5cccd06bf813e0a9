package starter

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
)

const (
	// maxFailures is how often in a row a connection may be refused, or a status be.
	maxFailures = 5
	// maxSilence is how long a service may stay without an answer, as when it is frozen
	// or is killed each time that it starts.
	maxSilence = 5 * time.Minute
)

// patience says when a follower gives up.
type patience struct {
	// answered means that the service has been reached, so its address is right.
	answered bool
	// errors counts those since the last answer, and failures the ones that waiting does not mend.
	errors, failures int
	// silence is the time since that answer.
	silence atomic.Int64
}

// measure runs the clock of silence until ctx ends. It counts ticks, so that time for
// which this process was frozen too is not held against the service.
func (p *patience) measure(ctx context.Context) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			p.silence.Add(int64(time.Second))
		}
	}
}

func (p *patience) renew() {
	p.answered, p.errors, p.failures = true, 0, 0
	p.silence.Store(0)
}

// retry reports whether to ask again after err, and how soon.
func (p *patience) retry(err error) (pause time.Duration, again bool) {
	switch {
	case isRefusal(err):
		return 0, false
	case !p.answered || !isPassing(err):
		p.failures++
	case p.errors > 0:
		pause = slowPoll
	}
	p.errors++
	return pause, p.failures <= maxFailures && time.Duration(p.silence.Load()) <= maxSilence
}

// isPassing reports whether a call failed as one does whose server or worker has died,
// is frozen or overloaded, or has needed several tries at the workflow's decision.
func isPassing(err error) bool {
	_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
	_, overloaded := errors.AsType[*serviceerror.ResourceExhausted](err)
	_, undecided := errors.AsType[*serviceerror.WorkflowNotReady](err)
	_, noWorker := errors.AsType[*serviceerror.FailedPrecondition](err)
	return unavailable || overloaded || undecided || noWorker || isLate(err)
}
