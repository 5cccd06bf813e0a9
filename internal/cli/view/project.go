package view

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// project prints a row for each task, then the questions, then where the whole stands.
func (p *Printer) project(s task.Status) {
	if len(s.Tasks) > 0 {
		rows := []string{"TASK\tSTATE\tCOST\tDETAIL"}
		for _, t := range s.Tasks {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", t.ID, t.State, cost(t.Spent), task.Clip(task.OneLine(display.Detail(t)), 100)))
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
	p.fields(display.Warnings(s.Tasks))
	for _, t := range slices.Concat(s.Tasks, []task.Status{s}) {
		p.kept(string(t.ID)+": ", t.Kept)
	}
	p.fields(display.Landed(s.Tasks))
	p.spentAndRecord(s)
	p.fields(display.NextSteps(s))
}
