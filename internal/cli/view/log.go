package view

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Log prints agents' steps under a heading for each run.
type Log struct {
	p    *Printer
	full bool
	run  record.RunName
}

// Log starts a log. Unless it is full, it shows only the start of a tool's output.
func (p *Printer) Log(full bool) *Log { return &Log{p: p, full: full} }

// Add prints steps.
func (l *Log) Add(steps []record.Step) {
	for _, step := range steps {
		if step.Run != l.run {
			l.run = step.Run
			l.p.Heading(task.InRound(step.Role.Label(), step.Round))
		}
		tone := plain
		if step.Failed {
			tone = bad
		}
		margin := l.p.paint(faint, "  "+step.At.Local().Format("15:04:05")+"  ")
		indent := strings.Repeat(" ", 12)
		if step.Kind != agent.StepMessage {
			l.p.println(margin + l.p.paint(tone, display.StepTitle(step.Step)))
			indent += "  "
			margin, tone = indent, faint
		}
		for _, line := range l.excerpt(step.Step) {
			l.p.println(margin + l.p.paint(tone, line))
			margin = indent
		}
	}
}

func (l *Log) excerpt(step agent.Step) []string {
	const shown = 4
	output := strings.TrimRight(step.Output, "\n")
	if output == "" {
		return nil
	}
	lines := strings.Split(output, "\n")
	if l.full || step.Kind != agent.StepTool || len(lines) <= shown+1 {
		return lines
	}
	return append(lines[:shown], fmt.Sprintf("… %d more lines", len(lines)-shown))
}
