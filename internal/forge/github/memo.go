package github

import (
	"sync"
	"time"

	"github.com/belay/belay/internal/forge"
)

// These only save quota.
var (
	// lastMarks has what GraphQL last said of each conversation.
	lastMarks memo[knownMarks]
	// refusals has what a token may not read, since each refusal is charged.
	refusals memo[error]
	// apps has the account of each token that only GraphQL would name.
	apps memo[forge.User]
)

const refusalLife = 15 * time.Minute

// unlessRefused asks, unless that has been refused with one of the statuses within refusalLife.
func unlessRefused[T any](h *hub, name string, ask func() (T, error), statuses ...int) (answer T, err error) {
	key := memoKey{h.account, name}
	if known := refusals.get(key); time.Since(known.since) < refusalLife {
		return answer, known.value
	}
	answer, err = ask()
	if forge.HasStatus(err, statuses...) {
		refusals.put(key, err)
	}
	return answer, err
}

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
