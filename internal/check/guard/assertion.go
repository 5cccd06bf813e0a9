package guard

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// assertion is what a test demands, apart from how its library spells that.
type assertion struct {
	line int
	// text is all of it, and start the first token of its statement.
	text  source.Tokens
	start source.Token
	// end is the last line of that statement, or 0 if the assertion is a condition.
	end int
	// loops holds the heads of the loops around it.
	loops source.Tokens
	// operands are its names and values, and relation its comparisons.
	operands, relation []string
	// exact marks a demand for equality, which no other relation can replace.
	exact bool
	// escapes counts the ways in which it holds without its comparison, and
	// obstacles the conditions and exits that can keep it from running.
	escapes, obstacles int
}

var (
	asserts = lazy.Compile(`^(_?[aA]ssert\w*|expect|` + lang.Any(spec.Assertion) + `)$`)
	helps   = lazy.Compile(`^_?(check|verify|expect|ensure|must|test|run[A-Z_]\w*[tT]est)([A-Z_]\w*)?$`)
	failure = lazy.Compile(lang.Any(spec.Failure) + `|\bassert` + source.CallsFail + `|` +
		`^(panic|throw|raise) |\bif .* throw |\b[eE]xit \( [1-9]`)
	equality  = lazy.Compile(`^((deep|strict|dict|list|tuple|set|sequence|multiline)*(equals?|eq|same)(values)?|be|is|diff|(is|be)?(none|nil|null)|noerror)$`)
	tapMethod = lazy.Compile(`^(?i:(not|strict|deep)*(equals?|same|ok|is)|true|false|throws|rejects|match|error)$`)
	matcher   = lazy.Compile(`^(_?assert_?|to)`)
	// filler is how libraries are called, and says nothing about what is demanded.
	filler = lazy.Compile(`^(|self|t|assert|require|expect|ok|true|false|nil|none|null|if|else|function|with|const|let|var|not|` + lang.Any(spec.Filler) + `)$`)
)

// assertionIn reads the assertion that a statement makes, if it makes one.
func assertionIn(s *statement, l *spec.Language) (a assertion, guarded, ok bool) {
	own := s.own
	if len(own) == 0 || own[0].Is("import", "from", "use", "def", "func", "function", "fn", "@", "#") {
		return a, false, false
	}
	if failure.MatchString(own.String()) {
		switch {
		case own[0].Is("if"):
			return parseAssertion(own[:max(own.Index("throw"), 1)], true), false, true
		case s.in != nil && s.in.head.Has("if", "elif") && !isFunction(s.in.head):
			a = parseAssertion(s.in.head, true)
			return a, true, true
		case own.Has("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow", "fail") && own.Has(".") && !own.Has("throw", "raise"):
			return assertion{line: own[0].Line}, false, true
		}
		return a, false, false
	}
	assertsAt := l.AssertionAt
	if assertsAt == nil {
		assertsAt = callsTapMethod
	}
	for i, t := range own {
		next := own.At(i + 1)
		switch {
		case asserts.MatchString(t.Text) && (next.Is("(", ".", "!") || i == 0 && !next.Is("=", ":=", ",", ":")) && (!t.Is("expect") || !own.At(i-1).Is(".")),
			assertsAt(own, i),
			helps.MatchString(t.Text) && !t.Is("test") && next.Is("(") && (i == 0 || i == 2 && own[0].Is("self")):
			from := slices.Index(s.all, t)
			a = parseAssertion(withoutMessage(s.all[from:]), false)
			if own[:i].Has("if", "&&", "||", "lambda", "and", "or", "?", "setTimeout") {
				a.obstacles++
			}
			if own[:i].Has("await", "return") {
				a.operands = append(a.operands, "await")
			}
			return a, false, true
		}
	}
	return a, false, false
}

// callsTapMethod finds t.equal and its like, which libraries in many languages have.
func callsTapMethod(ts source.Tokens, i int) bool {
	return ts[i].Is("t") && ts.At(i+1).Is(".") && tapMethod.MatchString(ts.At(i+2).Text)
}

// withoutMessage drops the text that an assertion prints when it fails.
func withoutMessage(ts source.Tokens) source.Tokens {
	if ts[0].Is("assert") && !ts.At(1).Is(".") && len(ts.Split(",")) > 1 {
		return ts.Split(",")[0]
	}
	open := ts.Index("(")
	if open < 0 {
		return ts
	}
	needed, end := 2, open+1
	if ts[:open].Has("ok", "assertTrue", "assertFalse", "True", "False", "NoError") || ts.At(open-1).Is("assert") || ts[0].Is("assert") && ts.At(1).Is("!") {
		needed = 1
	}
	for _, argument := range ts.Inside(open).Split(",") {
		if needed <= 0 && (argument.At(0).IsString() && strings.Contains(argument[0].Text, " ") || argument.At(0).Is("msg")) {
			return ts[:end]
		}
		end += len(argument) + 1
		if !argument.At(0).Is("t") {
			needed--
		}
	}
	return ts
}

// parseAssertion reads an assertion, or if inverted the condition under which a test fails.
func parseAssertion(ts source.Tokens, inverted bool) assertion {
	a := assertion{line: ts[0].Line, text: ts}
	same, differs, escape := []string{"==", "===", "is"}, []string{"!=", "!=="}, []string{"||", "or", "?", "if"}
	if inverted {
		same, differs, escape = differs, same[:2], []string{"&&", "and"}
	}
	if inverted && ts.Has(";") {
		// What an if statement declares is named again in its condition.
		ts = ts[ts.Index(":=", "=")+1:]
	}
	for i, t := range ts {
		word := matcher.ReplaceAllString(strings.ToLower(t.Text), "")
		called := t.IsWord() && ts.At(i+1).Is("(", "!")
		switch {
		case t.Is(same...) && !ts.At(i+1).Is("not") || called && equality.MatchString(word):
			a.exact = true
		case t.Is(escape...):
			a.escapes++
		case t.Is(differs...):
			a.relation = append(a.relation, "!=")
		case t.Is("<", ">", "<=", ">=", "in"):
			a.relation = append(a.relation, t.Text)
		case t.Is("approx", "ANY", "anything", "any", "objectContaining", "catch"):
			a.escapes++
		case t.IsWord() && filler.MatchString(word):
		case called && (asserts.MatchString(t.Text) || word != strings.ToLower(t.Text) && ts.At(i-1).Is(".") && ts[0].Is("expect")):
			a.relation = append(a.relation, word)
		case t.IsWord() || t.IsValue():
			a.operands = append(a.operands, t.Text)
		}
	}
	return a
}

func (a assertion) key() string {
	return strings.Join(a.operands, "\x00") + "\x01" + strings.Join(a.relation, "\x00")
}

// covers reports whether a demands all that old did. renamed says whether one
// name may stand for another.
func (a assertion) covers(old assertion, renamed func(was, now string) bool) bool {
	if a.obstacles > old.obstacles || a.escapes > old.escapes || old.exact && !a.exact {
		return false
	}
	related := a.exact && !old.exact || source.Includes(a.relation, old.relation, sameMatcher) ||
		len(a.relation) > 0 && !old.exact && spelledOut(a.relation) != spelledOut(old.relation) && !slices.Contains(a.relation, "isnotnone")
	notNone := slices.Equal(old.relation, []string{"!="}) && slices.Equal(a.relation, []string{"isnotnone"})
	if !related && !notNone {
		return false
	}
	return source.Includes(a.operands, old.operands, func(was, now string) bool { return was == now || renamed(was, now) || reworded(was, now) })
}

// spelledOut tells assertIn from the operator that it replaces.
func spelledOut(relation []string) bool {
	return slices.ContainsFunc(relation, func(r string) bool { return len(r) > 2 })
}

// sameMatcher also accepts a stricter variant, as assertRaisesRegex for assertRaises.
func sameMatcher(was, now string) bool {
	return was == now || len(was) > 2 && (strings.HasPrefix(now, was) || isTypo(was, now))
}

// reworded reports whether two strings are the same prose but for a typo.
func reworded(was, now string) bool {
	return was[0] == '"' && now[0] == '"' && strings.Contains(was, " ") && isTypo(was, now)
}

var letters = lazy.Compile(`\pL+`)

// isTypo reports whether two texts differ in at most two letters, and in nothing else.
func isTypo(was, now string) bool {
	const shortest, longest = 8, 400
	return len(was) >= shortest && len(was) <= longest && len(now) <= longest && levenshtein.ComputeDistance(was, now) <= 2 &&
		letters.ReplaceAllString(was, "") == letters.ReplaceAllString(now, "")
}
