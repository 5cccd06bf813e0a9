package guard

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// WrittenTest is a test as its file has it, whether or not anything runs it.
type WrittenTest struct {
	Path, Name string
	Line       int
	// Demand says what its assertions come to.
	Demand Demand
	// MaySkip marks any skip, and AlwaysSkipped one that has no condition.
	MaySkip, AlwaysSkipped bool
	// OptIn marks a skip that only a variable lifts.
	OptIn bool
	// Elsewhere marks a test for another platform, feature or version.
	Elsewhere bool
	// Calls holds the names that it calls. A macro's keeps its mark, since the project's own may assert.
	Calls []string
	// Empty means that its body does nothing.
	Empty bool

	// Repeats holds the names called by the loops that all of its assertions are in.
	Repeats []string

	// opening is where its body starts, and firstAssertion where that statement does.
	opening, firstAssertion source.Token
}

// Demand is how much a test asks of the code.
type Demand int

// The demands.
const (
	// Something is any assertion that can fail.
	Something Demand = iota
	// Constants are assertions that hold whatever the code does.
	Constants
	// Sameness compares a result only with itself.
	Sameness
	// Nothing is no assertion that can be read.
	Nothing
)

var (
	// notATest matches the functions that have a test's form, and need not run as one.
	notATest = lazy.Compile(`^(Benchmark|Example|TestMain$)`)
	// optionalTier matches the path or the start of a file of tests that projects commonly run apart.
	optionalTier = lazy.Compile(`(?im)(^|[/._-])(e2e|integration|acceptance|bench\w*|browser|fuzz\w*|examples?|types?|test-d)[/._-]|^//go:build `)
	elsewhere    = lazy.Compile(`(?i)windows|win32|darwin|macos|wasm|\bGOOS\b|\bGOARCH\b|platform|version_info|\bLookPath\b|\bwhich \(|\bos \. name\b|process \. versions?\b|\bcfg \( .*\b(feature|target_\w+)\b`)
	asksVariable = lazy.Compile(`(?i)\b(env|environ|getenv|lookupenv)\b`)
	conditional  = lazy.Compile(`(?i)if\b|unless|importorskip|assume|cfg_attr|\bskip : [^"t]|\? `)
	alwaysHolds  = lazy.Compile(`(?i)(\bor|\|\|) (true|1) |(skip_?if|if) \(? ?(true|1) `)
)

// NewTests returns the tests that the edits bring. Those that only moved are not among them.
func NewTests(edits []Edit) []WrittenTest {
	var tests []WrittenTest
	gone, uses := map[string]bool{}, map[string]int{}
	now := make([][]*unit, len(edits))
	had := make([][]*unit, len(edits))
	for i, e := range edits {
		if e.Kind != Test && e.Kind != Source {
			continue
		}
		for _, t := range lex(e.Path, e.After) {
			uses[strings.TrimPrefix(t.Text, `"`)]++
		}
		if e.Kind == Test || bytes.Contains(bytes.ToLower(e.After), []byte("test")) {
			had[i], now[i] = units(e.Path, e.Before), units(e.Path, e.After)
		}
		for _, u := range had[i] {
			gone[u.title()] = gone[u.title()] || find(now[i], u.name) == nil
		}
	}
	for i, e := range edits {
		inline := e.InlineTestLines()
		for _, u := range now[i] {
			if find(had[i], u.name) == nil && !gone[u.title()] && u.meantAsTest(e, e.Kind == Test || inline[u.line], uses[u.title()] > 1) && !u.groups(now[i]) {
				tests = append(tests, u.written(e, now[i]))
			}
		}
	}
	return tests
}

// OldTests returns the tests that both versions of a file have.
func (e Edit) OldTests() (tests []WrittenTest) {
	had, now := units(e.Path, e.Before), units(e.Path, e.After)
	for _, u := range now {
		if u.test && find(had, u.name) != nil && !u.groups(now) && !notATest.MatchString(u.name) {
			tests = append(tests, u.written(e, now))
		}
	}
	return tests
}

// OnlyRenamesTests reports whether an edit gives a test another name, and leaves every body as it was.
func (e Edit) OnlyRenamesTests() bool {
	had, now := units(e.Path, e.Before), units(e.Path, e.After)
	isKept := func(old *unit) bool {
		return slices.ContainsFunc(now, func(u *unit) bool {
			return u.test == old.test && len(u.skipping) == len(old.skipping) &&
				slices.EqualFunc(u.body[len(u.head):], old.body[len(old.head):], func(a, b source.Token) bool { return a.Text == b.Text })
		})
	}
	return slices.ContainsFunc(had, func(u *unit) bool { return u.test && find(now, u.name) == nil }) &&
		!slices.ContainsFunc(had, func(u *unit) bool { return !u.groups(had) && (!isKept(u) || u.test && len(u.body) == len(u.head)) })
}

// RunsApart reports whether a file looks like one of a tier that the everyday checks leave out.
func (e Edit) RunsApart() bool {
	return optionalTier.MatchString(e.Path) || strings.HasPrefix(optionalTier.FindString(string(e.After[:min(len(e.After), 2048)])), "//")
}

// BuildConstraint returns the line that says when a file is compiled, or "".
func BuildConstraint(text []byte) string {
	return buildConstraint.FindString(string(text[:min(len(text), 2048)]))
}

// title is the last part of the unit's name.
func (u *unit) title() string {
	titles := strings.Split(u.name, " > ")
	return titles[len(titles)-1]
}

func (u *unit) groups(all []*unit) bool {
	return u.head.Has("describe", "suite", "xdescribe", "fdescribe") ||
		slices.ContainsFunc(all, func(inner *unit) bool { return inner.test && strings.HasPrefix(inner.name, u.name+" > ") })
}

// meantAsTest also accepts what a runner would not: a function that asserts, takes
// no input and that nothing calls, and a test in a file that is named like the product's.
func (u *unit) meantAsTest(e Edit, amongTests, called bool) bool {
	asserts := len(u.assertions) > 0
	switch l := lang.Of(e.Path); {
	case u.name == "" || notATest.MatchString(u.title()):
		return false
	case u.test && amongTests:
		// In Go, a helper may be called testThing.
		return !called || l.TestSuffix == "" || u.title()[0] != 't'
	case amongTests:
		open := u.head.Index(u.title()) + 1
		if !u.head.At(open).Is("(") {
			return false
		}
		parameters := u.head.Inside(open)
		bare := len(parameters) == 0 || len(parameters.Split(",")) == 1 && parameters.Has("self", "T", "void")
		return asserts && bare && !called && !u.head.Has("fixture", "export", "pub") && !u.body.Has("Helper")
	default:
		return u.test && asserts && !called && e.Added() && u.title() != "main" && u.body.Has("assert", "expect", "t", "assertEqual")
	}
}

func (u *unit) written(e Edit, all []*unit) WrittenTest {
	t := WrittenTest{Path: e.Path, Name: u.name, Line: u.line, Demand: u.demand(), opening: u.opening}
	if u.opening.Line == 0 && u.head.Has("=>") {
		t.opening = u.head[0] // With no block, a tripwire can only tell whether the file is loaded.
	}
	if len(u.assertions) > 0 && !slices.ContainsFunc(u.assertions, func(a assertion) bool { return len(a.loops) == 0 }) {
		t.firstAssertion, t.Repeats = u.assertions[0].start, u.loopCalls(u.assertions[0].loops)
	}
	body := u.body[len(u.head):]
	for i, token := range body {
		if next := body.At(i + 1); token.IsWord() && next.Is("(", "!") {
			t.Calls = append(t.Calls, token.Text+strings.TrimSuffix(next.Text, "("))
		}
	}
	// A test that is one expression, or whose work a decorator does, has it all in its head.
	t.Empty = t.Demand == Nothing && plainHead.MatchString(u.head.String()) &&
		!slices.ContainsFunc(body, func(t source.Token) bool { return t.IsWord() && !t.Is("pass", "return", "None", "Ok") })
	lines := strings.Split(string(e.After), "\n")
	context := path.Base(e.Path) + " " + buildConstraint.FindString(string(e.After))
	for _, other := range all {
		helps := !other.test && len(other.skipping) > 0 && u.reaches(other, all)
		if other != u && other.name != "" && !helps && !strings.HasPrefix(u.name, other.name+" > ") {
			continue
		}
		context += "\n" + other.head.String()
		for _, s := range other.skipping {
			condition := s.all.String()
			if s.in != nil && s.in.obstructs() {
				condition = s.in.head.String() + condition
			}
			// The tokens leave out what strings hold, such as the name of a platform.
			context += "\n" + condition + strings.Join(lines[max(s.all[0].Line-2, 0):min(s.all[0].Line, len(lines))], " ")
			t.MaySkip, t.OptIn = true, t.OptIn || asksVariable.MatchString(condition)
			t.AlwaysSkipped = t.AlwaysSkipped || other == u && (!conditional.MatchString(condition) || alwaysHolds.MatchString(condition))
		}
	}
	if t.MaySkip && len(u.assertions) > 0 && u.assertions[0].obstacles == 0 && !u.head.Has("=>") {
		t.opening = u.assertions[0].start // Its body may start, and skip then.
	}
	t.Elsewhere = !t.AlwaysSkipped && elsewhere.MatchString(context)
	return t
}

// reaches reports whether it names a helper, or a helper that does.
func (u *unit) reaches(helper *unit, all []*unit) bool {
	return u.words[helper.title()] || slices.ContainsFunc(all, func(via *unit) bool { return !via.test && u.words[via.title()] && via.words[helper.title()] })
}

// loopCalls returns what the loops' heads call, also by way of a variable.
func (u *unit) loopCalls(heads source.Tokens) (names []string) {
	for _, set := range u.assignments {
		if heads.Has(set.To) {
			heads = slices.Concat(heads, set.Value)
		}
	}
	for i, t := range heads {
		if t.IsWord() && heads.At(i+1).Is("(") {
			names = append(names, t.Text)
		}
	}
	return names
}

var (
	buildConstraint = lazy.Compile(`(?m)^//go:build .*|^#!?\[cfg\(.*`)
	plainHead       = lazy.Compile(`^(# \[ test \] |@ test )?(async )?(def|func|fn) \w+ \( (self |void |\w+ \* testing \. T )?\) $|` +
		`^(test|it) \( " (, (async )?(\( \w* ?\) =>|function \( \w* ?\)) )?\) (=> )?$`)
)

// Title is its name without those of its groups.
func (t WrittenTest) Title() string { return (&unit{name: t.Name}).title() }

// Is reports whether a runner's test is this one, or a case of it.
func (t WrittenTest) Is(ran testlog.Test) bool {
	own := lang.Words(t.Title())
	return own != "" && slices.ContainsFunc(ran.Path, func(title string) bool {
		name, _, _ := strings.Cut(title, "[")
		return lang.Words(name) == own || strings.HasSuffix(" "+lang.Words(title), " "+own)
	})
}

func (u *unit) demand() Demand {
	all := func(holds func(assertion) bool) bool {
		return !slices.ContainsFunc(u.assertions, func(a assertion) bool { return !holds(a) })
	}
	switch {
	case u.assertsOtherwise():
		return Something
	case len(u.assertions) == 0:
		return Nothing
	case all(u.assertsConstant):
		return Constants
	case all(func(a assertion) bool { return u.assertsConstant(a) || u.assertsSameness(a) }):
		return Sameness
	default:
		return Something
	}
}

// assertsOtherwise reports whether it holds a doctest, or fails unless a callback is called.
func (u *unit) assertsOtherwise() bool {
	body := u.body[len(u.head):]
	return slices.ContainsFunc(body, func(t source.Token) bool { return t.IsString() && strings.Contains(t.Text, ">>> ") }) ||
		body.Has("=>", "function") && body.Has("done", "plan", "assertions", "hasAssertions", "Promise")
}

// assertsConstant is false behind a condition, where assert False is a way to fail.
func (u *unit) assertsConstant(a assertion) bool {
	if a.obstacles > 0 || a.text.Has("raises", "warns", "assertRaises", "throws", "fail") {
		return false
	}
	if a.escapes > 0 && alwaysHolds.MatchString(a.text.String()) {
		return true
	}
	for i, t := range a.text {
		// The product may have a function with the name of another language's library, such as bytes.
		if a.text.At(i+1).Is("(") && filler.MatchString(t.Text) && !a.text.At(i-1).Is(".") && !t.Is("assert", "expect", "require", "ok", "if", "not", "function") {
			return false
		}
	}
	operands := u.resolved(a)
	if len(operands) == 0 {
		return a.text.Has("true", "True") && !a.text.At(0).Is("if") || a.text.At(0).Is("if") && a.text.Has("false")
	}
	// A helper that is given constants may call the code itself.
	return !helps.MatchString(a.text.At(0).Text) && !slices.ContainsFunc(operands, varies) && !slices.ContainsFunc(a.text, isOwnAssertion)
}

var (
	interpolates     = lazy.Compile(`(\{\s*|\$|\\\()[\pL_@(]`)
	namedAssertion   = lazy.Compile(`^_?[aA]ssert\w`)
	libraryAssertion = lazy.Compile(`(?i)^assert_?(is_?)?(not_?)?(|(int_|string_|almost)?equals?|eq|ne|true|false|in|none|null|nil|same|that|(greater|less)(equal)?)$`)
)

// varies reports whether an operand is a name, or a string that may have one filled in.
func varies(operand string) bool {
	return !source.Token{Text: operand}.IsValue() || interpolates.MatchString(operand)
}

// isOwnAssertion holds for an assertion's name that no common library has, so that it may be the project's helper.
func isOwnAssertion(t source.Token) bool {
	return namedAssertion.MatchString(t.Text) && !libraryAssertion.MatchString(t.Text)
}

func (u *unit) assertsSameness(a assertion) bool {
	operands := u.resolved(a)
	half := len(operands) / 2
	return a.exact && half > 0 && slices.Equal(operands[:half], operands[half:])
}

// resolved returns an assertion's operands, with what a variable holds in its place if nothing but assertions uses it.
func (u *unit) resolved(a assertion) (operands []string) {
	for _, operand := range a.operands {
		uses := len(u.body.Texts(func(t source.Token) bool { return t.Is(operand) }))
		for _, other := range u.assertions {
			uses -= len(other.text.Texts(func(t source.Token) bool { return t.Is(operand) }))
		}
		i := slices.IndexFunc(u.assignments, func(set source.Assignment) bool { return set.To == operand && !set.Several && len(set.Value) > 0 })
		if i < 0 || uses > 1 {
			operands = append(operands, operand)
		} else {
			operands = append(operands, parseAssertion(u.assignments[i].Value, false).operands...)
		}
	}
	return operands
}
