package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Outcome prints where a task stands: what changed, how that was verified,
// what it cost and what to do next.
func (p *Printer) Outcome(s task.Status) {
	if s.IsProject {
		p.project(s)
		return
	}
	if s.Question != nil {
		p.Question(s)
		return
	}
	p.headline(s)
	p.fields(display.Rescoping(s.Rescoped))
	switch {
	case s.Result != nil:
		p.fields(display.Result(s.Result))
	case s.Failure != nil:
		p.attempts(s.Failure.Attempts)
	}
	p.kept("", s.Kept)
	if s.Unstarted {
		p.field("Project", plain, string(s.Project)+", which has not started it")
		return
	}
	p.spentAndRecord(s)
	p.fields(display.NextSteps(s))
}

// spentAndRecord prints what a task stands on, what it cost, and where its record is.
func (p *Printer) spentAndRecord(s task.Status) {
	p.fields(display.Background(s))
	p.watch(s)
	if s.Reopened.Number > 0 {
		p.field("Spent", plain, fmt.Sprintf("%s in all; the last run took %s", display.Spending(s), display.Took(s)))
	} else {
		p.field("Spent", plain, fmt.Sprintf("%s, in %s", display.Spending(s), display.Took(s)))
	}
	if s.IsCollected() {
		p.field("Record", plain, "removed by belay gc on "+s.Collected.At.Local().Format(time.DateOnly)+", with its logs and checkpoints")
		return
	}
	p.literal("Record", plain, s.Dir)
}

func (p *Printer) headline(s task.Status) {
	h := display.Headline(s)
	p.println(p.bold(h.Tone, h.Label) + p.paint(plain, h.Text))
}

func (p *Printer) fields(fields display.Fields) {
	for _, f := range fields {
		if f.Literal {
			p.literal(f.Label, f.Tone, f.Line())
		} else {
			p.field(f.Label, f.Tone, f.Line())
		}
	}
}

// attempts prints a line for each round, and the last one's evidence.
func (p *Printer) attempts(attempts []task.Attempt) {
	const evidence = 1200
	for i, a := range attempts {
		p.field(fmt.Sprintf("Round %d", a.Round), plain, task.OneLine(cmp.Or(a.Approach, a.Summary)))
		for _, f := range a.Findings[:min(len(a.Findings), 3)] {
			text := f.Line()
			if i == len(attempts)-1 {
				text = f.Where + ": " + task.ClipMiddle(f.Problem, evidence)
			}
			p.field("", faint, text)
		}
	}
}

// kept prints the work that is not on a task's branch, and where it is.
func (p *Printer) kept(prefix string, kept []task.Kept) {
	for _, k := range kept {
		p.field("Kept", warning, prefix+k.What())
		p.literal("", plain, k.Where())
	}
}

var cost, dollars, tokens = display.Cost, display.Dollars, display.Tokens

// Status prints a task's timeline and where it stands.
func (p *Printer) Status(s task.Status) {
	p.Heading(fmt.Sprintf("%s: %s", s.ID, s.Title))
	chapters, since := display.Chapters(s.Timeline, s.Started), s.Started
	for i, e := range s.Timeline {
		if c, begins := chapters[i]; begins {
			since = c.Since
			p.Heading(c.Title)
		}
		for _, line := range p.event(e, since) {
			p.println(line)
		}
	}
	if s.Result != nil && !s.IsProject {
		p.println("")
		p.Heading("Receipt")
		for _, fact := range s.Result.Facts(s.Commit, s.Base) {
			p.field(fact.Label, plain, fact.Text)
		}
	}
	p.println("")
	p.Outcome(s)
}

// event is the painted lines of one event.
func (p *Printer) event(e task.Event, started time.Time) []string {
	stamp := p.stamp(e.At.Sub(started))
	line := stamp + p.paint(display.EventTone(e.Kind), e.Kind.Mark()+" "+e.Heading())
	if e.Text != "" {
		line += p.paint(plain, ": "+e.Text)
	}
	lines := []string{p.fit(line)}
	for _, detail := range e.Details {
		lines = append(lines, p.fit(strings.Repeat(" ", columnsOf(stamp)+2)+p.paint(faint, detail)))
	}
	return lines
}

// stamp is the margin of a line: the time since the task started.
func (p *Printer) stamp(elapsed time.Duration) string {
	if p.narrow() {
		return p.paint(faint, display.Clock(elapsed)+" ")
	}
	return p.paint(faint, fmt.Sprintf("%7s  ", display.Clock(elapsed)))
}
