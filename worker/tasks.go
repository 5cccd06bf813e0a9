package worker

import (
	"context"

	"go.temporal.io/sdk/client"

	"github.com/belay/belay/starter"
)

// tasks lets the activities of watchers reach tasks as a command does.
type tasks struct{ *starter.Client }

func newTasks(c client.Client, opts Options) tasks {
	conn := starter.Connection{
		Client: c, Server: opts.Server, Queue: opts.Queue, Searchable: opts.Searchable, Embedded: !opts.OutsideServer, Close: func() {},
	}
	dial := func(context.Context) (starter.Connection, error) { return conn, nil }
	return tasks{starter.New(starter.Options{StateDir: opts.StateDir, Dial: dial})}
}

func (t tasks) Amend(ctx context.Context, id starter.ID, req starter.Request) error {
	_, err := t.Client.Amend(ctx, id, req)
	return err
}
