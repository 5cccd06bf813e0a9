package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/agenda"
	"github.com/belay/belay/internal/ui/display"
)

// maxAgendaItems is how many of each heading are shown unasked.
const maxAgendaItems = 10

var actionMarks = map[agenda.Action]struct {
	tone display.Tone
	mark string
}{
	agenda.Answer: {warning, "?"}, agenda.HandBack: {warning, "!"}, agenda.Resume: {warning, "!"}, agenda.Retry: {bad, "✗"},
	agenda.Land: {good, "✓"}, agenda.Merge: {good, "✓"}, agenda.Apply: {good, "✓"}, agenda.Review: {good, "✓"},
}

// Agenda prints what needs the user and what is ready to merge, if anything is.
func (p *Printer) Agenda(a agenda.Agenda, all bool) {
	checkouts := map[string]bool{}
	for _, item := range slices.Concat(a.NeedsYou, a.Ready) {
		if item.Checkout != "" {
			checkouts[item.Checkout] = true
		}
	}
	section := func(title string, items []agenda.Item) {
		if len(items) == 0 {
			return
		}
		p.Heading(title)
		for i, item := range items {
			if i == maxAgendaItems && !all {
				p.println(p.paint(faint, fmt.Sprintf("  … %d more. To list them: belay status --all", len(items)-i)))
				break
			}
			p.agendaItem(item, len(checkouts) > 1)
		}
		p.println("")
	}
	section("Needs you", a.NeedsYou)
	section("Ready to merge", a.Ready)
	p.Unchecked(a, all)
}

// Unchecked says that the agenda may lack something.
func (p *Printer) Unchecked(a agenda.Agenda, all bool) {
	if a.Unchecked == 0 {
		return
	}
	fix := "To ask about all: belay status --all"
	if all {
		fix = "See that git status and git fsck work in each repository."
	}
	p.println(p.paint(faint, fmt.Sprintf("Git has not said of %s whether the work is merged. %s", task.Count(a.Unchecked, "task"), fix)))
}

// agendaItem cuts its lines to the window, except for the one that is copied.
func (p *Printer) agendaItem(item agenda.Item, where bool) {
	var facts []string
	if item.Stat.Files > 0 {
		facts = append(facts, item.Stat.String())
	}
	if where && item.Checkout != "" {
		facts = append(facts, "in "+item.Checkout)
	}
	sign := actionMarks[item.Action]
	p.println(p.fit("  " + p.paint(sign.tone, sign.mark+" ") + p.paint(plain, fmt.Sprintf("%s: %s", item.ID, task.Clip(item.Title, 60)))))
	if item.Proof != "" {
		p.println(p.fit("    " + p.paint(faint, item.Proof)))
	}
	if n := len(item.Flags); n > 0 {
		p.println(p.fit("    " + p.paint(warning, task.Count(n, "flag")+": "+item.Flags[0].Line())))
	}
	p.println(p.fit("    " + p.paint(faint, strings.Join(append(facts, item.Why), " · "))))
	p.println("    " + p.paint(strong, cmp.Or(item.Command, item.URL)))
}
