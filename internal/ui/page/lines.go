package page

import (
	"fmt"
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// chunkLines are laid out together, when they come into view. page.css guesses the height of
	// the others from their number of tens.
	chunkLines = 40
	// longLine is how many bytes of a line are shown before the rest is folded.
	longLine = 1000
)

// Chunk is neighbouring lines, and the notes on the last of them.
type Chunk struct {
	Lines template.HTML
	Tens  int
	Notes []Note
}

// Chunks renders the lines. A template would take several times as long over them.
//
// A line is a .line with its text in a <code>. If it has a number, then data-path, data-line and
// data-side say where it is: on the side "old" if it was deleted, and otherwise on "new".
func (f FileView) Chunks() (chunks []Chunk) {
	colours, changes, path := highlight(f.Path, f.lines, f.highlightUntil), changedWords(f.lines, f.highlightUntil), escape(f.Name())
	var b strings.Builder
	n := 0
	for i, l := range f.lines {
		writeLine(&b, path, l, colours[i], changes[i])
		if n++; n == chunkLines || l.notes != nil || i == len(f.lines)-1 {
			chunks, n = append(chunks, Chunk{template.HTML(b.String()), (n + 5) / 10, l.notes}), 0
			b.Reset()
		}
	}
	return chunks
}

func writeLine(b *strings.Builder, path string, l line, colours, changes []span) {
	text, hasReturn := strings.CutSuffix(l.text, "\r")
	b.WriteString(`<div class="line ` + string(l.kind))
	if hasReturn {
		b.WriteString(" cr")
	}
	b.WriteByte('"')
	switch {
	case l.after > 0:
		fmt.Fprintf(b, ` data-path="%s" data-line="%d" data-side="new"`, path, l.after)
	case l.before > 0:
		fmt.Fprintf(b, ` data-path="%s" data-line="%d" data-side="old"`, path, l.before)
	}
	if l.before > 0 {
		fmt.Fprintf(b, ` data-old="%d"`, l.before)
	}
	b.WriteString("><code>")
	if len(text) > longLine {
		writeLong(b, text)
		return
	}
	done := 0
	for _, change := range changes {
		if end := min(change.end, len(text)); change.start < end {
			writeColoured(b, text, done, change.start, colours)
			b.WriteString("<mark>")
			writeColoured(b, text, change.start, end, colours)
			b.WriteString("</mark>")
			done = end
		}
	}
	writeColoured(b, text, done, len(text), colours)
	b.WriteString("</code></div>")
}

func writeLong(b *strings.Builder, text string) {
	cut := longLine
	for cut > longLine-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
		cut--
	}
	writeText(b, text[:cut])
	fmt.Fprintf(b, "</code><details><summary>The rest of this line: %d more bytes</summary><code>", len(text)-cut)
	b.WriteString(escape(text[cut:]))
	b.WriteString("</code></details></div>")
}

// writeColoured writes text[from:to].
func writeColoured(b *strings.Builder, text string, from, to int, colours []span) {
	for _, c := range colours {
		if start, end := max(c.start, from), min(c.end, to); start < end {
			writeText(b, text[from:start])
			b.WriteString(`<span class="` + c.class + `">`)
			writeText(b, text[start:end])
			b.WriteString("</span>")
			from = end
		}
	}
	writeText(b, text[from:to])
}

// writeText spells out what cannot be seen, in a way that no text of the file can imitate.
func writeText(b *strings.Builder, text string) {
	start := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if isHidden(r) || r == utf8.RuneError && size == 1 {
			spelled := fmt.Sprintf("%+q", text[i:i+size])
			b.WriteString(template.HTMLEscapeString(text[start:i]) + `<span class="odd">` + spelled[1:len(spelled)-1] + "</span>")
			start = i + size
		}
		i += size
	}
	b.WriteString(template.HTMLEscapeString(text[start:]))
}

func isHidden(r rune) bool {
	return unicode.IsControl(r) && r != '\t' || r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
}
