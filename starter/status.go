package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/record/format"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// A task's workflow owns its status. The record holds a copy as of the latest event, which
// only the workflow's activities write, or the service for a workflow that cannot. Nothing
// in this file writes.

const (
	// The SDK gives a call half of queryTimeout, in which a worker may have to replay a history.
	queryTimeout = 20 * time.Second
	// firstWorkflowTask is how long after its start a task is expected to answer.
	firstWorkflowTask = 3 * time.Second
)

// Status says where a task stands, with its timeline. An ended task is read
// from its record and needs no service.
func (c *Client) Status(ctx context.Context, id ID) (Status, error) {
	status, err := c.current(ctx, id)
	if err == nil {
		c.complete(ctx, &status)
	}
	return status, err
}

// StatusAtStart is Status for a task that has just been started or followed up. That stands
// even if the service has died since, so the record then answers.
func (c *Client) StatusAtStart(ctx context.Context, id ID) (Status, error) {
	status, err := c.Status(ctx, id)
	if err != nil && !isRefusal(err) {
		if recorded, errRecord := c.Recorded(id); errRecord == nil {
			return recorded, nil
		}
	}
	return status, err
}

// Recorded is a task's status as of its latest event. It needs no service.
func (c *Client) Recorded(id ID) (Status, error) {
	if _, err := task.ParseID(string(id)); err != nil {
		return Status{}, &InputError{Err: err}
	}
	rec := c.store.Task(id)
	status, err := rec.Status()
	if err == nil {
		c.localize(&status, rec)
	}
	return status, err
}

// statusOf is where every command gets a task's status: from the record once the task has
// ended, and until then from its workflow.
func (c *Client) statusOf(ctx context.Context, id ID) (status Status, err error) {
	recorded, err := c.Recorded(id)
	if recorded.State.Ended() || isRefusal(err) || errors.Is(err, format.ErrNewer) {
		return recorded, err
	}
	if err := c.checkServer(ctx, id); err != nil {
		return Status{}, err
	}
	err = c.withConnection(ctx, func(conn Connection) (err error) {
		status, err = c.ask(ctx, conn, id, recorded)
		return err
	})
	if err == nil {
		c.localize(&status, c.store.Task(status.ID))
	}
	return status, err
}

// localize adds what only this machine knows: where the records are, and the ledger,
// which is ahead of the workflow while an agent runs.
func (c *Client) localize(status *Status, rec record.Record) {
	status.Dir = rec.Dir
	for i, member := range status.Tasks {
		status.Tasks[i].Dir = c.store.Task(member.ID).Dir
	}
	if !status.State.Ended() {
		spent, _ := rec.Spent() // the workflow's own figure stands
		status.UpdateSpent(spent)
	}
}

// ask returns what a workflow says of itself, given its record if there is one.
//
// A busy worker takes up a new task only when no other has a workflow task due. A query
// would wait as long, and say no more than the record.
func (c *Client) ask(ctx context.Context, conn Connection, id ID, recorded Status) (Status, error) {
	if recorded.ID != "" && recorded.Seq() == recorded.Reopened.After {
		if timeout := time.Until(recorded.Since().Add(firstWorkflowTask)); timeout > 0 {
			if status, err := c.query(ctx, conn, id, min(timeout, firstWorkflowTask)); !isTimeout(err) {
				return status, err
			}
		}
		if awaitsWorker(ctx, conn, id) {
			return recorded, nil
		}
	}
	return c.query(ctx, conn, id, queryTimeout)
}

// awaitsWorker reports whether a workflow waits for a worker to take its next workflow
// task. Temporal knows that without one.
func awaitsWorker(ctx context.Context, conn Connection, id ID) bool {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	described, _ := conn.Client.DescribeWorkflowExecution(ctx, id.WorkflowID(), "") // the query then meets the error
	pending := described.GetPendingWorkflowTask()
	return pending.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_SCHEDULED && pending.GetAttempt() == 1
}

func (c *Client) query(ctx context.Context, conn Connection, id ID, timeout time.Duration) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := &client.QueryWorkflowWithOptionsRequest{
		WorkflowID:           id.WorkflowID(),
		QueryType:            workflows.StatusQuery,
		QueryRejectCondition: enumspb.QUERY_REJECT_CONDITION_NOT_OPEN,
	}
	answer, err := conn.Client.QueryWorkflowWithOptions(ctx, request)
	if err == nil && answer.QueryRejected != nil {
		if answer.QueryRejected.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
			return c.orphan(id, record.Terminated)
		}
		if recorded, _ := c.store.Task(id).Status(); recorded.State.Ended() {
			return recorded, nil // it has just ended, and a worker would have to replay all of it to say the same
		}
		request.QueryRejectCondition = enumspb.QUERY_REJECT_CONDITION_NONE
		answer, err = conn.Client.QueryWorkflowWithOptions(ctx, request)
	}
	switch unknown := is[*serviceerror.NotFound](err); {
	case unknown && !c.hasBegun(id):
		return status, unknownTask(id)
	case unknown:
		return c.orphan(id, record.Forgotten)
	case err != nil:
		return status, fmt.Errorf("ask Temporal about %s: %w", id, err)
	}
	err = answer.QueryResult.Get(&status)
	return status, err
}

// hasBegun is false for a record whose workflow is about to start, or whose
// start was cut off.
func (c *Client) hasBegun(id ID) bool {
	status, _ := c.store.Task(id).Status()
	return status.Seq() > 0
}

// orphan is the status of a task whose workflow is gone without having ended it.
func (c *Client) orphan(id ID, why string) (Status, error) {
	status, err := c.store.Orphan(id, why)
	if errors.Is(err, fs.ErrNotExist) {
		return status, preflight.Refuse("%s: %s, and this home has no record of it", id, why)
	}
	return status, err
}

func unknownTask(id ID) error {
	return preflight.Refuse("there is no task %s; belay status lists them all", id)
}

// current is statusOf for the parts of a project too. A task that it has not started has no
// workflow, so the project answers for it, and its waiting tasks give their own questions.
func (c *Client) current(ctx context.Context, id ID) (Status, error) {
	if _, err := task.ParseID(string(id)); err != nil {
		return Status{}, &InputError{Err: err}
	}
	if origin, _ := c.store.Task(id).Origin(); origin.Spec.Project != "" && !c.hasBegun(id) {
		project, err := c.statusOf(ctx, origin.Spec.Project)
		if err != nil {
			return Status{}, err
		}
		for _, status := range project.Tasks {
			if status.ID == id && status.Unstarted {
				status.Started = project.Started
				return status, nil
			}
		}
	}
	status, err := c.statusOf(ctx, id)
	c.refreshTasks(ctx, &status, func(known Status) bool { return known.State == task.Waiting })
	return status, err
}

// complete adds what is too costly for each poll.
func (c *Client) complete(ctx context.Context, status *Status) {
	c.extendTimeline(status, 0)
	status.Watch = c.watchOf(status.ID)
	if status.Watch != nil {
		c.resumeWatches(ctx, *status.Watch)
	}
	status.Tasks = slices.Clone(status.Tasks) // a follower has shown these to its caller
	c.refreshTasks(ctx, status, func(Status) bool { return true })
}

// extendTimeline makes a timeline reach back to the event after seq. A workflow keeps
// only its latest events, and the record has the earlier ones.
func (c *Client) extendTimeline(status *Status, seq int) {
	if len(status.Timeline) == 0 || status.Timeline[0].Seq <= seq+1 {
		return
	}
	recorded, _ := c.store.Task(status.ID).Timeline() // a status can do without them
	earlier := slices.DeleteFunc(recorded, func(e task.Event) bool { return e.Seq >= status.Timeline[0].Seq })
	status.Timeline = append(earlier, status.Timeline...)
}

// refreshTasks replaces what a project knows of the tasks that wanted accepts with their
// own status, since it hears from them only when their state changes.
func (c *Client) refreshTasks(ctx context.Context, project *Status, wanted func(Status) bool) {
	for i, known := range project.Tasks {
		if known.Unstarted || !wanted(known) {
			continue
		}
		status, err := c.statusOf(ctx, known.ID)
		if err != nil || status.Project != project.ID {
			continue
		}
		status.Timeline = nil
		replaceTask(project, i, status)
		if project.State == task.Waiting && known.State == task.Waiting && (status.State != task.Waiting || status.Settling) {
			project.State = task.Running
		}
	}
}

// WithRecordedTasks adds to a project's status what the records say of its unfinished
// tasks. It asks Temporal nothing, and so suits a view that is drawn often.
func (c *Client) WithRecordedTasks(project Status) Status {
	project.Tasks = slices.Clone(project.Tasks)
	for i, known := range project.Tasks {
		if known.Unstarted || known.State == task.Done || known.Question != nil {
			continue
		}
		status, err := c.Recorded(known.ID)
		if err != nil || status.Project != project.ID {
			continue // it runs on another machine
		}
		status.State, status.Question = known.State, nil
		status.UpdateSpent(known.Spent)
		replaceTask(&project, i, status)
	}
	return project
}

// replaceTask puts a task's own status in its project's, whose spending changes with it.
func replaceTask(project *Status, i int, status Status) {
	known := project.Tasks[i].Spent
	status.After = project.Tasks[i].After
	project.Tasks[i] = status
	project.UpdateSpent(project.Spent.Plus(task.Spend{USD: status.Spent.USD - known.USD, Tokens: status.Spent.Tokens - known.Tokens}))
}
