package workflows

import (
	"slices"

	"github.com/belay/belay/internal/task"
)

// brief is what every agent is told: the task, what was decided about it, and
// the approved documents.
func (t *taskRun) brief(role task.Role, round int) task.Brief {
	b := task.Brief{
		Role:       role,
		Task:       t.Spec.Text,
		Rescoped:   t.Status.Rescoped,
		Supports:   t.supports,
		Round:      round,
		MaxRounds:  t.loop(t.producer()).Start + t.Spec.Limits.MaxRounds,
		Directions: t.Directions,
		Guidance:   t.Guidance,
		Support:    t.Support,
		Notes:      task.CapFindings(slices.Concat(t.Plan.Notes, t.Research.Notes)),
		Allowed:    t.Allowed,
		Suite:      t.Spec.Suite,
		NoChecks:   t.Spec.NoChecks,
		Protect:    t.Spec.Protect,
		Baseline:   t.Baseline,
		Goal:       t.Status.IsProject,
	}
	if role.Writes() || role == task.WorkValidator || role == task.Reviewer {
		b.Collision = t.Collision
	}
	if b.Rescoped != nil {
		b.Task = b.Rescoped.Task
	}
	if t.Research.Passed != nil {
		b.Research = t.Research.Passed.Body
	}
	if t.Plan.Passed != nil {
		b.Plan = t.Plan.Passed.Body
	}
	return b
}
