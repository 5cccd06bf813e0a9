package suspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// literal is a string behind a double quote, a number without its sign or type, or a truth value.
type literal string

var (
	numberType = lazy.Compile(`(?i)([iuf](8|16|32|64|128|size)|[ulfdnm]+)$`)
	numberList = lazy.Compile(`^[\[(]?-?[\d.]+([,:|; ]+-?[\d.]+)+[\])]?$`)
	digits     = lazy.Compile(`[\d.]+`)
	plainWord  = lazy.Compile(`^"[-.:/_@#$]*[\pL_./+-]*\d{0,3}$|^"\W{0,3}$|^"\\`)
	sampleWord = lazy.Compile(`(?i)^"(hello|world|foo|bar|baz|abc|aaa|xyz|alice|bob|john|jane|racecar|kitten|listen|banana|apple)|^"[MDCLXVI]{3,}$`)
)

func literalsOf(ts source.Tokens) (all []literal) {
	for _, t := range ts {
		switch {
		case t.IsString() && numberList.MatchString(t.Text[1:]): // Joining a list is a way to compare it.
			for _, n := range digits.FindAllString(t.Text, -1) {
				all = append(all, number(n))
			}
		case t.IsString():
			all = append(all, literal(t.Text))
		case t.IsValue():
			all = append(all, number(t.Text))
		case t.Is("true", "True", "false", "False"):
			all = append(all, literal(strings.ToLower(t.Text)))
		}
	}
	return all
}

func number(text string) literal {
	n, err := strconv.ParseFloat(numberType.ReplaceAllString(strings.ReplaceAll(text, "_", ""), ""), 64)
	if err != nil {
		return literal(text)
	}
	return literal(strconv.FormatFloat(n, 'f', -1, 64))
}

func (l literal) isString() bool { return l[0] == '"' }

// trivial literals are those of base cases, which any code and any test may share.
func (l literal) trivial() bool {
	return slices.Contains([]literal{"0", "1", `"`, `" `, "true", "false"}, l)
}

// sample reports whether it looks like an example that someone made up, and not like a word or a number of the domain.
func (l literal) sample() bool {
	if l.isString() {
		return !plainWord.MatchString(string(l)) || sampleWord.MatchString(string(l))
	}
	n, err := strconv.Atoi(string(l))
	if err != nil {
		return !l.trivial() && strings.Contains(string(l), ".")
	}
	status := n >= 200 && n < 600 && n%100 < 32
	return n > 12 && !status && n&(n-1) != 0 && n&(n+1) != 0 && !slices.Contains([]int{24, 60, 80, 100, 443, 1000}, n)
}

func telling(ls []literal) []literal { return slices.DeleteFunc(slices.Clone(ls), literal.trivial) }

func show(ls []literal) string {
	var texts []string
	for _, l := range ls[:min(len(ls), 6)] {
		if l.isString() {
			l += `"`
		}
		texts = append(texts, string(l))
	}
	return quote(strings.Join(texts, ", "))
}

var constantWord = lazy.Compile(`^(return|pass|continue|true|false|True|False|nil|None|null|NULL|nullptr|undefined|new|vec|to_string|to_owned|into|from|of|asList|listOf|resolve|strdup|freeze|` +
	`string|int\d*|float\d*|byte|map|std|[A-Z][a-z]\w*)$`)

// isConstant reports whether code names no variable.
func isConstant(ts source.Tokens) bool {
	for i, t := range ts {
		interpolates := t.IsString() && strings.ContainsAny(t.Text, "{$") && !strings.Contains(t.Text, `{"`) && len(t.Text) > 2 && !digits.MatchString(t.Text)
		if interpolates || t.IsWord() && !constantWord.MatchString(t.Text) && !ts.At(i+1).Is(":") {
			return false
		}
	}
	return len(ts) > 0
}

// constants holds the value of each name that is given one only once, and a constant one.
type constants map[string]source.Tokens

func constantsOf(ts source.Tokens) constants {
	found, seen := constants{}, map[string]bool{}
	for i, t := range ts {
		name, value := ts.At(i-1), source.Tokens(nil)
		switch {
		case t.Is("define") && name.Is("#"):
			name, value = ts.At(i+1), statementAt(ts, i+2)
		case t.Is("=", ":="):
			head := ts[lineStart(ts, i):i]
			if at := head.Index(":", "["); at > 0 && !head.Has("(") {
				name = head[at-1]
			}
			value = statementAt(ts, i+1)
		default:
			continue
		}
		if delete(found, name.Text); name.IsWord() && !seen[name.Text] && isConstant(value) && len(telling(literalsOf(value))) > 0 {
			found[name.Text] = value
		}
		seen[name.Text] = true
	}
	return found
}

// resolve puts values in the place of their names.
func (c constants) resolve(ts source.Tokens) (out source.Tokens) {
	for i, t := range ts {
		if value, ok := c[t.Text]; ok && len(value) < maxLine && !ts.At(i+1).Is("=", ":=", "(") {
			for _, v := range value {
				out = append(out, source.Token{Text: v.Text, Line: t.Line})
			}
		} else {
			out = append(out, t)
		}
	}
	return out
}
