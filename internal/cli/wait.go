package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

func newWait(a *app) *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:     "wait ID",
		Short:   "Follow a task, with the output and exit codes of run",
		Example: "  belay wait rounding",
	}, a.follow)
}

// follow shows a task's progress until it ends, and then its result. It puts the
// task's questions to a person at the terminal, and without one ends at the first.
func (a *app) follow(ctx context.Context, client *starter.Client, id starter.ID) error {
	status, err := a.accompany(ctx, client, id)
	switch {
	case ctx.Err() != nil:
		a.progress.Heading("Detached. The task goes on.")
		a.progress.Hint("Follow it", "belay wait "+string(id))
		a.progress.Hint("Stop it", "belay cancel "+string(id))
		if status.ID != "" {
			_ = report(a, status, func(starter.Status) {})
		}
		return exitDetached
	case errors.Is(err, errUnanswered) && a.out.Terminal() && !status.IsProject:
		return exitWaiting // the question is on the screen
	case err != nil && !errors.Is(err, errUnanswered):
		return err
	}
	if err := report(a, status, a.out.Outcome); err != nil {
		return err
	}
	return outcome(status.State)
}

func (a *app) accompany(ctx context.Context, client *starter.Client, id starter.ID) (starter.Status, error) {
	live, person := a.progress.Live(), newInterview(a.In, a.progress, client, a.env)
	var offset int64
	for {
		status, err := client.Follow(ctx, id, func(status starter.Status) {
			var steps []starter.Step
			steps, offset, _ = client.Steps(id, offset) // progress can do without them
			live.Update(status, steps)
		})
		live.Break()
		asking := append([]starter.Status{status}, status.Tasks...)
		i := slices.IndexFunc(asking, func(s starter.Status) bool { return s.Question != nil })
		if err != nil || i < 0 || !a.attended() {
			return status, err
		}
		if err := person.ask(ctx, asking[i]); err != nil {
			return status, err
		}
	}
}
