// Package page holds what belay web and the HTML reports show alike: the stylesheet, the
// shared templates, Markdown and the diff.
package page

import (
	"bufio"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Stylesheet is that of every page. It loads nothing.
//
//go:embed page.css
var Stylesheet string

//go:embed page.html
var shared string

// New returns the shared templates and their functions, for a caller to add its own to.
// page.html says what each template takes.
func New() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"stylesheet": func() template.CSS { return template.CSS(Stylesheet) },
		"markdown":   func(text string) template.HTML { return Markdown(text, 2) },
		// markdownUnder is for a text that follows a heading of another level than 2.
		"markdownUnder": func(level int, text string) template.HTML { return Markdown(text, level) },
		"timeline": func(status task.Status, events task.EventLog) Timeline {
			return Timeline{status.ID, status.Started, events}
		},
		"since":     func(start, at time.Time) string { return display.Clock(at.Sub(start)) },
		"codeSpans": codeSpans,
		"base":      filepath.Base,
		"safe":      display.Safe,
		"cost":      display.Cost,
		"took":      display.Took,
		"eventTone": display.EventTone,
		"stateTone": display.StateTone,
		"verified":  display.Verified,
		"remarks":   remarks,
		"count":     task.Count,
	}).Parse(shared))
}

var backticks = lazy.Compile("`([^`\n]+)`")

// codeSpans shows a plain text, with what it has between backticks as code.
func codeSpans(text string) template.HTML {
	return template.HTML(backticks.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

// Timeline is what the template of that name takes.
type Timeline struct {
	Task    task.ID
	Started time.Time
	Events  task.EventLog
}

// Write executes the named template. It spells out the characters that HTML lets through, and
// with which a text could be made to read otherwise than it runs.
func Write(w io.Writer, templates *template.Template, name string, data any) error {
	out := bufio.NewWriter(w)
	return errors.Join(templates.ExecuteTemplate(safeWriter{out}, name, data), out.Flush())
}

// safeWriter relies on a template's writing whole characters.
type safeWriter struct{ w io.StringWriter }

func (s safeWriter) Write(p []byte) (int, error) {
	_, err := s.w.WriteString(display.Safe(string(p)))
	return len(p), err
}

// remarks are an entry's details, less those that only abridge its findings.
func remarks(e task.Entry) []string {
	abridged := task.Details(task.Blockers(e.Findings))
	return slices.DeleteFunc(slices.Clone(e.Details), func(line string) bool { return slices.Contains(abridged, line) })
}
