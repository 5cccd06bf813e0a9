package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/attachment"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/sys/textfile"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

type runOptions struct {
	starter.Request
	file, goal string
	attach     []string
	detach     bool
}

const attachUsage = "give the agents `FILE`: a picture of up to 3.75 MiB, or a text or document of up to 32 MiB; never committed (repeats)"

func newRun(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   `run {"TEXT" | -f FILE | - | --goal "TEXT" | --issue N}`,
		Short: "Start a task or a project in this repository and follow it",
		Long: `Starts a task and follows it to its end. The result is the branch belay/ID.

A task list in YAML or JSON, or a --goal, starts a project: its tasks run side
by side and land on --into, or else on belay/ID.

The full pipeline researches and plans before it works, quick goes straight to
the worker and the reviewer, and auto lets the researcher choose. The checks and
the guard are the same in all.

Ctrl-C only detaches. Running again with the same --id and text attaches.`,
		Example: `  belay run "Fix the rounding in total()"
  belay run "Fix the typo in the README" --pipeline quick
  belay run "Make the page look like this" --attach design.png
  belay run "Make my new test pass" --dirty
  belay run -f task.md --id rounding --check "make test" --budget 3
  belay run "Drop the legacy importer" --approve plan,land
  belay run -f backlog.yaml --into main --budget 50
  belay run --goal "Add order history to the API and the web shop"
  belay run --issue 12 --pr --detach`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseBlank(cmd, "id", "base", "into", "agent", "pipeline", "repo", "budget", "budget-tokens", "approve", "goal", "issue"); err != nil {
				return err
			}
			err := a.readRequest(args, &opts)
			if err == nil {
				opts.Attachments, err = attachment.Read(cmd.Context(), opts.attach)
			}
			if err != nil {
				return usage(err)
			}
			return a.run(cmd.Context(), opts)
		},
	}
	f := cmd.Flags()
	f.StringVarP(&opts.file, "file", "f", "", "read the task, or a task list in YAML or JSON, from `FILE`")
	f.StringArrayVar(&opts.attach, "attach", nil, attachUsage)
	f.StringVar(&opts.goal, "goal", "", "have the project manager divide `TEXT` into tasks, and run them")
	f.StringVar(&opts.Issue, "issue", "", "take the issue `N`, a number or a URL, as the task")
	f.BoolVar(&opts.PullRequest, "pr", false, "push the result and open a pull request for it")
	f.BoolVar(&opts.Watch, "watch", false, "with --pr: look after the pull request until it is merged or closed")
	f.StringVar(&opts.Dir, "repo", ".", "work in the repository at `DIR`")
	f.StringVar(&opts.ID, "id", "", "name the task `ID` (default: made from its text, or issue-N)")
	f.StringVar(&opts.Base, "base", "", "start from `REF` (default: the --into branch, else HEAD)")
	f.BoolVar(&opts.Dirty, "dirty", false, "start from the checkout as it is, with uncommitted and untracked files")
	f.StringVar(&opts.Into, "into", "", "also land the result on `BRANCH`")
	f.StringVar(&opts.Agent, "agent", "", "use the agent `NAME` for every role")
	f.StringVar(&opts.Pipeline, "pipeline", "", "run the pipeline `NAME`: full, quick or auto (default: the setting pipeline, else full)")
	_ = cmd.RegisterFlagCompletionFunc("pipeline", completePipelines) // the flag exists
	f.StringArrayVar(&opts.Checks, "check", nil, "verify with `CMD` instead of the detected checks (repeats)")
	f.BoolVar(&opts.NoChecks, "no-checks", false, "run no checks and rely on the judges alone")
	f.Float64Var(&opts.BudgetUSD, "budget", 0, "spend at most `USD` (default: limits.budget_usd, or limits.project_budget_usd)")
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
		started, err := client.Start(ctx, draft)
		if err != nil {
			return err
		}
		verb := "Started "
		if started.Attached {
			verb = "Attached to "
		}
		a.progress.Heading(verb+string(draft.ID()), started.Notices...)
		if !opts.detach {
			return a.follow(ctx, client, draft.ID())
		}
		status, err := client.StatusAtStart(ctx, draft.ID())
		if err != nil {
			return err
		}
		status = client.ConfirmLanding(ctx, status, a.env)
		if started.Attached && status.State.Ended() && status.State != task.Done || status.Unlanded() {
			a.progress.Line("Nothing was started, since " + string(status.ID) + " has ended.")
			return a.conclude(status)
		}
		a.progress.Hint("Follow it", "belay wait "+string(status.ID))
		return report(a, status, func(status starter.Status) { a.out.Line(string(status.ID)) })
	})
}

// readRequest reads what to do: a goal, a task list or one task. An issue is read later.
func (a *app) readRequest(args []string, opts *runOptions) (err error) {
	switch list := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(opts.file))); {
	case opts.Issue != "" && (len(args) > 0 || opts.file != "" || opts.goal != ""):
		return preflight.ErrIssueAndTask
	case opts.Issue != "":
	case opts.goal != "" && (len(args) > 0 || opts.file != ""):
		return errors.New("--goal stands for the tasks; give either a goal, in quotes, or a task")
	case opts.goal != "":
		opts.Text, err = a.taskText([]string{opts.goal}, "")
		opts.Goal = true
	case list && len(args) == 0:
		text, err := a.readFile(opts.file, "the task list", config.MaxListSize)
		if err == nil {
			opts.Tasks, err = config.ParseTaskList(opts.file, text)
		}
		return err
	default:
		opts.Text, err = a.taskText(args, opts.file)
	}
	return err
}

// taskText reads the task from the argument, the file or standard input.
func (a *app) taskText(args []string, file string) (string, error) {
	switch {
	case len(args) == 0 && file == "":
		return "", errors.New(`no task given; say what to do, as in: belay run "Fix the rounding in total()"`)
	case len(args) > 0 && file != "":
		return "", errors.New("the task is given both as text and with -f; give one of them")
	case len(args) > 1:
		return "", errors.New(`the task must be one argument; put it in quotes, as in: belay run "Fix the rounding in total()"`)
	case file != "" || args[0] == "-":
		return a.readFile(cmp.Or(file, "-"), "the task", task.MaxText)
	case isFile(args[0]):
		return "", fmt.Errorf("%s is a file, not a task; to read the task from it, use: belay run -f %[1]s", shell.Word(args[0]))
	}
	text, err := textfile.Decode([]byte(args[0]))
	return text, about("the task", err)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
