package report

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Outcome is what a page first says of a task.
type Outcome struct {
	Status task.Status
	Diff   string
	// Verified is false for the diff of a checkpoint.
	Verified bool
	// Problems say what could not be read.
	Problems []string
}

// History is what a page says of a task after the failures and the costs.
type History struct {
	Status task.Status
	Events task.EventLog
	// Problem says why the events could not be read.
	Problem string
}

var (
	//go:embed page.html
	source string
	//go:embed page.css
	stylesheet string
	//go:embed parts.html
	partsSource string
)

// sharedFuncs are those that parts.html calls.
var sharedFuncs = template.FuncMap{
	"stylesheet": func() template.CSS { return template.CSS(stylesheet) },
	"diffBlocks": diffBlocks,
}

// WritePage writes one HTML page that loads nothing and runs no script. It holds one
// outcome or history at a time.
func (r *Report) WritePage(w io.Writer, outcomes iter.Seq[Outcome], histories iter.Seq[History]) error {
	page, err := template.New("").Funcs(sharedFuncs).Funcs(template.FuncMap{
		"since":     func(start, at time.Time) string { return display.Clock(at.Sub(start)) },
		"cost":      display.Cost,
		"took":      display.Took,
		"eventTone": display.EventTone,
		"stateTone": display.StateTone,
		"verified":  display.Verified,
		"remarks":   remarks,
		"percent":   r.percent,
		"count":     task.Count,
	}).Parse(partsSource + source)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	err = page.Execute(safeWriter{out}, struct {
		*Report
		Outcomes  iter.Seq[Outcome]
		Histories iter.Seq[History]
	}{r, outcomes, histories})
	return errors.Join(err, out.Flush())
}

// safeWriter spells out the characters that HTML lets through, and with which a diff could
// be made to read otherwise than it runs. A template writes whole characters.
type safeWriter struct{ w io.StringWriter }

func (s safeWriter) Write(p []byte) (int, error) {
	_, err := s.w.WriteString(display.Safe(string(p)))
	return len(p), err
}

// percent is a spend's part of the whole, in tokens where no price is known.
func (r *Report) percent(s task.Spend) string {
	part, whole := s.USD, r.Spent.USD
	if whole == 0 {
		part, whole = float64(s.Tokens), float64(max(r.Spent.Tokens, 1))
	}
	return fmt.Sprintf("%.1f", 100*part/whole)
}

// remarks are an entry's details, less those that only abridge its findings.
func remarks(e task.Entry) []string {
	abridged := task.Details(task.Blockers(e.Findings))
	return slices.DeleteFunc(slices.Clone(e.Details), func(line string) bool { return slices.Contains(abridged, line) })
}

// diffBlock is neighbouring lines of a patch that have one tone.
type diffBlock struct {
	Tone display.Tone
	Text string
}

func diffBlocks(diff string) (all []diffBlock) {
	var patch display.Patch
	start, end := 0, 0
	for line := range strings.Lines(diff) {
		if tone := patch.Tone(line); len(all) == 0 || all[len(all)-1].Tone != tone {
			all, start = append(all, diffBlock{Tone: tone}), end
		}
		end += len(line)
		all[len(all)-1].Text = diff[start:end]
	}
	return all
}
