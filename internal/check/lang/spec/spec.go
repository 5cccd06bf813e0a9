// Package spec defines what Belay can be told about a language and its test runners.
// Only a name is required. Whatever else is left out, Belay does without.
package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/deps"
	"github.com/belay/belay/internal/check/detect"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/check/toolchain"
	"github.com/belay/belay/internal/check/workspace"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/sys/proc"
)

// Language is a language or an ecosystem of tools.
type Language struct {
	Name string
	// Extensions, such as ".go", are those of its source files.
	Extensions []string
	Patterns   Patterns
	Runners    []Runner
	// NewSplitter returns what sorts out its task runners' output, for a command that runs in dir.
	NewSplitter func(dir string) testlog.Splitter
	// Command matches a command line that runs its tests and no other language's.
	Command *lazy.Regexp
	// Detect finds its projects in a repository, each with a check.
	Detect detect.Finder
	// Fallback means that Detect is asked only when no other language has tests at the root.
	Fallback     bool
	Dependencies *deps.Ecosystem
	// Workspace says how a monorepo's packages depend on one another.
	Workspace *workspace.Kind
	// ErrorLines find the line of a failure's output that states the error.
	ErrorLines []ErrorLine
	// Mutation says how to break its code.
	Mutation mutate.Syntax
	// Measure returns a command and variables with which a check writes line coverage, with nothing installed.
	Measure func(cover.Request) (run string, env []string)

	Code
	Config
	Toolchain
}

// Runner is a test runner.
type Runner struct {
	// Name is what people call it.
	Name     string
	Patterns Patterns
	// NewReader returns a reader of its output.
	NewReader func(testlog.Run) testlog.Reader
	// Report is the base name of a report that VerboseEnv asks for, and that the reader reads as a testlog.ReportReader.
	Report string
	// Narrow returns a command's arguments with a filter that selects the tests. It
	// returns nil for another runner's command, and for tests that it cannot select.
	Narrow func(Command, []testlog.Test) []string
	// Tampering says how a new version of a test file turns the runner against its tests, or returns "".
	Tampering func(before, after source.Tokens) string
	// Respell turns a name that the runner prints in an order of its own into one that starts with its scope.
	Respell func(name string) string
	// NoTestsCode is its exit code when it finds no test, if it has one for that.
	NoTestsCode int
}

// Code says how tests are written. Its functions are called only for the language's own files.
type Code struct {
	// Lexicon is source.CLike unless it is set.
	Lexicon source.Lexicon
	// Indented means that indentation makes blocks, and not braces.
	Indented bool
	// Simplify respells a file of tests in the few forms that the guard reads: blocks in braces, functions
	// as source.FunctionHead has them, titled tests as it("…"), and failures as assertions or throw.
	Simplify func(file string, ts source.Tokens) source.Tokens
	// Program is for a language whose tests are programs that a build file lists. It reports
	// whether the checks build the file into one that they run, and whether the file is a test.
	Program func(r *script.Reach, file string) (runs, test bool)
	// Fail is a statement that fails whatever test runs it. It needs no import, and draws no warning.
	Fail string
	// TestSuffix, if set, ends the name of every file that can hold a test.
	TestSuffix string
	// InlineTests means that tests may lie in the files of the code.
	InlineTests bool
	// TestClasses means that a test's outermost group is a class, which is no test itself.
	TestClasses bool
	// Redefinable means that a second test of the same name silently replaces the first.
	Redefinable bool
	// NoPatching means that an assignment in a test file does not replace other files' code.
	NoPatching bool
	// AssertionAt reports whether an assertion that the Assertion topic cannot describe starts at token i.
	// Unless it is set, calls such as t.equal count.
	AssertionAt func(statement source.Tokens, i int) bool
	// DroppedStep reports whether a lost assertion only checked a preparing step, which the test no longer takes.
	DroppedStep func(operands []string, exact bool, before []source.Assignment, after source.Tokens) bool
	// Declares reports whether a file declares a test of that name. With groups, a class or a file counts too.
	Declares func(file, text, name string, groups bool) bool
	// Holds reports whether a file holds a test that a runner has reported. spells reports
	// whether the file has those words in a row, and inScope whether it may lie in the test's scope.
	Holds func(t testlog.Test, spells func(words string) bool, inScope bool) bool
}

// Config says how files other than tests decide what a check does. Its functions are
// called for any file, and return the zero value for one that is not theirs.
type Config struct {
	// ScriptRunners follow the programs that run named scripts from a file, by program.
	ScriptRunners map[string]script.Follower
	// ReadSettings reads a file whose format neither its extension nor a topic tells, by its base name.
	ReadSettings func(into Settings, name string, text []byte) (done bool)
	// Weakens says how a change makes a file check less, or returns "".
	Weakens func(script.Change) string
	// Preempts says how a new file keeps the checks' scripts from running, or returns "".
	Preempts func(reach *script.Reach, file string) string
	// Shadows reports whether a file's content has it loaded in the place of its source.
	Shadows func(file string, content []byte) bool
}

// Settings collects the settings of a file that decide which tests run and what passes.
type Settings interface {
	// Keys takes the keys of the SelectingKey topic, from code, JSON or YAML.
	Keys(source.Tokens)
	// Lines takes each line that the pattern matches.
	Lines(text []byte, key *lazy.Regexp)
	Set(key, value string)
}

// Toolchain says what the language's tools need and leave behind.
type Toolchain struct {
	// Env is added to the environment of set-up and checks.
	Env []string
	// VerboseEnv returns variables that make runners name the tests that pass.
	VerboseEnv func(Checkout) []string
	// VerbosePrefix is shell text that, put before a command, makes runners name every test whatever their flags.
	VerbosePrefix string
	// InstallVariable names the variable that says where set-up installs packages.
	InstallVariable string
	// InstallDirs are the folders of a checkout that package managers fill.
	InstallDirs []string
	// PathSettings name the files that tell a build or a runner where the code is.
	PathSettings []string
	// Litter holds globs for the names of what tools leave in a checkout, and nobody means to commit.
	Litter []string
	// BuildOutput returns the folder of a build that holds a new file, or the file itself if it may be compiled from one beside it, or "".
	BuildOutput func(file string, exists func(path string) bool) string
	// CompiledFrom lists, by the extension of a generated file, those that its source may have.
	CompiledFrom map[string][]string
	// IsBuildCache reports whether a path in a checkout can be kept from commit to commit without changing a result.
	IsBuildCache func(path string) bool
	// Needs finds what its tools must be able to reach from inside a sandbox.
	Needs []toolchain.Part
}

// Checkout is where a check is about to run.
type Checkout struct {
	Env proc.Env
	// Has reports whether it holds a file of that base name.
	Has func(name string) bool
	// HasSuffix reports whether it holds a file whose name ends so.
	HasSuffix func(suffix string) bool
	// Write puts a file where the check can read it, outside the checkout, and returns its path.
	Write func(name, text string) (string, bool)
	// Ask runs a tool outside any project, and returns its output and whether it succeeded.
	Ask func(env proc.Env, tool string, args ...string) (string, bool)
}

// ErrorLine is a pattern whose group is an error's message. The lowest rank that matches
// counts. Belay's own patterns have 20 for "error: …", 40 for an exception and 90 for guesses.
type ErrorLine struct {
	Rank    int
	Pattern *lazy.Regexp
}

// Command is one program with its arguments, which keep their quotes.
type Command struct {
	Line string
	// Program is the base name of the first word that the Launcher topic does not match.
	Program string
	Args    []string
}

// IsTestOf reports whether the command is "PROGRAM test …".
func (c Command) IsTestOf(program string) bool {
	return c.Program == program && len(c.Args) > 0 && c.Args[0] == "test"
}

// Distinct spells each test, and returns the different spellings in order.
func Distinct(tests []testlog.Test, spell func(testlog.Test) string) []string {
	words := make([]string, len(tests))
	for i, t := range tests {
		words[i] = spell(t)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// AnyOf returns a regular expression that matches any of the tests' titles.
func AnyOf(tests []testlog.Test, titles func(testlog.Test) []string) string {
	var patterns []string
	for _, t := range tests {
		for _, title := range titles(t) {
			patterns = append(patterns, regexp.QuoteMeta(title))
		}
	}
	slices.Sort(patterns)
	return "(" + strings.Join(slices.Compact(patterns), "|") + ")"
}

// Identifier matches a name that needs no quoting in a filter.
var Identifier = lazy.Compile(`^[\pL_][\pL\pN_]*$`)

// TestName matches a name that only a test, or a class or file of tests, would have.
var TestName = lazy.Compile(`^(?:test_\w+|test[A-Z0-9]\w*|Test[A-Z0-9_]\w*|(?:Example|Fuzz)[A-Z_]\w*|\w+(?:Tests?|TestCase|[._-]test|[.-]spec))$`)

// Quotes matches a quotation mark of any kind.
const Quotes = "[\"'`“”‘’]"

// DeclaresTest reports whether text has a call such as it("name", …), or a method of that name
// that is marked @Test. It stands in for a missing Code.Declares.
func DeclaresTest(text, name string) bool {
	quoted := regexp.QuoteMeta(name)
	return strings.Contains(text, name) &&
		source.Matches(text, `\b(x?it|test)(\.\w+)?\(\s*`+Quotes+quoted+Quotes+`|@Test\s+(@.*\s+)*(public )?(void|fun) `+quoted+`\(`)
}
