package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// IntakeType is the workflow that watches a label.
const IntakeType = "Intake"

// RenewSignal tells an Intake that its request has been saved again, or removed. It has no payload.
const RenewSignal = "renew"

// IntakeInput names a request in the home whose worker has the Queue. The request itself holds
// the token, and so stays out of the history.
type IntakeInput struct {
	Key   string       `json:"key"`
	Queue string       `json:"queue"`
	State watch.Intake `json:"state,omitzero"`
}

// intakePolls is how many polls one run makes.
const intakePolls = 200

// Intake starts a task for each issue with a label, and speaks for those tasks on their issues.
// It ends when its request is gone.
func Intake(ctx workflow.Context, in IntakeInput) error {
	renewals := workflow.GetSignalChannel(ctx, RenewSignal)
	var recorded *watch.IntakeStanding
	for polls := 0; ; polls++ {
		for renewals.ReceiveAsync(nil) {
			in.State.TryAgain()
			recorded = nil
		}
		if polls == intakePolls || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, IntakeType, in)
		}
		poll := in.poll(ctx, recorded == nil)
		if poll.Stopped {
			if renewals.Len() == 0 {
				return nil
			}
			continue
		}
		in.State.Advance(poll, workflow.Now(ctx), func(step watch.IssueStep) watch.IssueOutcome { return in.step(ctx, step) })
		if now := in.State.Standing(); recorded == nil || !now.Equal(*recorded) {
			recorded = nil
			if _, err := intakeCall(ctx, in, activities.RecordIntake, activities.RecordIntakeInput{Key: in.Key, Standing: now}); err == nil {
				recorded = &now
			}
		}
		pause := max(cmp.Or(poll.Interval, time.Minute), poll.RetryAt.Sub(workflow.Now(ctx)))
		if _, err := workflow.AwaitWithTimeout(ctx, pause, func() bool { return renewals.Len() > 0 }); err != nil {
			return err
		}
	}
}

func (in *IntakeInput) poll(ctx workflow.Context, afresh bool) watch.IntakePoll {
	// After an outage the search for tasks that an earlier watcher left may not have been made.
	request := activities.PollIntakeInput{Key: in.Key, Followed: in.State.Followed(), Search: afresh || in.State.Problem != ""}
	poll, err := intakeCall(ctx, *in, activities.PollIntake, request)
	if err != nil {
		return watch.IntakePoll{Problem: task.OneLine(activities.FailureOf(err).Message)}
	}
	return poll
}

func (in *IntakeInput) step(ctx workflow.Context, step watch.IssueStep) watch.IssueOutcome {
	outcome, err := intakeCall(ctx, *in, activities.HandleIssue, activities.HandleIssueInput{Key: in.Key, Step: step})
	if err != nil {
		return watch.IssueOutcome{Why: task.OneLine(activities.FailureOf(err).Message)}
	}
	return outcome
}

func intakeCall[In, Out any](ctx workflow.Context, in IntakeInput, name activities.Name[In, Out], input In) (out Out, err error) {
	options := activityOptions(in.Queue, "")
	options.StartToCloseTimeout = 30 * time.Minute
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), string(name), input).Get(ctx, &out)
	return out, err
}
