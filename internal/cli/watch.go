package cli

import (
	"cmp"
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
		Use:   "watch {ID | --label NAME | --list | --stop ID|NAME}",
		Short: "Look after a task's pull request until it is merged or closed",
		Long: `Returns once the pull request is open, and looks after it in the background. Red CI,
a writer's comments and a conflict each become a verified amendment. Belay never
merges.

With --label, each issue that a writer gives the label becomes such a task, under
limits.daily_budget_usd.

Running it again gives the watcher this shell's environment, as after a token has
expired.`,
		Example: `  belay watch rounding
  belay watch rounding --budget 20
  belay watch --label belay
  belay watch --list
  belay watch --stop rounding`,
		Args: func(cmd *cobra.Command, args []string) error {
			modes := len(args)
			for _, name := range []string{"label", "list", "stop"} {
				if cmd.Flags().Changed(name) {
					modes++
				}
			}
			if modes != 1 || len(args) == 1 && args[0] == "" {
				return errors.New("watch takes one of: a task's id, --label NAME, --list or --stop ID|NAME")
			}
			if cmd.Flags().Changed("budget") && len(args) == 0 && !cmd.Flags().Changed("label") {
				return errors.New("--budget is for one pull request or a label's tasks, as in: belay watch rounding --budget 20")
			}
			return cmp.Or(refuseBlank(cmd, "stop", "budget"), checkLabelFlags(cmd))
		},
	}, func(ctx context.Context, client *starter.Client, id starter.ID) error {
		opts.Env = a.env
		switch {
		case opts.Label != "":
			return a.watchLabel(ctx, client, opts.Request)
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
	f.StringVar(&opts.stop, "stop", "", "stop watching `ID`, or the label of that name")
	f.Float64Var(&opts.BudgetUSD, "budget", 0, "spend at most `USD` on all amendments of the pull request (default: limits.watch_budget_usd), or with --label on each task")
	addLabelFlags(cmd, &opts.Request)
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
	if status.Question != nil {
		a.progress.Hint("Its amendment waits for you", "belay inbox")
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
	labels, err := client.LabelWatches(ctx)
	if err != nil {
		return err
	}
	all := []any{}
	for _, w := range watches {
		all = append(all, w)
	}
	for _, w := range labels {
		all = append(all, w)
	}
	return report(a, all, func([]any) {
		if len(all) == 0 {
			a.out.Line("Nothing is being watched.")
		}
		if len(watches) > 0 {
			a.out.Watches(watches)
		}
		for _, w := range labels {
			a.showLabel(w)
		}
	})
}

func (a *app) stopWatch(ctx context.Context, client *starter.Client, name string) error {
	if stopped, err := a.stopLabel(ctx, client, name); stopped || err != nil {
		return err
	}
	w, err := client.StopWatch(ctx, starter.ID(name))
	if err != nil {
		return err
	}
	if status, err := client.Recorded(w.ID); err == nil && !status.State.Ended() {
		a.progress.Hint("Its work goes on. To end that too", "belay cancel "+name)
	}
	return report(a, w, func(task.Watch) { a.out.Line("Stopped watching " + name + ".") })
}
