package cli

import (
	"context"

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

// follow shows a task's progress until it ends, and then its result.
func (a *app) follow(ctx context.Context, client *starter.Client, id starter.ID) error {
	live := a.progress.Live()
	var offset int64
	status, err := client.Follow(ctx, id, func(status starter.Status) {
		var steps []starter.Step
		steps, offset, _ = client.Steps(id, offset) // progress can do without them
		live.Update(status, steps)
	})
	live.Close()

	switch {
	case ctx.Err() != nil:
		a.progress.Heading("Detached. The task goes on.")
		a.progress.Hint("Follow it", "belay wait "+string(id))
		a.progress.Hint("Stop it", "belay cancel "+string(id))
		if status.ID != "" {
			_ = report(a, status, func(starter.Status) {})
		}
		return exitDetached
	case err != nil:
		return err
	}
	if err := report(a, status, a.out.Outcome); err != nil {
		return err
	}
	return outcome(status.State)
}
