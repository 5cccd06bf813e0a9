package task

import (
	"fmt"
	"time"
)

// EventKind says what sort of thing happened.
type EventKind string

// The kinds of event.
const (
	EventBaseline  EventKind = "baseline"
	EventSubmitted EventKind = "submitted"
	EventPassed    EventKind = "passed"
	EventApproved  EventKind = "approved"
	EventRejected  EventKind = "rejected"
	EventBlocked   EventKind = "blocked"
	EventDone      EventKind = "done"
	EventFailed    EventKind = "failed"
	EventCancelled EventKind = "cancelled"
)

// Event is one line of a task's story.
type Event struct {
	// Seq numbers a task's events from 1.
	Seq        int       `json:"seq"`
	At         time.Time `json:"at"`
	Generation int       `json:"generation"`
	Kind       EventKind `json:"kind"`
	// Actor is the role or critic that acted, if any.
	Actor string `json:"actor,omitempty"`
	Round int    `json:"round,omitempty"`
	Text  string `json:"text"`
	// Details are the first findings, a line each.
	Details []string `json:"details,omitempty"`
}

// Heading says who did what, as in "reviewer rejected · round 2".
func (e Event) Heading() string {
	heading := string(e.Kind)
	if e.Actor != "" {
		heading = Role(e.Actor).Label() + " " + heading
	}
	return InRound(heading, e.Round)
}

// Line is the whole event but its details.
func (e Event) Line() string {
	if e.Text == "" {
		return e.Heading()
	}
	return e.Heading() + ": " + e.Text
}

// InRound labels something that belongs to a round. Round 0 is none.
func InRound(what string, round int) string {
	if round == 0 {
		return what
	}
	return fmt.Sprintf("%s · round %d", what, round)
}

// Details states the first findings for an event.
func Details(findings []Finding) []string {
	const shown = 3
	var lines []string
	for _, f := range findings[:min(len(findings), shown)] {
		lines = append(lines, f.Line())
	}
	if len(findings) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(findings)-shown))
	}
	return lines
}
