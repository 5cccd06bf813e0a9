package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

type watchOptions struct {
	starter.Request
	list bool
	stop string
}

func newWatch(a *app) *cobra.Command {
	var opts watchOptions
	cmd := a.taskCommand(&cobra.Command{
		Use:   "watch {ID | --list | --stop ID}",
		Short: "Look after a task's pull request until it is merged or closed",
		Long: `Returns once the pull request is open, and looks after it in the background. Red CI,
a writer's comments and a conflict each become a verified amendment. Belay never
merges.

Running it again gives the watcher this shell's environment, as after a token has
expired.`,
		Example: `  belay watch rounding
  belay watch rounding --budget 20
  belay watch --list
  belay watch --stop rounding`,
		Args: func(cmd *cobra.Command, args []string) error {
			modes := len(args)
			for _, name := range []string{"list", "stop"} {
				if cmd.Flags().Changed(name) {
					modes++
				}
			}
			if modes != 1 || len(args) == 1 && args[0] == "" {
				return errors.New("watch takes one of: a task's id, --list or --stop ID")
			}
			if cmd.Flags().Changed("budget") && len(args) == 0 {
				return errors.New("--budget is for one pull request, as in: belay watch rounding --budget 20")
			}
			return refuseBlank(cmd, "stop", "budget")
		},
	}, func(ctx context.Context, client *starter.Client, id starter.ID) error {
		opts.Env = a.env
		switch {
		case opts.list:
			return a.listWatches(ctx, client)
		case opts.stop != "":
			return a.stopWatch(ctx, client, opts.stop)
		default:
			return a.watch(ctx, client, id, opts.Request)
		}
	})
	f := cmd.Flags()
	f.BoolVar(&opts.list, "list", false, "list what is being watched")
	f.StringVar(&opts.stop, "stop", "", "stop watching `ID`")
	f.Float64Var(&opts.BudgetUSD, "budget", 0, "spend at most `USD` on all amendments of the pull request (default: limits.watch_budget_usd)")
	return cmd
}

var errNoWatch = errors.New("watching is not available yet")

func (a *app) watch(context.Context, *starter.Client, starter.ID, starter.Request) error {
	return errNoWatch
}

func (a *app) listWatches(context.Context, *starter.Client) error { return errNoWatch }

func (a *app) stopWatch(context.Context, *starter.Client, string) error { return errNoWatch }
