package activities

import (
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/internal/task"
)

// Halt says why an activity gave up. It is the type of the activity's
// ApplicationError, which Temporal does not retry.
type Halt string

// The halts.
const (
	// OverBudget is a run that the task's cap stopped.
	OverBudget Halt = "OverBudget"
	// AgentFailed is an agent that kept crashing or handing in invalid results.
	AgentFailed Halt = "AgentFailed"
	// AgentRefused is an agent that cannot run as it is configured.
	AgentRefused Halt = "AgentRefused"
	// AgentAway is an agent whose provider is down or has reached a usage limit.
	AgentAway Halt = "AgentAway"
	// DiskFull is a disk without room for the work.
	DiskFull Halt = "DiskFull"
	// Broken is a fault of the surroundings: git, a permission, the set-up command.
	Broken Halt = "Broken"
)

// halt must be the outermost error: wrapping it would make it retryable.
func halt(why Halt, cause error, details ...any) error {
	message := task.ClipMiddle(cause.Error(), task.MaxEvidence)
	return temporal.NewNonRetryableApplicationError(message, string(why), nil, details...)
}

// Stop is an activity's error as a workflow reads it.
type Stop struct {
	Why     Halt
	Message string
	// Spent is the task's total when the activity ran an agent, and zero otherwise.
	Spent task.Spend
	Aftermath
}

func (s Stop) Error() string { return s.Message }

// Aftermath is what a run that gave up has to tell beside its spending.
type Aftermath struct {
	Events []task.Event `json:"events,omitempty"`
	// Absence comes with AgentAway and DiskFull.
	Absence *task.Absence `json:"absence,omitempty"`
}

// Halted explains an activity's error to a workflow.
func Halted(err error) Stop {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return Stop{Why: Broken, Message: err.Error()}
	}
	stop := Stop{Why: Halt(failure.Type()), Message: failure.Message()}
	// There may be no details, only the first, or those of another shape.
	if failure.HasDetails() && failure.Details(&stop.Spent, &stop.Aftermath) != nil {
		_ = failure.Details(&stop.Spent)
	}
	switch stop.Why {
	case OverBudget, AgentFailed, AgentRefused, AgentAway, DiskFull:
	default:
		stop.Why = Broken
	}
	return stop
}
