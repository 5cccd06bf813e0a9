package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/cli/view"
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
	a.mentionOtherServers(waiting)
	items := make([]inboxItem, len(waiting))
	for i, status := range waiting {
		items[i] = inboxItem{Status: status, Choices: view.Choices(status)}
	}
	return report(a, items, func([]inboxItem) { a.out.Inbox(waiting) })
}
