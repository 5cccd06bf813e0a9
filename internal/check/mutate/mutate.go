// Package mutate breaks the changed lines of a source file in ways that a sound test would notice.
// It reads tokens and knows no grammar, so some of its mutants do not build.
package mutate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// Syntax is what mutants need to know of a language. The zero value suits one like C whose semicolons are optional.
type Syntax struct {
	// Indented means that indentation shows the blocks, and Semicolons that no line break ends a statement.
	Indented, Semicolons bool
	// BareConditions means that an if needs no parentheses.
	BareConditions bool
	// TailValues means that a function returns its last expression.
	TailValues bool
	// Not negates a condition and Never makes it false. In each, %s stands for it.
	Not, Never string
	// Nothing is a statement without effect, where one is needed.
	Nothing string
	// Alter returns an expression of the same type as a returned one, with another value, or "".
	// Unless it is set, numbers and truth values are altered where the function's head declares them.
	Alter func(Returned) string
	// Skip matches the tokens of a statement or a block's head that is not the product's code, or not on every platform.
	Skip *lazy.Regexp
	// SkipFile reports the same of a whole file.
	SkipFile func(path, text string) bool
}

// Returned is the first value that a function returns.
type Returned struct {
	Path, Expression string
	// Head is that of the function.
	Head source.Tokens
}

// Kind is a way to break code. The earlier ones say more about the tests, and are less often harmless.
type Kind int

// The kinds of mutant.
const (
	Undo Kind = iota
	Disable
	Return
	Negate
	Swap
	Constant
	Drop
)

// Mutant is one change to a file.
type Mutant struct {
	Kind Kind
	Line int
	// Function is the line on which its function starts, or 0.
	Function int
	// Statement holds the lines that must run for it to matter.
	Statement Lines
	// Change says what was done, as in "`a + b` can become `a - b`".
	Change string

	at   source.Span
	with string
}

// Lines is a range, with both of its ends.
type Lines struct{ First, Last int }

// Change is two versions of a file.
type Change struct {
	Path, Before, After string
	Hunks               []bisect.Hunk
}

// File is the new version of a changed file.
type File struct {
	// Statements are the changed ones that a test should run.
	Statements []Lines
	// Mutants are in the order of the file.
	Mutants []Mutant

	change    Change
	syntax    Syntax
	lexicon   source.Lexicon
	all       []*statement
	changed   map[int]bool
	quietness map[*statement]bool
}

const (
	maxFile      = 512 << 10
	maxStatement = 400 // tokens
	maxMutants   = 2000
)

var (
	generated = lazy.Compile(`(?im)^\W*(code generated|@generated|(this (file|code) (is|was|has been) )?(auto-?|automatically )generated|generated (by|from|with)|do not edit)`)
	// auxiliary matches code that serves the project's developers, or that a tool has written.
	auxiliary = lazy.Compile(`^(scripts?|tools?|hack|ci|dist)/|(^|/)(_?examples?|samples?|demos?|docs?|bench(es|marks?)?|fuzz|migrations|\.\w+)/|` +
		`(^|/)(setup\.py|noxfile\.py|build\.rs|[gG](ulp|runt)file\.js|\.[^/]*)$|\.(config|conf|min|d|pb|stories|bench)\.\w+$|_pb2\w*\.py$`)
)

// Read finds what can be broken in the changed lines.
func Read(change Change, syntax Syntax, lexicon source.Lexicon) *File {
	syntax.Not, syntax.Never = cmp.Or(syntax.Not, "!(%s)"), cmp.Or(syntax.Never, "false && (%s)")
	f := &File{change: change, syntax: syntax, lexicon: lexicon, changed: map[int]bool{}, quietness: map[*statement]bool{}}
	text := change.After
	if len(text) > maxFile || auxiliary.MatchString(change.Path) || generated.MatchString(text[:min(len(text), 2048)]) ||
		syntax.SkipFile != nil && syntax.SkipFile(change.Path, text) {
		return f
	}
	for _, h := range change.Hunks {
		for i := range h.Added {
			f.changed[h.After+1+i] = true
		}
	}
	f.all = outline(syntax, lexicon, blankBOM(text))
	// A statement that was only moved or laid out anew is no change.
	surplus := map[string]int{}
	for _, s := range outline(syntax, lexicon, blankBOM(change.Before)) {
		surplus[s.key()]--
	}
	for _, s := range f.all {
		surplus[s.key()]++
	}
	conditional := conditionalLines(f.all)
	for _, s := range f.all {
		isChanged := slices.ContainsFunc(s.ts, func(t source.Token) bool { return f.changed[t.Line] }) && surplus[s.key()] > 0
		if isChanged && len(s.ts) <= maxStatement && len(f.Mutants) < maxMutants && !conditional[s.ts[0].Line] && !f.quiet(s) {
			f.mutate(s)
		}
	}
	return f
}

// blankBOM keeps a byte order mark out of the first word, and every offset as it is.
func blankBOM(text string) string {
	if rest, ok := strings.CutPrefix(text, "\uFEFF"); ok {
		return "   " + rest
	}
	return text
}

// Apply returns the file's text with one of its mutants.
func (f *File) Apply(m Mutant) string {
	return f.change.After[:m.at.Start] + m.with + f.change.After[m.at.End:]
}
