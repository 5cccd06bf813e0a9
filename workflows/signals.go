package workflows

import (
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// listen serves the status query and the signals, and keeps the record current,
// for as long as the run lasts.
func (t *taskRun) listen(ctx workflow.Context) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	t.publish(ctx)
	workflow.Go(ctx, t.keepRecord)
	handle(ctx, t, GuidanceSignal, t.guide)
	handle(ctx, t, DecisionSignal, t.answer)
	handle(ctx, t, ControlSignal, t.control)
	return workflow.SetQueryHandler(ctx, StatusQuery, func() (task.Status, error) { return t.Status, nil })
}

// handle applies each signal of one name. A handler never blocks, and changes
// nothing when it returns an error. A signal gets no answer, so one that is
// malformed or refused is entered in the task's story instead.
func handle[T any](ctx workflow.Context, t *taskRun, name string, apply func(workflow.Context, T) error) {
	signals := workflow.GetSignalChannel(ctx, name)
	t.signals = append(t.signals, signals)
	workflow.Go(ctx, func(ctx workflow.Context) {
		// A blocked Receive would take a signal out of drain's sight before this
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
				t.note(ctx, task.EventIgnored, fmt.Sprintf("a %s signal: %v", name, err))
			}
			t.heard++
		}
	})
}

// drain returns once every signal is handled and recorded. The caller must not
// block again before it ends the run, or a signal could be lost.
func (t *taskRun) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool {
		for _, signals := range t.signals {
			if signals.Len() > 0 {
				return false
			}
		}
		return len(t.unwritten) == 0
	})
}
