package retro

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Chapter is one task of a page, in full.
type Chapter struct {
	Status task.Status
	Story  task.Story
	Diff   string
}

//go:embed page.html
var source string

var page = template.Must(template.New("").Funcs(template.FuncMap{"lines": strings.Lines, "tone": tone}).Parse(source))

// WritePage writes one HTML page that loads nothing and runs no script.
func (r *Report) WritePage(w io.Writer, chapters []Chapter) error {
	return page.Execute(w, struct {
		*Report
		Chapters []Chapter
	}{r, chapters})
}

// tone is the class of a line of a patch.
func tone(line string) string {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "@@"):
		return "faint"
	case strings.HasPrefix(line, "+"):
		return "good"
	case strings.HasPrefix(line, "-"):
		return "bad"
	default:
		return ""
	}
}
