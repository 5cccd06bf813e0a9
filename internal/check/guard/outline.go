package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// maxNesting bounds the depth of blocks. Deeper ones are read as part of a statement.
const maxNesting = 64

// block is what braces or indentation enclose.
type block struct {
	// head is the text that leads to it, such as `if got != want`.
	head   source.Tokens
	parent *block
	// caught marks a try block with a handler.
	caught bool
	// end is the line of its closing brace, if it has one.
	end int
}

// statement is one statement of a file. The outline is rough, but the same for
// both versions of a file and for any formatting.
type statement struct {
	// all holds the blocks that it opens, and own does not.
	all, own source.Tokens
	in       *block
}

// lastLine does not go by the last token, since one that a language's Simplify made has the line of another.
func lastLine(ts source.Tokens) int {
	return slices.MaxFunc(ts, func(a, b source.Token) int { return a.Line - b.Line }).Line
}

func outline(file string, ts source.Tokens) []*statement {
	if simplify := lang.Of(file).Simplify; simplify != nil {
		ts = simplify(file, ts)
	}
	if lang.Of(file).Indented {
		return outlineIndented(ts)
	}
	return outlineBraced(nil, ts, nil, 0)
}

func outlineBraced(found []*statement, ts source.Tokens, in *block, nesting int) []*statement {
	for i := 0; i < len(ts); i++ {
		s := &statement{in: in}
		found = append(found, s)
		start, head, depth := i, i, 0
		for ; i < len(ts) && (depth > 0 || !ts[i].Is(";") || ts[start].Is("if", "for", "switch") && !ts[start:i].Has("{") && !ts.At(start+1).Is("(")); i++ {
			switch t := ts[i]; {
			case t.Is("{") && nesting < maxNesting:
				end := ts.Skip(i)
				found = outlineBraced(found, ts.Inside(i), &block{ts[head:i], in, ts.At(end).Is("catch"), lastLine(ts[i:end])}, nesting+1)
				i = end - 1
				if ts.At(end).Is("else", "catch", "finally") {
					head = end
				}
			case t.Opens():
				s.own, depth = append(s.own, t), depth+1
			case t.Closes():
				s.own, depth = append(s.own, t), depth-1
			default:
				s.own = append(s.own, t)
			}
			if depth <= 0 && endsStatement(ts[start], ts[i], ts.At(i+1)) {
				break
			}
		}
		s.all = ts[start:min(i+1, len(ts))]
	}
	return found
}

func endsStatement(start, last, next source.Token) bool {
	if start.Is("#", "@") && !last.Is("}") {
		return false // An attribute belongs to what follows.
	}
	if last.Is("}") && next.IsWord() && !next.Is("else", "catch", "finally", "from", "as", "while") {
		return true
	}
	return next.First && !next.Is(".", "&&", "||", "?", ":", "else", "catch", "finally", "{") &&
		!last.Is(".", "&&", "||", "=", ":=", "=>", "+", "==", "!=", "===", "!==", "?") || next.First && last.Is(",")
}

func outlineIndented(ts source.Tokens) []*statement {
	type level struct {
		column int
		*block
	}
	var found []*statement
	levels, decorated := []level{{-1, nil}}, -1
	for start, end := 0, 0; start < len(ts); start = end {
		for end = ts.Skip(start); end < len(ts) && !ts[end].First; {
			end = ts.Skip(end)
		}
		line := ts[start:end]
		if decorated < 0 {
			decorated = start
		}
		if line[0].Is("@") {
			continue
		}
		for top := levels[len(levels)-1]; top.column >= line[0].Column; top = levels[len(levels)-1] {
			top.caught = top.column == line[0].Column && line[0].Is("except")
			levels = levels[:len(levels)-1]
		}
		in := levels[len(levels)-1].block
		if line[0].Is("def", "async", "class", "if", "elif", "else", "for", "while", "try", "except", "finally", "with") && len(levels) < maxNesting {
			n := len(line.Split(":")[0])
			head := ts[decorated : start+n]
			found = append(found, &statement{head, head, in})
			in = &block{head: head, parent: in}
			levels, line = append(levels, level{line[0].Column, in}), line[min(n+1, len(line)):]
		}
		for _, part := range line.Split(";") {
			found = append(found, &statement{part, part, in})
		}
		decorated = -1
	}
	return found
}

var testTitle = lazy.Compile(`^([Tt]est|Example|Fuzz|Benchmark)`)

// title returns the name that a head gives to a test, a group or a function.
func title(head source.Tokens) (name string, test bool) {
	for i, t := range head {
		switch next := head.At(i + 1); {
		case t.Is("func") && i == 0 && next.Is("("):
			if at := head.Skip(1); head.At(at).IsWord() && head.At(at+1).Is("(") {
				return goMethod(head.Inside(1), head[at:])
			}
		case t.Is("func") && next.IsWord() && head.At(i+2).Is("(") && i == 0:
			parameters := head.Inside(i + 2)
			runnable := len(parameters) == 0 || len(parameters.Split(",")) == 1 && parameters.Has("T", "B", "F", "M")
			return next.Text, testTitle.MatchString(next.Text) && runnable && head.Skip(i+2) == len(head)
		case t.Is("fn") && next.IsWord():
			return next.Text, head[:i].Has("test", "rstest") || head[0].Is("#") && testTitle.MatchString(next.Text) && !head.Has("self")
		case t.Is("func", "def", "function", "class", "void", "fun") && next.IsWord():
			return next.Text, !t.Is("class") && testTitle.MatchString(next.Text) && !head[:i].Has("fixture")
		case t.Is("test", "it", "describe", "suite", "xit", "xtest", "fit", "xdescribe", "fdescribe") && (i <= 1 || head.At(i-2).Is("t")):
			for j := i + 1; j < len(head); j = head.Skip(j) {
				if head[j].Is("(") && head.At(j+1).IsString() {
					return head[j+1].Text[1:], true
				}
			}
		}
	}
	return "", false
}

var (
	suiteName = lazy.Compile(`(?i)suite|tests?$|fixture$`)
	// doubleName matches a class that stands in for a part of the product, and so has its methods' names.
	doubleName = lazy.Compile(`^_?(Fake|Stub|Mock|Dummy|Spy)([A-Z_]|$)|[a-z](Fake|Stub|Mock|Dummy|Spy|Double)$`)
	testsName  = lazy.Compile(`Test`)
)

// goMethod names a method after its type too, unless it is a suite's test: that returns nothing, and takes only the runner's handle.
func goMethod(receiver, method source.Tokens) (name string, test bool) {
	owner, parameters := receiver.At(len(receiver)-1).Text, method.Inside(1)
	handle := len(parameters.Split(",")) == 1 && parameters.Has("T", "C")
	if testTitle.MatchString(method[0].Text) && method.Skip(1) == len(method) && (handle || len(parameters) == 0 && suiteName.MatchString(owner)) {
		return method[0].Text, true
	}
	return "(" + owner + ") " + method[0].Text, false
}

// unitOf names the test or function that a statement is or lies in. It is empty
// at a file's top level.
func unitOf(s *statement) (name string, test bool) {
	heads := []source.Tokens{s.own}
	for b := s.in; b != nil; b = b.parent {
		heads = append(heads, b.head)
	}
	inDouble := false
	for _, head := range slices.Backward(heads) {
		part, isTest := title(head)
		inDouble = inDouble || head.Has("class") && doubleName.MatchString(part) && !testsName.MatchString(head.String())
		isTest = isTest && !inDouble
		switch {
		case part == "" || test && !isTest: // A test's local functions are part of it.
		case name == "":
			name, test = part, isTest
		default:
			name, test = name+" > "+part, isTest
		}
	}
	return name, test
}

// lex reads a file as its language, or the format of settings that its name gives, has it.
func lex(file string, text []byte) source.Tokens {
	if ext := path.Ext(file); ext == ".toml" || ext == ".yml" || ext == ".yaml" {
		return source.Hash.Lex(text)
	}
	return lang.Of(file).Lexicon.Lex(text)
}

// texts is the same for versions of a file that differ only in comments and layout.
func texts(file string, text []byte) []string {
	return lex(file, text).Texts(func(source.Token) bool { return true })
}

// unit is a test, a helper function, or the top level of a file.
type unit struct {
	language *spec.Language
	name     string
	test     bool
	line     int
	// definitions counts how often the file defines it.
	definitions int
	// head leads to its block, and opening is the first token in there.
	head        source.Tokens
	opening     source.Token
	body        source.Tokens
	words       map[string]bool
	assertions  []assertion
	assignments []source.Assignment
	// skipping holds the statements that skip it or swallow its failures.
	skipping []*statement
	rows     []row
}

// row is an entry in a table of cases, reduced to its literals.
type row struct {
	line   int
	values []string
	// scalar marks a lone value, which is as likely to be an argument as a case.
	scalar bool
}

var (
	skips      = lazy.Compile(lang.Any(spec.Skip))
	rowCall    = lazy.Compile("^" + lang.Any(spec.CaseCall))
	skipOption = lazy.Compile(`[{,] (skip|todo|expectFailure) (: [^f]|[,}])`)
	emptyLoop  = lazy.Compile(`\[ (\d+ )?: |\. (slice|filter) \(|\b(in|of) (\[ \]|\( \)) |\brange (\( )?0 |\b(false|False) `)
	exit       = lazy.Compile(`^(if .* )?(return|continue|break) |\b(Goexit|_?[eE]xit) \( (0 )?\)`)
)

func isFunction(head source.Tokens) bool { return head.Has("func", "def", "fn", "function", "=>") }

// obstructs reports whether what a block holds may never run, or fail unheard.
func (b *block) obstructs() bool {
	head := b.head
	switch first := head.At(0); {
	case first.Is("if", "elif", "else", "except", "catch", "switch", "go"):
		return true
	case first.Is("try"):
		return b.caught
	case first.Is("with"):
		return head.Has("suppress", "raises", "assertRaises")
	case isFunction(head) && head.Has("setTimeout", "setImmediate"):
		return true
	case first.Is("for", "while") || head.Has("forEach"):
		return emptyLoop.MatchString(head.String())
	default:
		// A function that is passed to another gets called. One that is only defined may not.
		_, test := title(head)
		return b.parent != nil && !b.parent.head.Has("class", "mod") && !test && isFunction(head) &&
			(first.Is("def", "function", "fn", "func") || len(head.Split("=", ":=")) > 1)
	}
}

// units reads a file of tests, in the order of its text.
func units(file string, text []byte) []*unit {
	var found []*unit
	byName := map[string]*unit{}
	// exits counts the early exits so far in each function, and asserted the blocks with an assertion.
	exits, asserted := map[*block]int{}, map[*block]bool{}
	for _, s := range outline(file, lex(file, text)) {
		if len(s.all) == 0 {
			continue
		}
		name, test := unitOf(s)
		u := byName[name]
		if u == nil {
			u = &unit{language: lang.Of(file), name: name, test: test, line: s.all[0].Line, head: s.own, words: map[string]bool{}}
			byName[name], found = u, append(found, u)
		} else if u.opening.Line == 0 {
			u.opening = s.all[0]
		}
		u.read(s)
		if a, guarded, ok := assertionIn(s, u.language); ok {
			a.obstacles += obstacles(s.in, guarded, exits)
			if a.start, a.end = s.all[0], lastLine(s.all); guarded {
				a.start, a.end = s.in.head[0], 0
			}
			for b := s.in; b != nil; b = b.parent {
				if b.head.At(0).Is("for", "while") || b.head.Has("forEach", "for_each", "each") {
					a.loops = slices.Concat(a.loops, b.head)
				}
			}
			// Saying a thing twice in a row demands no more.
			if n := len(u.assertions); n == 0 || u.assertions[n-1].line != a.line-1 || u.assertions[n-1].key() != a.key() {
				u.assertions = append(u.assertions, a)
			}
			for b := s.in; b != nil && !isFunction(b.head); b = b.parent {
				asserted[b] = b.obstructs()
			}
		} else if exit.MatchString(s.own.String()) && !asserted[s.in] {
			exits[reachOfExit(s)]++
		}
	}
	return found
}

// reachOfExit returns the block whose rest a return, continue or break leaves out.
func reachOfExit(s *statement) *block {
	b, inLoop := s.in, s.own.Has("continue", "break")
	for b != nil && b.parent != nil && !isFunction(b.head) && (!inLoop || !b.head.At(0).Is("for", "while", "switch", "select")) {
		b = b.parent
	}
	return b
}

// obstacles counts what can keep an assertion in a block from running. guarded
// says that the block's condition is the assertion itself.
func obstacles(in *block, guarded bool, exits map[*block]int) int {
	n := exits[nil]
	for b := in; b != nil; b = b.parent {
		n += exits[b]
		if b.obstructs() && (!guarded || b != in) {
			n++
		}
	}
	return n
}

func (u *unit) read(s *statement) {
	u.body = append(u.body, s.own...)
	for _, t := range s.own {
		u.words[t.Text] = true
	}
	name, _ := title(s.own)
	if name != "" && strings.HasSuffix(u.name, name) {
		u.definitions++
	}
	head := s.all
	if i := head.Index("=>", "function"); i > 0 {
		head = head[:i]
	}
	if skips.MatchString(s.own.String()) || s.own.Has("test", "it", "describe", "suite") && skipOption.MatchString(head.String()) {
		u.skipping = append(u.skipping, s)
	}
	if sides := s.all.Split("=", ":="); len(sides) == 2 && len(sides[1]) > 0 && !sides[0].Has(".", "[", "(", "if", "for", "switch") {
		until := 0
		// JavaScript's var outlives its block.
		declares := s.own.Has(":=") || len(sides[0]) > 1 && !sides[0].Has(",", "var", "else", "do", ":") && sides[0][0].IsWord()
		if declares && s.in != nil {
			until = s.in.end
		}
		for _, name := range sides[0].Texts(func(t source.Token) bool { return t.IsWord() && !t.Is("_", "const", "let", "var", "val", "mut") }) {
			u.assignments = append(u.assignments, source.Assignment{To: name, Value: sides[1], Several: sides[0].Has(","), Until: until})
		}
	}
	u.readRows(s)
}

// readRows finds the lists of a statement. Those in braces are statements of their own.
func (u *unit) readRows(s *statement) {
	if s.in != nil && isRow(s.in.head) || s.in != nil && s.in.parent != nil && len(s.in.head) == 0 {
		return // The row that holds it was read whole.
	}
	add := func(list source.Tokens) {
		for _, item := range list.Split(",") {
			if values := literals(item); isRow(item) && len(values) > 0 {
				u.rows = append(u.rows, row{item[0].Line, values, len(item) == 1})
			}
		}
	}
	if s.in != nil && s.in.head.Has("]") && !s.in.head.At(0).Is("if", "def", "@", "with", "#") && (isRow(s.all) || s.all.At(0).Is("{")) {
		add(s.all)
		return
	}
	for i := 0; i < len(s.all); i++ {
		before := s.all.At(i - 1)
		switch t := s.all[i]; {
		case t.Is("[") && (before.Is("=", "(", ",", ":", "in", "of", "return") || i == 0), t.Is("(") && before.Is("in", "="):
			add(s.all.Inside(i))
			i = s.all.Skip(i) - 1
		case t.Is("{"):
			i = s.all.Skip(i) - 1
		}
	}
}

// literals leaves out a row's plan, which is how many assertions it makes and grows with them.
func literals(item source.Tokens) []string {
	var values []string
	for i, t := range item {
		if (t.IsValue() || t.Is("true", "false", "True", "False")) && !item.At(i-2).Is("plan") {
			values = append(values, t.Text)
		}
	}
	return values
}

func isRow(item source.Tokens) bool {
	return item.At(0).Opens() || item.At(0).IsValue() || item.At(0).Is("-") || rowCall.MatchString(item[:min(len(item), 3)].String())
}
