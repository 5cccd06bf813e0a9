package view

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
)

// project prints a row for each task, then the questions, then where the whole stands.
func (p *Printer) project(s task.Status) {
	if len(s.Tasks) > 0 {
		rows := []string{"TASK\tSTATE\tCOST\tDETAIL"}
		for _, t := range s.Tasks {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", t.ID, t.State, cost(t.Spent), task.Clip(task.OneLine(detail(t)), 100)))
		}
		p.table(rows)
		p.println("")
	}
	for _, t := range slices.Concat(s.Tasks, []task.Status{s}) {
		if t.Question != nil {
			p.Question(t)
			p.println("")
		}
	}
	p.headline(s)
	for _, t := range s.Tasks {
		if t.Result != nil {
			for _, exception := range t.Result.Exceptions.Lines() {
				p.field("Exception", wary, string(t.ID)+": "+exception)
			}
		}
	}
	p.field("Spent", plain, fmt.Sprintf("%s, in %s", spending(s), took(s)))
	p.field("Record", plain, s.Dir)
	if s.Result != nil && s.Result.PullRequest != "" {
		p.Hint("Review it", s.Result.PullRequest)
	} else if s.Branch == s.ID.Branch() && slices.ContainsFunc(s.Tasks, func(t task.Status) bool { return t.State == task.Done }) {
		p.Hint("Take it", "git merge "+s.Branch)
	}
}

// detail is the one thing to know about a project's task.
func detail(t task.Status) string {
	switch {
	case t.Question != nil:
		return t.Question.Why
	case t.Parts != nil:
		return "split into " + task.JoinIDs(t.Parts, ", ")
	case t.Failure != nil:
		return t.Failure.Reason
	case t.Rescoped != nil:
		return "rescoped to: " + t.Rescoped.Task
	case t.Doing != "":
		return t.Doing
	default:
		return t.Title
	}
}
