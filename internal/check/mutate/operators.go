package mutate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// mutate adds the mutants of a changed statement.
func (f *File) mutate(s *statement) {
	text, function := s.ts.String(), s.function(f.syntax)
	isHead := function == s && s.heads
	from, to := s.condition(f.syntax)
	isFailure := from == to && failure.MatchString(text)
	if function != nil && !isHead && !s.fragment && s.ts[0].Text != "else" && slices.ContainsFunc(s.ts, source.Token.IsWord) {
		f.Statements = append(f.Statements, s.lines())
	}
	if isFailure || tuning.MatchString(text) && !isHead && from == to {
		return
	}
	f.undo(s)
	switch {
	case function == nil:
		f.namedConstant(s)
	case isHead || s.fragment || s.startsWith("for", "case"):
	case from < to:
		f.branch(s, from, to)
	case function == s:
		// Only what follows the parameters of a short function is computed.
		if arrow := s.ts.Index("=>"); arrow >= 0 {
			f.operators(s, arrow+1, len(s.ts))
		} else if body := s.ts.Skip(max(s.ts.Index("("), 0)); s.ts.Has("def", "fun") {
			f.operators(s, body, len(s.ts))
		}
	default:
		f.simple(s)
	}
}

func (s *statement) lines() Lines { return Lines{s.ts[0].Line, s.ts[len(s.ts)-1].Line} }

func (f *File) text(s *statement, from, to int) string {
	return f.change.After[s.spans[from].Start:s.spans[to-1].End]
}

// add replaces a range of tokens, if any of them is on a changed line.
func (f *File) add(kind Kind, s *statement, from, to int, with, change string) {
	if at := slices.IndexFunc(s.ts[from:to], func(t source.Token) bool { return f.changed[t.Line] }); at >= 0 && with != f.text(s, from, to) {
		f.addAt(s, Mutant{Kind: kind, Line: s.ts[from+at].Line, Change: change, at: source.Span{Start: s.spans[from].Start, End: s.spans[to-1].End}, with: with})
	}
}

func (f *File) addAt(s *statement, m Mutant) {
	m.Statement = s.lines()
	if function := s.function(f.syntax); function != nil {
		m.Function = function.ts[0].Line
	}
	f.Mutants = append(f.Mutants, m)
}

// replace swaps one token, and quotes it among its neighbours.
func (f *File) replace(kind Kind, s *statement, i int, with string) {
	text := f.change.After
	start, end := s.spans[0].Start, s.spans[len(s.ts)-1].End
	if end-start > maxQuote {
		start, end = s.spans[max(i-3, 0)].Start, s.spans[min(i+3, len(s.ts)-1)].End
	}
	f.add(kind, s, i, i+1, with, quote(text[start:end])+" can become "+quote(text[start:s.spans[i].Start]+with+text[s.spans[i].End:end]))
}

const maxQuote = 70

func quote(code string) string {
	short := []rune(strings.Join(strings.Fields(code), " "))
	if len(short) > maxQuote {
		short = append(short[:maxQuote], '…')
	}
	return "`" + string(short) + "`"
}

func (f *File) branch(s *statement, from, to int) {
	condition, body := f.text(s, from, to), f.bodyOf(s, to)
	if fails(body) && !s.ts.Has("unless", "while") {
		// The other way round, any test of a good input would notice.
		f.add(Disable, s, from, to, fmt.Sprintf(f.syntax.Never, condition), "the check for "+quote(condition)+" can be removed")
		return
	}
	f.add(Negate, s, from, to, fmt.Sprintf(f.syntax.Not, condition), "the condition "+quote(condition)+" can be reversed")
	if !s.heads && len(body) == 1 && !body[0].ts.Has("else") {
		f.simple(body[0])
	}
}

// simple mutates a statement that is no branch.
func (f *File) simple(s *statement) {
	function := s.function(f.syntax)
	isTail := f.syntax.TailValues && s.parent == function && len(function.body) > 0 && function.body[len(function.body)-1] == s &&
		!s.heads && s.ts[0].Text != "end" && !strings.HasPrefix(f.change.After[s.spans[len(s.ts)-1].End:], ";")
	switch {
	case s.heads:
	case s.startsWith("return"):
		f.returned(s, 1, function)
	case isTail:
		f.returned(s, 0, function)
	default:
		f.drop(s)
	}
	f.operators(s, 0, len(s.ts))
}

var opposites = map[string]string{"true": "false", "false": "true", "True": "False", "False": "True", "0": "1", "1": "0"}

func (f *File) returned(s *statement, from int, function *statement) {
	to := from
	for to < len(s.ts) && !s.ts[to].Is(",", ";") && (!f.syntax.TailValues || to == from || !s.ts[to].Is("if", "unless")) {
		to = s.ts.Skip(to)
	}
	if to == from || to == from+1 && s.ts[from].Is("nil", "null", "NULL", "nullptr", "None", "undefined", "self", "this", "NotImplemented") {
		return
	}
	value := f.text(s, from, to)
	other := opposites[value]
	switch alter := f.syntax.Alter; {
	case other != "":
	case alter != nil:
		other = alter(Returned{f.change.Path, value, function.ts})
	default:
		other = alterDeclared(value, function.ts)
	}
	if other != "" {
		f.add(Return, s, from, to, other, "another value can be returned in place of "+quote(value))
	}
}

var (
	numberType = lazy.Compile(`(?i)^(u?int\d*(_t)?|integer|long|short|unsigned|double|float\d*|decimal|s?size_t|[iuf](8|16|32|64|128|size))$`)
	truthType  = lazy.Compile(`(?i)^_?bool(ean)?$`)
)

// AlterAs alters an expression whose type is a number or a truth value, and returns "" for any other.
func AlterAs(typeName, expression string) string {
	switch {
	case truthType.MatchString(typeName):
		return "!(" + expression + ")"
	case numberType.MatchString(typeName):
		return "(" + expression + ") + 1"
	default:
		return ""
	}
}

// alterDeclared finds the type after the parameters, or else before the function's name.
func alterDeclared(expression string, head source.Tokens) string {
	if head.At(len(head)-2).Is(":", "->") {
		return AlterAs(head[len(head)-1].Text, expression)
	}
	return AlterAs(head.At(head.Index("(")-2).Text, expression)
}

// drop removes a call, or an assignment to something that outlives the statement's function or adds up.
func (f *File) drop(s *statement) {
	i := 0
	if s.startsWith("await", "*", "@") {
		i++
	}
	if !s.ts.At(i).IsWord() || s.ts.At(i).Is("super", "yield", "_", "else", "case", "default") {
		return
	}
	start := i
	for i++; s.ts.At(i).Is(".", "->", "::", "?.", "[", "("); {
		if s.ts[i].Opens() {
			i = s.ts.Skip(i)
		} else {
			i += 2
		}
	}
	isCall := i == len(s.ts) && s.ts[i-1].Is(")")
	// A field's first value, such as nil, is often that which it would have anyway.
	isReset := len(s.ts) == i+2 && s.ts[i+1].Is("nil", "null", "NULL", "None", "0", "false", "False", "undefined")
	if isCall || s.ts.At(i).Is("+=", "-=", "*=", "/=", "|=", "++", "--") || s.ts.At(i).Is("=") && (i > start+1 || s.reassigns()) && !isReset {
		f.add(Drop, s, 0, len(s.ts), f.syntax.Nothing, quote(f.text(s, 0, len(s.ts)))+" can be removed")
	}
}

// reassigns reports whether an assignment computes a name's value from its last one.
func (s *statement) reassigns() bool { return s.ts[1:].Has(s.ts[0].Text) }

var swaps = map[string]string{
	"+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "*", "**": "*", "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=",
	"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
	"&&": "||", "and": "or", "||": "&&", "or": "and",
}

// operators swaps operators, changes the numbers that they compute with, and picks min for max.
func (f *File) operators(s *statement, from, to int) {
	for i := from; i < to; i++ {
		t := s.ts[i]
		joinsText := t.Is("+", "+=", "%") && slices.ContainsFunc(s.ts, source.Token.IsString)
		switch {
		case s.isBinary(i) && !s.ts[i-1].IsString() && !s.ts[i+1].IsString() && !joinsText:
			f.replace(Swap, s, i, swaps[t.Text])
		case isNumber(t) && (s.isArithmetic(i-1) || s.isArithmetic(i+1)) && otherNumber(t.Text) != "":
			f.replace(Constant, s, i, otherNumber(t.Text))
		case t.Is("min", "max") && s.ts.At(i+1).Is("("):
			f.replace(Swap, s, i, map[string]string{"min": "max", "max": "min"}[t.Text])
		}
	}
}

// isBinary tells an operator between two values from a sign, a pointer or a type's brackets.
func (s *statement) isBinary(i int) bool {
	if i <= 0 || i >= len(s.ts)-1 || swaps[s.ts[i].Text] == "" {
		return false
	}
	left, right := s.ts[i-1], s.ts[i+1]
	inExponent := isNumber(left) && strings.HasSuffix(left.Text, "e")
	before, after := s.spans[i-1].End < s.spans[i].Start, s.spans[i].End < s.spans[i+1].Start
	return (left.IsValue() || left.Is(")", "]") || left.IsWord() && !left.Is("return", "move", "in", "else", "yield")) && !right.Closes() && !right.Is(",", ">") &&
		before == after && (before || !s.ts[i].Is("<", ">") && !left.Is("]") && !inExponent)
}

func (s *statement) isArithmetic(i int) bool {
	return s.isBinary(i) && s.ts[i].Is("+", "-", "*", "/", "//", "%", "**", "+=", "-=", "*=", "/=")
}

// otherNumber is far enough from a literal that rounding does not hide the difference. It is "" for an unusual one.
func otherNumber(literal string) string {
	if n, err := strconv.ParseInt(literal, 0, 32); err == nil {
		return strconv.FormatInt(2*n+1, 10)
	}
	if x, err := strconv.ParseFloat(literal, 64); err == nil && strings.Contains(literal, ".") && x >= 0.001 {
		return strconv.FormatFloat(2*x, 'f', 4, 64)
	}
	return ""
}

// namedConstant changes a number that is named outside any function, if the file computes with that name.
func (f *File) namedConstant(s *statement) {
	last := len(s.ts) - 1
	if !isNumber(s.ts[last]) || !s.ts.At(last-1).Is("=") || otherNumber(s.ts[last].Text) == "" {
		return
	}
	name := s.ts.At(last - 2)
	if colon := s.ts.Index(":"); colon > 0 {
		name = s.ts[colon-1]
	}
	for _, user := range f.all {
		if i := user.ts.Index(name.Text); i >= 0 && (user.isArithmetic(i-1) || user.isArithmetic(i+1)) && !f.quiet(user) {
			f.replace(Constant, s, last, otherNumber(s.ts[last].Text))
			return
		}
	}
}

// undo puts back a small hunk that starts in the statement, if it changed only operators and literals.
func (f *File) undo(s *statement) {
	for _, h := range f.change.Hunks {
		line, lines := h.After+1, s.lines()
		if line < lines.First || line > lines.Last || len(h.Added) == 0 || len(h.Added) > 3 || len(h.Removed) == 0 || len(h.Removed) > 3 {
			continue
		}
		was, now := strings.Join(h.Removed, ""), strings.Join(h.Added, "")
		inFunction := s.function(f.syntax) != nil
		oldNames, oldRest := f.meaning(was, inFunction)
		names, rest := f.meaning(now, inFunction)
		if slices.Equal(oldNames, names) && !slices.Equal(oldRest, rest) {
			at := source.Span{Start: lineStart(f.change.After, line), End: lineStart(f.change.After, line+len(h.Added))}
			f.addAt(s, Mutant{Kind: Undo, Line: line, Change: quote(now) + " can go back to " + quote(was), at: at, with: was})
		}
	}
}

// meaning sorts code into its names, and its operators and literals in one spelling. Strings
// count only in a function, and if they are no prose.
func (f *File) meaning(code string, inFunction bool) (names, rest []string) {
	s := &statement{}
	s.ts, s.spans = lex(f.lexicon, code)
	for i, t := range s.ts {
		switch {
		case s.isBinary(i) || t.Is("not", "true", "false", "True", "False") || t.Is("!") && !s.ts.At(i-1).IsWord():
			rest = append(rest, strings.NewReplacer("===", "==", "!==", "!=").Replace(t.Text))
		case isNumber(t):
			rest = append(rest, numberValue(t.Text))
		case t.IsString() && inFunction && !strings.ContainsAny(t.Text, " \\"):
			rest = append(rest, t.Text)
		case t.IsWord():
			names = append(names, t.Text)
		}
	}
	return names, rest
}

var typeSuffix = lazy.Compile(`_?[iu](8|16|32|64|128|size)$|_?f(32|64)$`)

func numberValue(literal string) string {
	literal = strings.TrimRight(typeSuffix.ReplaceAllString(literal, ""), "uUlL")
	if n, err := strconv.ParseInt(literal, 0, 64); err == nil {
		return fmt.Sprint(float64(n))
	}
	if x, err := strconv.ParseFloat(strings.TrimRight(literal, "fF"), 64); err == nil {
		return fmt.Sprint(x)
	}
	return literal
}

// lineStart returns the offset of a line, or the text's length beyond the last.
func lineStart(text string, line int) (offset int) {
	for row := range strings.Lines(text) {
		if line--; line <= 0 {
			break
		}
		offset += len(row)
	}
	return offset
}
