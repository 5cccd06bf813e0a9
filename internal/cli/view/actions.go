package view

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/tools/verify"
	"github.com/belay/belay/internal/ui/display"
)

// GitHub's runner obeys a line that begins with "::" after any blanks, and "##[" anywhere in one.
var commandStart = lazy.Compile(`(?m)^([\s\v\x{85}\pZ]*):(:)`)

func withoutCommands(text string) string {
	return strings.ReplaceAll(commandStart.ReplaceAllString(text, "$1: $2"), "##[", "## [")
}

// UnderActions reports whether GitHub Actions runs the command.
func (p *Printer) UnderActions() bool { return p.actions }

// ForJSON returns a writer of whole JSON documents, whose strings keep their values and
// start no workflow command.
func (p *Printer) ForJSON(w io.Writer) io.Writer {
	if p.actions {
		return jsonWriter{w}
	}
	return w
}

type jsonWriter struct{ w io.Writer }

func (j jsonWriter) Write(document []byte) (int, error) {
	_, err := j.w.Write(bytes.ReplaceAll(document, []byte("##["), []byte(`##\u005b`)))
	return len(document), err
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace
)

// Annotations prints an error for each finding and a warning for each flag, as workflow commands.
func (p *Printer) Annotations(r verify.Result) {
	annotate := func(level, title, where, text string) {
		properties := "title=" + escapeProperty(title)
		file, line := r.Locate(where, text)
		if line > 0 {
			properties = fmt.Sprintf("line=%d,%s", line, properties)
		}
		if file != "" {
			properties = "file=" + escapeProperty(display.Safe(file)) + "," + properties
		}
		_, _ = fmt.Fprintf(p.w, "::%s %s::%s\n", level, properties, escapeData(withoutCommands(display.Safe(where+": "+text))))
	}
	for _, f := range r.Findings {
		if f.Blocks() {
			annotate("error", "Belay finding", f.Where, f.Problem)
		} else {
			annotate("notice", "Belay note", f.Where, f.Problem)
		}
	}
	for _, f := range r.Flags {
		annotate("warning", "Belay flag ("+string(f.Kind)+")", f.Where, f.Detail)
	}
}

// StepSummary writes a result as Markdown, in which outside text stays text.
func StepSummary(w io.Writer, r verify.Result) error {
	var text strings.Builder
	New(&text, nil).Verification(r)
	_, err := fmt.Fprintf(w, "\n### Belay: %s\n\n<pre>\n%s</pre>\n\n", r.Verdict, html.EscapeString(text.String()))
	return err
}
