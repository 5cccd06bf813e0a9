package workflows

import "go.temporal.io/sdk/workflow"

// courier sends a run's signals to other workflows, one at a time so that they
// keep their order. A run must not end before it is idle, or they would be lost.
type courier struct{ outbox []letter }

type letter struct {
	to, signal string
	payload    any
	// bounced, if set, is called when no such workflow is open.
	bounced func()
}

func (c *courier) post(l letter) { c.outbox = append(c.outbox, l) }

func (c *courier) idle() bool { return len(c.outbox) == 0 }

func (m *mailroom) carry(ctx workflow.Context) {
	for workflow.Await(ctx, func() bool { return !m.idle() }) == nil {
		l := m.outbox[0]
		if workflow.SignalExternalWorkflow(ctx, l.to, "", l.signal, l.payload).Get(ctx, nil) != nil && l.bounced != nil {
			// A workflow that has just ended may have sent its answer first.
			_ = workflow.Await(ctx, m.caughtUp)
			l.bounced()
		}
		m.outbox = m.outbox[1:]
	}
}
