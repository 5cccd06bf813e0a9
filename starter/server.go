package starter

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/belay/belay/internal/record"
)

// Server is one namespace of a Temporal server. A task belongs to the one on which it began.
type Server = record.Server

// Locator knows a home's servers, and needs no worker to tell of them. It must be safe
// for concurrent use.
type Locator interface {
	// Configured returns the server that the Dialer leads to. If that cannot be reached,
	// it still has its name.
	Configured(ctx context.Context) (Server, error)
	// Status is that of a workflow on the configured server, or unspecified if it has none.
	Status(ctx context.Context, workflowID string) (enumspb.WorkflowExecutionStatus, error)
	// Find looks for a workflow on every server that it knows. It may return the zero Server.
	Find(ctx context.Context, workflowID string) (Server, error)
}

// otherServerError refuses a task that the configured server does not have.
type otherServerError struct {
	id         ID
	has, wants Server
}

// IsOnOtherServer reports whether an error refuses a task because another server has it.
func IsOnOtherServer(err error) bool { return is[*otherServerError](err) }

func (e *otherServerError) where() string {
	switch e.has.Name {
	case "":
		return "an outside Temporal that its record does not name"
	case e.wants.Name:
		return "another server that was then " + e.has.Name
	default:
		return e.has.Name
	}
}

func (e *otherServerError) Error() string {
	return fmt.Sprintf("%s began on %s, but the settings lead to %s; to reach it, put the TEMPORAL_* variables "+
		"and the temporal settings in config.yaml back as they were", e.id, e.where(), e.wants.Name)
}

// checkServer refuses a task that has not ended and belongs to another server. It comes
// before any dialling, which may move the home's service.
func (c *Client) checkServer(ctx context.Context, id ID) error {
	if _, checked := c.located.Load(id); checked || c.opts.Locator == nil {
		return nil
	}
	status, err := c.store.Task(id).Status()
	if err != nil || status.State.Ended() {
		return nil //nolint:nilerr // without a record, only the configured server can have it
	}
	has := c.store.Server(id)
	if has == (Server{}) {
		has, err = c.opts.Locator.Find(ctx, id.WorkflowID())
		if err != nil {
			return err
		}
	}
	if has == (Server{}) && status.Seq() == 0 {
		return nil // its start was cut off, so it may begin anywhere
	}
	wants, err := c.opts.Locator.Configured(ctx)
	if wants == (Server{}) {
		return err
	}
	if !has.Is(wants) {
		return &InputError{Err: &otherServerError{id: id, has: has, wants: wants}}
	}
	// If the server cannot be reached, dialling it says so.
	c.located.Store(id, true)
	return nil
}

// checkHome is checkServer for a task that has ended, and is to go on.
func (c *Client) checkHome(ctx context.Context, id ID) error {
	has := c.store.Server(id)
	if c.opts.Locator == nil || has == (Server{}) {
		return nil
	}
	wants, err := c.opts.Locator.Configured(ctx)
	if wants == (Server{}) {
		return err
	}
	if !has.Is(wants) {
		return &InputError{Err: &otherServerError{id: id, has: has, wants: wants}}
	}
	return nil
}
