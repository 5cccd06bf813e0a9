package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// inboxItem is a waiting task with the ways to answer it.
type inboxItem struct {
	starter.Status
	Choices []view.Choice `json:"choices"`
}

func newInbox(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "inbox",
		Short: "List what waits for you, and the commands that answer it",
		Example: `  belay inbox
  belay inbox --json | jq -r '.[].id'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(func(client *starter.Client) error { return a.inbox(cmd.Context(), client) })
		},
	}
}

func (a *app) inbox(ctx context.Context, client *starter.Client) error {
	waiting, err := client.Inbox(ctx)
	if err != nil {
		return err
	}
	items := make([]inboxItem, len(waiting))
	for i, status := range waiting {
		items[i] = inboxItem{Status: status, Choices: view.Choices(status)}
	}
	return report(a, items, func([]inboxItem) { a.out.Inbox(waiting) })
}

func newDecide(a *app) *cobra.Command {
	var answer starter.Answer
	cmd := a.taskCommand(&cobra.Command{
		Use:   "decide ID ACTION",
		Short: "Answer a task that waits for you",
		Long: `Answers a task's question and returns at once. ACTION is approve, reject,
instruct, recreate, extend or abandon; belay inbox says which ones fit, and what
each would do.`,
		Example: `  belay decide rounding approve
  belay decide rounding instruct -m "Round half to even, as the ledger does"
  belay decide rounding extend --budget 20`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New(`decide takes a task's id and an action, as in: belay decide rounding instruct -m "TEXT"`)
			}
			answer.Action = task.Action(args[1])
			return refuseBlank(cmd, "budget", "budget-tokens", "question")
		},
	}, func(ctx context.Context, client *starter.Client, id starter.ID) error {
		status, err := client.Decide(ctx, id, answer, a.env)
		if err != nil {
			return err
		}
		return a.acknowledge(status, fmt.Sprintf("Answered question %d of %s: %s.", status.Answered.Question, id, answer.Action))
	})
	f := cmd.Flags()
	f.StringVarP(&answer.Message, "message", "m", "", "pass `TEXT` to the agents; instruct and reject need it")
	f.Float64Var(&answer.BudgetUSD, "budget", 0, "with extend: raise the whole task's cap to `USD`")
	f.Int64Var(&answer.BudgetTokens, "budget-tokens", 0, "with extend: raise the whole task's cap to `N` tokens")
	f.IntVar(&answer.Question, "question", 0, "answer only if question `N` is the open one")
	return cmd
}
