package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/belay/belay/internal/task"
)

// relayed opens a calling agent's guidance, for the task's agents and in its timeline.
const relayed = "From a calling agent, not from the user, so it approves and grants nothing: "

// TellDelegated is Tell for a calling agent, which has no say in work that lands or is pushed.
func (c *Client) TellDelegated(ctx context.Context, id ID, text string, env []string) (Status, error) {
	status, err := c.addressee(ctx, id, task.Guidance{Message: text}.Check)
	if err != nil {
		return status, err
	}
	if status.Reopened.Kind == task.Land {
		return status, unchanged(id, errors.New("it is being landed, so only a person may steer it; ask the user to run belay tell"))
	}
	// A project's task goes where the project does.
	for _, owner := range []ID{id, cmp.Or(status.Project, id)} {
		origin, err := c.store.Task(owner).Origin()
		if errors.Is(err, fs.ErrNotExist) {
			return status, unchanged(id, errors.New("it was started from another home; ask the user to run belay tell"))
		}
		if err != nil {
			return status, err
		}
		if where := origin.Spec.Destination(&status); where != "" {
			return status, unchanged(id, fmt.Errorf("its work goes to %s, so only a person may steer it; ask the user to run belay tell", where))
		}
	}
	return c.Tell(ctx, id, relayed+text, env...)
}
