package check

import (
	"context"

	"github.com/belay/belay/internal/task"
)

// diagnose explains a red report. seen is nil if no check ran.
func (r Runner) diagnose(ctx context.Context, job Job, suite task.Suite, seen map[string]*observation, rep task.CheckReport) (*task.Diagnosis, error) {
	d := new(task.Diagnosis)
	return d, r.classify(ctx, job, suite, seen, rep, d)
}
