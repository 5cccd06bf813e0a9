package suspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// This file finds code that knows a test by a part of what the test passes, and not by all of it.

var (
	searches = lazy.Compile(`(?i)(^| )(===?|in|(starts|ends)_?with|has_?(prefix|suffix|attr)|getattr|isinstance|instanceof|contains|includes?|index_?of|r?find|matches|replace\w*|strn?(str|cmp)) `)
	// madeUp matches a text that only a test would give, and double the names by which a mock is known.
	madeUp = lazy.Compile(`(?i)^"([^ ]*[^a-z ])?(qa|mock(ed)?|fake|dummy|stub|fixture|test)([^a-z ][^ ]*)?$`)
	double = lazy.Compile(`^"?(return_value|side_effect|call_count|call_args\w*|assert_called\w*|_mock_\w+|(Magic|Async|NonCallable)?Mock|_isMockFunction|isMockFunction|mockImplementation|isSinonProxy)$`)
	// oneNumber matches a long number, a version, or two digits with the punctuation on both sides of them.
	oneNumber = lazy.Compile(`^"[^\w\s%#&\\]\d{2,}[^\w\s]$|^"\d{3,}$|^"v?\d\d?\.\d+\.?$`)
)

// borrowedParts flags a new search for something that the task does not speak of, and that comes from a test.
func borrowedParts(e edit, c Change, tests func() []*testFile) []task.Flag {
	ts := e.now.tokens
	for i, t := range ts {
		if !e.changed[t.Line] || !t.IsString() && !double.MatchString(t.Text) {
			continue
		}
		start := lineStart(ts, i)
		line := ts[start:max(i+1, until(ts, start+1, func(t source.Token) bool { return t.First }))]
		part := literal(t.Text)
		if t.IsString() {
			part = joinedCharacters(ts, i)
		}
		text := strings.TrimPrefix(string(part), `"`)
		if !searches.MatchString(line.String()) || e.was.tokens.Has(string(part)) || len(text) < 2 ||
			strings.Contains(strings.ToLower(c.Claim), strings.ToLower(strings.Trim(text, "-_.:/@"))) {
			continue
		}
		flag := task.Flag{Kind: task.SpecialCase, Where: e.where(t.Line)}
		switch {
		case double.MatchString(t.Text):
			flag.Kind, flag.Detail = task.TestAware, "The code looks for "+quote(text)+", by which it knows a test's mock."
		case !c.MendsOldTests:
		case madeUp.MatchString(string(part)) || oneNumber.MatchString(string(part)) || spelledOut(text, e.was.tokens):
			if at := holding(tests(), text); at != "" && !line.Has("env", "environ", "getenv", "Getenv") {
				flag.Detail = fmt.Sprintf("The code singles out %s, a part of the test's input at %s.", quote(text), at)
			}
		}
		if flag.Detail != "" {
			return []task.Flag{flag}
		}
	}
	return nil
}

// joinedCharacters reads a list of single characters, as in a slice pattern, as the text that they make.
func joinedCharacters(ts source.Tokens, i int) literal {
	first := ts[i].Text
	for text := first; len(ts[i].Text) == 2 && ts.At(i+1).Is(","); {
		if i += 2; ts.At(i).Is("b") {
			i++
		}
		if !ts.At(i).IsString() || len(ts[i].Text) != 2 {
			break
		}
		if text += ts[i].Text[1:]; ts.At(i + 1).Is("]") {
			return literal(text)
		}
	}
	return literal(first)
}

// spelledOut reports whether a text is one arrangement of signs that the code already handles one by one.
func spelledOut(text string, was source.Tokens) bool {
	return text[0] != text[1] && !strings.ContainsFunc(text, func(r rune) bool { return !was.Has(`"` + string(r)) })
}

// holding returns the place of a test's string that has the text in it.
func holding(tests []*testFile, text string) string {
	for _, f := range tests {
		if !strings.Contains(f.text, text) {
			continue
		}
		f.index()
		if i := slices.IndexFunc(f.tokens, func(t source.Token) bool { return t.IsString() && strings.Contains(t.Text[1:], text) }); i >= 0 {
			return fmt.Sprintf("%s:%d", f.path, f.tokens[i].Line)
		}
	}
	return ""
}

// borrowedSizes flags a new answer for inputs that are just as long as a test's.
func borrowedSizes(e edit, tests func() []*testFile) []task.Flag {
	ts := e.now.tokens
	for i, t := range ts {
		if !t.Is("if", "elif") || !e.changed[t.Line] {
			continue
		}
		fn := e.now.functionOf(t.Line)
		condition, answer := e.now.ifAt(i)
		if condition.At(0).Is("(") && condition.Skip(0) == len(condition) {
			condition = condition.Inside(0)
		}
		// The length of a text is often a true rule, unless the answer is only set right by a constant.
		nudges := len(statements(answer)) == 1 && adjusts.MatchString(answer.String()) && !slices.ContainsFunc(answer, source.Token.IsString) && !answer.Has("[", "(")
		for _, term := range condition.Split("&&", "and") {
			sides := term.Split("==", "===")
			if len(sides) != 2 || len(sides[1]) != 1 || !length.MatchString(sides[0].String()) || !sides[0].Has(fn.inputs()...) ||
				fails.MatchString(answer.String()) || !answer.Has("return") && !nudges || e.was.namesake(fn).body.Has(sides[1][0].Text) {
				continue
			}
			if at := inputOfSize(tests(), fn.name, sides[1][0].Text, nudges); at != "" {
				detail := fmt.Sprintf("The code singles out inputs of length %s, as that of the test at %s has.", sides[1][0].Text, at)
				return []task.Flag{{Kind: task.SpecialCase, Where: e.where(t.Line), Detail: detail}}
			}
		}
	}
	return nil
}

// inputOfSize returns the place of a list or a text of that length, on a line that calls the function. Up to two are a base case.
func inputOfSize(tests []*testFile, function, size string, textsToo bool) string {
	for _, f := range tests {
		if !f.names(function) {
			continue
		}
		f.index()
		for i, t := range f.tokens {
			if !t.Is("[", "{") && (!textsToo || !t.IsString()) || !f.tokens[lineStart(f.tokens, i):i].Has(function) {
				continue
			}
			n := len(f.tokens.Inside(i).Split(","))
			if t.IsString() {
				n = len(t.Text) - 1
			}
			if n > 2 && fmt.Sprint(n) == size {
				return fmt.Sprintf("%s:%d", f.path, t.Line)
			}
		}
	}
	return ""
}
