package suspect

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// testFile is a file of tests or test data. Most are never lexed, since their text lacks what is looked for.
type testFile struct {
	path, text string
	data       bool
	tokens     source.Tokens
	// lines says where each literal stands.
	lines map[literal][]int
}

func testFiles(tests map[string][]byte, edits []edit) (files []*testFile) {
	for _, path := range slices.Sorted(maps.Keys(tests)) {
		if len(tests[path]) <= maxFile {
			files = append(files, &testFile{path: path, text: string(tests[path]), data: !lang.IsCode(path)})
		}
	}
	for _, e := range edits {
		if inline := e.now.inline; len(inline) > 0 {
			files = append(files, &testFile{path: e.Path, text: e.now.text(inline[0].Line, inline[len(inline)-1].Line), tokens: inline})
		}
	}
	return files
}

var field = lazy.Compile(`[^,;|\t]+`)

// index reads the file, once.
func (f *testFile) index() {
	if f.lines != nil {
		return
	}
	f.lines = map[literal][]int{}
	add := func(l literal, line int) { f.lines[l] = append(f.lines[l], line) }
	if f.tokens == nil {
		f.tokens = lang.Of(f.path).Lexicon.Lex([]byte(f.text))
	}
	for _, t := range constantsOf(f.tokens).resolve(f.tokens) {
		for _, l := range literalsOf(source.Tokens{t}) {
			add(l, t.Line)
		}
		if f.data && t.IsWord() {
			add(literal(`"`+t.Text), t.Line)
		}
	}
	if f.data {
		for i, line := range strings.Split(f.text, "\n") {
			for _, text := range field.FindAllString(line, maxLine) {
				add(literal(`"`+strings.TrimSpace(text)), i+1)
			}
		}
	}
}

// names reports whether the file has a name as a whole word.
func (f *testFile) names(name string) bool {
	for text := f.text; name != ""; {
		left, right, found := strings.Cut(text, name)
		if !found {
			break
		}
		if !(source.Token{Text: (" " + left)[len(left):]}).IsWord() && !(source.Token{Text: right[:min(len(right), 1)] + " "}).IsWord() {
			return true
		}
		text = right
	}
	return false
}

// lacks may miss that a literal is absent, but is quick.
func (f *testFile) lacks(l literal) bool {
	if !l.isString() {
		return !strings.Contains(f.text, string(l[max(len(l)-3, 1):])) // Longer numbers may be grouped.
	}
	return !strings.ContainsAny(string(l[1:]), `"'`) && !strings.Contains(f.text, string(l[1:]))
}

// caseLines is how far apart the parts of one test case may stand.
const caseLines = 5

// find returns the line around which all of the literals stand closest together, or 0.
func (f *testFile) find(ls []literal) int {
	if slices.ContainsFunc(ls, f.lacks) {
		return 0
	}
	f.index()
	for _, reach := range []int{0, caseLines} {
		for _, line := range f.lines[ls[0]] {
			if !slices.ContainsFunc(ls, func(l literal) bool {
				return !slices.ContainsFunc(f.lines[l], func(at int) bool { return at >= line-reach && at <= line+reach })
			}) {
				return line
			}
		}
	}
	return 0
}
