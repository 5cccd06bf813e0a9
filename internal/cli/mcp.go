package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/cli/mcp"
	"github.com/belay/belay/internal/knowledge"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

func newMCP(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let another agent delegate tasks, over the Model Context Protocol",
		Long: `Serves the tools run, status, diff, amend, tell, cancel, inbox, verify and
search_lessons on standard input and output. Your agent starts it.

That agent does not have your word. It cannot answer a question, raise a budget,
choose the checks, land or push.`,
		Example: `  claude mcp add --scope user belay -- belay mcp
  belay mcp   # the command to give any other client`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // stdout is the protocol's
			if proc.StartedByBelay(a.env) {
				return usage(errors.New("belay mcp does not start inside an agent or a check that Belay runs, since a task must not start or steer tasks"))
			}
			server := &mcp.Server{Env: a.env, Version: version(), WithClient: a.withClient, SearchLessons: a.searchLessons}
			return server.Serve(cmd.Context(), a.In, a.Out)
		},
	}
}

func (a *app) searchLessons(ctx context.Context, dir, words string) ([]task.Lesson, []knowledge.Broken, error) {
	k := &kb{app: a, dir: dir}
	if err := k.open(ctx); err != nil {
		return nil, nil, err
	}
	return k.find(ctx, words)
}
