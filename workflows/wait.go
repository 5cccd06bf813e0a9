package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// wait lets time pass on a timer, where the user can see it. It runs nothing.
func (t *taskRun) wait(ctx workflow.Context, d time.Duration, why string) error {
	until := "until " + workflow.Now(ctx).Add(d).UTC().Format("Jan 2 15:04:05 MST")
	t.begin(ctx, t.Status.Stage, t.Status.Round, "waiting "+until)
	t.note(ctx, task.EventWaiting, until+": "+why)
	return workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: label(why)}).Get(ctx, nil)
}
