package record

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/belay/belay/internal/task"
)

const (
	statusFile = "status.json"
	eventsFile = "events.jsonl"
)

// Status returns the last status saved, with only its latest event. The error
// is fs.ErrNotExist when there is none.
func (r Record) Status() (task.Status, error) { return readJSON[task.Status](r.path(statusFile)) }

// Timeline returns every event in order.
func (r Record) Timeline() ([]task.Event, error) {
	events, _, err := readLines[task.Event](r.path(eventsFile), 0)
	slices.SortStableFunc(events, func(a, b task.Event) int { return a.Seq - b.Seq })
	return slices.CompactFunc(events, func(a, b task.Event) bool { return a.Seq == b.Seq }), err
}

// Save adds the status's events to the timeline, and keeps the status unless a
// later one is there. Calls may therefore repeat and overtake each other.
// Saving an ended status deletes the Launch.
func (r Record) Save(ctx context.Context, status task.Status) error {
	unlock, err := r.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	for _, event := range status.Timeline {
		if err := appendLine(r.path(eventsFile), event); err != nil {
			return err
		}
	}
	if status.State.Ended() {
		if err := r.forgetLaunch(); err != nil {
			return err
		}
	}
	saved, err := r.Status()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if saved.Seq() > status.Seq() || saved.State.Ended() {
		return nil
	}
	status.Timeline = status.Timeline[max(len(status.Timeline)-1, 0):]
	return writeJSON(r.path(statusFile), status)
}
