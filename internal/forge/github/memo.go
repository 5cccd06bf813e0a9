package github

import (
	"sync"
	"time"
)

// These only save quota.
var (
	// lastMarks has what GraphQL last said of each conversation.
	lastMarks memo[knownMarks]
	// refusals has the lists that a token may not read, since each refusal is charged.
	refusals memo[error]
)

const maxMemo = 4096

// memo remembers a bounded number of values. The zero memo is empty.
type memo[V any] struct {
	mu      sync.Mutex
	entries map[memoKey]memoEntry[V]
}

type memoKey struct {
	account any
	name    string
}

type memoEntry[V any] struct {
	value V
	since time.Time
}

// get returns the zero entry for a key that it does not know.
func (m *memo[V]) get(key memoKey) memoEntry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key]
}

func (m *memo[V]) put(key memoKey, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= maxMemo {
		m.entries = map[memoKey]memoEntry[V]{}
	}
	m.entries[key] = memoEntry[V]{value, time.Now()}
}
