package taskenv

import (
	"context"
	"slices"
	"sync"
)

// slots lets operations into their pools in the order in which they came. A pool is one sort of
// work. Each task brings its own limit on it, so a changed configuration needs no restart.
type slots struct {
	mu    sync.Mutex
	taken map[string]int
	queue []*claim
}

type claim struct {
	pool    string
	limit   int
	granted chan struct{}
}

// take waits until fewer than limit holders share the pool.
func (s *slots) take(ctx context.Context, p string, limit int) (release func(), err error) {
	c := &claim{pool: p, limit: max(limit, 1), granted: make(chan struct{})}
	s.change(func() { s.queue = append(s.queue, c) })
	release = func() {
		s.change(func() {
			if i := slices.Index(s.queue, c); i >= 0 {
				s.queue = slices.Delete(s.queue, i, i+1)
			} else {
				s.taken[p]--
			}
		})
	}
	select {
	case <-c.granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

// change grants every claim that fits once edit has run.
func (s *slots) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	edit()
	var waiting []*claim
	for _, c := range s.queue {
		if s.taken[c.pool] < c.limit {
			s.taken[c.pool]++
			close(c.granted)
		} else {
			waiting = append(waiting, c)
		}
	}
	s.queue = waiting
}

func (s *slots) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue)
}
