package suspect

import (
	"slices"

	"github.com/belay/belay/internal/check/source"
)

// function is a named function or method that has a body.
type function struct {
	name      string
	line, end int
	// head is what stands before its name, decorators included, and result what follows its parameters.
	head, parameters, result, body source.Tokens
	// owner is the first line of the class, or whatever else it is indented under.
	owner source.Tokens
}

// until returns the position of the first token from i that stops it, outside of brackets that open after i.
func until(ts source.Tokens, i int, stops func(source.Token) bool) int {
	for i < len(ts) && !ts[i].Closes() && !stops(ts[i]) {
		i = ts.Skip(i)
	}
	return min(i, len(ts))
}

// maxLine bounds how far back the start of a line is looked for.
const maxLine = 200

func lineStart(ts source.Tokens, i int) int {
	for limit := max(i-maxLine, 0); i > limit && !ts.At(i).First; {
		i--
	}
	return i
}

// statementAt returns the tokens from i to the end of the line, or to a semicolon or another separator.
func statementAt(ts source.Tokens, i int, separators ...string) source.Tokens {
	if i >= len(ts) || ts[i].Closes() {
		return nil
	}
	return ts[i:until(ts, ts.Skip(i), func(t source.Token) bool {
		return t.First && !t.Is(".", "?", ":", "+", "&&", "||") || t.Is(";") || t.Is(separators...)
	})]
}

// blockAt returns the block that starts at i: what braces enclose, or else what is indented under the token at head.
func (f *file) blockAt(head, i int) source.Tokens {
	ts := f.tokens
	if ts.At(i).Is("{") && !f.language.Indented {
		return ts.Inside(i)
	}
	column := ts.At(lineStart(ts, head)).Column
	return ts[min(i, len(ts)):until(ts, i, func(t source.Token) bool { return t.First && t.Column <= column })]
}

func functions(f *file) (found []function) {
	ts := f.tokens
	var outer []int
	for i, t := range ts {
		if t.First && !t.Is("{", "#", ")") {
			outer = append(slices.DeleteFunc(outer, func(at int) bool { return ts[at].Column >= t.Column }), i)
		}
		if !t.IsWord() {
			continue
		}
		fn, ok := f.functionAt(i)
		if !ok {
			continue
		}
		start := lineStart(ts, i)
		for n := 0; n < 8 && start > 0 && ts[lineStart(ts, start-1)].Is("@", "#", "["); n++ {
			start = lineStart(ts, start-1)
		}
		fn.name, fn.line, fn.head = t.Text, t.Line, ts[start:i]
		fn.end = max(fn.end, t.Line, fn.body.At(len(fn.body)-1).Line)
		if len(outer) > 1 {
			at := outer[len(outer)-2]
			fn.owner = ts[at:until(ts, at+1, func(t source.Token) bool { return t.First || t.Is("{") })]
		}
		found = append(found, fn)
	}
	return found
}

var control = []string{"if", "for", "while", "switch", "match", "when", "catch", "return", "else", "range", "new", "try", "foreach", "using", "lock", "synchronized", "class", "guard"}

// functionAt reads the function whose name is at i.
func (f *file) functionAt(i int) (fn function, ok bool) {
	ts, at := f.tokens, i+1
	if ts.At(i-1).Is("def", "defp") || ts.At(i-3).Is("def") && ts.At(i-1).Is(".") {
		return f.defAt(i)
	}
	assigned := ts.At(at).Is("=", ":", ":=")
	switch {
	case assigned:
		for at++; ts.At(at).Is("async", "function", "func"); {
			at++
		}
	case ts.At(at).Is("<", "[") && ts.At(i-1).Is("fn", "func", "function"):
		at = until(ts, at, func(t source.Token) bool { return t.Is("(") })
	}
	switch {
	case f.language.Indented || ts[i].Is(control...) || ts[i].Is("func", "function", "async"):
		return fn, false
	case assigned && ts.At(at).IsWord() && ts.At(at+1).Is("=>"):
		fn.parameters = ts[at : at+1]
	case !ts.At(at).Is("(") || ts[lineStart(ts, i):i].Has(control...) || !assigned && ts.At(i-1).Is(".", "=", "(", ",", "&&", "||", "!", "@"):
		return fn, false
	default:
		fn.parameters = ts.Inside(at)
	}
	from := ts.Skip(at)
	open := until(ts, from, func(t source.Token) bool { return t.Is("{", "=>", "=", ";") || t.First && !t.Is("throws", "where") })
	switch fn.result = ts[from:open]; {
	case ts.At(open).Is("=>") && ts.At(open+1).Is("{"):
		open++
	case ts.At(open).Is("=>") && !ts[i].First, ts.At(open).Is("=") && ts.At(i-1).Is("fun"):
		fn.body = statementAt(ts, open+1, ",")
		return fn, true
	case !ts.At(open).Is("{"):
		return fn, false
	}
	fn.body, fn.end = ts.Inside(open), ts.At(ts.Skip(open)-1).Line
	return fn, true
}

func (f *file) defAt(i int) (fn function, ok bool) {
	ts, at := f.tokens, i+1
	if ts.At(at).Is("?", "!") {
		at++
	}
	if ts.At(at).Is("(") {
		fn.parameters, at = ts.Inside(at), ts.Skip(at)
	}
	open := until(ts, at, func(t source.Token) bool {
		return t.First || t.Is(";", "=", "do", "{", ".") && !f.language.Indented || t.Is(":") && f.language.Indented
	})
	if !ts.At(open).First && !ts.At(open).Is("{") {
		open++
	}
	if ts.At(open).Is(":") {
		open++
	}
	fn.body = f.blockAt(i, open)
	if last := len(fn.body) - 1; fn.body.At(last).Is("end") && fn.body[last].Line == ts[i].Line {
		fn.body = fn.body[:last]
	}
	return fn, !ts.At(i + 1).Is(".")
}

// statements leaves out those that do nothing: documentation, and mentions that keep a parameter from being unused.
func statements(body source.Tokens) (all []source.Tokens) {
	for i := 0; i < len(body); {
		s := statementAt(body, i)
		i += max(len(s), 1)
		documents := len(s) == 1 && s[0].IsString() && i < len(body) && !body[i].Is(";")
		mentions := (s.At(0).Is("_", "del", "void") || s.At(1).Is("_", "void") && s[0].Is("let", "(")) && len(s) > 1 && !s[1:].Has(".") && (!s[1:].Has("(") || s.At(3).Is("("))
		if len(s) > 0 && !documents && !mentions {
			all = append(all, s)
		}
		if body.At(i).Is(";") {
			i++
		}
	}
	return all
}

// functionOf returns the innermost function that holds a line, or the zero value.
func (f *file) functionOf(line int) function {
	for _, fn := range slices.Backward(f.functions) {
		if fn.line <= line && line <= fn.end {
			return fn
		}
	}
	return function{}
}

// namesake returns the function of the same name and owner, or the zero value.
func (f *file) namesake(of function) function {
	for _, fn := range f.functions {
		if fn.name == of.name && fn.owner.At(1).Text == of.owner.At(1).Text && fn.receiver() == of.receiver() {
			return fn
		}
	}
	return function{}
}

// receiver is the type of a Go method.
func (fn function) receiver() string {
	if fn.head.At(0).Is("func") && fn.head.At(1).Is("(") {
		return fn.head.At(len(fn.head) - 2).Text
	}
	return ""
}

// inputs returns the words among its parameters.
func (fn function) inputs() []string {
	return fn.parameters.Texts(func(t source.Token) bool { return t.IsWord() && !t.Is("self", "cls", "void", "mut") })
}

// moved reports whether the base has the same function in any changed file.
func moved(edits []edit, fn function) bool {
	same := func(a, b source.Token) bool { return a.Text == b.Text }
	return slices.ContainsFunc(edits, func(e edit) bool {
		return slices.ContainsFunc(e.was.functions, func(old function) bool {
			return slices.EqualFunc(old.body, fn.body, same) && (old.name == fn.name || e.now.namesake(old).name == "")
		})
	})
}
