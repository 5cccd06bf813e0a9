package view

import (
	"fmt"

	"github.com/belay/belay/internal/task"
)

// Choice is one way to answer a question.
type Choice struct {
	Action task.Action `json:"action"`
	Effect string      `json:"effect"`
	// Command has capitals where the person fills something in.
	Command string `json:"command"`
}

// Choices explains the options of a waiting task.
func Choices(s task.Status) []Choice {
	choices := make([]Choice, len(s.Question.Options))
	for i, action := range s.Question.Options {
		choices[i] = Choice{
			Action:  action,
			Effect:  effect(s.Question.Topic, action),
			Command: fmt.Sprintf("belay decide %s %s%s --question %d", s.ID, action, arguments(s, action), s.Question.Number),
		}
	}
	return choices
}

// NeedsMessage reports whether an action means nothing without a message.
func NeedsMessage(action task.Action) bool { return action == task.Instruct || action == task.Reject }

func arguments(s task.Status, action task.Action) (flags string) {
	if NeedsMessage(action) {
		return ` -m "TEXT"`
	}
	if action != task.Extend {
		return ""
	}
	dollars, tokens := Reached(s)
	if dollars {
		flags += " --budget USD"
	}
	if tokens {
		flags += " --budget-tokens N"
	}
	return flags
}

func effect(topic task.Topic, action task.Action) string {
	switch {
	case action == task.Abandon:
		return "end the task as failed; its work is kept"
	case action == task.Recreate:
		return "start over from a clean worktree"
	case action == task.Extend:
		return "raise the cap and go on"
	case action == task.Approve && topic == task.TopicFault:
		return "try again, with this shell and config"
	case action == task.Approve && topic == task.GateLand:
		return "deliver the change"
	case action == task.Approve:
		return "let the work go ahead"
	case action == task.Reject:
		return "send it back, with your objection"
	case topic == task.TopicLost:
		return "answer; the task restarts from research"
	default:
		return "try again, with your instructions"
	}
}
