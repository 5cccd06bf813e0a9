package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"
)

// RestartErrorType is the type of the retryable error with which a new service
// fails the activities that its predecessor was running.
const RestartErrorType = "ServiceRestarted"

const reclaimTimeout = 20 * time.Second

// reclaim tells Temporal that this home's last worker is gone, which it would
// otherwise learn from timeouts. It must run before the new worker starts.
func (c *Conn) reclaim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reclaimTimeout)
	defer cancel()
	var failures error
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: openQuery}
	for {
		page, err := c.Client.ListWorkflow(ctx, request)
		if err != nil {
			return errors.Join(failures, err)
		}
		for _, open := range page.GetExecutions() {
			err := c.reclaimWorkflow(ctx, open.GetExecution())
			if _, ended := errors.AsType[*serviceerror.NotFound](err); err != nil && !ended {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", open.GetExecution().GetWorkflowId(), err))
			}
			if ctx.Err() != nil {
				return failures
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return failures
		}
	}
}

func (c *Conn) reclaimWorkflow(ctx context.Context, run *common.WorkflowExecution) error {
	_, err := c.Client.WorkflowService().ResetStickyTaskQueue(ctx,
		&workflowservice.ResetStickyTaskQueueRequest{Namespace: c.Namespace, Execution: run})
	if err != nil {
		return err
	}
	state, err := c.Client.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
	if err != nil {
		return err
	}
	restarted := temporal.NewApplicationErrorWithOptions("the service restarted during this step", RestartErrorType,
		temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
	for _, activity := range state.GetPendingActivities() {
		if c.wasRunning(activity) {
			err = errors.Join(err, c.Client.CompleteActivityByID(ctx, c.Namespace,
				run.GetWorkflowId(), run.GetRunId(), activity.GetActivityId(), nil, restarted))
		}
	}
	return err
}

func (c *Conn) wasRunning(activity *workflow.PendingActivityInfo) bool {
	state := activity.GetState()
	return activity.GetLastWorkerIdentity() == c.Identity &&
		(state == enums.PENDING_ACTIVITY_STATE_STARTED || state == enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED)
}
