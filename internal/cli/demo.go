package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/tools/demo"
	"github.com/belay/belay/starter"
)

func newDemo(a *app) *cobra.Command {
	var explore bool
	var modelFor string
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a task run on a scratch repository, with no key and no network",
		Example: "  belay demo\n  belay demo --explore",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case modelFor != "":
				return demo.ServeModel(cmd.Context(), modelFor, a.Out)
			case explore:
				return a.explore(cmd.Context())
			default:
				return a.demo(cmd.Context())
			}
		},
	}
	cmd.Flags().BoolVar(&explore, "explore", false, "leave a scratch home with done, running and waiting tasks, and print the link to its page")
	cmd.Flags().StringVar(&modelFor, demo.ModelFlag, "", "run as the model of the demo in `DIR`")
	_ = cmd.Flags().MarkHidden(demo.ModelFlag) // the flag exists
	return cmd
}

func (a *app) demo(ctx context.Context) error {
	scratch, err := demo.New(ctx, a.env)
	if err != nil {
		return err
	}
	defer scratch.Close()
	a.progress.Heading("This is a demo: the model is scripted.",
		"Temporal, git, the agent's tools and the test are real.", "Task: "+demo.Task)

	// The demo has a home of its own, whose service is of no use without the model.
	a.env = scratch.Env
	defer func() { _, _ = a.stop(context.WithoutCancel(ctx)) }()
	if err := a.run(ctx, runOptions{Request: starter.Request{Text: demo.Task, ID: demo.ID, Dir: scratch.Repo}}); err != nil {
		return err
	}
	a.progress.Heading("To look around, in a new shell:",
		"cd "+shell.Word(scratch.Repo)+" && export BELAY_HOME="+shell.Word(scratch.Home),
		"belay logs "+demo.ID, "belay ui "+demo.ID)
	return nil
}
