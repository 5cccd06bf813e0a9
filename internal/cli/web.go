package cli

import (
	"context"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/cli/web"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/service"
	"github.com/belay/belay/starter"
)

func newWeb(a *app) *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:   "web [ID]",
		Short: "Review and steer tasks in the browser",
		Long: `Prints a link to Belay's page, and on a terminal opens it in the browser. What you
start or steer there gets this shell's environment, which is kept until belay stop.`,
		Example: "  belay web\n  belay web rounding",
		Args:    atMostOneID,
	}, a.web)
}

func (a *app) web(ctx context.Context, client *starter.Client, id starter.ID) error {
	path := "/"
	if id != "" {
		if _, err := client.Status(ctx, id); err != nil {
			return err
		}
		path = "/tasks/" + string(id)
	}
	dir, err := os.Getwd()
	if err != nil {
		dir = "/" // the page needs no folder, and this one was deleted
	}
	url, err := a.pageLink(ctx, client, path, dir)
	if err != nil {
		return err
	}
	return a.openLink(url)
}

// pageLink returns a link that logs a browser in, and has the page work in dir with this shell's environment.
func (a *app) pageLink(ctx context.Context, client *starter.Client, path, dir string) (string, error) {
	conn, err := a.openService(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	url, err := conn.PageLink(path)
	if err != nil {
		return "", err
	}
	return url, client.Store().SaveWebShell(record.WebShell{Dir: dir, Env: a.env})
}

// pageOf builds the page inside the service. Its client has only the service's own
// connection, so an open page never starts a service, nor with that any agent.
func (a *app) pageOf(cfg config.Config) func(*service.Conn, *service.Locator) http.Handler {
	return func(conn *service.Conn, locator *service.Locator) http.Handler {
		dial := func(context.Context) (starter.Connection, error) { return connectionOf(conn, func() {}), nil }
		client := starter.New(starter.Options{StateDir: cfg.Home.State, Dial: dial, Locator: locator, OtherMachines: cfg.Remote != ""})
		return (&web.Server{Client: client, Env: a.env}).Handler()
	}
}
