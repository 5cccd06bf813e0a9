package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Inbox prints each waiting task's question.
func (p *Printer) Inbox(waiting []task.Status) {
	if len(waiting) == 0 {
		p.Line("Nothing waits for you.")
	}
	for i, s := range waiting {
		if i > 0 {
			p.println("")
		}
		p.Question(s)
	}
}

// Question prints what a waiting task asks, on one screen. Only an agent's own questions
// may take more, since they are never cut.
func (p *Printer) Question(s task.Status) {
	if watcherAsks(s) {
		p.watchQuestion(s)
		return
	}
	q := s.Question
	title := cut(fmt.Sprintf("%s waits for you: %s (question %d)", s.ID, subject(q.Topic), q.Number), screenColumns)
	p.println(p.bold(warning, strings.Join(wrap(title, p.columns()), "\n")))
	evidence := "Evidence"
	gate := slices.Contains(task.Gates(), q.Topic)
	if gate && len(q.Asks) == 0 {
		evidence = "Proposed"
	}
	var amending, rescoped, kept []string
	if last := task.Last(s.Amendments, 1); len(last) > 0 && last[0].Commit == "" && s.Reopened.Kind != task.Land {
		amending = []string{task.FirstLine(last[0].Request)}
	}
	if s.Rescoped != nil {
		rescoped = []string{"to: " + s.Rescoped.Task}
	}
	for _, k := range s.Kept {
		kept = append(kept, k.Line())
	}
	answer := fmt.Sprintf("belay decide %s OPTION", s.ID)
	switch {
	case s.Open:
		answer = fmt.Sprintf("belay resume %s, since you have its worktree open", s.ID)
	case q.Topic == task.TopicStuck && !s.IsProject:
		answer += fmt.Sprintf(", or mend it yourself: belay open %s", s.ID)
	}
	refused := "Refused"
	if !q.Refusals.BySandbox() {
		refused = "Differs"
	}
	p.screen(screenRows-1, []section{
		{label: "Task", items: []string{s.Title}, most: 1},
		{label: "Amending", items: amending, most: 1},
		{label: "Rescoped", items: rescoped, most: 1},
		{label: "Why", items: []string{q.Why}, most: 3},
		{label: "Tried", items: q.Tried},
		{label: evidence, items: strings.Split(strings.TrimSuffix(strings.TrimPrefix(q.Evidence, q.Refusals.Explain()), "\n"+strings.Join(q.Remedy, "\n")), "\n")},
		{label: refused, items: []string{q.Refusals.String()}, most: 2},
		{label: "Remedy", items: slices.Concat(q.Refusals.Remedy(), q.Remedy), whole: true},
		{label: "Asks", items: q.Asks, weight: 3, uncut: !gate},
		{label: "Kept", items: kept, weight: 2},
		{label: "Spent", items: []string{display.Spending(s)}, most: 1},
		{label: "Read", items: []string{source(s)}, whole: true},
		{label: "Edit", items: editing(s), whole: true},
		{label: "Options", items: p.options(s), whole: true},
		{label: "Answer", items: []string{answer}, whole: true},
	})
}

var subjects = map[task.Topic]string{
	task.TopicStuck:  "it is stuck",
	task.TopicLost:   "the task is unclear",
	task.TopicFault:  "something does not work",
	task.TopicBudget: "the budget is used up",
	task.GateLand:    "approve the change",
}

func subject(topic task.Topic) string { return cmp.Or(subjects[topic], "approve the "+string(topic)) }

// source says where the whole of what is asked can be read.
func source(s task.Status) string {
	var file string
	switch s.Question.Topic {
	case task.GateLand:
		return "belay diff " + string(s.ID)
	case task.GatePlan, task.GateExceptions:
		if len(s.Question.Asks) > 0 { // The work is finished.
			return "belay diff " + string(s.ID)
		}
		file = "TODO.md"
	case task.TopicStuck, task.TopicFault:
		file = "LAST_ERROR.md"
	default:
		file = "STATUS.md"
	}
	if path := filepath.Join(s.Dir, file); len(display.Safe(path)) <= 2*screenColumns-margin && !strings.ContainsAny(path, "\t\n") {
		return path
	}
	return file + ` in the record: "dir" in belay inbox --json`
}

func (p *Printer) options(s task.Status) (lines []string) {
	typed := func(action task.Action) string { return string(action) + arguments(s, action) }
	width := 0
	for _, action := range s.Question.Options {
		width = max(width, len(typed(action)))
	}
	for _, c := range Choices(s) {
		if p.columns() == screenColumns {
			lines = append(lines, pad(typed(c.Action), width+gutter)+c.Effect)
			continue
		}
		lines = append(lines, typed(c.Action))
		for _, line := range wrap(c.Effect, p.columns()-margin-gutter) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// Choice is one way to answer a question.
type Choice struct {
	Action task.Action `json:"action"`
	Effect string      `json:"effect"`
	// Command has capitals where the person fills something in.
	Command string `json:"command"`
}

// Choices explains the options of a waiting task.
func Choices(s task.Status) []Choice {
	if watcherAsks(s) {
		return watchChoices(*s.Watch)
	}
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
