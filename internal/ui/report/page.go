package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"iter"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/page"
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

//go:embed page.html
var source string

// Change is the diff, with the flags and findings of verified work at their lines.
func (o Outcome) Change() page.Diff {
	var notes []page.Note
	if o.Verified {
		notes = page.NotesOf(o.Status)
	}
	return page.NewDiff(o.Status.ID, o.Diff, notes)
}

// WritePage writes one HTML page that loads nothing and runs no script. It holds one
// outcome or history at a time.
func (r *Report) WritePage(w io.Writer, outcomes iter.Seq[Outcome], histories iter.Seq[History]) error {
	templates, err := page.New().Funcs(template.FuncMap{"percent": r.percent}).Parse(source)
	if err != nil {
		return err
	}
	return page.Write(w, templates, "report", struct {
		*Report
		Outcomes  iter.Seq[Outcome]
		Histories iter.Seq[History]
	}{r, outcomes, histories})
}

// percent is a spend's part of the whole, in tokens where no price is known.
func (r *Report) percent(s task.Spend) string {
	part, whole := s.USD, r.Spent.USD
	if whole == 0 {
		part, whole = float64(s.Tokens), float64(max(r.Spent.Tokens, 1))
	}
	return fmt.Sprintf("%.1f", 100*part/whole)
}
