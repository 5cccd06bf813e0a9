package view

import (
	"fmt"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/question"
)

// Watches prints a row for each pull request.
func (p *Printer) Watches(watches []task.Watch) {
	rows := [][]string{{"ID", "PULL REQUEST", "STANDS"}}
	for _, w := range watches {
		rows = append(rows, []string{string(w.ID), w.URL, w.Line()})
	}
	p.grid(rows)
}

// Watched prints where the watched pull requests of a list stand, if it has any.
func (p *Printer) Watched(statuses []task.Status) {
	var watches []task.Watch
	for i := range statuses {
		if w := statuses[i].Watch; w.Active() {
			watches = append(watches, *w)
		}
	}
	if len(watches) > 0 {
		p.Heading("Watched")
		p.Watches(watches)
		p.println("")
	}
}

func (p *Printer) watch(s task.Status) {
	if s.Watch == nil {
		return
	}
	p.field("Watch", plain, s.Watch.Line())
	if s.Watch.Question != nil {
		p.watchOptions(*s.Watch)
	}
}

func (p *Printer) watchQuestion(s task.Status) {
	p.println(p.bold(warning, fmt.Sprintf("%s waits for you: its pull request (question %d)", s.ID, s.Question.Number)))
	p.field("Task", plain, s.Title)
	p.literal("Read", plain, s.Watch.URL)
	p.watch(s)
}

func (p *Printer) watchOptions(w task.Watch) {
	p.field("Why", plain, w.Question.Why)
	label := "Answer"
	for _, c := range question.WatchChoices(w) {
		p.literal(label, plain, c.Command+"  # "+c.Effect)
		label = "Or"
	}
}
