package cli

import (
	"context"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/service"
	"github.com/belay/belay/starter"
)

func newUI(a *app) *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:     "ui [ID]",
		Short:   "Open the Temporal Web UI",
		Long:    "Prints a link to the Temporal Web UI, and on a terminal opens it in the browser.",
		Example: "  belay ui\n  belay ui rounding",
		Args:    atMostOneID,
	}, a.ui)
}

func (a *app) ui(ctx context.Context, client *starter.Client, id starter.ID) error {
	var workflowID string
	if id != "" {
		if _, err := client.Status(ctx, id); err != nil {
			return err
		}
		workflowID = id.WorkflowID()
	}
	opts, err := a.serviceOptions()
	if err != nil {
		return err
	}
	url, err := service.UI(ctx, opts, workflowID)
	if err != nil {
		return err
	}
	return a.openLink(url)
}

// openLink prints a link, and on a terminal opens it.
func (a *app) openLink(url string) error {
	return report(a, map[string]string{"url": url}, func(map[string]string) {
		a.out.Line(url)
		if a.out.Terminal() {
			a.browse(url)
		}
	})
}

// browse tries to open a link that has been printed anyway. The browser is the
// user's and outlives the command.
func (a *app) browse(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	if path, err := a.env.LookPath(opener); err == nil {
		_ = exec.Command(path, url).Start()
	}
}
