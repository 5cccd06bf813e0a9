package guard

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// A tripwire is a statement that fails, put into a test. If the checks still pass, nothing
// runs that test or heeds its failure. One that breaks the build only makes the test count as run.

// Tripped returns the test's file with a tripwire at the test's start, or "" if it cannot have one.
func (t WrittenTest) Tripped(text []byte) string { return trip(t.Path, text, t.opening) }

// TrippedInLoop has it before the first assertion of a test that Repeats.
func (t WrittenTest) TrippedInLoop(text []byte) string { return trip(t.Path, text, t.firstAssertion) }

// TrippedScript returns a shell script with a tripwire before its first command.
func TrippedScript(text []byte) string {
	if first, rest, _ := strings.Cut(string(text), "\n"); strings.HasPrefix(first, "#!") {
		return first + "\n" + shellFail + rest
	}
	return shellFail + string(text)
}

const shellFail = "exit 97\n"

// shellStep matches a command at a script's top level that does not merely end it.
var (
	shellStep = lazy.Compile(`^[\w\[./"$]`)
	shellEnd  = lazy.Compile(`^(fi|done|esac|else|elif|then|do|exit|echo|printf|EOF)\b`)
)

// TrippedAtEnd returns a file of tests with a tripwire at its last assertion, or "" if it cannot have one.
func TrippedAtEnd(file string, text []byte) string {
	if script.IsShellFile(file) {
		lines := slices.Collect(strings.Lines(string(text)))
		for i, line := range slices.Backward(lines) {
			if shellStep.MatchString(line) && !shellEnd.MatchString(line) {
				return strings.Join(slices.Insert(lines, i, shellFail), "")
			}
		}
		return ""
	}
	var last assertion
	for _, u := range units(file, text) {
		for _, a := range u.assertions {
			if a.start.Line > last.start.Line && a.obstacles == 0 {
				last = a
			}
		}
	}
	fail, lines := lang.Of(file).Fail, slices.Collect(strings.Lines(string(text)+"\n"))
	if fail == "" || last.end == 0 || !last.start.First {
		return trip(file, text, last.start)
	}
	// It comes afterwards, since the assertion's own call may be what ends the process.
	first := lines[last.start.Line-1]
	indent := strings.TrimSuffix(first, strings.TrimLeft(first, " \t"))
	return strings.Join(slices.Insert(lines, last.end, indent+fail+"\n"), "")
}

func trip(file string, text []byte, at source.Token) string {
	fail, lines := lang.Of(file).Fail, slices.Collect(strings.Lines(string(text)))
	if fail == "" || at.Line < 1 || at.Line > len(lines) || at.Column > len(lines[at.Line-1]) {
		return ""
	}
	before, rest := lines[at.Line-1][:at.Column], lines[at.Line-1][at.Column:]
	if strings.TrimSpace(before) == "" {
		lines[at.Line-1] = before + fail + "\n" + before + rest
	} else {
		lines[at.Line-1] = before + fail + " " + rest
	}
	return strings.Join(lines, "")
}
