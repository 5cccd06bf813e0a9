package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/tools/doctor"
	"github.com/belay/belay/internal/ui/display"
)

func newDoctor(a *app) *cobra.Command {
	var dir string
	var run, live bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the agents and their logins, the checks, the sandbox and the service",
		Long: `Checks all that a task needs, and names the fix for each problem. It starts the
service. It spends no tokens: it asks each agent CLI for its login, and tries a key
by listing the models of the agent's own server.

With --run it runs set-up and checks on HEAD instead, in the sandbox and in a
temporary clone, with no model and no service. If the sandbox keeps them from
running, it gives the line to add to your settings.

With --live each agent also makes one real tool call and hands in a result, in the
sandbox and in a scratch folder. That costs hundreds of tokens with the built-in
agent, and thousands with a CLI. It is stopped at $0.50 or two minutes.`,
		Example: "  belay doctor\n  belay doctor --run\n  belay doctor --live",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), dir, run, live) },
	}
	cmd.Flags().StringVar(&dir, "repo", ".", "look at the repository at `DIR`")
	cmd.Flags().BoolVar(&run, "run", false, "run set-up and checks on HEAD in the sandbox")
	cmd.Flags().BoolVar(&live, "live", false, "spend a few tokens to try each agent with its model")
	return cmd
}

var healthTones = map[doctor.Health]display.Tone{doctor.Healthy: display.Good, doctor.Degraded: display.Warning, doctor.Broken: display.Bad}

func (a *app) doctor(ctx context.Context, dir string, run, live bool) error {
	if live {
		a.progress.Line("Trying each agent with its model, for up to two minutes.")
	}
	var found doctor.Report
	if run {
		found = doctor.RunChecks(ctx, dir, a.env)
		if live {
			found.TryAgents(ctx, dir, a.env)
		}
	} else {
		found = doctor.Run(ctx, dir, a.env, live)
		seen, err := a.tryService(ctx)
		found.Add("service", seen, err)
	}
	err := report(a, found, func(found doctor.Report) {
		for _, s := range found {
			a.out.Graded(healthTones[s.Health], s.Subject, s.Detail)
		}
	})
	if err == nil && slices.ContainsFunc(found, func(s doctor.Result) bool { return s.Health == doctor.Broken }) {
		return exitFailed
	}
	return err
}

func (a *app) tryService(ctx context.Context) (string, error) {
	conn, err := a.openService(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if conn.Embedded {
		return "it runs, with the embedded Temporal", nil
	}
	return "it runs, on an outside Temporal, in the namespace " + conn.Namespace, nil
}
