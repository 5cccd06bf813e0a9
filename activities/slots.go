package activities

import (
	"context"
	"sync"
)

// slots bounds how many activities of one sort run at once. Each task brings
// its own limit, so a changed configuration needs no restart.
type slots struct {
	mu    sync.Mutex
	taken map[string]int
	freed chan struct{}
}

// take waits until fewer than limit holders share the pool.
func (s *slots) take(ctx context.Context, pool string, limit int) (release func(), err error) {
	for {
		freed, ok := s.try(pool, limit)
		if ok {
			return func() { s.release(pool) }, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *slots) try(pool string, limit int) (freed <-chan struct{}, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == nil {
		s.taken, s.freed = map[string]int{}, make(chan struct{})
	}
	if s.taken[pool] >= max(limit, 1) {
		return s.freed, false
	}
	s.taken[pool]++
	return nil, true
}

func (s *slots) release(pool string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken[pool]--
	close(s.freed)
	s.freed = make(chan struct{})
}
