package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/cli/view"
	"github.com/belay/belay/internal/ui/agenda"
	"github.com/belay/belay/starter"
)

func newStatus(a *app) *cobra.Command {
	var all bool
	cmd := a.taskCommand(&cobra.Command{
		Use:   "status [ID]",
		Short: "Show what needs you and what is ready to merge, or one task's timeline",
		Long: `Without an id, leads with the tasks that need you and those that are ready to
merge, each with its size and next command, and then lists the tasks. A pipe gets
only the list; the rest then goes to stderr.`,
		Example: `  belay status
  belay status --all
  belay status rounding --json`,
		Args: atMostOneID,
	}, func(ctx context.Context, client *starter.Client, id starter.ID) error {
		if id == "" {
			return a.list(ctx, client, all)
		}
		status, err := client.Status(ctx, id)
		if err != nil {
			return err
		}
		return report(a, client.ConfirmLanding(ctx, status, a.env), a.out.Status)
	})
	cmd.Flags().BoolVar(&all, "all", false, "leave out no task, and check every branch; a pipe always gets the whole list")
	return cmd
}

func (a *app) list(ctx context.Context, client *starter.Client, all bool) error {
	// Most of a list lives until it is printed, so collecting it early only takes time.
	list, gcPercent := client.Overview, -1
	if a.json {
		list, gcPercent = client.List, 400
	}
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	statuses, err := list(ctx)
	if err != nil {
		return err
	}
	a.mentionOtherServers(statuses)
	if a.json {
		todo := client.Agenda(ctx, statuses, a.caller(), all)
		a.progress.Unchecked(todo, all)
		return cmp.Or(ctx.Err(), a.emitList(withNext(statuses, todo)))
	}
	printList := a.out.Prepare(func(p *view.Printer) { p.List(statuses, all) }) // while git answers
	lead := a.out
	if !lead.Terminal() {
		lead = a.progress // a script finds a header and one row for each task
	}
	lead.Agenda(client.Agenda(ctx, statuses, a.caller(), all), all)
	lead.Watched(statuses)
	printList()
	return ctx.Err()
}

// listItem is a task with its place on the agenda, if it has one.
type listItem struct {
	*starter.Status
	Next *agenda.Item `json:"next,omitempty"`
}

func withNext(statuses []starter.Status, todo starter.Agenda) []listItem {
	next := map[starter.ID]*agenda.Item{}
	for _, item := range slices.Concat(todo.NeedsYou, todo.Ready) {
		next[item.ID] = &item
	}
	items := make([]listItem, len(statuses))
	for i := range statuses {
		items[i] = listItem{&statuses[i], next[statuses[i].ID]}
	}
	return items
}

// emitList prints what emit would, item by item. Thousands at once would be copied several times.
func (a *app) emitList(items []listItem) error {
	if len(items) == 0 {
		return a.emit(items)
	}
	a.emitted = true
	var text bytes.Buffer
	encoder, before := newEncoder(&text, "  "), "[\n  "
	out := bufio.NewWriterSize(a.Out, 64<<10)
	for _, item := range items {
		text.Reset()
		if err := encoder.Encode(item); err != nil {
			return err
		}
		_, _ = out.WriteString(before) // Flush has any error
		_, _ = out.Write(bytes.TrimSpace(text.Bytes()))
		before = ",\n  "
	}
	_, _ = out.WriteString("\n]\n")
	return out.Flush()
}
