package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

// inboxItem is a waiting task with the ways to answer it.
type inboxItem struct {
	starter.Status
	Choices []question.Choice `json:"choices"`
}

func newInbox(a *app) *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:   "inbox",
		Short: "List what waits for you, and the commands that answer it",
		Example: `  belay inbox
  belay inbox --json | jq -r '.[].id'`,
		Args: cobra.NoArgs,
	}, a.inbox)
}

func (a *app) inbox(ctx context.Context, client *starter.Client, _ starter.ID) error {
	waiting, err := client.Inbox(ctx)
	if err != nil {
		return err
	}
	a.mentionOtherServers(waiting)
	a.mentionLabelProblems(ctx, client)
	items := make([]inboxItem, len(waiting))
	for i, status := range waiting {
		items[i] = inboxItem{Status: status, Choices: question.Choices(status)}
	}
	return report(a, items, func([]inboxItem) { a.out.Inbox(waiting) })
}
