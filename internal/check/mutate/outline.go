package mutate

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/source"
)

// maxDepth bounds the nesting of blocks. Deeper ones count as their parent's.
const maxDepth = 64

// statement is a simple statement, or the head of a block.
type statement struct {
	ts    source.Tokens
	spans []source.Span
	// parent heads the block that holds it, and body is the block that it heads.
	parent *statement
	body   []*statement
	depth  int
	// heads is set if a block follows, and fragment if it only continues an expression after one.
	heads, fragment bool
}

func (s *statement) startsWith(words ...string) bool { return s.ts[0].Is(words...) }

var longOperators = []string{"++", "--", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "->", "<-", "<<", ">>", "<<=", ">>=", "**", "//", "::", "?.", "??", "|>", "<>"}

// lex joins the operators that the lexer leaves in pieces.
func lex(lexicon source.Lexicon, text string) (ts source.Tokens, spans []source.Span) {
	pieces := lexicon.Lex([]byte(text))
	for i, span := range lexicon.Spans(text, pieces) {
		if last := len(ts) - 1; last >= 0 && spans[last].End == span.Start && slices.Contains(longOperators, ts[last].Text+pieces[i].Text) {
			ts[last].Text, spans[last].End = ts[last].Text+pieces[i].Text, span.End
			continue
		}
		ts, spans = append(ts, pieces[i]), append(spans, span)
	}
	return ts, spans
}

// outliner cuts tokens into statements.
type outliner struct {
	Syntax
	ts    source.Tokens
	spans []source.Span
	found []*statement
	// start is the first token of the open statement.
	start    int
	fragment bool
	parent   *statement
}

func outline(syntax Syntax, lexicon source.Lexicon, text string) []*statement {
	o := outliner{Syntax: syntax}
	o.ts, o.spans = lex(lexicon, text)
	if syntax.Indented {
		o.byIndentation()
	} else {
		o.byBraces()
	}
	return o.found
}

// end closes the open statement before token i. It returns nil for an empty one.
func (o *outliner) end(i, next int) *statement {
	start, fragment := o.start, o.fragment
	o.start, o.fragment = next, false
	if start >= i {
		return nil
	}
	s := &statement{ts: o.ts[start:i], spans: o.spans[start:i], parent: o.parent, fragment: fragment}
	if s.parent != nil && s.parent.depth >= maxDepth {
		s.parent = s.parent.parent
	}
	if s.parent != nil {
		s.parent.body, s.parent.heads, s.depth = append(s.parent.body, s), true, s.parent.depth+1
	}
	o.found = append(o.found, s)
	return s
}

// startsStatement reports whether a line break before token i ends a statement.
func (o *outliner) startsStatement(i int) bool {
	return o.ts[i].First && !o.Semicolons &&
		!o.ts.At(i-1).Is(",", "=", ":=", "+", "-", "*", "/", "&&", "||", "??", ".", "=>", "\\", "==", "!=", "|") &&
		!o.ts[i].Is(".", "?.", "?", ":", "&&", "||", "??", "+", "|>", "{")
}

func (o *outliner) byIndentation() {
	for i := 0; i < len(o.ts); {
		if i = o.ts.Skip(i); i < len(o.ts) && !o.startsStatement(i) {
			continue
		}
		for o.parent != nil && o.parent.ts[0].Column >= o.ts[o.start].Column {
			o.parent = o.parent.parent
		}
		o.parent = o.end(i, i)
	}
}

func (o *outliner) byBraces() {
	type bracket struct {
		block  bool
		parent *statement
	}
	var open []bracket
	inBlock := func() bool { return len(open) == 0 || open[len(open)-1].block }
	for i := 0; i < len(o.ts); i++ {
		t := o.ts[i]
		if inBlock() && (o.startsStatement(i) || t.First && o.ts.At(i-1).Is(":") && o.ts.At(o.start).Is("case", "default")) {
			o.end(i, i)
		}
		switch {
		case t.Is("#") && t.First && o.ts.At(i+1).IsWord() && o.Semicolons: // a preprocessor's line
			o.end(i, i)
			for i+1 < len(o.ts) && !o.ts[i+1].First {
				i++
			}
			o.end(i+1, i+1)
		case t.Is("{") && o.opensBlock(i):
			open = append(open, bracket{true, o.parent})
			if head := o.end(i, i+1); head != nil {
				head.heads, o.parent = true, head
			}
		case t.Opens():
			open = append(open, bracket{})
		case t.Closes() && len(open) > 0:
			closed := open[len(open)-1]
			if open = open[:len(open)-1]; closed.block {
				o.end(i, i+1)
				o.parent, o.fragment = closed.parent, !inBlock()
			}
		case t.Is(";") && inBlock() && (!o.BareConditions || o.Semicolons || !o.ts.At(o.start).Is("if", "else", "for", "switch")):
			o.end(i, i+1)
		}
	}
	o.end(len(o.ts), len(o.ts))
}

// opensBlock tells a brace that holds statements from one that holds a value.
func (o *outliner) opensBlock(i int) bool {
	head, previous := o.ts[max(o.start, i-200):i], o.ts.At(i-1)
	if len(head) == 0 || previous.Is(")", "=>", "->", "else", "try", "do", "finally", "loop", "unsafe", "|", "||") {
		return true
	}
	if previous.Is("(", "[", ",", "=", "return", "?", "<") || previous.Is("interface", "struct") && o.ts.At(i+1).Is("}") {
		return false
	}
	if previous.Is(":") {
		return head[0].Is("case", "default")
	}
	isMethod := head.Has("(") && !head.Has("=", ":=", "return", "new") && !o.BareConditions
	return isMethod || head.Has(functionWords...) || head.Has(typeWords...) || head.Has("if", "for", "while", "switch", "match", "select", "catch", "get", "set")
}

var (
	functionWords = []string{"func", "fn", "fun", "function", "def", "defp", "lambda", "=>"}
	typeWords     = strings.Fields("class struct enum interface namespace impl mod trait union extern record object protocol extension module")
)

// isFunction reports whether the statement starts a function.
func (s *statement) isFunction(syntax Syntax) bool {
	if syntax.Indented {
		return s.startsWith("def", "defp") || s.startsWith("async") && s.ts.At(1).Is("def")
	}
	if s.ts.Has("=>") && syntax.BareConditions {
		return false // an arm of a match
	}
	if s.ts.Has(functionWords...) {
		return !s.startsWith("type") && !s.ts.Has("typedef")
	}
	call := s.ts.Index("(")
	return s.heads && call > 0 && !syntax.BareConditions && !s.ts[:call].Has("class", "record", "if", "else", "for", "foreach", "while", "switch", "catch", "try", "using", "synchronized", "when")
}

// function returns the head of the innermost function around the statement, which may be the statement, or nil.
func (s *statement) function(syntax Syntax) *statement {
	for s != nil && !s.isFunction(syntax) {
		s = s.parent
	}
	return s
}

// condition returns the tokens that an if or a while tests, as a range that may be empty.
func (s *statement) condition(syntax Syntax) (from, to int) {
	if s.startsWith("else") {
		from++
	}
	if !s.ts.At(from).Is("if", "elif", "elsif", "elseif", "unless", "while") {
		return 0, 0
	}
	from++
	if !syntax.BareConditions {
		if !s.ts.At(from).Is("(") {
			return 0, 0
		}
		return from + 1, max(from+1, s.ts.Skip(from)-1)
	}
	for to = from; to < len(s.ts) && !s.ts[to].Is(":", "do", "then"); to = s.ts.Skip(to) {
		if s.ts[to].Is(";") {
			from = to + 1
		}
	}
	if s.ts[from:to].Has("let", "var") {
		return 0, 0
	}
	return from, to
}

// key is the same for statements that differ only in layout.
func (s *statement) key() string {
	return strings.Join(s.ts.Texts(func(t source.Token) bool { return !t.Is("(", ")", ",", ";") }), " ")
}
