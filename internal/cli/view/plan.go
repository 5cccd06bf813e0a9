package view

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Document prints a text that a model wrote: made safe on a terminal, and elsewhere as it is,
// so that it can be edited and handed back.
func (p *Printer) Document(text string) {
	text = strings.TrimSuffix(text, "\n")
	if !p.Terminal() {
		p.println(text)
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		p.Line(line)
	}
}

// editing says how to approve another version of the plan that a task asks about.
func editing(s task.Status) []string {
	if !s.AsksAboutPlan() {
		return nil
	}
	return []string{fmt.Sprintf("belay plan %s > FILE, then approve --plan FILE", s.ID)}
}
