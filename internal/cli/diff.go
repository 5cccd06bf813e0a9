package cli

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

type diffDocument struct {
	starter.Change
	Diff string `json:"diff"`
}

func newDiff(a *app) *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:     "diff ID",
		Short:   "Show a task's change, or its latest checkpoint",
		Example: "  belay diff rounding",
	}, a.diff)
}

func (a *app) diff(ctx context.Context, client *starter.Client, id starter.ID) error {
	var patch bytes.Buffer
	change, err := client.Diff(ctx, id, a.env, &patch)
	switch {
	case err != nil:
		return err
	case change.Commit == "" && !change.State.Ended():
		a.progress.Line("The worker has made no checkpoint yet; its edits show once its round ends.")
	case patch.Len() == 0:
		a.progress.Line("The task has changed nothing.")
	case !change.Verified:
		a.progress.Line("This is the latest checkpoint, " + change.Commit.Short() + ". It is not verified.")
	}
	return report(a, diffDocument{Change: change, Diff: patch.String()}, func(d diffDocument) { a.out.Patch(d.Diff) })
}
