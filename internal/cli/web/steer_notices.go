package web

import (
	"sync"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/starter"
)

// noticeBoard keeps what the command line would have printed as a run began, for the page that
// the browser is sent to. The zero value is empty.
type noticeBoard struct {
	mu     sync.Mutex
	latest []runNotices
}

type runNotices struct {
	id       task.ID
	followUp int
	lines    []string
}

func (b *noticeBoard) post(id task.ID, followUp int, lines []string) {
	const kept = 100
	notices := runNotices{id: id, followUp: followUp}
	for _, line := range lines {
		notices.lines = append(notices.lines, display.Safe(line))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latest = task.Last(append(b.latest, notices), kept)
}

func (b *noticeBoard) of(status starter.Status) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range b.latest {
		if n.id == status.ID && n.followUp == status.Reopened.Number {
			return n.lines
		}
	}
	return nil
}
