package github

import (
	"sync"
	"time"
)

const maxMemo = 4096

// memo remembers a bounded number of values. The zero memo is empty.
type memo[V any] struct {
	mu      sync.Mutex
	entries map[string]memoEntry[V]
}

type memoEntry[V any] struct {
	value V
	since time.Time
}

// get returns the zero entry for a key that it does not know.
func (m *memo[V]) get(key string) memoEntry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key]
}

func (m *memo[V]) put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= maxMemo {
		m.entries = map[string]memoEntry[V]{}
	}
	m.entries[key] = memoEntry[V]{value, time.Now()}
}
