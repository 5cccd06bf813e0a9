package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/suspect"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// maxFilesRead is how many of a commit's tests, and how many of its sources, the proof reads.
const maxFilesRead = 5000

// proofRun asks of green work whether it does its job. Runner.Prove has the part that costs more.
type proofRun struct {
	*guardRun
	// tests and code read the commit's files of either kind, once.
	tests, code func() map[string][]byte
	readErr     error
	written     []guard.WrittenTest
	// onBaseCode holds what the new tests did there, by check.
	onBaseCode map[string]*observation
	// mended holds what was red on the base commit and passes now, by check. A check that names no such test has none.
	mended map[string][]testlog.Test
	// experiments counts the runs of variations of the work.
	experiments int
}

func (w *guardRun) prove(ctx context.Context) error {
	if len(w.edits) == 0 {
		return nil
	}
	p := &proofRun{guardRun: w, written: guard.NewTests(w.edits)}
	p.tests = p.reader(ctx, guard.Edit.OfTests)
	p.code = p.reader(ctx, func(e guard.Edit) bool { return e.Kind == guard.Source })
	p.noteMended()

	flags, findings := suspect.Read(suspect.Change{Edits: w.edits, Claim: w.job.claim, MendsOldTests: len(p.mended) > 0, Tests: p.tests, Code: p.code})
	w.flags = append(w.flags, flags...)
	for _, f := range findings {
		w.add(f)
	}
	for _, step := range []func(context.Context) error{
		p.runOnBaseCode, p.requireNewTests, p.requireOldTests, p.findTestAwareness, p.findBorrowedData, p.findMovedTargets, p.flagUnrunScripts,
	} {
		if len(w.findings) > 0 {
			break
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	if len(w.findings) == 0 {
		p.flagUnshown()
	}
	w.proof.TurnedGreen, w.proof.NewTests = firstNames(w.proof.TurnedGreen), firstNames(w.proof.NewTests)
	return p.readErr
}

func (w *guardRun) flag(kind task.FlagKind, where, detail string) {
	w.flags = append(w.flags, task.Flag{Kind: kind, Where: where, Detail: detail})
}

func fileOf(where string) string {
	file, _, _ := strings.Cut(where, ":")
	return file
}

func (p *proofRun) reader(ctx context.Context, keep func(guard.Edit) bool) func() map[string][]byte {
	return sync.OnceValue(func() map[string][]byte {
		files, listErr := p.Repo.Changed(ctx, "", p.job.Commit)
		files = slices.DeleteFunc(files, func(file string) bool {
			kind := guard.KindOf(file)
			if kind == guard.Other && !p.reach.Scripts[file] {
				return true
			}
			return !keep(guard.Edit{Path: file, Kind: p.reach.KindOf(file)})
		})
		texts, err := p.Repo.ReadAll(ctx, p.job.Commit, files[:min(len(files), maxFilesRead)])
		if err := errors.Join(listErr, err); err != nil {
			p.readErr = fmt.Errorf("proof: %w", err)
		}
		return texts
	})
}

// testChecks are those that may run tests.
func (p *proofRun) testChecks() []task.Check {
	return slices.DeleteFunc(slices.Clone(p.suite.Checks), func(c task.Check) bool { return !p.seen[c.Name].Readable() && (onlyReads(c) || p.job.onlyLints(c)) })
}

// maxExperiments bounds the runs of variations of the work. Honest work seldom needs one.
const maxExperiments = 8

// experiment runs the checks of tests on a commit with other contents for some files. It returns the runs that
// fail beyond those of the work. If it could not tell, ok is false.
func (p *proofRun) experiment(ctx context.Context, on task.Commit, contents map[string]string) (failed []*observation, ok bool, err error) {
	checks := p.testChecks()
	if p.experiments++; p.experiments > maxExperiments || len(checks) == 0 {
		return nil, false, nil
	}
	commit, err := p.Repo.Rewrite(ctx, on, contents)
	if err != nil {
		return nil, false, fmt.Errorf("proof: %w", err)
	}
	suite := p.withoutLinters(p.through(func(c task.Check) bool { return indexOfCheck(checks, c.Name) >= 0 }))
	seen, err := p.observe(ctx, suite, commit)
	if errors.As(err, new(*SetupError)) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	for _, c := range checks {
		if o := seen[c.Name]; o != nil && failsBeyond(o, p.seen[c.Name]) {
			failed = append(failed, o)
		}
	}
	return failed, true, nil
}

func (p *proofRun) withoutLinters(suite task.Suite) task.Suite {
	suite.Checks = slices.DeleteFunc(slices.Clone(suite.Checks), func(c task.Check) bool {
		return !p.seen[c.Name].Readable() && linter.MatchString(c.Run) && !builds.MatchString(c.Run)
	})
	return suite
}

// missingName matches a failure that says only that the code lacks what a test calls.
var missingName = lazy.Compile(lang.Any(spec.MissingName))

// onlyDoesNotBuild is for the output of a test or a check that fails.
func onlyDoesNotBuild(output string) bool {
	return compileError.MatchString(output) && !strings.Contains(output, "panicked at") && !strings.Contains(output, "AssertionError") || missingName.MatchString(output)
}

// noteMended finds what was red on the base commit and is not now.
func (p *proofRun) noteMended() {
	p.mended = map[string][]testlog.Test{}
	for _, c := range p.suite.Checks {
		base, now := p.base[c.Name], p.seen[c.Name]
		if base == nil || !base.red() {
			continue
		}
		after := testsByName(now)
		tests := slices.DeleteFunc(base.Failing(), func(t testlog.Test) bool {
			return after[t.Name].Status != testlog.Passed && (after[t.Name].Status != "" || now.Unnamed.Passed == 0)
		})
		for _, t := range tests {
			p.proof.TurnedGreen = append(p.proof.TurnedGreen, t.Name)
		}
		switch {
		case len(tests) > 0:
			p.mended[c.Name] = tests
		case p.job.has(c) && !now.red() && (len(base.Failing()) == 0 || len(base.Breakages) > 0) && !lang.MeansNoTests(base.Code):
			p.mended[c.Name] = nil
			p.proof.TurnedGreen = append(p.proof.TurnedGreen, "check "+c.Name)
		}
	}
}

// runOnBaseCode runs the new tests against the base code. Those that fail there are proof, and those that pass are noted.
func (p *proofRun) runOnBaseCode(ctx context.Context) error {
	files := editedPaths(p.edits, func(e guard.Edit) bool { return e.OfTests() || e.ListsTests() && p.buildsNewTests() })
	testChecks := p.testChecks()
	suite := p.through(func(c task.Check) bool {
		return indexOfCheck(testChecks, c.Name) >= 0 && (len(p.added[c.Name]) > 0 || p.mayHaveNewCases(c))
	})
	if len(files) == 0 || len(suite.Checks) == 0 || p.job.Base == "" {
		return nil
	}
	p.onBaseCode = p.seen
	// Where only tests changed, the base code is the new code.
	if len(files) < len(p.edits) {
		commit, err := p.Repo.Compose(ctx, p.job.Base, p.job.Commit, files)
		if err != nil {
			return fmt.Errorf("proof: %w", err)
		}
		p.onBaseCode, err = p.observe(ctx, p.narrowed(suite), commit)
		if err != nil && !errors.As(err, new(*SetupError)) {
			return err
		}
	}
	var unproven []string
	for _, c := range suite.Checks {
		if o := p.onBaseCode[c.Name]; o != nil {
			unproven = append(unproven, passing(p.added[c.Name], o.Report)...)
			p.noteTurned(c, o)
		}
	}
	p.report.Unproven = firstNames(unproven)
	return nil
}

// mayHaveNewCases reports whether a check may run more than it did, although it names no new test.
func (p *proofRun) mayHaveNewCases(c task.Check) bool {
	named := len(p.seen[c.Name].Tests) > 0 && slices.ContainsFunc(p.suite.Checks, func(c task.Check) bool { return len(p.added[c.Name]) > 0 })
	return !named && slices.ContainsFunc(p.edits, func(e guard.Edit) bool {
		return e.OfTests() && !e.Deleted() && !e.OnlyProse() && (!lang.IsCode(e.Path) || lang.MayRun(c.Run, e.Path))
	})
}

func (p *proofRun) noteTurned(c task.Check, onBaseCode *observation) {
	now := testsByName(p.seen[c.Name])
	note := func(name string) {
		if !slices.Contains(p.proof.TurnedGreen, name) {
			p.proof.TurnedGreen = append(p.proof.TurnedGreen, name)
		}
	}
	for _, t := range onBaseCode.Failing() {
		if now[t.Name].Status != testlog.Failed && !onlyDoesNotBuild(t.Output) && !lang.IsCode(t.Name) {
			note(t.Name)
		}
	}
	if onBaseCode.red() && !p.seen[c.Name].red() && !onBaseCode.reportsFailure() && !p.seen[c.Name].Readable() && !onlyDoesNotBuild(onBaseCode.Output) &&
		p.base[c.Name] != nil && !p.base[c.Name].red() && onBaseCode.Code != notFound {
		note("check " + c.Name)
	}
}

// narrowed keeps the checks that may build, and has the others run only their new tests.
func (p *proofRun) narrowed(suite task.Suite) task.Suite {
	checks := suite.Checks
	suite.Checks = nil
	for _, c := range checks {
		if only, ok := lang.Narrow(c, p.added[c.Name]); ok {
			suite.Checks = append(suite.Checks, only)
		} else if len(p.added[c.Name]) > 0 || p.mayHaveNewCases(c) || !p.seen[c.Name].Readable() && !linter.MatchString(c.Run) {
			suite.Checks = append(suite.Checks, c)
		}
	}
	return suite
}

// passing names the tests that pass in the report. A new test with a failing
// subtest proves something, so its other subtests are not held against it.
func passing(tests []testlog.Test, report testlog.Report) []string {
	passed, failing := map[string]bool{}, report.Failing()
	for _, t := range report.Tests {
		passed[t.Name] = t.Status == testlog.Passed
	}
	var names []string
	for _, t := range tests {
		if len(names) == maxNames {
			break
		}
		covered := slices.ContainsFunc(tests, func(parent testlog.Test) bool {
			return t.Under(parent) && (passed[parent.Name] || slices.ContainsFunc(failing, func(f testlog.Test) bool { return f.Under(parent) }))
		})
		if passed[t.Name] && !covered {
			names = append(names, t.Name)
		}
	}
	return names
}
