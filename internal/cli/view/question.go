package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/question"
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
	if question.WatcherAsks(s) {
		p.watchQuestion(s)
		return
	}
	q := s.Question
	title := cut(fmt.Sprintf("%s waits for you: %s (question %d)", s.ID, question.Subject(q.Topic), q.Number), screenColumns)
	p.println(p.bold(warning, strings.Join(wrap(title, p.columns()), "\n")))
	label, evidence := question.Evidence(q)
	gate := slices.Contains(task.Gates(), q.Topic)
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
	p.screen(screenRows-1, []section{
		{label: "Task", items: []string{s.Title}, most: 1},
		{label: "Amending", items: amending, most: 1},
		{label: "Rescoped", items: rescoped, most: 1},
		{label: "Why", items: []string{q.Why}, most: 3},
		{label: "Tried", items: q.Tried},
		{label: label, items: strings.Split(evidence, "\n")},
		{label: question.RefusalsLabel(q), items: []string{q.Refusals.String()}, most: 2},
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
	typed := func(action task.Action) string { return string(action) + question.Arguments(s, action) }
	width := 0
	for _, action := range s.Question.Options {
		width = max(width, len(typed(action)))
	}
	for _, c := range question.Choices(s) {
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
