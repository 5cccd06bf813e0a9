// Package question words what a waiting task asks, and the ways to answer, for the terminal
// and the page alike.
package question

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

var subjects = map[task.Topic]string{
	task.TopicStuck:  "it is stuck",
	task.TopicLost:   "the task is unclear",
	task.TopicFault:  "something does not work",
	task.TopicBudget: "the budget is used up",
	task.GateLand:    "approve the change",
}

// Subject says in a few words what a question is about.
func Subject(topic task.Topic) string { return cmp.Or(subjects[topic], "approve the "+string(topic)) }

// Choice is one way to answer a question.
type Choice struct {
	Action task.Action `json:"action"`
	Effect string      `json:"effect"`
	// Command has capitals where the person fills something in.
	Command string `json:"command"`
}

// Choices explains the options of a waiting task.
func Choices(s task.Status) []Choice {
	if WatcherAsks(s) {
		return WatchChoices(*s.Watch)
	}
	choices := make([]Choice, len(s.Question.Options))
	for i, action := range s.Question.Options {
		choices[i] = Choice{
			Action:  action,
			Effect:  effect(s.Question.Topic, action),
			Command: fmt.Sprintf("belay decide %s %s%s --question %d", s.ID, action, Arguments(s, action), s.Question.Number),
		}
	}
	return choices
}

// NeedsMessage reports whether an action means nothing without a message.
func NeedsMessage(action task.Action) bool { return action == task.Instruct || action == task.Reject }

// Arguments are the flags that an action needs.
func Arguments(s task.Status, action task.Action) (flags string) {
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

// Reached says which caps a task has used up.
func Reached(s task.Status) (dollars, tokens bool) {
	left := s.Budget.Less(s.Spent)
	tokens = left.Tokens <= 0
	return !tokens || task.Budget{USD: left.USD, Tokens: 1}.Empty(), tokens
}

// WatcherAsks reports whether a status of the inbox has its watcher's question, and none of its own.
func WatcherAsks(s task.Status) bool {
	return s.Question != nil && s.Watch != nil && s.Question == s.Watch.Question
}

// WatchChoices explains the options of a pull request's watcher.
func WatchChoices(w task.Watch) (choices []Choice) {
	for _, action := range w.Question.Options {
		c := Choice{Action: action, Command: fmt.Sprintf("belay decide %s %s", w.ID, action)}
		switch {
		case action == task.Abandon:
			c.Effect = "stop watching"
		case action == task.Extend:
			c.Effect, c.Command = "raise the cap and go on", watch.ExtendCommand(w)
		case w.Question.Topic == task.TopicFault:
			c.Effect, c.Command = "try again, with this shell and config", "belay watch "+string(w.ID)
		default:
			c.Effect = "give it its tries again"
		}
		choices = append(choices, c)
	}
	return choices
}

// Evidence is a question's, without the refusals and the remedy, which are shown apart.
func Evidence(q *task.Question) (label, text string) {
	label = "Evidence"
	if slices.Contains(task.Gates(), q.Topic) && len(q.Asks) == 0 {
		label = "Proposed"
	}
	return label, strings.TrimSuffix(strings.TrimPrefix(q.Evidence, q.Refusals.Explain()), "\n"+strings.Join(q.Remedy, "\n"))
}

// RefusalsLabel names what a question's refusals are.
func RefusalsLabel(q *task.Question) string {
	if q.Refusals.BySandbox() {
		return "Refused"
	}
	return "Differs"
}
