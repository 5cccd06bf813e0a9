package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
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
		style := plain
		if step.Failed {
			style = bad
		}
		margin := l.p.paint(faint, "  "+step.At.Local().Format("15:04:05")+"  ")
		if step.Kind != agent.StepMessage {
			l.p.println(margin + l.p.paint(style, stepTitle(step.Step)))
			margin, style = strings.Repeat(" ", 14), faint
		}
		for _, line := range l.excerpt(step.Step) {
			l.p.println(margin + l.p.paint(style, line))
			margin = strings.Repeat(" ", 12)
			if step.Kind != agent.StepMessage {
				margin += "  "
			}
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

func stepTitle(step agent.Step) string {
	switch step.Kind {
	case agent.StepTool:
		return task.OneLine(step.Tool + " " + step.Input)
	case agent.StepMessage:
		return task.OneLine(step.Output)
	default:
		return task.OneLine(string(step.Kind) + " " + step.Input)
	}
}

// Patch prints a diff: coloured on a terminal, and elsewhere byte for byte, so
// that git apply takes it.
func (p *Printer) Patch(patch string) {
	if !p.Terminal() {
		_, _ = io.WriteString(p.w, patch)
		return
	}
	for line := range strings.Lines(patch) {
		style := plain
		switch {
		case strings.HasPrefix(line, "diff "):
			style = strong
		case strings.HasPrefix(line, "+"):
			style = good
		case strings.HasPrefix(line, "-"):
			style = bad
		}
		p.println(p.paint(style, strings.TrimRight(line, "\r\n")))
	}
}
