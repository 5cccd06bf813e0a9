package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/starter"
)

type runOptions struct {
	starter.Request
	file   string
	detach bool
}

func newRun(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   `run {"TEXT" | -f FILE | -}`,
		Short: "Start a task in this repository and follow it",
		Long: `Starts a task and follows it to its end. The result is the branch belay/ID.

Ctrl-C only detaches. Running again with the same --id and text attaches.`,
		Example: `  belay run "Fix the rounding in total()"
  belay run -f task.md --id rounding --check "make test" --budget 3
  belay run "Drop the legacy importer" --approve plan,land
  gh issue view 12 | belay run - --detach`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := refuseBlank(cmd, "id", "base", "into", "agent", "repo", "budget", "budget-tokens", "approve"); err != nil {
				return err
			}
			if opts.Text, err = a.taskText(args, opts.file); err != nil {
				return usage(err)
			}
			return a.run(cmd.Context(), opts)
		},
	}
	f := cmd.Flags()
	f.StringVarP(&opts.file, "file", "f", "", "read the task from `FILE`")
	f.StringVar(&opts.Dir, "repo", ".", "work in the repository at `DIR`")
	f.StringVar(&opts.ID, "id", "", "name the task `ID` (default: made from its text)")
	f.StringVar(&opts.Base, "base", "", "start from `REF` (default: the --into branch, else HEAD)")
	f.StringVar(&opts.Into, "into", "", "also land the result on `BRANCH`")
	f.StringVar(&opts.Agent, "agent", "", "let the agent `NAME` play every role")
	f.StringArrayVar(&opts.Checks, "check", nil, "verify with `CMD` instead of the detected checks (repeats)")
	f.BoolVar(&opts.NoChecks, "no-checks", false, "run no checks and rely on the judges alone")
	f.Float64Var(&opts.BudgetUSD, "budget", 0, "spend at most `USD` (default: limits.budget_usd)")
	f.Int64Var(&opts.BudgetTokens, "budget-tokens", 0, "use at most `N` tokens (default: limits.budget_tokens)")
	f.StringSliceVar(&opts.Approve, "approve", nil, "wait for you at these `GATES`: plan, exceptions, land")
	f.BoolVar(&opts.detach, "detach", false, "return as soon as the task has started")
	return cmd
}

func (a *app) run(ctx context.Context, opts runOptions) error {
	opts.Env = a.env
	draft, err := starter.NewDraft(ctx, opts.Request)
	if err != nil {
		return err
	}
	return a.withClient(func(client *starter.Client) error {
		opening, err := client.Start(ctx, draft)
		if err != nil {
			return err
		}
		verb := "Started "
		if opening.Attached {
			verb = "Attached to "
		}
		a.progress.Heading(verb+string(draft.ID()), opening.Notices...)
		if !opts.detach {
			return a.follow(ctx, client, draft.ID())
		}
		status, err := client.Status(ctx, draft.ID())
		if err != nil {
			return err
		}
		a.progress.Hint("Follow it", "belay wait "+string(status.ID))
		return report(a, status, func(status starter.Status) { a.out.Line(string(status.ID)) })
	})
}

// refuseBlank refuses flags that were given their zero value, as an unset
// shell variable does. Silently taking the default could cost money.
func refuseBlank(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		switch value := flag.Value.String(); {
		case !flag.Changed:
		case value == "", flag.Value.Type() == "stringSlice" && value == "[]":
			return usage(fmt.Errorf("--%s is empty; give it a value or leave it out", name))
		case flag.Value.Type() != "string" && strings.TrimPrefix(value, "-") == "0":
			return usage(fmt.Errorf("--%s must be above zero", name))
		}
	}
	return nil
}
