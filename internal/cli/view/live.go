package view

import (
	"fmt"
	"io"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// Live shows a task as it runs: a line for each event, and on a terminal a
// last line that says what is happening now.
type Live struct {
	p     *Printer
	seq   int
	doing string
	step  string
}

// Live starts a live view.
func (p *Printer) Live() *Live { return &Live{p: p} }

// Update shows what is new in a status and in the agents' latest steps.
func (l *Live) Update(s task.Status, steps []record.Step) {
	l.erase()
	for _, e := range s.Timeline {
		if e.Seq > l.seq {
			l.seq = e.Seq
			l.p.event(e, s.Started)
		}
	}
	if len(steps) > 0 {
		l.step = stepTitle(steps[len(steps)-1].Step)
	}
	changed := s.Doing != l.doing
	if l.doing = s.Doing; changed {
		l.step = ""
	}
	switch {
	case s.Doing == "":
	case l.p.Terminal():
		line := l.p.stamp(time.Since(s.Started)) + l.p.paint(wary, "▸ "+s.Doing) + l.p.paint(faint, "  "+share(s)+"  "+l.step)
		_, _ = io.WriteString(l.p.w, l.p.fit(line))
	case changed:
		l.p.println(l.p.stamp(time.Since(s.Started)) + l.p.paint(plain, "▸ "+s.Doing))
	}
}

// Break makes way for other output. A later Update carries on below that.
func (l *Live) Break() {
	l.erase()
	if l.seq > 0 {
		l.p.println("")
	}
}

func (l *Live) erase() {
	if l.p.Terminal() {
		_, _ = io.WriteString(l.p.w, "\r\x1b[K")
	}
}

func (p *Printer) event(e task.Event, started time.Time) {
	line := p.stamp(e.At.Sub(started)) + p.paint(tone(e.Kind), e.Kind.Mark()+" "+e.Heading())
	if e.Text != "" {
		line += p.paint(plain, ": "+e.Text)
	}
	p.println(p.fit(line))
	for _, detail := range e.Details {
		p.println(p.fit("           " + p.paint(faint, detail)))
	}
}

func tone(kind task.EventKind) lipgloss.Style {
	switch kind {
	case task.EventPassed, task.EventApproved, task.EventLanded, task.EventDone:
		return good
	case task.EventRejected, task.EventBlocked, task.EventMissed, task.EventFailed:
		return bad
	case task.EventStarted, task.EventSubmitted, task.EventBaseline, task.EventSupported, task.EventResumed:
		return plain
	case task.EventDecided, task.EventGuided:
		return strong
	default:
		return wary
	}
}

// stamp is the margin of a line: the time since the task started.
func (p *Printer) stamp(elapsed time.Duration) string {
	seconds := int(max(elapsed, 0).Seconds())
	return p.paint(faint, fmt.Sprintf("%4d:%02d  ", seconds/60, seconds%60))
}
