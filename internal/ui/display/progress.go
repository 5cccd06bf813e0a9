package display

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

// StageNames go with task.Stages.
var StageNames = []string{"research", "validate", "plan", "validate", "work", "validate", "review"}

// StageMark says how far a task is with the stage at that place in task.Stages.
func StageMark(s task.Status, stage int) (string, Tone) {
	switch current := slices.Index(task.Stages(), s.Stage); {
	case s.Commit != "" || s.State == task.Done || stage < current:
		return "✓", Good
	case stage > current || s.Unstarted:
		return "·", Faint
	case s.State.Ended():
		return "✗", Bad
	default:
		return "▸", Warning
	}
}

var stateMarks = map[task.State]string{task.Waiting: "?", task.Running: "▸", task.Done: "✓", task.Failed: "✗", task.Cancelled: "!"}

// StateMark tells the states apart without colour.
func StateMark(state task.State) string { return cmp.Or(stateMarks[state], "·") }

// StepTitle is an agent's step in one line.
func StepTitle(step agent.Step) string {
	switch step.Kind {
	case agent.StepTool:
		return task.OneLine(step.Tool + " " + step.Input)
	case agent.StepMessage:
		return task.OneLine(step.Output)
	default:
		return task.OneLine(string(step.Kind) + " " + step.Input)
	}
}

// Chapter is a generation or a follow-up in a timeline.
type Chapter struct {
	Title string
	// Since is the time from which its events are counted.
	Since time.Time
}

// Chapters are keyed by the index of the event that begins each. A task that went through at once has none.
func Chapters(timeline []task.Event, since time.Time) map[int]Chapter {
	chapters, generation := map[int]Chapter{}, 0
	recreated := slices.ContainsFunc(timeline, func(e task.Event) bool { return e.Kind == task.EventRecreated })
	for i, e := range timeline {
		switch {
		case e.Kind == task.EventAmended, e.Kind == task.EventRetried, e.Kind == task.EventSubmittedForLanding:
			since = e.At
			chapters[i] = Chapter{"Taken up again on " + e.At.Local().Format("Jan 2, at 15:04"), since}
		case recreated && e.Generation > generation:
			chapters[i] = Chapter{fmt.Sprintf("Generation %d", e.Generation), since}
		}
		generation = e.Generation
	}
	return chapters
}
