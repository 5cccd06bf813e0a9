package view

import (
	"fmt"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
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

// watcherAsks reports whether a status of the inbox has its watcher's question, and none of its own.
func watcherAsks(s task.Status) bool {
	return s.Question != nil && s.Watch != nil && s.Question == s.Watch.Question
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
	for _, c := range watchChoices(w) {
		p.literal(label, plain, c.Command+"  # "+c.Effect)
		label = "Or"
	}
}

func watchChoices(w task.Watch) (choices []Choice) {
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
