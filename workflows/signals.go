package workflows

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// mailroom is a run's signals, those that it gets and those that it sends.
type mailroom struct {
	courier
	signals []workflow.ReceiveChannel
	// heard counts the signals that this run has handled.
	heard int
	// refuse is told of a signal that was malformed or could not be applied.
	refuse func(workflow.Context, string)
}

// listen serves the status query and the signals, and keeps the record current,
// for as long as the run lasts.
func (t *taskRun) listen(ctx workflow.Context) error {
	ctx = t.attend(ctx)
	handle(ctx, &t.mailroom, GuidanceSignal, t.guide)
	handle(ctx, &t.mailroom, DecisionSignal, t.answer)
	handle(ctx, &t.mailroom, ControlSignal, t.control)
	handle(ctx, &t.mailroom, replySignal, t.hearProject)
	handle(ctx, &t.mailroom, landingSignal, t.hearQueue)
	return workflow.SetQueryHandler(ctx, StatusQuery, func() (task.Status, error) { return t.Status, nil })
}

// attend starts what goes on beside the run, and returns the context in which it does.
// A signal gets no answer, so one that is refused is entered in the story instead.
func (t *taskRun) attend(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	t.refuse = func(ctx workflow.Context, why string) { t.note(ctx, task.EventIgnored, why) }
	t.publish(ctx)
	workflow.Go(ctx, t.keepRecord)
	workflow.Go(ctx, t.carry)
	return ctx
}

// handle applies each signal of one name. A handler never blocks, and changes
// nothing when it returns an error.
func handle[T any](ctx workflow.Context, m *mailroom, name string, apply func(workflow.Context, T) error) {
	signals := workflow.GetSignalChannel(ctx, name)
	m.signals = append(m.signals, signals)
	workflow.Go(ctx, func(ctx workflow.Context) {
		// A blocked Receive would take a signal out of quiet's sight before this
		// coroutine has had its turn.
		for workflow.Await(ctx, func() bool { return signals.Len() > 0 }) == nil {
			var raw converter.RawValue
			signals.Receive(ctx, &raw)
			var payload T
			err := json.Unmarshal(raw.Payload().GetData(), &payload) //workflowcheck:ignore
			if err != nil {
				err = fmt.Errorf("it is not the JSON object that this signal takes: %w", err)
			} else {
				err = apply(ctx, payload)
			}
			if err != nil {
				m.refuse(ctx, fmt.Sprintf("a %s signal: %v", name, err))
			}
			m.heard++
		}
	})
}

// quiet reports whether every signal has been handled or sent.
func (m *mailroom) quiet() bool { return m.idle() && m.caughtUp() }

func (m *mailroom) caughtUp() bool {
	return !slices.ContainsFunc(m.signals, func(signals workflow.ReceiveChannel) bool { return signals.Len() > 0 })
}

// awaitSignal returns once another signal has been handled, or ctx has ended.
func (m *mailroom) awaitSignal(ctx workflow.Context) {
	heard := m.heard
	_ = workflow.Await(ctx, func() bool { return m.heard != heard })
}

// drain returns once every signal is handled and recorded. The caller must not
// block again before it ends the run, or a signal could be lost.
func (t *taskRun) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return t.quiet() && len(t.unwritten) == 0 })
}
