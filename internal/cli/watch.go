package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/task"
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
	_ = cmd.RegisterFlagCompletionFunc("stop", a.completeWatched) // the flag exists
	return cmd
}

// watch returns once the pull request is open, or the task needs a person.
func (a *app) watch(ctx context.Context, client *starter.Client, id starter.ID, req starter.Request) error {
	w, err := client.Watch(ctx, id, req)
	if err != nil {
		return err
	}
	a.progress.Heading("Watching " + string(id))
	status, err := client.StatusAtStart(ctx, id)
	switch {
	case err != nil:
		return err
	case status.PullRequestURL() == "":
		return a.follow(ctx, client, id)
	}
	a.progress.Hint("Stop it", "belay watch --stop "+string(id))
	return report(a, status, func(starter.Status) { a.out.Line(status.PullRequestURL() + ": " + string(w.State)) })
}

func (a *app) completeWatched(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	o := completions{typed: typed}
	if client := a.records(); client != nil {
		watches, _ := client.Store().ActiveWatches()
		for _, w := range watches {
			o.add(string(w.ID), w.URL)
		}
	}
	return o.words, noFiles
}

func (a *app) listWatches(ctx context.Context, client *starter.Client) error {
	watches, err := client.Watches(ctx)
	if err != nil {
		return err
	}
	return report(a, append([]task.Watch{}, watches...), func(watches []task.Watch) {
		if len(watches) == 0 {
			a.out.Line("Nothing is being watched.")
			return
		}
		a.out.Watches(watches)
	})
}

func (a *app) stopWatch(ctx context.Context, client *starter.Client, name string) error {
	w, err := client.StopWatch(ctx, starter.ID(name))
	if err != nil {
		return err
	}
	if status, err := client.Recorded(w.ID); err == nil && !status.State.Ended() {
		a.progress.Hint("Its work goes on. To end that too", "belay cancel "+name)
	}
	return report(a, w, func(task.Watch) { a.out.Line("Stopped watching " + name + ".") })
}
