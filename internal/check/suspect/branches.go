package suspect

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// branch is a condition, an arm of a switch or an entry of a table that applies only to certain values.
type branch struct {
	line int
	// group is the same for the branches of one function, or the entries of one table.
	group  int
	in     function
	inputs []literal
	// sized marks one that asks only for an input's length, and conditional one that is no arm or entry.
	sized, conditional bool
	answer             source.Tokens
}

var (
	equality = lazy.Compile(`(^| )(===?|in|is|(?i:\w*(equals?|cmp|compare)\w*)|eql?|eq_ignore_ascii_case|matches|includes|include|contains|has|starts_?[wW]ith|HasPrefix|Contains|f?abs|Abs|isclose|let) `)
	length   = lazy.Compile(`\b(len|length|size|count|strlen|Length|Count) `)
	negation = lazy.Compile(`!==? |\bnot in `)
)

func (f *file) branches(named constants) (found []branch) {
	ts := f.tokens
	var open []int
	for i, t := range ts {
		b := branch{line: t.Line}
		var label source.Tokens
		switch next := ts.At(i + 1); {
		case t.Is("if", "elif", "elsif", "elseif") && !ts.At(i-1).Is("#"):
			label, b.answer = f.ifAt(i)
			b.conditional = true
		case t.Is("?") && !next.Is(".", "?", ":", ";", ")") && !ts.At(i-1).Is("?"):
			label, b.answer, b.conditional = before(ts, i, "return", "=", "=>", ":"), statementAt(ts, i+1, ":"), true
		case t.Is("==", "===", "!=", "!==") && ts[lineStart(ts, i)].Is("return") && ts[lineStart(ts, i):i].Has("&&", "||", "and", "or") && next.IsValue():
			// One more term of a returned condition turns the answer around.
			label, b.answer = ts[i+1:i+2], t.As("true")
		case t.Is("case"), t.Is("when") && !next.Is("("):
			end := until(ts, i+1, func(t source.Token) bool { return t.First || t.Is(":", "then") })
			if label = ts[i+1 : end]; ts.At(end).Is(":", "then") {
				end++
			}
			b.answer = statementAt(ts, end)
		case t.Is("=>"), t.Is("-") && next.Is(">"), t.Is(":") && len(open) > 0 && ts[open[len(open)-1]].Is("{") && !ts[lineStart(ts, i)].Is("case"):
			from := i + 1
			if t.Is("-") {
				from++
			}
			label, b.answer = before(ts, i, "case"), statementAt(ts, from, ",")
			if t.Is(":") && len(label) == 1 && label[0].IsWord() && label[0].Text != strings.ToUpper(label[0].Text) {
				label = nil // It names a field, even if a constant has that name too.
			}
			if t.Is(":") {
				b.group = -open[len(open)-1] - 1
			}
		case t.Opens() && (len(open) > 0 && (ts.At(i-1).Is(",") || ts.At(i-1).Opens()) || ts.At(i-1).Is("put", "set", "insert")):
			if row := ts.Inside(i); len(row) < maxLine && len(row.Split(",")) > 1 && isConstant(row) && !row.Has(":") && !isTable(row) {
				cells := row.Split(",")
				label, b.answer = slices.Concat(cells[:len(cells)-1]...), cells[len(cells)-1]
				if len(open) > 0 {
					b.group = -open[len(open)-1] - 1
				}
			}
		}
		if t.Opens() {
			open = append(open, i)
		} else if t.Closes() && len(open) > 0 {
			open = open[:len(open)-1]
		}
		if len(label) == 0 || len(b.answer) == 0 {
			continue
		}
		b.in, b.answer = f.functionOf(t.Line), named.resolve(b.answer)
		if b.group == 0 {
			b.group = b.in.line
		}
		for _, alternative := range named.resolve(label).Split("||", "or", "|") {
			if b.readInputs(alternative); len(b.inputs) > 0 {
				found = append(found, b)
			}
		}
	}
	return found
}

func (b *branch) readInputs(label source.Tokens) {
	b.inputs, b.sized = nil, false
	if !b.conditional {
		if isConstant(slices.DeleteFunc(slices.Clone(label), func(t source.Token) bool { return t.Is("_") })) {
			b.inputs = literalsOf(label)
			return
		}
		if !label.Has("==") {
			return
		}
	}
	for label.At(0).Is("(") && label.Skip(0) == len(label) {
		label = label.Inside(0)
	}
	var sizes []literal
	for _, part := range label.Split("&&", "and") {
		text := part.String()
		if !equality.MatchString(text) || negation.MatchString(text) || part.Has("%", "typeof", "&") && !part.Has("[") {
			continue
		}
		var values source.Tokens
		for i, t := range part {
			selects := part.At(i-1).Is("[") && part.At(i+1).Is("]") && part.At(i-2).IsWord() || part.At(i-2).Is("join", "Join", "get") || part.At(i+2).Is("join")
			if part.Has("abs", "fabs", "Abs") && t.Is("<", "<=") {
				break
			} else if !selects && (len(t.Text) != 2 || !t.IsString() || !part.Has("Join")) {
				values = append(values, t)
			}
		}
		if length.MatchString(text) {
			sizes = append(sizes, literalsOf(values)...)
		} else {
			b.inputs = append(b.inputs, literalsOf(values)...)
		}
	}
	if len(telling(b.inputs)) == 0 && len(telling(sizes)) > 0 {
		b.inputs, b.sized = sizes, true
	}
}

// isTable reports whether a list has only lists of one length in it, which are its rows.
func isTable(list source.Tokens) bool {
	rows := list.Split(",")
	return !slices.ContainsFunc(rows, func(row source.Tokens) bool {
		return !row.At(0).Opens() || len(row.Inside(0).Split(",")) != len(rows[0].Inside(0).Split(","))
	})
}

// before returns the expression that ends before i.
func before(ts source.Tokens, i int, separators ...string) source.Tokens {
	start, depth := i, 0
	for ; start > max(i-maxLine, 0); start-- {
		t := ts[start-1]
		if depth == 0 && (t.Opens() || t.Is(",", ";") || t.Is(separators...) || start < i && ts[start].First && !ts[start].Is("&&", "||")) {
			break
		}
		if t.Closes() {
			depth++
		} else if t.Opens() {
			depth--
		}
	}
	return ts[start:i]
}

// ifAt returns the condition of the if at i, and what it does then.
func (f *file) ifAt(i int) (condition, answer source.Tokens) {
	ts := f.tokens
	end := until(ts, i+1, func(t source.Token) bool {
		return t.Is("{", ":", "then", "else", "do", "=>") || t.First && !t.Is("&&", "||") && !ts.At(i+1).Is("(")
	})
	if previous := ts.At(i - 1); !ts[i].First && !previous.Is("else", "{", "}", ";", "=", "return", "(", "=>", ":") && !ts.At(end).Is("=>") {
		return statementAt(ts, i+1, "else"), before(ts, i, "=") // The answer comes first.
	}
	if after := ts.Skip(i + 1); ts.At(i+1).Is("(") && (ts.At(after).IsWord() || ts.At(after).IsValue()) && !ts.At(after).Is("and", "or", "in", "is") {
		return ts[i+1 : after], statementAt(ts, after, "else")
	}
	if condition = ts[i+1 : end]; ts.At(end).Is("=>") {
		return condition, statementAt(ts, end+1, ",")
	}
	if ts.At(end).Is(":", "then", "do") {
		end++
	}
	answer = f.blockAt(i, end)
	if at := condition.Index("!=", "!=="); at >= 0 && answer.At(0).Is("return") && !isConstant(answer) {
		// To leave for every other input is to single this one out.
		if ts.At(end).Is("{") {
			end += 2
		}
		if rest := statementAt(ts, end+len(answer)); rest.At(0).Is("return") && isConstant(rest) {
			return slices.Concat(condition[:at], condition[at].As("=="), condition[at+1:]), rest
		}
	}
	return condition, answer
}
