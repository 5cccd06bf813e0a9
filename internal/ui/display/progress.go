package display

import (
	"cmp"
	"slices"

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
