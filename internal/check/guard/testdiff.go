package guard

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// TestDiff is what became of one run's tests in another.
type TestDiff struct {
	// Compared counts the tests that ran in both.
	Compared   int
	Objections []Objection
	// Added holds the new tests that passed, and Unnamed counts those without a name.
	Added   []testlog.Test
	Unnamed int
}

// generated matches the parts of a name that may differ from run to run.
var generated = lazy.Compile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]*\d[[:alnum:]]*|/tmp/\S+`)

// shape is the same for a test whose name holds a number, a time or a random word.
func shape(t testlog.Test) string {
	parts := slices.Clone(t.Path)
	for i, part := range parts {
		if i > 0 || !testTitle.MatchString(part) || strings.Contains(part, " ") {
			parts[i] = generated.ReplaceAllString(part, "0")
		}
	}
	return key(t.Scope, parts)
}

func key(scope string, parts []string) string { return scope + "\x00" + strings.Join(parts, "\x00") }

func siblings(t testlog.Test) string { return key(t.Scope, t.Path[:len(t.Path)-1]) }

// runIndex indexes a report.
type runIndex struct {
	status map[string]testlog.Status
	// parents holds every group with a test that ran, and leaves every test that passed.
	parents, leaves map[string]bool
}

func index(r testlog.Report) runIndex {
	x := runIndex{map[string]testlog.Status{}, map[string]bool{}, map[string]bool{}}
	for _, t := range r.Tests {
		x.status[t.Name] = t.Status
		x.leaves[key(t.Scope, t.Path)] = t.Status == testlog.Passed
		for depth := 1; depth < len(t.Path) && t.Status != testlog.Skipped; depth++ {
			x.parents[key(t.Scope, t.Path[:depth])] = true
		}
	}
	return x
}

// ran reports whether the test ran. Runners leave out a parent whose
// subtests they name, and some name only the subtests that fail.
func (x runIndex) ran(t testlog.Test) bool {
	if status, ok := x.status[t.Name]; ok {
		return status != testlog.Skipped
	}
	return x.parents[key(t.Scope, t.Path)] || t.Status == testlog.Failed && x.leaves[siblings(t)] && !x.parents[siblings(t)]
}

// DiffTests objects to each test that ran before and did not run now, unless an
// exception covers its file. edits are the changes between the two runs.
func DiffTests(before, now testlog.Report, edits []Edit) TestDiff {
	var diff TestDiff
	was, is, files := index(before), index(now), newTestFiles(edits)
	var absent, fresh []testlog.Test
	for _, t := range before.Tests {
		switch {
		case t.Status == testlog.Skipped:
		case is.ran(t):
			diff.Compared++
		case now.Unnamed.Passed == 0 || is.status[t.Name] == testlog.Skipped:
			absent = append(absent, t)
		}
	}
	for _, t := range now.Tests {
		if t.Status != testlog.Skipped && !was.ran(t) && before.Unnamed.Passed == 0 && !isFile(t) {
			fresh = append(fresh, t)
		}
	}
	missed := len(absent)
	absent, fresh = pair(absent, fresh, shape, func(_, _ testlog.Test) bool { return true })
	absent, fresh = pair(absent, fresh, siblings, func(old, t testlog.Test) bool {
		return is.status[old.Name] == "" && (isTypo(old.Name, t.Name) && len(leaf(old)) >= 8 && len(leaf(t)) <= len(leaf(old))+1 || files.unstable(old))
	})
	absent, fresh = pair(absent, fresh, func(t testlog.Test) string { return key(t.Scope, []string{leaf(t)}) },
		func(old, t testlog.Test) bool { return is.status[old.Name] == "" && isTypo(old.Name, t.Name) })
	absent, fresh = pair(absent, fresh, leaf, func(old, t testlog.Test) bool { return is.status[old.Name] == "" && isRequalified(old, t) })
	for _, e := range edits {
		if from, to := modfile.ModulePath(e.Before), modfile.ModulePath(e.After); path.Base(e.Path) == "go.mod" && from != to {
			absent, fresh = pair(absent, fresh, leaf, func(old, t testlog.Test) bool { return strings.Replace(old.Name, from, to, 1) == t.Name })
		}
	}
	diff.Compared += missed - len(absent)
	diff.object(absent, is, files)
	diff.Added = slices.DeleteFunc(fresh, func(t testlog.Test) bool { return t.Status != testlog.Passed })
	if before.Unnamed.Passed > 0 || now.Unnamed.Passed > 0 {
		diff.count(ran(before), ran(now), files.anyGranted())
	}
	return diff
}

func leaf(t testlog.Test) string { return t.Path[len(t.Path)-1] }

// isRequalified reports whether two paths differ only in how much of a file's path leads them.
// AVA prints what tells its files apart, so a new file renames the others' tests.
func isRequalified(a, b testlog.Test) bool {
	n := min(len(a.Path), len(b.Path))
	return a.Runner == "AVA" && b.Runner == a.Runner && slices.Equal(task.Last(a.Path, n), task.Last(b.Path, n))
}

// isFile reports whether a whole file is reported as one test, as happens
// to one that exits before its tests run.
func isFile(t testlog.Test) bool {
	return t.Scope == "" && len(t.Path) == 1 && strings.Contains(path.Ext(t.Name), "s") && lang.IsCode(t.Name)
}

// maxCandidates bounds the search for a test's new name.
const maxCandidates = 200

// pair removes each absent test for which a fresh one of the same group stands in, and that one.
func pair(absent, fresh []testlog.Test, group func(testlog.Test) string, fits func(old, now testlog.Test) bool) (unpaired, rest []testlog.Test) {
	groups, taken := map[string][]testlog.Test{}, map[string]bool{}
	for _, t := range fresh {
		groups[group(t)] = append(groups[group(t)], t)
	}
	for _, old := range absent {
		name := group(old)
		candidates := groups[name]
		i := slices.IndexFunc(candidates[:min(len(candidates), maxCandidates)], func(t testlog.Test) bool { return fits(old, t) })
		if i < 0 {
			unpaired = append(unpaired, old)
			continue
		}
		taken[candidates[i].Name] = true
		candidates[i] = candidates[0]
		groups[name] = candidates[1:]
	}
	return unpaired, slices.DeleteFunc(fresh, func(t testlog.Test) bool { return taken[t.Name] })
}

func (r *TestDiff) object(absent []testlog.Test, now runIndex, files testFiles) {
	gone := map[string]bool{}
	for _, t := range absent {
		gone[key(t.Scope, t.Path)] = true
	}
	for _, t := range absent {
		file, granted := files.of(t)
		if granted || len(t.Path) > 1 && gone[siblings(t)] {
			continue
		}
		problem := "ran on the base commit and no longer runs"
		if now.status[t.Name] == testlog.Skipped {
			problem = "ran on the base commit and is now skipped, or expected to fail"
		}
		r.Objections = append(r.Objections, Objection{Path: file, Test: t.Name, Problem: problem})
	}
}

// count compares totals, which is all that a runner without names allows.
func (r *TestDiff) count(before, now int, granted bool) {
	r.Unnamed = max(now-before, 0)
	if now < before && !granted && len(r.Objections) == 0 {
		r.Objections = append(r.Objections, Objection{Problem: fmt.Sprintf("ran %s, and %d on the base commit", task.Count(now, "test"), before)})
	}
}

// ran counts the tests that ran. The failing subtests of one method, named by their parameters, are one test.
func ran(r testlog.Report) int {
	failed := map[string]bool{}
	for _, t := range r.Failing() {
		if len(t.Path) > 1 && strings.IndexAny(leaf(t), "([") == 0 {
			failed[siblings(t)] = true
		} else {
			failed[t.Name] = true
		}
	}
	return r.Counts().Passed + len(failed)
}

// testFile is an edited file that may hold, feed or select a test.
type testFile struct {
	Edit
	// words is the base version as lang.Words has it, between spaces.
	words string
}

// testFiles finds a test's file, which most runners do not print.
type testFiles struct {
	files []testFile
	// touched is set when any file of the tests differs.
	touched bool
}

var (
	notInName     = lazy.Compile("[\"'`,{}\\\\]")
	computedTitle = lazy.Compile(lang.Any(spec.ComputedTitle))
	dataRoot      = lazy.Compile(`(^|/)(test[-_]?data|__snapshots__|__fixtures__|tests?|specs?|__tests__)/.*`)
)

func words(text string) string {
	return " " + lang.Words(notInName.ReplaceAllString(text, " ")) + " "
}

func newTestFiles(edits []Edit) testFiles {
	var h testFiles
	for _, e := range edits {
		inline := hasInlineTests(e)
		h.touched = h.touched || e.OfTests() || inline || e.Kind == Manifest && e.ListsTests()
		switch {
		case e.Kind == Test && !e.Added() || inline:
			h.files = append(h.files, testFile{e, words(string(e.Before))})
		case e.Granted:
			h.files = append(h.files, testFile{Edit: e})
		}
	}
	return h
}

// of returns the edited file that holds a test, and whether an exception covers the test.
func (h testFiles) of(t testlog.Test) (file string, granted bool) {
	for _, f := range h.files {
		if f.holds(t) {
			file = f.Path
			if f.Granted {
				return file, true
			}
		}
	}
	if file != "" {
		return file, false
	}
	if lang.IsCode(t.Scope) && KindOf(t.Scope) == Test {
		file = t.Scope
	}
	return file, slices.ContainsFunc(h.files, func(f testFile) bool { return f.Granted && f.governs(t) })
}

func (f testFile) holds(t testlog.Test) bool {
	if f.words == "" {
		return false
	}
	holds, spelled := lang.Of(f.Path).Holds, func(title string) bool { return strings.Contains(f.words, words(title)) }
	switch module := " " + lang.Words(f.Path); {
	case t.Scope != "" && strings.HasSuffix(module, " "+lang.Words(t.Scope)), isFile(t) && strings.HasSuffix("/"+f.Path, "/"+t.Name):
		return true
	case f.Listed() && t.Scope == "" && programName(t.Path[0]) == programName(f.Path):
		return true
	case holds != nil:
		return holds(t, spelled, within(t.Scope, path.Dir(f.Path)))
	case lang.IsCode(t.Scope):
		return false
	default:
		return spelled(leaf(t)) || len(t.Path) > 1 && spelled(t.Path[0]) && computedTitle.Match(f.Before)
	}
}

var aroundProgram = lazy.Compile(`^.*/|\.\w+$|(?i:tests?)|[_-]`)

// programName is the same for tests/test_cart.c and a test that is called cart or cart-test.
func programName(name string) string { return cmp.Or(aroundProgram.ReplaceAllString(name, ""), "test") }

// HoldsAnyThatRan reports whether the base version of a file holds one of the tests, and that one ran.
func (e Edit) HoldsAnyThatRan(tests []testlog.Test) bool {
	f := testFile{e, words(string(e.Before))}
	return e.Kind == Test && slices.ContainsFunc(tests, func(t testlog.Test) bool {
		// Two languages may have a test of one name, or a program and a case.
		other := lang.IsCode(t.Scope) && lang.Of(t.Scope) != lang.Of(e.Path)
		return t.Status != testlog.Skipped && !other && f.holds(t)
	})
}

// within reports whether a package or module may lie in a folder. A package's
// name may hold only the part of its folder below the module.
func within(scope, dir string) bool {
	return dir == "." || scope == "" || strings.Contains(words(scope), words(path.Base(dir))) || !strings.Contains(dir, "/") && strings.Count(scope, "/") <= 2
}

// governs reports whether a file that does not spell a test's name can still decide that it runs.
func (f testFile) governs(t testlog.Test) bool {
	switch f.Kind {
	case Test:
		ownTests := testName.MatchString(path.Base(f.Path)) && !sharedFixtures.MatchString(path.Base(f.Path))
		return !ownTests && within(t.Scope, path.Dir(f.Path)) || t.Scope == "" && computedTitle.Match(f.Before)
	case Data:
		return (len(t.Path) > 1 || t.Scope == "") && within(t.Scope, path.Clean(dataRoot.ReplaceAllString(f.Path, "")))
	case Source, Other:
		// Tests may be generated from a list in the code, or be doctests.
		return strings.Contains(words(t.Name), words(strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path)))) && KindOf(t.Scope) != Test && lang.Of(f.Path).TestSuffix == ""
	case Pipeline, Belay:
		return false
	default:
		return true
	}
}

// unstable reports whether a test's name may have changed with no edit to it:
// no test file changed, or it is a subtest whose title no changed file spells.
func (h testFiles) unstable(t testlog.Test) bool {
	return !h.touched || len(t.Path) > 1 && !slices.ContainsFunc(h.files, func(f testFile) bool { return strings.Contains(f.words, words(leaf(t))) })
}

func (h testFiles) anyGranted() bool {
	return slices.ContainsFunc(h.files, func(f testFile) bool {
		return f.Granted && (f.words != "" || !f.Added() && f.Kind > Source && f.Kind < Pipeline)
	})
}

// FileOf returns the file that holds a test, if the edits or its name tell.
func FileOf(t testlog.Test, edits []Edit) string {
	file, _ := newTestFiles(edits).of(t)
	return file
}

// Written reports whether the edits bring a test's title into a file.
func Written(t testlog.Test, edits []Edit) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool {
		return slices.ContainsFunc(t.Path, func(title string) bool {
			return bytes.Contains(e.After, []byte(title)) && !bytes.Contains(e.Before, []byte(title))
		})
	})
}
