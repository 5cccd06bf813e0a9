package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

const (
	terminatedInterval = 2 * time.Second
	terminatedTimeout  = time.Minute
	// idleInterval applies while no workflow runs on the embedded server, where listing would
	// double the idle service's work. A record younger than startLag ends that.
	idleInterval = 2 * time.Minute
	startLag     = 15 * time.Second
	// listingLag covers a server whose list is behind, or whose clock differs.
	listingLag = time.Hour
)

// terminations does what a terminated workflow no longer can: it ends the task's record,
// and reports to its project. A project hears of a child's end only until it continues as new.
// It also ends the record of a shared task whose workflow ended on another machine.
type terminations struct {
	client client.Client
	store  record.Store
	server record.Server
	// outside says that other machines may use the server.
	outside bool
	// handled holds run ids. All that was terminated before since is handled too.
	handled map[string]bool
	since   time.Time
}

func (t *terminations) watch(ctx context.Context) {
	t.handled, t.since = map[string]bool{}, time.Unix(0, 0)
	var restUntil time.Time
	for {
		began := time.Now()
		if settled := t.noNewRecords(); !settled || began.After(restUntil) {
			// Counting comes first, so that the listing has all that ended before.
			idle := settled && !t.outside && t.noneRunning(ctx)
			restUntil = began
			if t.handleAll(ctx) == nil { // what failed is tried again
				t.since = began.Add(-listingLag)
				if idle {
					restUntil = began.Add(idleInterval)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(terminatedInterval):
		}
	}
}

// noNewRecords reports whether every task of this home has had time to be listed.
func (t *terminations) noNewRecords() bool {
	info, err := os.Stat(filepath.Dir(t.store.Task("any").Dir))
	return err != nil || time.Since(info.ModTime()) > startLag
}

func (t *terminations) noneRunning(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, terminatedTimeout)
	defer cancel()
	running, err := t.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
	return err == nil && running.GetCount() == 0
}

func (t *terminations) handleAll(ctx context.Context) (failures error) {
	ctx, cancel := context.WithTimeout(ctx, terminatedTimeout)
	defer cancel()
	closed := "ExecutionStatus = 'Terminated'"
	if t.outside {
		closed = "ExecutionStatus != 'Running' AND ExecutionStatus != 'ContinuedAsNew'"
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(
		"WorkflowId STARTS_WITH 'belay/' AND WorkflowType IN ('%s', '%s', '%s') AND %s AND CloseTime > '%s'",
		workflows.TaskType, workflows.ProjectType, workflows.WatchType, closed, t.since.UTC().Format(time.RFC3339))}
	for {
		page, err := t.client.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, listed := range page.GetExecutions() {
			if run := listed.GetExecution(); !t.handled[run.GetRunId()] {
				handle := t.copyEnd
				if listed.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
					handle = t.handle
				}
				err := handle(ctx, run.GetWorkflowId())
				_, gone := errors.AsType[*serviceerror.NotFound](err)
				t.handled[run.GetRunId()] = err == nil || gone
				failures = errors.Join(failures, err)
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return failures
		}
	}
}

func (t *terminations) handle(ctx context.Context, workflowID string) error {
	// A reset terminates one run and starts another.
	latest, err := t.client.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil || latest.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return err
	}
	if id, ok := strings.CutPrefix(workflowID, task.ID("").WatchID()); ok {
		return t.stopWatch(task.ID(id))
	}
	spec, err := t.spec(ctx, workflowID)
	if err != nil || spec.ID.WorkflowID() != workflowID {
		return err
	}
	report := project.Report{Task: spec.ID, State: task.Failed}
	if t.owns(spec) {
		status, err := t.store.CloseOrphan(ctx, spec.ID, record.Terminated)
		if err == nil {
			report = project.NewReport(status)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	} else if !spec.Shared {
		return nil // its own home knows what it spent
	}
	if spec.Project == "" {
		return nil
	}
	report.Why = record.Terminated // the record's reason has a path, which no history may
	// A report that is repeated does no harm.
	return t.client.SignalWorkflow(ctx, spec.Project.WorkflowID(), "", workflows.ReportSignal, report)
}

// stopWatch ends this home's copy of a watcher, which deletes its keys.
func (t *terminations) stopWatch(id task.ID) error {
	if state, _ := t.store.Watch(id); !state.Active() || !t.store.Server(id).Is(t.server) {
		return nil
	}
	return t.store.StopWatch(id)
}

// copyEnd saves the last status of a shared task, which deletes the keys that it was started with.
func (t *terminations) copyEnd(ctx context.Context, workflowID string) error {
	id, err := task.ParseID(strings.TrimPrefix(workflowID, task.ID("").WorkflowID()))
	if err != nil {
		return nil //nolint:nilerr // Belay did not start it
	}
	rec := t.store.Task(id)
	if origin, _ := rec.Origin(); !origin.Spec.Shared || !t.owns(origin.Spec) {
		return nil
	}
	if recorded, _ := rec.Status(); recorded.State.Ended() {
		return nil
	}
	answer, err := t.client.QueryWorkflow(ctx, workflowID, "", workflows.StatusQuery)
	if err != nil {
		return err
	}
	var status task.Status
	if err := answer.Get(&status); err != nil || !status.State.Ended() || status.Settling {
		return err
	}
	return rec.Save(ctx, status)
}

// spec is empty for a workflow that Belay did not start.
func (t *terminations) spec(ctx context.Context, workflowID string) (task.Spec, error) {
	events := t.client.GetWorkflowHistory(ctx, workflowID, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !events.HasNext() {
		return task.Spec{}, nil
	}
	first, err := events.Next()
	if err != nil {
		return task.Spec{}, err
	}
	var in workflows.TaskInput
	_ = converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &in)
	if _, err := task.ParseID(string(in.Spec.ID)); err != nil {
		return task.Spec{}, nil //nolint:nilerr // trying again would not change it
	}
	return in.Spec, nil
}

// owns tells this home's record of a task from that of a namesake, on any server.
func (t *terminations) owns(spec task.Spec) bool {
	origin, err := t.store.Task(spec.ID).Origin()
	if err != nil || origin.Spec.Repo != spec.Repo || !spec.Shared && origin.Spec.Queue != spec.Queue {
		return false
	}
	began := t.store.Server(spec.ID)
	return began == record.Server{} || began.Is(t.server)
}
