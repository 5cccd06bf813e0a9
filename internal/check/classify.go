package check

import (
	"context"

	"github.com/belay/belay/internal/task"
)

// classify sets the class of a red report. seen is nil if no check ran.
func (r Runner) classify(_ context.Context, _ Job, suite task.Suite, seen map[string]*observation, _ task.CheckReport, d *task.Diagnosis) error {
	d.Class = task.Unknown
	for _, c := range suite.Checks {
		switch o := seen[c.Name]; {
		case o == nil:
		case len(o.Breakages) > 0:
			d.Class = task.BadCode
			return nil
		case o.Counts().Failed > 0:
			d.Class = task.TestFailure
		}
	}
	return nil
}
