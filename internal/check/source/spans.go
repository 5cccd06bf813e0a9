package source

import (
	"cmp"
	"iter"
)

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

// Scan yields the tokens of a text one by one, without their lines and columns. It also yields
// each comment, as a token with no text.
func (d Lexicon) Scan(text string) iter.Seq2[Span, Token] {
	d = cmp.Or(d, CLike)
	return func(yield func(Span, Token) bool) {
		var previous Token
		for i := 0; i < len(text); {
			raw, value := d.next(text[i:], previous)
			if value != "" {
				previous.Text = value
			}
			if raw[0] > ' ' && !yield(Span{i, i + len(raw)}, Token{Text: value}) {
				return
			}
			i += len(raw)
		}
	}
}
