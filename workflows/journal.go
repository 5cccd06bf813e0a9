package workflows

import (
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// maxTimeline is how many events a status keeps. The record keeps them all.
const maxTimeline = 200

// begin shows what the task is doing now.
func (t *taskRun) begin(ctx workflow.Context, stage task.Role, round int, doing string) {
	t.Status.State, t.Status.Stage, t.Status.Round, t.Status.Doing = task.Running, stage, round, doing
	t.publish(ctx)
}

// record adds an event to the task's story.
//
// The event is also the summary of the activity that writes it to disk. That
// puts each verdict on the Web UI's timeline, where the judge's own activity,
// summarised before it ran, cannot show it. The task does not wait for the write.
func (t *taskRun) record(ctx workflow.Context, e task.Event) {
	e.Seq, e.At, e.Generation, e.Text = t.Status.Seq()+1, workflow.Now(ctx), t.Status.Generation, task.OneLine(e.Text)
	t.Status.Timeline = append(t.Status.Timeline[max(len(t.Status.Timeline)+1-maxTimeline, 0):], e)
	t.publish(ctx)

	latest := t.Status
	latest.Timeline = []task.Event{e}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	t.recording = append(slices.DeleteFunc(t.recording, workflow.Future.IsReady), t.execute(ctx, e.Line(), act.Record, latest))
}

// flush waits until the record is current.
func (t *taskRun) flush(ctx workflow.Context) {
	for _, write := range t.recording {
		if err := write.Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Warn("An event is missing from the record", "error", err)
		}
	}
	t.recording = nil
}

// index is what the search attributes say.
type index struct {
	state task.State
	stage task.Role
}

// The search attributes.
var (
	RepositoryKey = temporal.NewSearchAttributeKeyKeyword("BelayRepository")
	StateKey      = temporal.NewSearchAttributeKeyKeyword("BelayState")
	StageKey      = temporal.NewSearchAttributeKeyKeyword("BelayStage")
)

// publish brings Temporal's view of the task up to date.
func (t *taskRun) publish(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, t.Status.Markdown())
	now := index{state: t.Status.State, stage: t.Status.Stage}
	if !t.Searchable || now == t.indexed {
		return
	}
	t.indexed = now
	err := workflow.UpsertTypedSearchAttributes(ctx,
		RepositoryKey.ValueSet(string(t.Spec.Repo)), StateKey.ValueSet(string(now.state)), StageKey.ValueSet(string(now.stage)))
	if err != nil {
		workflow.GetLogger(ctx).Warn("The search attributes are out of date", "error", err)
	}
}
