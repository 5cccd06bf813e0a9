package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/belay/belay/internal/task"
)

// How many of other machines' tasks a list holds. Each costs a query.
const (
	maxOpen  = 5000
	maxEnded = 50
)

// SeeOtherMachines makes List and Inbox cover the tasks of every home that uses the
// same Temporal namespace.
func (c *Client) SeeOtherMachines() { c.everywhere = true }

// known lists the tasks that have begun, of which the ended ones may be left out.
func (c *Client) known(ctx context.Context, withEnded bool) ([]ID, error) {
	ids, err := c.store.Tasks()
	ids = slices.DeleteFunc(ids, c.unrecorded)
	if err != nil || !c.everywhere {
		return ids, err
	}
	open, err := c.search(ctx, "ExecutionStatus = 'Running'", maxOpen)
	if ids = append(ids, open...); err == nil && withEnded {
		var ended []ID
		ended, err = c.search(ctx, "ExecutionStatus != 'Running' AND ExecutionStatus != 'ContinuedAsNew'", maxEnded)
		ids = append(ids, ended...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func (c *Client) search(ctx context.Context, condition string, most int) (ids []ID, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	prefix := ID("").WorkflowID()
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowId STARTS_WITH '%s' AND WorkflowType IN ('Task', 'Project') AND %s", prefix, condition),
	}
	for len(ids) < most {
		page, err := conn.Client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the tasks in Temporal: %w", err)
		}
		for _, run := range page.GetExecutions() {
			if id, err := task.ParseID(strings.TrimPrefix(run.GetExecution().GetWorkflowId(), prefix)); err == nil {
				ids = append(ids, id)
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			break
		}
	}
	return ids[:min(len(ids), most)], nil
}

// Shared reports whether a task's agents may have run on other machines.
func (c *Client) Shared(id ID) bool {
	origin, err := c.store.Task(id).Origin()
	return origin.Spec.Shared || err != nil && c.everywhere
}

// catchUp closes the record of a task that ended on another machine, which deletes
// the keys that it was started with.
func (c *Client) catchUp(ctx context.Context, status Status) {
	rec := c.store.Task(status.ID)
	if origin, err := rec.Origin(); err == nil && origin.Spec.Shared && status.State.Ended() && !status.Settling {
		_ = rec.Save(ctx, status) // Temporal is asked again next time
	}
}
