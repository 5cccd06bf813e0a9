package record

import (
	"time"

	"github.com/belay/belay/internal/task"
)

const showingsFile = "lessons.jsonl"

// Showing is a lesson that one of the task's agents was shown.
type Showing struct {
	At         time.Time        `json:"at"`
	Run        RunName          `json:"run"`
	Lesson     task.LessonID    `json:"lesson"`
	Signatures []task.Signature `json:"signatures,omitempty"`
}

// AddShowing notes that a lesson was shown.
func (r Record) AddShowing(s Showing) error { return appendLine(r.path(showingsFile), s) }

// Showings returns them all, oldest first.
func (r Record) Showings() ([]Showing, error) {
	showings, _, err := readLines[Showing](r.path(showingsFile), 0)
	return showings, err
}
