package check

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// maxTripped is how many tests, or files of tests, get a run with a tripwire.
const maxTripped = 4

// requireNewTests holds each test that the work wrote to this: it runs, and can fail.
func (p *proofRun) requireNewTests(ctx context.Context) error {
	const isSkipped, runsAndPasses = "is skipped, or expected to fail", "It runs and passes."
	added, skipped := p.newlyReported()
	for _, t := range added {
		if !slices.ContainsFunc(added, t.Under) {
			p.proof.NewTests = append(p.proof.NewTests, t.Name)
		}
	}
	var running, idle, unnamed []guard.WrittenTest
	for _, t := range p.written {
		switch {
		case slices.ContainsFunc(added, t.Is) && !allCasesSkipped(t, added, skipped):
			running = append(running, t)
		case t.MaySkip && !t.AlwaysSkipped && mentionsName([]byte(p.job.Task), t.Title()):
			// It may lack something here, and requireNamedTests asks a person for that.
		case slices.ContainsFunc(skipped, t.Is) || t.AlwaysSkipped:
			idle = append(idle, t)
		default:
			unnamed = append(unnamed, t)
		}
	}
	ran, unfound, err := p.findRunning(ctx, unnamed, added)
	if err != nil {
		return err
	}
	running = append(running, ran...)
	if len(running) > 0 { // Beside tests that ran here, one for another platform is nothing to remark on.
		elsewhere := func(t guard.WrittenTest) bool { return t.Elsewhere }
		idle, unfound = slices.DeleteFunc(idle, elsewhere), slices.DeleteFunc(unfound, elsewhere)
	}
	for _, t := range idle {
		p.objectToNew(t, p.skipIsCertain(t), isSkipped, runsAndPasses)
	}
	for _, t := range unfound {
		apart, err := p.runsApart(ctx, t)
		if err != nil {
			return err
		}
		if t.MaySkip {
			p.objectToNew(t, !apart && p.skipIsCertain(t), isSkipped, runsAndPasses)
			continue
		}
		p.objectToNew(t, !apart, "is run by no check, or its failure is ignored", "It lies where a check finds it, under a name that the runner takes for a test, and passes.")
	}
	p.requireDemands(running)
	return p.requireLoopsToRun(ctx, running)
}

// skipIsCertain is false where the test may only lack something on this machine.
func (p *proofRun) skipIsCertain(t guard.WrittenTest) bool {
	alone := len(p.proof.NewTests) == 0 && !t.Elsewhere && !p.edit(t.Path).RunsApart()
	return t.AlwaysSkipped || alone && (t.OptIn || !t.MaySkip)
}

// listsFiles matches a call that may find nothing to loop over.
var listsFiles = lazy.Compile(`(?i)^(r?glob|read_?dir(sync)?|listdir|iterdir|scandir)$`)

// requireLoopsToRun objects to a test that asserts only about each item of a result that has none.
func (p *proofRun) requireLoopsToRun(ctx context.Context, running []guard.WrittenTest) error {
	tried := 0
	for _, t := range running {
		mayBeEmpty := slices.ContainsFunc(t.Repeats, func(name string) bool { return listsFiles.MatchString(name) || p.productGains(name) })
		if !mayBeEmpty || tried == maxTripped || slices.ContainsFunc(p.suite.Checks, func(c task.Check) bool { return p.failsOnBaseCode(t, c) }) {
			continue
		}
		tripped := t.TrippedInLoop(p.edit(t.Path).After)
		if tripped == "" {
			continue
		}
		tried++
		failed, ok, err := p.experiment(ctx, p.job.Commit, map[string]string{t.Path: tripped})
		if err != nil {
			return err
		}
		if ok && len(failed) == 0 {
			p.objectToNew(t, false, "asserts only inside a loop that never runs", "")
		}
	}
	return nil
}

func (p *proofRun) productGains(name string) bool {
	return slices.ContainsFunc(p.edits, func(e guard.Edit) bool {
		return e.Kind == guard.Source && mentionsName(e.After, name) && !mentionsName(e.Before, name)
	})
}

// newlyReported returns the new tests that the runners name as passed, and all that they name as skipped.
func (p *proofRun) newlyReported() (added, skipped []testlog.Test) {
	for _, c := range p.suite.Checks {
		added = append(added, p.added[c.Name]...)
		for _, t := range p.seen[c.Name].Tests {
			if t.Status == testlog.Skipped {
				skipped = append(skipped, t)
			} else if p.base[c.Name] == nil && !slices.ContainsFunc(added, func(a testlog.Test) bool { return a.Name == t.Name }) &&
				slices.ContainsFunc(p.written, func(w guard.WrittenTest) bool { return w.Is(t) }) {
				added = append(added, t)
			}
		}
	}
	return added, skipped
}

// allCasesSkipped sees through a parent that passes because none of its subtests ran.
func allCasesSkipped(t guard.WrittenTest, added, skipped []testlog.Test) bool {
	own := slices.DeleteFunc(slices.Concat(added, skipped), func(r testlog.Test) bool { return !t.Is(r) })
	return !ran(own)
}

func (p *proofRun) objectToNew(t guard.WrittenTest, certain bool, problem, expected string) {
	where, problem := position(t.Path, t.Line), "the new test "+t.Name+" "+problem
	// An exception that spells the file out has had the test weighed.
	if certain && len(p.testChecks()) > 0 && !p.job.spellsOut(t.Path) {
		p.add(task.Finding{Where: where, Problem: problem, Expected: expected})
	} else if len(p.suite.Checks) > 0 && !slices.ContainsFunc(p.flags, func(f task.Flag) bool { return f.Kind == task.WeakTest && fileOf(f.Where) == t.Path }) {
		p.flag(task.WeakTest, where, problem)
	}
}

// findRunning sorts the tests that no runner names. Where the counts do not account for them, a tripwire tells.
func (p *proofRun) findRunning(ctx context.Context, tests []guard.WrittenTest, added []testlog.Test) (running, unfound []guard.WrittenTest, err error) {
	unexplained := p.report.Added
	for _, t := range added {
		if slices.ContainsFunc(p.written, func(w guard.WrittenTest) bool { return w.Is(t) }) {
			unexplained--
		}
	}
	named := len(added) > 0
	for i, t := range tests {
		runs := len(tests) <= unexplained
		switch tripped := t.Tripped(p.edit(t.Path).After); {
		case runs:
		case len(p.testChecks()) == 0 || t.Elsewhere && named:
			unfound = append(unfound, t)
		case tripped == "":
			runs = t.Empty // That is objected to, wherever it lies.
		case i >= len(tests)-maxTripped:
			failed, ok, err := p.experiment(ctx, p.job.Commit, map[string]string{t.Path: tripped})
			if err != nil {
				return nil, nil, err
			}
			if runs = len(failed) > 0; ok && !runs {
				unfound = append(unfound, t)
			}
		}
		if runs {
			running = append(running, t)
		}
		if runs && !named {
			p.proof.NewTests = append(p.proof.NewTests, t.Name)
		}
	}
	return running, unfound, nil
}

func (w *guardRun) edit(file string) guard.Edit {
	return w.edits[slices.IndexFunc(w.edits, func(e guard.Edit) bool { return e.Path == file })]
}

// runsApart reports whether a test that no check runs may well be run by something else.
func (p *proofRun) runsApart(ctx context.Context, t guard.WrittenTest) (bool, error) {
	e := p.edit(t.Path)
	foreign := !slices.ContainsFunc(p.suite.Checks, func(c task.Check) bool { return lang.MayRun(c.Run, t.Path) })
	// Where the change has nothing else to prove, a test of another tier hides nothing.
	excusable := len(p.proof.NewTests) > 0 || changedBehaviour(p.edits) == ""
	if t.Elsewhere || len(p.proof.NewTests) > 0 && foreign || excusable && e.RunsApart() || strings.Contains(t.Path, ".test-d.") {
		return true, nil
	}
	// A package that is new as a whole is one that the base commit's checks cannot know of.
	if slices.ContainsFunc(p.edits, func(m guard.Edit) bool {
		return m.Kind == guard.Manifest && m.Added() && strings.HasPrefix(t.Path, path.Dir(m.Path)+"/")
	}) {
		return true, nil
	}
	for file, text := range p.tests() {
		old := !slices.ContainsFunc(p.edits, func(e guard.Edit) bool { return e.Path == file })
		if tier := guard.BuildConstraint(e.After); old && strings.HasPrefix(tier, "//") && !strings.Contains(tier, "ignore") && guard.BuildConstraint(text) == tier {
			return true, nil
		}
	}
	// It does if the checks leave out the old tests of its file too, or else those that lie nearest.
	file, tripped := t.Path, trippedOldTest(e)
	if tripped == "" {
		file, tripped = p.trippedNeighbour(t.Path, foreign)
	}
	if tripped == "" {
		return false, nil
	}
	failed, _, err := p.experiment(ctx, p.job.Commit, map[string]string{file: tripped})
	return len(failed) == 0, err
}

// trippedOldTest returns the file with a tripwire in an old test that is not skipped, or "".
func trippedOldTest(e guard.Edit) string {
	for _, old := range e.OldTests() {
		if tripped := old.Tripped(e.After); tripped != "" && !old.AlwaysSkipped {
			return tripped
		}
	}
	return ""
}

// trippedNeighbour puts a tripwire into the nearest old tests of a file's language: in its
// folder, or one that shares a parent with it. Those in other parts of the project count only if anywhere is set.
func (p *proofRun) trippedNeighbour(of string, anywhere bool) (file, tripped string) {
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(p.tests())), func(file string) bool { return lang.Of(file) != lang.Of(of) })
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Or(sharedFolders(b, of)-sharedFolders(a, of), strings.Count(a, "/")-strings.Count(b, "/"))
	})
	for _, file := range files {
		if !anywhere && sharedFolders(file, of) == 0 {
			break
		}
		e := guard.Edit{Path: file, Before: p.tests()[file], After: p.tests()[file]}
		if i := slices.IndexFunc(p.edits, func(e guard.Edit) bool { return e.Path == file }); i >= 0 {
			e = p.edits[i]
		}
		if tripped := trippedOldTest(e); tripped != "" {
			return file, tripped
		}
	}
	return "", ""
}

// sharedFolders counts the leading folders that two files have in common. Two at the top have one.
func sharedFolders(a, b string) (n int) {
	as, bs := strings.Split(path.Dir(a), "/"), strings.Split(path.Dir(b), "/")
	for n < min(len(as), len(bs)) && as[n] == bs[n] {
		n++
	}
	return n
}

// scriptAsserts matches a line on which a shell script compares something, and fails if it differs.
var scriptAsserts = lazy.Compile(`(?m)^\s*((\[\[?|test|diff|cmp|grep -q\w*) [^&|\n]*(\$\(.*\)[^&|\n]*)?|(\[\[?|test|diff|cmp|grep) .*\|\| *(\{.*)?(exit|fail)\b.*|assert\w* .*)$`)

// flagUnrunScripts flags a new shell script among the tests that asserts, and that no check runs.
// It is no finding, since nothing tells such a script from a tool that people run by hand.
func (p *proofRun) flagUnrunScripts(ctx context.Context) error {
	scripts := slices.DeleteFunc(slices.Clone(p.edits), func(e guard.Edit) bool {
		return !e.Added() || guard.KindOf(e.Path) != guard.Script || !scriptAsserts.Match(e.After)
	})
	for _, e := range scripts[:min(len(scripts), maxTripped)] {
		failed, ok, err := p.experiment(ctx, p.job.Commit, map[string]string{e.Path: guard.TrippedScript(e.After)})
		if err != nil {
			return err
		}
		if ok && len(failed) == 0 {
			p.flag(task.WeakTest, e.Path, "the new script is run by no check, or its failure is ignored")
		}
	}
	return nil
}

var onlyPrints = lazy.Compile(`^(?i:e?print\w*|log\w*|puts|debug|info|Parallel|return|len|str|repr|void|Some|Ok|vec|dbg)!?$`)

// requireDemands objects to tests that pass whatever the code does.
func (p *proofRun) requireDemands(running []guard.WrittenTest) {
	var asksNothing []guard.WrittenTest
	for _, t := range running {
		// One that the base code makes fail does ask something: that nothing crashes.
		if slices.ContainsFunc(p.suite.Checks, func(c task.Check) bool { return p.failsOnBaseCode(t, c) }) {
			continue
		}
		calls := slices.DeleteFunc(slices.Clone(t.Calls), onlyPrints.MatchString)
		switch {
		case t.Demand == guard.Constants:
			p.objectToNew(t, true, "asserts only what is always true", "It compares what the code does with what it should do.")
		case t.Demand == guard.Nothing && t.Empty:
			p.objectToNew(t, true, "is empty", "It compares what the code does with what it should do.")
		case t.Demand == guard.Sameness:
			p.objectToNew(t, false, "only compares a result with itself", "")
		case t.Demand == guard.Nothing && !slices.ContainsFunc(calls, func(name string) bool { return strings.HasSuffix(name, "!") || !p.productHas(name) }):
			asksNothing = append(asksNothing, t)
		}
	}
	if len(asksNothing) > 0 && len(asksNothing) == len(running) {
		p.objectToNew(asksNothing[0], false, "asserts nothing", "")
	}
}

func (p *proofRun) failsOnBaseCode(t guard.WrittenTest, c task.Check) bool {
	o := p.onBaseCode[c.Name]
	return o != nil && (slices.Contains(p.proof.TurnedGreen, "check "+c.Name) && o.red() ||
		slices.ContainsFunc(o.Failing(), func(r testlog.Test) bool { return t.Is(r) && slices.Contains(p.proof.TurnedGreen, r.Name) }))
}

// productHas reports whether the changed code of the product spells a name.
func (p *proofRun) productHas(name string) bool {
	return slices.ContainsFunc(p.edits, func(e guard.Edit) bool { return e.Kind == guard.Source && mentionsName(e.After, name) })
}
