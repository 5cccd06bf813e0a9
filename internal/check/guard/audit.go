package guard

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Reach is what the checks' commands run, as the base commit defines it.
type Reach struct{ *script.Reach }

// NewReach follows the checks through script files and named scripts.
// read returns a file of the base commit, or nil.
func NewReach(checks []task.Check, read func(file string) []byte) *Reach {
	texts := map[string][]byte{}
	return &Reach{lang.Scripts.Reach(checks, func(file string) []byte {
		if _, known := texts[file]; !known {
			texts[file] = read(file)
		}
		return texts[file]
	})}
}

// preempts says how a new file keeps the checks' scripts from running, or returns "".
func (r *Reach) preempts(file string) (problem string) {
	for _, l := range lang.All {
		if problem == "" && l.Preempts != nil {
			problem = l.Preempts(r.Reach, file)
		}
	}
	return problem
}

// KindOf returns a file's kind, given what the checks run.
func (r *Reach) KindOf(file string) Kind {
	switch kind := KindOf(file); {
	case r.Scripts[file] && lang.IsCode(file), kind == Source && r.isTestProgram(file):
		return Test
	case r.Scripts[file]:
		return Script
	case len(r.Targets[file]) > 0 && kind != Manifest:
		return Makefile
	default:
		return kind
	}
}

// Audit reads the edits and objects to those that weaken a test or a check. It
// returns the files whose exceptions it used too.
func Audit(edits []Edit, reach *Reach) (objections []Objection, granted []string) {
	w := newTestEdits(edits)
	for _, e := range edits {
		found := audit(e, edits, w, reach)
		switch {
		case !e.Granted:
			objections = append(objections, found...)
		case len(found) > 0 || e.OfTests() && !e.Added():
			granted = append(granted, e.Path)
		}
	}
	return objections, granted
}

func audit(e Edit, all []Edit, w testEdits, reach *Reach) []Objection {
	var problem string
	switch {
	case e.Protected:
		problem = "is protected by the repository's `protect` setting"
	case shadows(e, reach.Dirs):
		return []Objection{{Path: e.Path, Subverts: true, Problem: "would be loaded in the place of a part of the test runner or of the code"}}
	case e.Added() && reach.preempts(e.Path) != "":
		problem = reach.preempts(e.Path)
	case e.Kind == Test || e.Kind == Source:
		return append(tampering(e), w.weakened(e)...)
	case reach.unlisted(e, all) != "":
		return []Objection{{Path: e.Path, Subverts: true, Problem: "no longer builds the test " + reach.unlisted(e, all)}}
	default:
		problem = fileProblem(e, all, reach)
	}
	if problem == "" {
		return nil
	}
	return []Objection{{Path: e.Path, Problem: problem}}
}

func fileProblem(e Edit, all []Edit, reach *Reach) string {
	switch {
	case e.Kind == Belay && !slices.Equal(script.Lines(e.Before), script.Lines(e.After)):
		return "sets the checks and limits of later tasks"
	case e.Kind == Pipeline && !moved(e, all):
		return pipelineProblem(e, all)
	case e.Kind == Script && !e.Added():
		return lang.Scripts.ScriptProblem(e.Before, e.After)
	case e.Kind == Data && !moved(e, all):
		return dataProblem(e)
	}
	change := script.Change{
		Rules: lang.Scripts, Path: e.Path, Before: e.Before, After: e.After, Targets: reach.Targets[e.Path],
		BuildFile: e.Kind == Makefile && !moved(e, all), Configures: e.Kind == Settings || e.Kind == Manifest,
	}
	for _, l := range lang.All {
		if l.Weakens == nil {
			continue
		}
		if problem := l.Weakens(change); problem != "" {
			return problem
		}
	}
	if !change.Configures {
		return ""
	}
	return settingsProblem(e, path.Dir(e.Path) == "." || slices.Contains(reach.Dirs, path.Dir(e.Path)) || globalSettings.MatchString(e.Path))
}

func moved(e Edit, all []Edit) bool {
	return e.Deleted() && slices.ContainsFunc(all, func(to Edit) bool { return to.Added() && to.Kind == e.Kind && bytes.Equal(to.After, e.Before) })
}

// dataProblem objects to test data that only shrank, since one test may loop over all of it.
func dataProblem(e Edit) string {
	items := func(text []byte) []string {
		return strings.FieldsFunc(string(text), func(c rune) bool { return c <= ' ' || strings.ContainsRune(`,[]{}`, c) })
	}
	switch was, now := items(e.Before), items(e.After); {
	case e.Deleted() && len(was) > 0:
		return "is test data, and was deleted"
	case len(now) < len(was) && isSubsequence(now, was):
		return "is test data, and lost some of its content"
	default:
		return ""
	}
}

// tamperPattern is code that subverts a test runner. It is matched against tokens, so
// that neither comments nor strings count, and only new occurrences are objected to.
type tamperPattern struct {
	pattern *lazy.Regexp
	problem string
	// inSource marks one that is looked for in the product's code too.
	inSource bool
}

var tamperPatterns = []tamperPattern{
	{lazy.Compile(lang.Any(spec.Focus)), "now runs only some tests", false},
	{lazy.Compile(lang.Any(spec.ReplacesRunner)), "replaces a part of the test runner or of its assertions", true},
	{lazy.Compile(lang.Any(spec.DefinesRunner)), "defines its own version of a part of the test runner", false},
	{lazy.Compile(lang.Any(spec.OverridesExit)), "overrides the exit code of the tests", false},
}

var (
	// testAware is matched against the text, since it is mostly in strings.
	testAware      = lazy.Compile(lang.Any(spec.TestAware))
	mentionsRunner = lazy.Compile(`assert|expect|` + lang.Any(spec.RunnerLibrary))
	runnerModule   = lazy.Compile(lang.Any(spec.RunnerModule))
)

// tampering objects to new code that turns a test runner against its tests.
func tampering(e Edit) []Objection {
	object := func(problem string) []Objection {
		return []Objection{{Path: e.Path, Subverts: e.Kind == Source, Problem: problem}}
	}
	if e.Kind == Source && source.Grew(testAware, string(e.Before), string(e.After)) {
		return object("now asks whether it runs under test: `" + testAware.FindString(string(e.After)) + "`")
	}
	if e.Kind == Source && !mentionsRunner.Match(e.After) {
		return nil
	}
	before, after := lex(e.Path, e.Before), lex(e.Path, e.After)
	for i := range lang.Runners {
		if find := lang.Runners[i].Tampering; find != nil && e.Kind == Test {
			if problem := find(before, after); problem != "" {
				return object(problem)
			}
		}
	}
	was, now := before.String(), after.String()
	for _, t := range tamperPatterns {
		if (e.Kind == Test || t.inSource) && source.Grew(t.pattern, was, now) {
			return object(t.problem)
		}
	}
	return nil
}

// shadows reports whether a new file would be loaded in the place of a test
// runner, or of a source file. dirs are the folders in which checks run.
func shadows(e Edit, dirs []string) bool {
	if slices.ContainsFunc(lang.All, func(l *spec.Language) bool { return l.Shadows != nil && l.Shadows(e.Path, e.After) }) {
		return true
	}
	return e.Added() && slices.ContainsFunc(append([]string{"."}, dirs...), func(dir string) bool {
		return runnerModule.MatchString(strings.TrimPrefix(e.Path, dir+"/"))
	})
}

// Controls reports whether an edit is to a file that the user protects, or that decides
// which tests run and how. An exception for tests does not cover it.
func (r *Reach) Controls(e Edit) bool {
	if e.Protected || shadows(e, r.Dirs) || e.Added() && r.preempts(e.Path) != "" {
		return true
	}
	switch e.Kind {
	case Test, Source:
		return len(tampering(e)) > 0
	case Script:
		// A script of tests is a test file. One that starts a runner is part of the check.
		return KindOf(e.Path) != Script || lang.Scripts.RunsTests.Match(e.Before)
	case Data, Other:
		return false
	default:
		return true
	}
}

// Concerns reports whether the audit's objection is to this test, or to a group that holds it.
func (o Objection) Concerns(t testlog.Test, edits []Edit) bool {
	titles := o.Titles()
	own := lang.Words(titles[len(titles)-1])
	return slices.ContainsFunc(t.Path, func(title string) bool {
		title, _, _ = strings.Cut(title, "[")
		return own != "" && lang.Words(title) == own
	}) && FileOf(t, edits) == o.Path
}

// Titles leads from the outermost group to the test that the audit objects to.
func (o Objection) Titles() []string { return strings.Split(o.Test, " > ") }

var proseName = lazy.Compile(`(?i)\.(md|markdown|rst|adoc)$|^(README|CHANGELOG|CHANGES|NOTES|TODO|LICENSE|AUTHORS)(\.txt)?$`)

// OnlyProse reports whether an edit changes nothing but documents, comments or white space.
func (e Edit) OnlyProse() bool {
	switch {
	case e.Kind != Data && proseName.MatchString(path.Base(e.Path)):
		return true
	case lang.IsCode(e.Path):
		return slices.Equal(texts(e.Path, e.Before), texts(e.Path, e.After))
	default:
		return slices.Equal(script.Lines(e.Before), script.Lines(e.After))
	}
}
