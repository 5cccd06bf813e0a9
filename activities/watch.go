package activities

import (
	"context"

	"github.com/belay/belay/internal/taskenv"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/internal/watch/watcher"
)

// The activities of a pull request's watcher.
const (
	PollPullRequest   Name[PollInput, watch.Sight]      = "PollPullRequest"
	PostOnPullRequest Name[PostInput, *watch.Problem]   = "PostOnPullRequest"
	StartRepair       Name[RepairInput, watch.Start]    = "StartRepair"
	ResumeRepair      Name[ResumeInput, None]           = "ResumeRepair"
	CancelRepair      Name[RepairInput, *watch.Outcome] = "CancelRepair"
	SaveWatch         Name[watch.State, None]           = "SaveWatch"
)

//nolint:revive // each is documented beside its operation
type (
	PollInput   = watcher.PollInput
	PostInput   = watcher.PostInput
	RepairInput = watcher.RepairInput
	ResumeInput = watcher.ResumeInput
)

func (a *Activities) registerWatch(r Registry) {
	register(r, PollPullRequest, watching(a, (*watcher.Watcher).Poll))
	register(r, PostOnPullRequest, watching(a, (*watcher.Watcher).Post))
	register(r, StartRepair, watching(a, (*watcher.Watcher).StartRepair))
	register(r, ResumeRepair, inHome(a, func(ctx context.Context, in ResumeInput) error { return a.Watcher.ResumeRepair(ctx, in) }))
	register(r, CancelRepair, watching(a, (*watcher.Watcher).CancelRepair))
	register(r, SaveWatch, inHome(a, func(ctx context.Context, state watch.State) error { return a.Watcher.Save(ctx, state) }))
}

// watching is the activity of a watcher's operation, which masks what it returns by itself.
func watching[In, Out any](a *Activities, op func(*watcher.Watcher, context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return perform(ctx, a, func(*taskenv.Progress) (Out, error) { return op(a.Watcher, ctx, in) })
	}
}
