package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// taskRun is one execution of the Task workflow.
type taskRun struct {
	TaskInput
	Progress

	baseline     workflow.Future
	stopBaseline workflow.CancelFunc
	recording    []workflow.Future
	indexed      index
}

// Progress is all that a task has learnt and done.
type Progress struct {
	Status task.Status `json:"status"`
	// Runs counts the agent runs, and numbers their folders in the record.
	Runs int `json:"runs"`

	Research task.Loop `json:"research"`
	Plan     task.Loop `json:"plan"`
	Work     task.Loop `json:"work"`

	Baseline *task.CheckReport `json:"baseline,omitempty"`
	// Allowed is what the plan validator has granted.
	Allowed task.Exceptions `json:"allowed,omitzero"`
	// Verified is the work that passed the checks and both judges.
	Verified *candidate `json:"verified,omitempty"`
	// Notes are what the validators of approved documents remarked on.
	Notes []task.Finding `json:"notes,omitempty"`
}

func newTaskRun(ctx workflow.Context, in TaskInput) *taskRun {
	return &taskRun{TaskInput: in, Progress: Progress{Status: task.NewStatus(in.Spec, workflow.Now(ctx))}}
}

func (t *taskRun) query() (task.Status, error) { return t.Status, nil }

// loop returns the loop that a producer works in.
func (t *taskRun) loop(producer task.Role) *task.Loop {
	switch producer {
	case task.Researcher:
		return &t.Research
	case task.Planner:
		return &t.Plan
	default:
		return &t.Work
	}
}

func (t *taskRun) scope() activities.Scope {
	return activities.Scope{
		Task:       t.Spec.ID,
		Repo:       t.Spec.Repo,
		Generation: t.Status.Generation,
		Base:       t.Spec.Base,
		Setup:      t.Spec.Suite.Setup,
		Copy:       t.Spec.Copy,
		Limits:     t.Spec.Limits,
	}
}

// brief is what every agent is told: the task and the approved documents.
func (t *taskRun) brief(role task.Role, round int) task.Brief {
	b := task.Brief{
		Role:      role,
		Task:      t.Spec.Text,
		Round:     round,
		MaxRounds: t.Spec.Limits.MaxRounds,
		Allowed:   t.Allowed,
		Suite:     t.Spec.Suite,
		NoChecks:  t.Spec.NoChecks,
		Baseline:  t.Baseline,
	}
	if t.Research.Passed != nil {
		b.Research = t.Research.Passed.Body
	}
	if t.Plan.Passed != nil {
		b.Plan = t.Plan.Passed.Body
	}
	return b
}
