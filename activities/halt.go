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
	// Broken is a fault of the surroundings: git, the disk, the set-up command.
	Broken Halt = "Broken"
)

// halt must be the outermost error: wrapping it would make it retryable.
func halt(why Halt, cause error, details ...any) error {
	message := task.ClipMiddle(cause.Error(), task.MaxEvidence)
	return temporal.NewNonRetryableApplicationError(message, string(why), nil, details...)
}

// Halted explains an activity's error to a workflow. Spent is the task's total
// when the activity ran an agent, and zero otherwise.
func Halted(err error) (why Halt, message string, spent task.Spend) {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return Broken, err.Error(), spent
	}
	if failure.HasDetails() {
		_ = failure.Details(&spent) // details of another shape say nothing of spend
	}
	switch why = Halt(failure.Type()); why {
	case OverBudget, AgentFailed, AgentRefused:
	default:
		why = Broken
	}
	return why, failure.Message(), spent
}
