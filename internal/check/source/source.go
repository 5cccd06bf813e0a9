// Package source reads code of any language as tokens, so that comments, layout and the
// choice of quotes make no difference.
package source

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

// Token is a word, a literal or an operator. A string's text is its content
// behind one double quote, so that a change of quotes is no change.
type Token struct {
	Text         string
	Line, Column int
	// First marks the first token of its line.
	First bool
}

// IsString reports whether it is a string or a regular expression.
func (t Token) IsString() bool { return t.Text[0] == '"' }

func (t Token) isNumber() bool { return t.Text[0] >= '0' && t.Text[0] <= '9' }

// IsWord reports whether it is a name or a keyword.
func (t Token) IsWord() bool { return isWordByte(t.Text[0]) && !t.isNumber() }

// IsValue reports whether it is a string or a number.
func (t Token) IsValue() bool { return t.IsString() || t.isNumber() }

// Opens reports whether it is an opening bracket.
func (t Token) Opens() bool { return t.Is("(", "[", "{") }

// Closes reports whether it is a closing bracket.
func (t Token) Closes() bool { return t.Is(")", "]", "}") }

// Is reports whether it has any of the texts.
func (t Token) Is(texts ...string) bool { return slices.Contains(texts, t.Text) }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// Tokens is a run of code.
type Tokens []Token

// At is safe beyond both ends.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{Text: " "}
	}
	return ts[i]
}

// Has reports whether any token has any of the texts.
func (ts Tokens) Has(texts ...string) bool { return ts.Index(texts...) >= 0 }

// Index returns the position of the first token with any of the texts, or -1.
func (ts Tokens) Index(texts ...string) int {
	return slices.IndexFunc(ts, func(t Token) bool { return t.Is(texts...) })
}

// Texts returns those of the tokens that keep accepts.
func (ts Tokens) Texts(keep func(Token) bool) []string {
	var texts []string
	for _, t := range ts {
		if keep(t) {
			texts = append(texts, t.Text)
		}
	}
	return texts
}

// String joins the tokens with spaces, and leaves out what strings hold.
func (ts Tokens) String() string {
	var b strings.Builder
	for _, t := range ts {
		if t.IsString() {
			t.Text = `"`
		}
		b.WriteString(t.Text + " ")
	}
	return b.String()
}

// Split cuts at the separators that no bracket encloses.
func (ts Tokens) Split(separators ...string) []Tokens {
	var parts []Tokens
	start := 0
	for i := 0; i < len(ts); i = ts.Skip(i) {
		if ts[i].Is(separators...) {
			parts, start = append(parts, ts[start:i]), i+1
		}
	}
	if start < len(ts) {
		parts = append(parts, ts[start:])
	}
	return parts
}

// Skip returns the position after the token at i, or after the brackets that it opens.
func (ts Tokens) Skip(i int) int {
	for depth := 0; i < len(ts); {
		if ts[i].Opens() {
			depth++
		} else if ts[i].Closes() {
			depth--
		}
		i++
		if depth <= 0 {
			break
		}
	}
	return i
}

// Inside returns what the bracket at i encloses.
func (ts Tokens) Inside(i int) Tokens {
	start := min(i+1, len(ts))
	return ts[start:max(ts.Skip(i)-1, start)]
}

// Quoted matches a string of one line, in double or single quotes.
const Quoted = `"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\(?s:.)|[^'\\\n])*'`

// Slashes matches C's comments.
const Slashes = `//.*|/\*(?s:.*?)\*/`

// Lexicon is what a language's comments and strings look like. The zero value is CLike.
type Lexicon struct{ comment, text *lazy.Regexp }

// NewLexicon takes a pattern for each. Like lazy.Compile, it is for package-level variables.
func NewLexicon(comment, text string) Lexicon {
	return Lexicon{lazy.Compile(`^(?:` + comment + `)`), lazy.Compile(`^(?:` + text + `)`)}
}

// The lexicons that several languages share.
var (
	CLike = NewLexicon(Slashes, "`(?s:\\\\.|[^`\\\\])*`|"+Quoted)
	Hash  = NewLexicon(`#.*`, `[rRbBuUfF]{0,2}(?:"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''|`+Quoted+`)`)
)

var (
	pattern   = lazy.Compile(`^/(?:\\.|\[(?:\\.|[^\]\n])*\]|[^/\\\n\[])+/`)
	operators = lazy.Compile(`^(?:===|!==|==|!=|<=|>=|=>|:=|&&|\|\|)`)
	unescape  = strings.NewReplacer(`\'`, `'`, `\"`, `"`, "\r", "")
)

// Lex reads any text, and drops its comments and layout.
func (d Lexicon) Lex(source []byte) Tokens {
	var ts Tokens
	d = cmp.Or(d, CLike)
	text, line, lineStart, first := string(source), 1, 0, true
	for i := 0; i < len(text); {
		raw, value := d.next(text[i:], ts.At(len(ts)-1))
		if value != "" {
			ts, first = append(ts, Token{value, line, i - lineStart, first}), false
		}
		if n := strings.Count(raw, "\n"); n > 0 {
			line, lineStart = line+n, i+strings.LastIndexByte(raw, '\n')+1
			first = value == "" && raw[0] != '\\'
		}
		i += len(raw)
	}
	return ts
}

// window bounds the search for the end of a string or a comment.
const window = 64 << 10

// next returns the start of text that makes one token, and the token if it counts.
func (d Lexicon) next(text string, previous Token) (consumed, value string) {
	c, near := text[0], text[:min(len(text), window)]
	if c <= ' ' {
		return text[:1], ""
	}
	if strings.HasPrefix(text, "\\\n") {
		return text[:2], ""
	}
	if c == '#' || c == '/' {
		if raw := d.comment.FindString(near); raw != "" {
			return raw, ""
		}
		if raw := pattern.FindString(near); raw != "" && previous.Is("(", ",", "=", ":", "[", "!", "return") {
			return raw, `"` + raw
		}
	}
	if strings.ContainsAny(text[:min(len(text), 3)], "\"'`") {
		if raw := d.text.FindString(near); raw != "" {
			return raw, `"` + unescape.Replace(strings.Trim(raw[strings.IndexAny(raw, "\"'`"):], "\"'`"))
		}
	}
	n := 0
	for n < len(text) && (isWordByte(text[n]) || text[n] == '.' && c >= '0' && c <= '9') {
		n++
	}
	raw := text[:max(n, 1, len(operators.FindString(text[:min(len(text), 3)])))]
	return raw, raw
}

// Assignment gives a name a value.
type Assignment struct {
	To    string
	Value Tokens
	// Several is set when the value goes to other names too.
	Several bool
	// Until is the last line of the block in which it declares the name, or else 0.
	Until int
}

// Text is the value in one spacing.
func (a Assignment) Text() string {
	return strings.Join(a.Value.Texts(func(t Token) bool { return !t.Is(";") }), " ")
}

// Includes reports whether each wanted item has a match of its own in have: an equal
// one, or else one that match accepts. match may be nil.
func Includes(have, wanted []string, match func(was, now string) bool) bool {
	have = slices.Clone(have)
	for _, was := range wanted {
		i := slices.Index(have, was)
		if i < 0 && match != nil {
			i = slices.IndexFunc(have, func(now string) bool { return match(was, now) })
		}
		if i < 0 {
			return false
		}
		have = slices.Delete(have, i, i+1)
	}
	return true
}

// Grew reports whether a pattern matches more often after than before.
func Grew(pattern *lazy.Regexp, before, after string) bool {
	n := len(pattern.FindAllStringIndex(after, -1))
	return n > 0 && n > len(pattern.FindAllStringIndex(before, -1))
}

// StripBOM drops a byte order mark, as most readers of settings do.
func StripBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

// Matches is for a pattern that is made at run time. It takes one that does not compile
// for a match, so callers must ask in such a way that yes is the safe answer.
func Matches(text, pattern string) bool {
	matched, err := regexp.MatchString(pattern, text)
	return matched || err != nil
}

// SetsAssertion matches, in [Tokens.String] and after an object's name, an assignment to one of its assertions.
const SetsAssertion = `( \) )?( \. strict)? ?\. (assert[A-Z]\w*|fail|ok|(deep|strict|deepStrict)?[eE]qual|throws) = `

// CallsFail matches, in the same place, a call of a method that fails the test.
const CallsFail = ` \. (Errorf?|Fatalf?|Fail|FailNow|fail) \(`
