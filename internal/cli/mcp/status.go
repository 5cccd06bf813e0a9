package mcp

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay/belay/internal/ui/agenda"
	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

// maxWaitSeconds stays below the minute after which clients give up on a call.
const maxWaitSeconds = 45

type statusArgs struct {
	ID    starter.ID `json:"id,omitempty" jsonschema:"The task's id. Leave it out to list the tasks."`
	Wait  int        `json:"wait,omitempty" jsonschema:"First wait up to this many seconds, at most 45, for the task to end or ask a question."`
	Field string     `json:"field,omitempty" jsonschema:"Return only this field, in pages: for example timeline or question.plan."`
	paging
}

func (s *Server) status(ctx context.Context, client *starter.Client, args statusArgs) (object, error) {
	switch {
	case args.ID == "" && (args.Wait > 0 || args.Field != ""):
		return nil, errors.New("wait and field are for one task; give its id")
	case args.ID == "":
		return s.list(ctx, client, args.paging)
	case args.Wait > 0:
		waiting, stop := context.WithTimeout(ctx, time.Duration(min(args.Wait, maxWaitSeconds))*time.Second)
		_, _ = client.Follow(waiting, args.ID, func(starter.Status) {}) // Status meets any error but the timeout again
		stop()
	}
	status, err := client.Status(ctx, args.ID)
	if err != nil {
		return nil, err
	}
	return read(client.ConfirmLanding(ctx, status, s.Env), args.Field, args.paging)
}

// list reads in full only the tasks of its page.
func (s *Server) list(ctx context.Context, client *starter.Client, p paging) (object, error) {
	statuses, err := client.Overview(ctx)
	if err != nil {
		return nil, err
	}
	todo := client.Agenda(ctx, statuses, s.caller(), false)
	next := map[starter.ID]*agenda.Item{}
	for _, item := range slices.Concat(todo.NeedsYou, todo.Ready) {
		next[item.ID] = &item
	}
	return p.list("tasks", len(statuses), func(i int) any {
		status := statuses[i]
		if whole, err := client.Status(ctx, status.ID); err == nil { // one of another server stays as it is listed
			status = whole
		}
		status.Timeline, status.Tasks = nil, nil
		return short(struct {
			starter.Status
			Next *agenda.Item `json:"next,omitempty"`
		}{status, next[status.ID]}, maxListed)
	}), ctx.Err()
}

func (*Server) inbox(ctx context.Context, client *starter.Client, p paging) (object, error) {
	waiting, err := client.Inbox(ctx)
	return p.list("tasks", len(waiting), func(i int) any {
		item := short(waiting[i], maxItem)
		item["choices"] = question.Choices(waiting[i]) // half a command is of no use
		return item
	}), err
}
