package activities

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/belay/belay/internal/task"
)

const (
	// HeartbeatInterval is how often a running activity reports to the embedded
	// server, and so how soon it hears that it was cancelled.
	HeartbeatInterval = 500 * time.Millisecond
	// beatsPerTimeout is the least that it reports within its heartbeat timeout.
	beatsPerTimeout = 4
	// queueBeat is how often one of all that wait for a slot does. Each report is a
	// write to the database, and hundreds a second would crowd out the work.
	queueBeat = 50 * time.Millisecond
)

// pulse is what a running activity tells its heartbeat.
type pulse struct {
	queued atomic.Bool
	// meter has the task's spend sent along, which so outlives this machine.
	meter atomic.Pointer[meter]
}

func (a *Activities) heartbeat(ctx context.Context) (stop func()) {
	p, info := new(pulse), activity.GetInfo(ctx)
	a.pulses.Store(string(info.TaskToken), p)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer a.pulses.Delete(string(info.TaskToken))
		last, reported := time.Now(), task.Spend{}
		for ticks := time.Tick(HeartbeatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case now := <-ticks:
				spent := p.spent()
				if spent != reported || now.Sub(last) >= a.beatGap(p, info.HeartbeatTimeout) {
					p.beat(context.WithoutCancel(ctx))
					last, reported = now, spent
				}
			}
		}
	}()
	return cancel
}

// beatGap is the least time between two heartbeats that have nothing new to tell.
func (a *Activities) beatGap(p *pulse, timeout time.Duration) time.Duration {
	longest := timeout / beatsPerTimeout
	switch {
	case a.OutsideServer:
		return longest
	case p.queued.Load():
		return min(time.Duration(a.slots.waiting())*queueBeat, longest)
	default:
		return 0
	}
}

func (p *pulse) spent() task.Spend {
	if m := p.meter.Load(); m != nil {
		return m.total()
	}
	return task.Spend{}
}

func (p *pulse) beat(ctx context.Context) {
	if m := p.meter.Load(); m != nil {
		activity.RecordHeartbeat(ctx, m.total())
	} else {
		activity.RecordHeartbeat(ctx)
	}
}

func (a *Activities) pulse(ctx context.Context) *pulse {
	if p, ok := a.pulses.Load(string(activity.GetInfo(ctx).TaskToken)); ok {
		return p.(*pulse)
	}
	return new(pulse) // the activity has been cancelled
}

// queueUp waits for a slot in a pool.
func (a *Activities) queueUp(ctx context.Context, p pool, limit int) (release func(), err error) {
	queued := &a.pulse(ctx).queued
	queued.Store(true)
	defer queued.Store(false)
	return a.slots.take(ctx, p, limit)
}
