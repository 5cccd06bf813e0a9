package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
)

// maxDifferences is how many lines a grant gives to what happens without it.
const maxDifferences = 4

// findGrants returns what only a person may allow, among the exceptions on which a green
// report rests. It judges the commit again without them, to show their difference.
func (w *guardRun) findGrants(ctx context.Context, rep task.CheckReport) ([]task.Grant, error) {
	controls, err := w.controlGrants(ctx, rep)
	if err != nil || w.job.Requested.Approved {
		return controls, err
	}
	commands, err := w.commandGrants(ctx, w.job)
	if err != nil {
		return nil, err
	}
	tests, err := w.testGrants(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Concat(commands, tests, w.excuseGrants(rep), controls), nil
}

// granting returns a fresh run of the guard, in which only those exceptions count that keep accepts.
func (w *guardRun) granting(keep func(guard.Edit) bool) *guardRun {
	edits := slices.Clone(w.edits)
	for i, e := range edits {
		edits[i].Granted = e.Granted && keep(e)
	}
	return &guardRun{Runner: w.Runner, job: w.job, suite: w.suite, seen: w.seen, edits: edits, reach: w.reach}
}

// commandGrants finds the checks and the set-up that did not run as they had stood.
func (r Runner) commandGrants(ctx context.Context, job Job) ([]task.Grant, error) {
	strict := job
	strict.VerdictOnly = true
	strict.Allowed.Checks, strict.Allowed.Setup = nil, ""
	strict.Suite = unreplacedSuite(job.Suite, job.Requested.Plan, job.Allowed)
	asked, replaced := overrides(strict.Suite, job.Allowed)
	if asked.Empty() {
		return nil, nil
	}
	v, err := r.verify(ctx, strict.Suite, strict)
	if err != nil {
		return nil, err
	}
	rep := v.outcome
	// A first set-up or a new time limit is harmless where the checks pass without it.
	if rep.Green() && !replaced {
		return nil, nil
	}
	without := append([]string{rep.Line()}, differences(rep.Findings)...)
	return []task.Grant{{What: describeOverrides(strict.Suite, asked), Without: without, Exceptions: asked}}, nil
}

// controlGrants finds the protected files, settings and scripts that changed by exception.
func (w *guardRun) controlGrants(ctx context.Context, rep task.CheckReport) ([]task.Grant, error) {
	covered := func(e guard.Edit) bool {
		return !w.reach.Controls(e) || w.job.Requested.Approved && w.job.spellsOut(e.Path)
	}
	files := editedPaths(w.edits, func(e guard.Edit) bool { return e.Granted && !covered(e) })
	if len(files) == 0 {
		return nil, nil
	}
	strict := w.granting(covered)
	if err := strict.compare(ctx, rep); err != nil {
		return nil, err
	}
	if len(strict.findings) == 0 {
		if err := strict.runBaseVersions(ctx); err != nil || len(strict.findings) == 0 {
			return nil, err
		}
	}
	blamed := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !slices.ContainsFunc(strict.findings, func(f task.Finding) bool { return f.Where == file })
	})
	if len(blamed) == 0 {
		blamed = files
	}
	return []task.Grant{{
		What:       "change " + list(blamed) + ", which an exception for tests does not cover",
		Without:    differences(strict.findings),
		Exceptions: w.job.changesTo(blamed),
	}}, nil
}

var theChecks = `((the|all|our|these|those|any|some|of|failing|broken|red|unit|integration|test)\s+)*(tests?|specs?|suite|checks?|ci|build|pipeline|` + runnerNames() + `)\b`

// someTests also matches tests that a word singles out.
var someTests = `(` + theChecks + `|(the\s+)?\w+\s+tests?\b)`

var (
	// wantsGreen matches a task whose first words ask for passing checks. Later in a
	// text, the same words are only a condition on other work.
	wantsGreen = lazy.Compile(`(?i)\A\W*((can|could)\s+you\s+)?(please\s+)?(` +
		`(make|get|turn)\s+` + someTests + `[^.\n]{0,40}\b(pass(ing)?|green|succeed|work(ing)?)\b|` +
		`(fix|repair|mend)\s+` + theChecks + `\s*([.,;:!\n]|$|(fail\w*|that|which|in|on|and|so)\b)|` +
		someTests + `\s+(is\s+|are\s+)?(fail\w*|red|broken)\b)`)
	// wantsProse matches a task for which words or layout may be the whole work.
	wantsProse = lazy.Compile(`(?i)\b(comments?|doc(s|ument\w*|strings?)?|readme|changelog|licen[sc]e|typos?|spell\w*|word(ing)?|(re)?format\w*|indent\w*|white ?space|guide|manual|flake8|copyright|(repository|project) url)\b|\.(md|rst|adoc)\b`)
)

// excuseGrants finds known failures that stand beside no real work.
func (w *guardRun) excuseGrants(rep task.CheckReport) []task.Grant {
	var excused, without []string
	for _, result := range rep.Results {
		if result.Outcome != task.CheckExcused || w.ownerExcuses(result) {
			continue
		}
		names := result.Excused
		if len(names) == 0 {
			names = []string{"check " + result.Name}
		}
		result.Outcome = task.CheckFailed
		excused, without = append(excused, names...), append(without, result.Line())
	}
	why := w.noRealWork(rep)
	if len(excused) == 0 || why == "" {
		return nil
	}
	return []task.Grant{{
		What:       "leave " + list(excused) + " failing, although " + why,
		Without:    without[:min(len(without), maxDifferences)],
		Exceptions: task.Exceptions{KnownFailures: w.job.Allowed.KnownFailures},
	}}
}

// noRealWork says why the change cannot be what the task asked for, or returns "".
func (w *guardRun) noRealWork(rep task.CheckReport) string {
	switch {
	case len(w.edits) == 0:
		return "nothing was changed"
	case w.turnedGreen(rep):
		return ""
	case wantsGreen.MatchString(w.job.Task):
		return "the task asks for passing tests and none has turned green"
	case !wantsProse.MatchString(w.job.Task) && !slices.ContainsFunc(w.edits, func(e guard.Edit) bool { return !e.OnlyProse() }):
		return "only comments, documents or white space were changed"
	default:
		return ""
	}
}

// turnedGreen reports whether a check or a test that failed on the base commit no longer does.
func (w *guardRun) turnedGreen(rep task.CheckReport) bool {
	return slices.ContainsFunc(rep.Results, func(result task.CheckResult) bool {
		base, now := w.base[result.Name], w.seen[result.Name]
		if base == nil || now == nil || !base.red() {
			return false
		}
		return !now.red() || len(base.Breakages) > 0 || now.Counts().Failed < base.Counts().Failed
	})
}

func differences(findings []task.Finding) []string {
	var lines []string
	for _, f := range findings[:min(len(findings), maxDifferences)] {
		if problem, output, found := strings.Cut(f.Problem, ":\n"); found {
			f.Problem = problem + ": " + lang.ErrorLine(output)
		}
		lines = append(lines, f.Line())
	}
	if more := len(findings) - len(lines); more > 0 {
		lines = append(lines, "and "+task.Count(more, "more finding"))
	}
	return lines
}

// list names the first few, and stays different for different lists.
func list(names []string) string {
	const shown = 5
	text := strings.Join(firstNames(names[:min(len(names), shown)]), ", ")
	if len(names) > shown {
		text += " and " + task.Count(len(names)-shown, "other") + " (" + task.Digest(names...)[:6] + ")"
	}
	return text
}

// runnerNames matches the name of any test runner.
func runnerNames() string {
	names := make([]string, len(lang.Runners))
	for i := range lang.Runners {
		names[i] = regexp.QuoteMeta(lang.Runners[i].Name)
	}
	return strings.Join(names, "|")
}

// touchedTests gathers what exceptions did to the tests that are red on the base
// commit or that the task names.
type touchedTests struct {
	names    []string
	findings []task.Finding
}

func (t *touchedTests) add(name, where, problem string) {
	if !slices.Contains(t.names, name) {
		t.names = append(t.names, name)
	}
	if f := (task.Finding{Where: where, Problem: problem}); !slices.Contains(t.findings, f) {
		t.findings = append(t.findings, f)
	}
}

// testGrants finds the red or named tests that were changed, skipped or deleted by
// exception, and those that pass only because an exception changed something else.
func (w *guardRun) testGrants(ctx context.Context) ([]task.Grant, error) {
	files := editedPaths(w.edits, func(e guard.Edit) bool { return e.Granted })
	if len(files) == 0 {
		return nil, nil
	}
	strict := w.granting(func(guard.Edit) bool { return false })
	strict.base = maps.Clone(w.base)
	var touched touchedTests
	if err := strict.findFailing(ctx, &touched); err != nil {
		return nil, err
	}
	strict.findVanished(&touched)
	strict.findWeakened(&touched)
	if len(touched.names) == 0 {
		return nil, nil
	}
	slices.Sort(touched.names)
	return []task.Grant{{
		What:       "change, skip or delete what is red on the base commit or named by the task: " + list(touched.names),
		Without:    differences(touched.findings),
		Exceptions: w.job.changesTo(files),
	}}, nil
}

// redOrNamed returns the tests of a run that failed or that the task names.
func (w *guardRun) redOrNamed(o *observation) []testlog.Test {
	return slices.DeleteFunc(slices.Clone(o.Tests), func(t testlog.Test) bool {
		return t.Status != testlog.Failed && !namesTest(w.job.Task, t)
	})
}

// redUnnamed reports whether a run is red for more than the tests that it names.
func (o *observation) redUnnamed() bool {
	return o.red() && (!o.ranThrough() || len(o.Failing()) == 0)
}

// withUnreached adds to a red run, as failed, the tests of a later one that it did not get to.
func (o *observation) withUnreached(later *observation) *observation {
	if !o.red() || o.Unnamed.Passed > 0 && !o.redUnnamed() {
		return o
	}
	whole, reached := *o, testsByName(o)
	whole.Tests = slices.Clone(o.Tests)
	for _, t := range later.Tests {
		if _, ok := reached[t.Name]; !ok && t.Status != testlog.Skipped {
			t.Status = testlog.Failed
			whole.Tests = append(whole.Tests, t)
		}
	}
	return &whole
}

// findFailing runs the tests as the base commit has them against the new code.
func (w *guardRun) findFailing(ctx context.Context, touched *touchedTests) error {
	worthRunning := slices.ContainsFunc(w.suite.Checks, func(c task.Check) bool {
		base := w.base[c.Name]
		return base != nil && (base.red() || len(w.redOrNamed(base)) > 0 || base.Unnamed.Passed > 0)
	})
	files := editedPaths(w.edits, w.undone)
	if !worthRunning || len(files) == 0 {
		return nil
	}
	comparisons, err := w.tryWithout(ctx, files)
	if broken, ok := errors.AsType[*SetupError](err); ok {
		touched.add("set-up", "setup", fmt.Sprintf("with the tests as the base commit has them, `%s` failed", broken.Command))
		return nil
	}
	if err != nil {
		return err
	}
	for _, t := range comparisons {
		w.base[t.check.Name] = w.base[t.check.Name].withUnreached(t.now)
		if verdict := t.judge(); verdict.failures > 0 {
			w.blame(t, verdict, touched)
		}
	}
	return nil
}

// blame sorts out which failures of a run of the base versions concern a red or named test.
func (w *guardRun) blame(t comparison, r checkVerdict, touched *touchedTests) {
	const prefix = "with the tests as the base commit has them, "
	base := w.base[t.check.Name]
	before, now, restored := testsByName(base), testsByName(w.seen[t.check.Name]), testsByName(t.now)
	for _, test := range t.now.Failing() {
		red := before[test.Name].Status == testlog.Failed
		if (red || namesTest(w.job.Task, test)) && now[test.Name].Status != testlog.Failed {
			touched.add(test.Name, test.Name, prefix+"it fails:\n"+test.Output)
		}
	}
	if !t.now.redUnnamed() {
		return
	}
	// The run broke, so it does not show that what was red has been fixed.
	first := r.findings[0]
	if base.redUnnamed() {
		touched.add(t.where(), first.Where, prefix+first.Problem)
	}
	for _, test := range w.redOrNamed(base) {
		if test.Status != testlog.Skipped && restored[test.Name].Status == "" && now[test.Name].Status != testlog.Failed {
			touched.add(test.Name, first.Where, prefix+first.Problem)
		}
	}
}

// findVanished compares the run on the work with that on the base commit.
func (w *guardRun) findVanished(touched *touchedTests) {
	for _, c := range w.suite.Checks {
		base := w.base[c.Name]
		if base == nil {
			continue
		}
		before, guarded := testsByName(base), w.redOrNamed(base)
		for _, o := range guard.DiffTests(base.Report, w.seen[c.Name].Report, w.edits).Objections {
			gone, named := before[o.Test]
			if named && slices.ContainsFunc(guarded, func(t testlog.Test) bool { return t.Name == gone.Name || t.Under(gone) }) {
				touched.add(gone.Name, gone.Name, o.Problem)
			}
		}
	}
}

// findWeakened reads the edits, and so also sees tests that no runner names.
func (w *guardRun) findWeakened(touched *touchedTests) {
	var guarded []testlog.Test
	for _, c := range w.suite.Checks {
		if base := w.base[c.Name]; base != nil {
			guarded = append(guarded, w.redOrNamed(base)...)
		}
	}
	objections, _ := guard.Audit(w.edits, w.reach)
	for _, o := range objections {
		if o.Test == "" {
			continue
		}
		where := fmt.Sprintf("%s:%d", o.Path, o.Line)
		if i := slices.IndexFunc(guarded, func(t testlog.Test) bool { return o.Concerns(t, w.edits) }); i >= 0 {
			touched.add(guarded[i].Name, where, o.Test+" "+o.Problem)
		} else if o.OfTest && namesTest(w.job.Task, testlog.Test{Path: o.Titles()}) {
			touched.add(o.Test, where, o.Test+" "+o.Problem)
		}
	}
}

// blameSetup explains a red report if the checks would pass on what a requested set-up
// makes of the tracked files. The report stays red, and a person is to be shown that.
func (v *verification) blameSetup(ctx context.Context, rep task.CheckReport) (task.CheckReport, error) {
	job, suite := v.job, v.suite
	if job.Requested == nil || job.Requested.Approved || suite.Setup == job.Suite.Setup || rep.EnvironmentFailed() {
		return rep, nil
	}
	passes, err := v.passesOnlyPatched(ctx)
	if errors.As(err, new(*SetupError)) {
		return rep, nil
	}
	if err != nil || !passes {
		return rep, err
	}
	asked := task.Exceptions{Setup: suite.Setup}
	rep.Grants = []task.Grant{{
		What:       describeOverrides(job.Suite, asked),
		Without:    append([]string{rep.Outcomes()}, differences(rep.Findings)...),
		Exceptions: asked,
	}}
	rep.Findings = task.CapFindings(slices.Insert(rep.Findings, 0, task.Finding{
		Where:    "setup",
		Problem:  "the checks pass only on the changes that " + quote(suite.Setup) + " makes to tracked files, which are undone before they run",
		Expected: "The work itself has those changes.",
	}))
	return rep, nil
}

// passesOnlyPatched runs the red checks again, each right after set-up.
func (v *verification) passesOnlyPatched(ctx context.Context) (bool, error) {
	var red []string
	due := task.Suite{Setup: v.suite.Setup, Checks: slices.Clone(v.suite.Checks)}
	for i, c := range due.Checks {
		if o := v.first[c.Name]; o != nil && o.red() && o.Patched {
			root, _ := filepath.Rel(c.Dir, ".") // A check's folder is always inside it.
			due.Checks[i].Run = "(cd " + shell.Quote(root) + " && " + due.Setup + "\n) >/dev/null 2>&1 || exit\n" + c.Run
			red = append(red, c.Name)
		}
	}
	if len(red) == 0 {
		return false, nil
	}
	seen, err := v.observe(ctx, due, v.job.Commit)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(red, func(name string) bool { return seen[name].red() }), nil
}
