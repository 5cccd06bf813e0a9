// Package view renders tasks for people. All text passes through display.Safe on
// its way out, so an escape sequence from an agent is shown and never obeyed.
package view

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

const (
	plain   = display.Plain
	strong  = display.Strong
	faint   = display.Faint
	good    = display.Good
	bad     = display.Bad
	warning = display.Warning
)

var styles = map[display.Tone]ansi.Style{
	strong:  ansi.Style{}.Bold(),
	faint:   ansi.Style{}.Faint(),
	good:    ansi.Style{}.ForegroundColor(ansi.Green),
	bad:     ansi.Style{}.ForegroundColor(ansi.Red),
	warning: ansi.Style{}.ForegroundColor(ansi.Yellow),
}

// margin is the width of a field's label.
const margin = 13

// Printer writes to one stream: with colour to a terminal, plainly elsewhere.
type Printer struct {
	w io.Writer
	// window is nil unless the stream is a terminal.
	window window
	colour bool
	// actions is set where GitHub's runner reads the stream for commands.
	actions bool
}

// New returns a printer that respects NO_COLOR and TERM=dumb in env.
func New(w io.Writer, env proc.Env) *Printer {
	p := &Printer{w: w, actions: env.Get("GITHUB_ACTIONS") == "true"}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && env.Get("TERM") != "dumb" {
		p.window, p.colour = tty{file}, env.Get("NO_COLOR") == ""
	}
	return p
}

// Terminal reports whether a person is watching the stream.
func (p *Printer) Terminal() bool { return p.window != nil }

// Prepare renders in the background what the function that it returns then prints.
func (p *Printer) Prepare(render func(*Printer)) (show func()) {
	var text bytes.Buffer
	var rendering sync.WaitGroup
	rendering.Go(func() { render(&Printer{w: &text, window: p.window, colour: p.colour, actions: p.actions}) })
	return func() {
		rendering.Wait()
		_, _ = text.WriteTo(p.w)
	}
}

// Line prints text as it is.
func (p *Printer) Line(text string) { p.println(p.paint(plain, text)) }

// Heading prints a title with lines under it.
func (p *Printer) Heading(title string, lines ...string) {
	p.println(p.paint(strong, title))
	for _, line := range lines {
		p.println("  " + p.paint(plain, line))
	}
}

var gradeMarks = map[display.Tone]string{good: "✓", warning: "!", bad: "✗"}

// marked prints a line behind the mark of a good, warning or bad tone.
func (p *Printer) marked(indent string, grade display.Tone, text string) {
	p.println(p.paint(grade, indent+gradeMarks[grade]+" ") + p.paint(plain, text))
}

// Graded prints what was found of a subject, behind the mark of a good, warning or bad tone.
func (p *Printer) Graded(grade display.Tone, subject, detail string) {
	mark := p.paint(grade, gradeMarks[grade])
	for line := range strings.SplitSeq(detail, "\n") {
		p.println(mark + p.paint(plain, fmt.Sprintf(" %-15s %s", subject, line)))
		mark, subject = " ", ""
	}
}

// Hint offers a command.
func (p *Printer) Hint(label, command string) { p.literal(label, strong, command) }

// Prompt asks for a line, and leaves the cursor behind it.
func (p *Printer) Prompt(text string) { _, _ = io.WriteString(p.w, p.paint(strong, text+": ")) }

// Error prints why a command could not do its job.
func (p *Printer) Error(message string) { p.println(p.paint(bad, "belay: ") + p.paint(plain, message)) }

// field prints a labelled text, which a terminal gets wrapped.
func (p *Printer) field(label string, tone display.Tone, text string) {
	if columns := p.Width() - margin; columns > 0 {
		text = strings.Join(wrap(spaced(display.Safe(text)), columns), "\n")
	}
	p.literal(label, tone, text)
}

// literal prints a labelled value whose lines stay whole, for copying.
func (p *Printer) literal(label string, tone display.Tone, value string) {
	for line := range strings.SplitSeq(strings.TrimSpace(value), "\n") {
		p.println("  " + p.paint(faint, fmt.Sprintf("%-10s ", label)) + p.paint(tone, line))
		label = ""
	}
}

func (p *Printer) paint(tone display.Tone, text string) string {
	text = display.Safe(text)
	if !p.colour || text == "" {
		return text
	}
	return styles[tone].Styled(text)
}

// bold paints in bold.
func (p *Printer) bold(tone display.Tone, text string) string {
	if !p.colour {
		return p.paint(tone, text)
	}
	return styles[strong].Styled(p.paint(tone, text))
}

func (p *Printer) println(painted string) {
	if p.actions {
		painted = withoutCommands(painted)
	}
	_, _ = fmt.Fprintln(p.w, painted)
}

// Width is how many columns a line may take, or 0 for any number. A terminal's last
// column stays free, since some wrap as soon as it is filled.
func (p *Printer) Width() int {
	if p.window == nil {
		return 0
	}
	columns, _ := p.window.size()
	return max(columns-1, 1)
}

// narrow reports whether the window has no columns to spare.
func (p *Printer) narrow() bool { return p.Terminal() && p.Width() < 60 }

// fit makes painted text one row of a terminal.
func (p *Printer) fit(painted string) string {
	if width := p.Width(); width > 0 {
		return cut(painted, width)
	}
	return painted
}

// window is the terminal that a printer writes to, as it is now.
type window interface {
	size() (columns, rows int)
	// foreground is false while a shell has the terminal, and this is its background job.
	foreground() bool
}

type tty struct{ file *os.File }

func (t tty) size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(t.file.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24 // a serial line, or a pty that nobody has sized
	}
	return columns, rows
}

func (t tty) foreground() bool { return Foreground(t.file) }

// Foreground reports whether the file is a terminal that this process may read and draw on.
func Foreground(file *os.File) bool {
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return term.IsTerminal(int(file.Fd())) && (err != nil || group == unix.Getpgrp())
}

// columnsOf is how wide a terminal shows a line.
func columnsOf(line string) int {
	if display.ASCII(line) {
		return len(line)
	}
	return ansi.StringWidth(line)
}

// spaced replaces tabs, whose width cannot be measured.
func spaced(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// cut shortens text, which may be painted, to the words that fit in a row of so many columns,
// and marks that it did.
func cut(text string, columns int) string {
	text = strings.ReplaceAll(spaced(text), "\n", " ")
	if ansi.StringWidth(text) <= columns {
		return text
	}
	bare := ansi.Strip(text)
	kept := task.WholeWords(bare, len(ansi.Truncate(bare, columns-1, "")))
	return ansi.Truncate(text, min(ansi.StringWidth(kept)+1, columns), "…")
}

// pad widens a line to so many columns.
func pad(line string, columns int) string {
	return line + strings.Repeat(" ", max(columns-columnsOf(line), 0))
}

// wrap breaks text into rows. Wrap alone lets a hyphen overhang.
func wrap(text string, columns int) []string {
	return strings.Split(ansi.Hardwrap(ansi.Wrap(text, columns, ""), columns, true), "\n")
}
