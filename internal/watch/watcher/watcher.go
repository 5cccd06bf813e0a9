// Package watcher acts for the workflows that watch a forge: it reads the forge, posts on it,
// and starts work. Every operation may be cut off at any point and called again.
package watcher

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// Tasks is what a watcher needs of package starter, which lies above it.
type Tasks interface {
	IssueTasks
	Status(ctx context.Context, id task.ID) (task.Status, error)
	TryAgain(ctx context.Context, id task.ID, question int, env []string) error
	Cancel(ctx context.Context, id task.ID) (task.Status, error)
	Amend(ctx context.Context, id task.ID, req preflight.Request) error
}

// Watcher serves one home.
type Watcher struct {
	Store record.Store
	Tasks Tasks

	// clients holds a connection for each task, since a new one would have no ETags.
	clients sync.Map
	// labelClients holds one for each label.
	labelClients sync.Map
}
