package activities

import (
	"context"

	"github.com/belay/belay/internal/taskenv"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/internal/watch/watcher"
)

// The activities of a label's watcher.
const (
	PollIntake   Name[PollIntakeInput, watch.IntakePoll]    = "PollIntake"
	HandleIssue  Name[HandleIssueInput, watch.IssueOutcome] = "HandleIssue"
	RecordIntake Name[RecordIntakeInput, None]              = "RecordIntake"
)

//nolint:revive // each is documented beside its operation
type (
	PollIntakeInput   = watcher.PollIntakeInput
	HandleIssueInput  = watcher.HandleIssueInput
	RecordIntakeInput = watcher.RecordIntakeInput
)

func (a *Activities) registerIntake(r Registry) {
	register(r, PollIntake, func(ctx context.Context, in PollIntakeInput) (watch.IntakePoll, error) {
		return perform(ctx, a, func(*taskenv.Progress) (watch.IntakePoll, error) { return a.Watcher.PollIntake(ctx, in) })
	})
	register(r, HandleIssue, func(ctx context.Context, in HandleIssueInput) (watch.IssueOutcome, error) {
		return perform(ctx, a, func(*taskenv.Progress) (watch.IssueOutcome, error) { return a.Watcher.HandleIssue(ctx, in) })
	})
	register(r, RecordIntake, inHome(a, a.Watcher.RecordIntake))
}
