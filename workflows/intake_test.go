package workflows_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/workflows"
)

func TestAnIdleIntakeOnlyPollsAndCarriesItsStateOn(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	var steps, records int
	env.RegisterActivityWithOptions(func(context.Context, activities.PollIntakeInput) (watch.IntakePoll, error) {
		return watch.IntakePoll{Issues: []watch.Sighting{{Number: 1}}, Interval: time.Minute, Parallel: 1}, nil
	}, activity.RegisterOptions{Name: string(activities.PollIntake)})
	env.RegisterActivityWithOptions(func(context.Context, activities.HandleIssueInput) (watch.IssueOutcome, error) {
		steps++
		return watch.IssueOutcome{State: watch.IssueHandled}, nil
	}, activity.RegisterOptions{Name: string(activities.HandleIssue)})
	env.RegisterActivityWithOptions(func(context.Context, activities.RecordIntakeInput) (activities.None, error) {
		records++
		return activities.None{}, nil
	}, activity.RegisterOptions{Name: string(activities.RecordIntake)})

	env.ExecuteWorkflow(workflows.Intake, workflows.IntakeInput{Key: "key"})

	next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !ok {
		t.Fatalf("it ended with %v", env.GetWorkflowError())
	}
	var in workflows.IntakeInput
	if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &in); err != nil {
		t.Fatal(err)
	}
	if steps != 1 || records != 1 || len(in.State.Issues) != 1 || in.State.Issues[0].State != watch.IssueHandled {
		t.Errorf("%d steps and %d records, and it goes on with %+v", steps, records, in)
	}
}
