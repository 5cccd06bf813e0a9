package source

import "cmp"

// Span is where a token lies in its text, in bytes.
type Span struct{ Start, End int }

// Spans locates the tokens that Lex made of the text.
func (d Lexicon) Spans(text string, ts Tokens) []Span {
	d = cmp.Or(d, CLike)
	lineStarts := []int{0}
	for i := range len(text) {
		if text[i] == '\n' {
			lineStarts = append(lineStarts, i+1)
		}
	}
	spans := make([]Span, len(ts))
	for i, t := range ts {
		start, raw := lineStarts[t.Line-1]+t.Column, t.Text
		if t.IsString() {
			raw, _ = d.next(text[start:], ts.At(i-1))
		}
		spans[i] = Span{start, start + len(raw)}
	}
	return spans
}
