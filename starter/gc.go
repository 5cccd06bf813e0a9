package starter

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/tools/gc"
)

// Collect frees what ended tasks have left. It first ends the records of the tasks whose
// workflows their own server has terminated or forgotten, and returns those too. It needs no service.
func (c *Client) Collect(ctx context.Context, opts gc.Options) (result gc.Result, orphans []ID, err error) {
	if c.opts.Locator == nil {
		return result, nil, errors.New("the client has no Locator")
	}
	orphans, unasked, err := c.closeOrphans(ctx, opts)
	if err == nil && opts.ID != "" && !slices.Contains(orphans, opts.ID) {
		err = c.checkCollectable(ctx, opts.ID)
	}
	if err != nil {
		return result, orphans, err
	}
	result, err = gc.Run(ctx, c.store, c.isRunning, opts)
	result.Kept = append(result.Kept, unasked...)
	return result, orphans, err
}

// checkCollectable refuses a task that is unknown, or that may yet change.
func (c *Client) checkCollectable(ctx context.Context, id ID) error {
	if _, err := task.ParseID(string(id)); err != nil {
		return &InputError{Err: err}
	}
	origin, err := c.store.Task(id).Origin()
	if errors.Is(err, fs.ErrNotExist) {
		return unknownTask(id)
	}
	if err := errors.Join(err, c.checkServer(ctx, id)); err != nil {
		return err
	}
	if c.watchOf(id).Active() {
		return preflight.Refuse("%s is unchanged: its pull request is being watched; end that with belay watch --stop %[1]s", id)
	}
	if project := origin.Spec.Project; project != "" {
		if status, err := c.store.Task(project).Status(); err == nil && !status.State.Ended() {
			return preflight.Refuse("%s is unchanged: its project has not ended (it is %s); wait for that, or end it with belay cancel %s", id, status.State, project)
		}
	}
	if status, err := c.store.Task(id).Status(); err == nil && !status.State.Ended() {
		return preflight.Refuse("%s is unchanged: it has not ended (it is %s); wait for that, or end it with belay cancel %[1]s", id, status.State)
	}
	return nil
}

// isRunning asks about a task whose record says that it has ended.
func (c *Client) isRunning(ctx context.Context, id ID) (bool, error) {
	if err := c.checkHome(ctx, id); err != nil {
		return false, err
	}
	status, err := c.opts.Locator.Status(ctx, id.WorkflowID())
	return status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

// closeOrphans also returns the tasks about which it could not ask.
func (c *Client) closeOrphans(ctx context.Context, opts gc.Options) (closed []ID, kept []gc.Skipped, err error) {
	statuses, err := c.store.Summaries()
	for _, s := range statuses {
		if s.State == "" || s.State.Ended() || !opts.Covers(s.ID, s.Project) {
			continue
		}
		why, err := c.whyOrphaned(ctx, s.ID)
		if why != "" && !opts.DryRun {
			_, err = c.store.CloseOrphan(ctx, s.ID, why)
		}
		switch {
		case ctx.Err() != nil:
			return closed, kept, ctx.Err()
		case err != nil:
			kept = append(kept, gc.Skipped{ID: s.ID, Why: err.Error()})
		case why != "":
			closed = append(closed, s.ID)
		}
	}
	return closed, kept, err
}

// whyOrphaned is empty for a task that has its workflow, or is about to.
func (c *Client) whyOrphaned(ctx context.Context, id ID) (string, error) {
	if err := c.checkServer(ctx, id); err != nil {
		return "", err
	}
	begun := c.hasBegun(id) // first, since it may begin meanwhile
	switch status, err := c.opts.Locator.Status(ctx, id.WorkflowID()); {
	case err != nil:
		return "", err
	case status == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return record.Terminated, nil
	case status == enumspb.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED && begun:
		return record.Forgotten, nil
	default:
		return "", nil
	}
}
