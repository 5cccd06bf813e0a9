package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

// labelFlags are those of `watch` that only --label takes.
var labelFlags = []string{"repo", "agent", "pipeline", "check", "no-checks", "approve"}

func addLabelFlags(cmd *cobra.Command, req *starter.Request) {
	f := cmd.Flags()
	f.StringVar(&req.Label, "label", "", "take each issue that a writer labels `NAME` as a task with --pr --watch")
	f.StringVar(&req.Dir, "repo", ".", "with --label, watch the repository at `DIR`")
	f.StringVar(&req.Agent, "agent", "", "with --label, use the agent `NAME` for every role")
	f.StringVar(&req.Pipeline, "pipeline", "", "with --label, run the pipeline `NAME`: full, quick or auto")
	_ = cmd.RegisterFlagCompletionFunc("pipeline", completePipelines) // the flag exists
	f.StringArrayVar(&req.Checks, "check", nil, "with --label, verify with `CMD` instead of the detected checks (repeats)")
	f.BoolVar(&req.NoChecks, "no-checks", false, "with --label, run no checks and rely on the judges alone")
	f.StringSliceVar(&req.Approve, "approve", nil, "with --label, wait for you at these `GATES`: plan, exceptions, land")
}

func checkLabelFlags(cmd *cobra.Command) error {
	for _, name := range labelFlags {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed("label") {
			return fmt.Errorf("--%s is for the tasks of a label; give --label NAME too", name)
		}
	}
	return refuseBlank(cmd, "label", "repo", "agent", "pipeline", "approve")
}

func (a *app) watchLabel(ctx context.Context, client *starter.Client, req starter.Request) error {
	watched, notices, err := client.WatchLabel(ctx, req)
	if err != nil {
		return err
	}
	a.progress.Heading("Watching "+describeLabel(watched), notices...)
	a.progress.Hint("See its issues", "belay watch --list")
	return report(a, watched, func(starter.LabelWatch) {})
}

func describeLabel(w starter.LabelWatch) string {
	return fmt.Sprintf("the label %s of %s on %s", w.Label, w.Repo, w.Host)
}

func (a *app) showLabel(w starter.LabelWatch) {
	var lines []string
	if w.Problem != "" {
		lines = append(lines, "It waits for the forge: "+w.Problem)
	}
	for _, issue := range w.Issues {
		line := fmt.Sprintf("#%d %s", issue.Number, issue.State)
		if issue.Task != "" {
			line += " as " + string(issue.Task)
		}
		if issue.Why != "" {
			line += ": " + issue.Why
		}
		lines = append(lines, line)
	}
	a.out.Heading("Watching "+describeLabel(w), lines...)
}

// stopLabel reports whether the name was a label's.
func (a *app) stopLabel(ctx context.Context, client *starter.Client, name string) (bool, error) {
	stopped, err := client.StopLabel(ctx, name, starter.Caller{Dir: ".", Env: a.env})
	if stopped == nil || err != nil {
		return false, err
	}
	return true, report(a, stopped, func([]starter.LabelWatch) {
		for _, w := range stopped {
			a.out.Line("Stopped watching " + describeLabel(w) + ". Its tasks go on.")
		}
	})
}

// mentionLabelProblems speaks for watchers that have no task whose question could.
func (a *app) mentionLabelProblems(ctx context.Context, client *starter.Client) {
	labels, _ := client.LabelWatches(ctx) // watch --list names a damaged one
	for _, w := range labels {
		if w.Problem != "" {
			a.progress.Heading("Cannot watch "+describeLabel(w), w.Problem)
		}
	}
}
