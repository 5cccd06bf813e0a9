package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/internal/task"
)

// detail is how much a list says of the tasks that have ended.
type detail int

const (
	nothing detail = iota
	inBrief
	inFull
)

const (
	// maxConcurrentReads is how many tasks a list reads or asks at once.
	maxConcurrentReads = 16
	// How many of other machines' tasks a list holds. Each costs a query.
	maxOpen  = 5000
	maxEnded = 50
)

// List returns this home's tasks, newest first and without their timelines.
func (c *Client) List(ctx context.Context) ([]Status, error) { return c.list(ctx, inFull) }

// Overview is a List that stays quick among thousands of tasks. Of an ended one it has
// only the id, title, project, state, stage, spend and times, and what Agenda needs.
func (c *Client) Overview(ctx context.Context) ([]Status, error) { return c.list(ctx, inBrief) }

// Inbox returns the tasks that wait for a person, oldest first.
func (c *Client) Inbox(ctx context.Context) ([]Status, error) {
	statuses, err := c.list(ctx, nothing)
	if err != nil {
		return nil, err
	}
	slices.Reverse(statuses)
	return c.withWatcherQuestions(ctx, slices.DeleteFunc(statuses, func(s Status) bool { return s.Question == nil }))
}

func (c *Client) list(ctx context.Context, ended detail) ([]Status, error) {
	summaries := c.store.Summaries
	if ended == nothing && !c.opts.OtherMachines {
		summaries = c.store.Unfinished
	}
	statuses, err := summaries()
	if err == nil && c.opts.OtherMachines {
		statuses, err = c.addOtherMachines(ctx, statuses, ended != nothing)
	}
	if err != nil {
		return nil, err
	}
	if ended == nothing {
		statuses = slices.DeleteFunc(statuses, func(s Status) bool { return s.State.Ended() })
	}
	watches, err := c.Watches(ctx)
	if err != nil {
		return nil, err
	}
	for i := range statuses {
		if at := slices.IndexFunc(watches, func(w task.Watch) bool { return w.ID == statuses[i].ID }); at >= 0 {
			statuses[i].Watch = &watches[at]
		}
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(maxConcurrentReads)
	for i := range statuses {
		if s := &statuses[i]; ended != inBrief || !s.State.Ended() {
			readers.Go(func() (err error) {
				*s, err = c.listed(ctx, s.ID)
				return err
			})
		}
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	statuses = slices.DeleteFunc(statuses, func(s Status) bool { return s.ID == "" })
	slices.SortFunc(statuses, func(a, b Status) int { return b.Started.Compare(a.Started) })
	return statuses, nil
}

// listed is empty for a task that Temporal has never heard of. One of another server
// is as it was last recorded.
func (c *Client) listed(ctx context.Context, id ID) (Status, error) {
	status, err := c.statusOf(ctx, id)
	if other, ok := errors.AsType[*otherServerError](err); ok {
		status, err = c.Recorded(id)
		status.OtherServer = other.where()
	}
	if isRefusal(err) {
		return Status{}, nil
	}
	status.Timeline, status.Tasks, status.Watch = nil, nil, c.watchOf(id)
	return status, err
}

// addOtherMachines adds the bare ids of the tasks that only Temporal knows.
func (c *Client) addOtherMachines(ctx context.Context, statuses []Status, withEnded bool) ([]Status, error) {
	var open, ended []ID
	err := c.withConnection(ctx, func(conn Connection) (err error) {
		open, err = search(ctx, conn, "ExecutionStatus = 'Running'", maxOpen)
		if err == nil && withEnded {
			ended, err = search(ctx, conn, "ExecutionStatus != 'Running' AND ExecutionStatus != 'ContinuedAsNew'", maxEnded)
		}
		return err
	})
	listed := map[ID]bool{}
	for _, s := range statuses {
		listed[s.ID] = true
	}
	for _, id := range append(open, ended...) {
		if !listed[id] {
			listed[id] = true
			statuses = append(statuses, Status{ID: id})
		}
	}
	return statuses, err
}

func search(ctx context.Context, conn Connection, condition string, most int) (ids []ID, err error) {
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
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			break
		}
	}
	return ids[:min(len(ids), most)], nil
}

// Shared reports whether a task's agents may have run on other machines.
func (c *Client) Shared(id ID) bool {
	origin, err := c.store.Task(id).Origin()
	return origin.Spec.Shared || err != nil && c.opts.OtherMachines
}
