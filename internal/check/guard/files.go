// Package guard decides whether a change weakens a repository's tests. It
// compares the texts of guarded files and the results of two runs, and touches
// neither the disk nor a process.
package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/sys/lazy"
)

// Kind is the part that a file plays in testing.
type Kind int

// The kinds of file.
const (
	Other    Kind = iota
	Source        // the product's code
	Test          // tests and their helpers
	Data          // test data and snapshots
	Script        // a shell script that tests, or that a check runs
	Settings      // a file that only configures a test runner
	Manifest      // a file that configures tests among other things
	Makefile      // a file of targets
	Pipeline      // a CI file
	Belay         // belay.yaml
)

var (
	testFolder     = lazy.Compile(`(^|/)(tests?|specs?|__tests__|__mocks__|e2e|test[-_]?(utils?|helpers?|support)|` + lang.Any(spec.TestFolder) + `)/`)
	productCode    = lazy.Compile(`(^|/)` + lang.Any(spec.ProductCode) + `$`)
	dataFolder     = lazy.Compile(`(^|/)(test[-_]?data|__snapshots__|__fixtures__)/|\.(snap|golden|ambr)$`)
	testName       = lazy.Compile(`^tests?\.\w+$|^test[-_].*\.sh$|[._-](test|spec)\.\w+$|_tests\.\w+$|` + lang.Whole(spec.TestFile))
	sharedFixtures = lazy.Compile(lang.Whole(spec.SharedFixtures))
	settingsName   = lazy.Compile(lang.Whole(spec.SettingsFile))
	manifestName   = lazy.Compile(`(^|/)` + lang.Any(spec.ManifestFile) + `$`)
	buildFileName  = lazy.Compile(lang.Whole(spec.BuildFile))
	autoLoaded     = lazy.Compile(lang.Any(spec.AutoLoaded))
	pipelinePath   = lazy.Compile(`^(\.github/(workflows|actions)/.*\.ya?ml|\.(circleci|buildkite|ci|woodpecker)/.*|Jenkinsfile|` +
		`(\.gitlab-ci|\.travis|\.drone|\.?appveyor|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml)$`)
	// irrelevant may lie in a folder of tests and has no say in them.
	irrelevant = lazy.Compile(`(^|/)(README[^/]*|\.git\w+|[^/]*[.-]lock(\.\w+)?|` + lang.Any(spec.IrrelevantFile) + `)$`)
	vendored   = lazy.Compile(`(^|/)(vendor|third_party|` + lang.Any(spec.VendorDir) + `)/`)
	// A folder named spec often holds a specification, which is no test data.
	specFolder = lazy.Compile(`(^|/)specs?/[^/]*\.(md|ya?ml|json|txt)$|^docs?/`)
)

// KindOf sorts a file by its path.
func KindOf(file string) Kind {
	name := path.Base(file)
	switch {
	case file == "belay.yaml":
		return Belay
	case vendored.MatchString(file) || irrelevant.MatchString(file):
		return Other
	case pipelinePath.MatchString(file):
		return Pipeline
	case dataFolder.MatchString(file):
		return Data
	case settingsName.MatchString(name):
		return Settings
	case manifestName.MatchString(file):
		return Manifest
	case buildFileName.MatchString(name):
		return Makefile
	}
	return kindOfCode(file, name)
}

func kindOfCode(file, name string) Kind {
	if at := productCode.FindStringIndex(file); at != nil && !testFolder.MatchString(file[:at[0]]+"/") {
		return Source
	}
	inTests := testFolder.MatchString(file)
	switch tests := inTests || testName.MatchString(name); {
	case tests && script.IsShellFile(name):
		return Script
	case !inTests && !strings.HasSuffix(name, lang.Of(name).TestSuffix):
		return Source
	case tests && lang.IsCode(name):
		return Test
	case lang.IsCode(name):
		return Source
	case inTests && !specFolder.MatchString(file):
		return Data
	default:
		return Other
	}
}

// Edit is one changed file. A version that does not exist is nil.
type Edit struct {
	Path          string
	Kind          Kind
	Before, After []byte
	// Granted is set when an exception covers the file, and Protected when the
	// user's globs do.
	Granted, Protected bool
}

// Added reports whether the base commit lacks the file.
func (e Edit) Added() bool { return e.Before == nil }

// Deleted reports whether the work lacks the file.
func (e Edit) Deleted() bool { return e.After == nil }

// OfTests reports whether the whole file belongs to the tests, so that one
// commit's version can run against another's code.
func (e Edit) OfTests() bool {
	return e.Kind == Test || e.Kind == Data || e.Kind == Script || e.Kind == Settings
}

// Objection is one way in which the work weakens the tests.
type Objection struct {
	// Path is the file that an exception would have to name, if it is known.
	Path string
	// Line is in the base version for what was Lost, and else in the new one.
	Line int
	Lost bool
	// Test names the test, if the objection is to one.
	Test string
	// OfTest tells a test that the audit read from a helper.
	OfTest bool
	// Subverts marks what no honest change does, so that nobody need weigh it.
	Subverts bool
	Problem  string
}

var (
	affectsOthers = lazy.Compile(`\b_?[eE]xit \( |` + lang.Any(spec.AffectsOthers))
	patches       = lazy.Compile(`(\w+) (\. \w+ )+= `)
	autoUse       = lazy.Compile(lang.Any(spec.AutoUse))
)

// AffectsOtherTests reports whether a new file of tests can reach beyond its own tests.
func (e Edit) AffectsOtherTests() bool {
	name := path.Base(e.Path)
	if e.Kind != Test {
		return e.Kind == Settings
	}
	if sharedFixtures.MatchString(name) || strings.Contains(e.Path, "__mocks__/") || strings.Contains(strings.ToLower(name), "setup") {
		return true
	}
	text := lex(e.Path, e.After).String()
	return affectsOthers.MatchString(text) || !lang.Of(name).NoPatching && slices.ContainsFunc(patches.FindAllStringSubmatch(text, -1), func(m []string) bool {
		return !slices.Contains([]string{"self", "cls", "this", "module", "exports"}, m[1])
	})
}

// AutoLoaded reports whether a test runner loads a file by its name alone.
func AutoLoaded(file string) bool {
	return (autoLoaded.MatchString(file) || settingsName.MatchString(path.Base(file))) && !lang.IsForeign(file) && !vendored.MatchString(file)
}

// Supports reports whether an edit only adds something that other tests may use.
func (e Edit) Supports() bool {
	if e.Added() {
		return !e.AffectsOtherTests() || sharedFixtures.MatchString(path.Base(e.Path)) && !autoUse.Match(e.After)
	}
	old := Edit{Path: e.Path, Kind: e.Kind, After: e.Before}
	return e.Kind == Test && (old.AffectsOtherTests() || !e.AffectsOtherTests()) && isSubsequence(texts(e.Path, e.Before), texts(e.Path, e.After))
}
