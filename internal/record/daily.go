package record

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
)

// The ledger of what watchers have started, which keeps them under limits.daily_budget_usd.

// charge counts in full while it is open, since the work may spend at any time, and
// for a day after it is settled.
type charge struct {
	Key      string    `json:"key"`
	USD      float64   `json:"usd"`
	Reserved time.Time `json:"reserved"`
	Settled  time.Time `json:"settled,omitzero"`
}

const (
	ledgerFile = "daily.json"
	day        = 24 * time.Hour
	// usefulUSD is the least that is worth starting with, in the place of a larger budget.
	usefulUSD = 1.0
)

// Reserve sets up to usd aside, and returns how much: less if the cap has no more, and 0 if what
// is left is of no use. A key gets the same amount until it is settled. It begins with the
// task's id and a slash, by which a reservation is closed whose watcher is gone.
func (s Store) Reserve(ctx context.Context, key string, usd float64, now time.Time, limit float64) (granted float64, err error) {
	err = s.updateLedger(ctx, func(charges []charge) []charge {
		charges = s.current(charges, now)
		if i := slices.IndexFunc(charges, openAs(key)); i >= 0 {
			granted = charges[i].USD
			return charges
		}
		left := limit
		for _, c := range charges {
			left -= c.USD
		}
		const rounding = 1e-9
		if left <= rounding || left+rounding < min(usd, usefulUSD, limit/2) {
			return charges
		}
		granted = min(usd, left)
		return append(charges, charge{Key: key, USD: granted, Reserved: now})
	})
	return granted, err
}

// Settle replaces a reservation with what was spent. It does nothing for a key that has none.
func (s Store) Settle(ctx context.Context, key string, usd float64, now time.Time) error {
	return s.updateLedger(ctx, func(charges []charge) []charge {
		if i := slices.IndexFunc(charges, openAs(key)); i >= 0 {
			charges[i].USD, charges[i].Settled = max(usd, 0), now
		}
		return charges
	})
}

func openAs(key string) func(charge) bool {
	return func(c charge) bool { return c.Key == key && c.Settled.IsZero() }
}

// current returns the charges that count. One that nobody has settled is taken as spent in
// full when its task ended.
func (s Store) current(charges []charge, now time.Time) []charge {
	for i, c := range charges {
		if !c.Settled.IsZero() || now.Sub(c.Reserved) < day {
			continue
		}
		id, _, _ := strings.Cut(c.Key, "/")
		switch status, err := s.Task(task.ID(id)).Status(); {
		case errors.Is(err, fs.ErrNotExist):
			charges[i].Settled = c.Reserved
		case err == nil && status.State.Ended():
			charges[i].Settled = status.Ended
		}
	}
	return slices.DeleteFunc(charges, func(c charge) bool {
		return !c.Settled.IsZero() && (c.USD == 0 || now.Sub(c.Settled) >= day)
	})
}

func (s Store) updateLedger(ctx context.Context, change func([]charge) []charge) error {
	folder := Record{Dir: filepath.Join(string(s), "spending")}
	unlock, err := folder.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	before, err := readJSON[[]charge](folder.path(ledgerFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after := change(slices.Clone(before))
	if slices.Equal(before, after) {
		return nil
	}
	return WriteJSON(folder.path(ledgerFile), after)
}
