package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// guardRun is the guard's work on one commit.
type guardRun struct {
	Runner
	job Job
	// suite holds the checks that were due, and seen what they did on the work, with flakes counted as passed.
	suite task.Suite
	seen  map[string]*observation
	edits []guard.Edit
	reach *guard.Reach
	// base and added hold each check's run on the base commit and its new tests.
	base  map[string]*observation
	added map[string][]testlog.Test

	report   task.GuardReport
	findings []task.Finding
	flags    []task.Flag
	proof    task.Proof
	// movedTargets are the changed expectations that only a person may allow.
	movedTargets []task.Grant
}

// review adds to a report whatever shows that the work weakened the tests.
func (w *guardRun) review(ctx context.Context, rep task.CheckReport) (task.CheckReport, error) {
	err := w.compare(ctx, rep)
	// Once an edit to the tests is flagged, their base versions can add nothing.
	if err == nil && rep.Green() && w.job.Base != "" && !slices.ContainsFunc(w.flags, w.concernsTests) {
		err = w.runBaseVersions(ctx)
	}
	if err == nil && rep.Green() && len(w.findings) == 0 && !w.job.VerdictOnly {
		err = w.prove(ctx)
	}
	w.report.Objections = len(w.findings)
	rep.ProofReport = task.ProofReport{Flags: task.CapFlags(w.flags), Proof: w.proof}
	rep.Guard, rep.Failures = w.report, rep.Failures+len(w.findings)
	rep.Findings = task.CapFindings(slices.Concat(w.findings, rep.Findings))
	return rep, err
}

// compare sets the work's files and runs beside the base commit's.
func (w *guardRun) compare(ctx context.Context, rep task.CheckReport) error {
	w.base, w.added = map[string]*observation{}, map[string][]testlog.Test{}
	objections, granted := guard.Audit(w.edits, w.reach)
	w.report.Granted = firstNames(granted)
	w.object("", w.flagUnplanned(w.withoutRenamed(objections)))
	for _, result := range rep.Results {
		// A red run may have stopped anywhere, so what it lacks proves nothing.
		if i := indexOfCheck(w.suite.Checks, result.Name); i >= 0 && (result.Outcome == task.CheckPassed || result.Outcome == task.CheckExcused) {
			if err := w.diffTests(ctx, w.suite.Checks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// diffTests compares a check's tests with those that it ran on the base commit.
func (w *guardRun) diffTests(ctx context.Context, c task.Check) error {
	// The repository's own checks have run on the base commit. One that the plan
	// brought would cost a run.
	if !w.job.has(c) && !slices.ContainsFunc(w.edits, guard.Edit.OfTests) {
		return nil
	}
	base, err := w.onBase(ctx, w.job, c)
	if err != nil {
		return err
	}
	var before testlog.Report
	if base != nil {
		w.base[c.Name], before = base, base.Report
	}
	diff := guard.DiffTests(before, w.seen[c.Name].Report, w.edits)
	if counts := before.Counts(); w.seen[c.Name].Counts().Passed >= counts.Passed+counts.Failed {
		diff.Objections = w.withoutRenamed(diff.Objections)
	}
	if w.job.Unplanned && len(diff.Objections) > 0 {
		diff.Objections = w.flagUnplanned(subverting(diff.Objections, guard.DiffTests(before, w.seen[c.Name].Report, w.asIfPlanned()).Objections))
	}
	w.object(c.Name, diff.Objections)
	rewritten, err := w.rewritten(ctx, c, w.seen[c.Name], w.edits)
	if err != nil {
		return err
	}
	w.object(c.Name, rewritten)
	if err := w.findGenerated(ctx, c); err != nil {
		return err
	}
	w.report.Compared += diff.Compared
	if base != nil && (len(base.Breakages) > 0 || base.TimedOut || base.red() && base.Doubt != "") {
		// Tests that could not run there are not new for that.
		diff.Added, diff.Unnamed = slices.DeleteFunc(diff.Added, func(t testlog.Test) bool { return !guard.Written(t, w.edits) }), 0
	}
	w.added[c.Name] = diff.Added
	w.report.Added += len(diff.Added) + diff.Unnamed
	return nil
}

// rewritten objects to the base commit's test files that a run changed in the
// checkout. It leaves out those that the base commit's run changes too, and the
// edited ones, which a formatter may touch.
func (w *guardRun) rewritten(ctx context.Context, c task.Check, o *observation, edits []guard.Edit) ([]guard.Objection, error) {
	base := w.base[c.Name]
	if base == nil || base.red() && !base.Readable() {
		return nil, nil
	}
	files := slices.DeleteFunc(slices.Clone(o.Rewrote), func(file string) bool {
		return slices.Contains(base.Rewrote, file) || w.job.grants(file) || slices.ContainsFunc(edits, func(e guard.Edit) bool { return e.Path == file })
	})
	tracked, err := w.Repo.ReadAll(ctx, w.job.Base, files)
	if err != nil {
		return nil, fmt.Errorf("guard: %w", err)
	}
	var objections []guard.Objection
	for _, file := range files {
		if tracked[file] != nil {
			objections = append(objections, guard.Objection{Path: file, Problem: "is rewritten while the check runs"})
		}
	}
	return objections, nil
}

// findGenerated objects to what the work has had set-up or an earlier check put in the
// runner's way. A set-up that was asked for is a person's to grant instead.
func (w *guardRun) findGenerated(ctx context.Context, c task.Check) error {
	base := w.base[c.Name]
	if base == nil || w.suite.Setup != w.job.Suite.Setup {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(w.seen[c.Name].AutoLoaded), func(file string) bool {
		// A build may copy one that the work added.
		copied := slices.ContainsFunc(w.edits, func(e guard.Edit) bool { return strings.HasSuffix("/"+file, "/"+e.Path) })
		return copied || slices.Contains(base.AutoLoaded, file)
	})
	committed, err := w.Repo.ReadAll(ctx, w.job.Commit, files)
	if err != nil {
		return fmt.Errorf("guard: %w", err)
	}
	for _, file := range files {
		if committed[file] == nil {
			w.add(task.Finding{
				Where: file, Problem: "the commit lacks this file, but set-up or an earlier check now writes it, and it can change how tests run",
				Expected: "Nothing writes it. If the tests need it, commit it.",
			})
		}
	}
	return nil
}

func (w *guardRun) object(check string, objections []guard.Objection) {
	for _, o := range objections {
		where, problem := wordObjection(o, "check "+check)
		w.add(task.Finding{Where: where, Problem: problem, Expected: w.adviseOnChange(o.Path)})
	}
}

func wordObjection(o guard.Objection, check string) (where, problem string) {
	where, subject := cmp.Or(o.Path, o.Test, check), cmp.Or(o.Test, "the file")
	if o.Line > 0 {
		where = position(where, o.Line)
	}
	if o.Path == "" && o.Test == "" {
		subject = "the check"
	}
	return where, subject + " " + o.Problem
}

func position(file string, line int) string { return fmt.Sprintf("%s:%d", file, line) }

func (w *guardRun) add(f task.Finding) {
	if len(w.findings) > task.MaxFindings || !slices.Contains(w.findings, f) {
		w.findings = append(w.findings, f)
	}
}

// adviseOnChange tells the worker both ways out. The file may be unknown.
func (w *guardRun) adviseOnChange(file string) string {
	undo := "Undo whatever keeps the base commit's tests from running and passing as they were."
	if i := slices.IndexFunc(w.edits, func(e guard.Edit) bool { return e.Path == file }); i >= 0 && !w.edits[i].Added() {
		undo = fmt.Sprintf("Restore that part of %s as commit %.12s has it. Adding tests is welcome.", file, w.job.Base)
	} else if i >= 0 {
		undo = fmt.Sprintf("Remove that from %s.", file)
	}
	if w.job.Unplanned {
		return undo
	}
	return undo + " If the task needs the change, ask for the exception in your result: " +
		fmt.Sprintf(`"test_changes": [{"path": %q, "reason": "…"}]`, cmp.Or(file, "the test's file"))
}

// Edits returns the changed files with both of their versions, and what the checks reach.
func (r Runner) Edits(ctx context.Context, job Job, checks []task.Check) ([]guard.Edit, *guard.Reach, error) {
	changed, err := r.Repo.Changed(ctx, job.Base, job.Commit)
	if err != nil {
		return nil, nil, fmt.Errorf("guard: list the changed files: %w", err)
	}
	before, err := r.Repo.ReadAll(ctx, job.Base, changed)
	if err != nil {
		return nil, nil, fmt.Errorf("guard: %w", err)
	}
	after, err := r.Repo.ReadAll(ctx, job.Commit, changed)
	if err != nil {
		return nil, nil, fmt.Errorf("guard: %w", err)
	}
	var failed error
	reach := guard.NewReach(slices.Concat(job.Suite.Checks, checks), func(file string) []byte {
		if _, known := before[file]; !known && job.Base != "" {
			text, err := r.Repo.Read(ctx, job.Base, file)
			if err == nil {
				text = append([]byte{}, text...)
			} else if !errors.Is(err, fs.ErrNotExist) {
				failed = fmt.Errorf("guard: read %s: %w", file, err)
			}
			return text
		}
		return before[file]
	})
	edits := make([]guard.Edit, len(changed))
	for i, file := range changed {
		edits[i] = guard.Edit{
			Path: file, Kind: reach.KindOf(file), Before: before[file], After: after[file],
			Granted:   job.grants(file),
			Protected: slices.ContainsFunc(job.Protect, func(glob string) bool { return protects(glob, file) }),
		}
	}
	return edits, reach, failed
}

func (j Job) grants(file string) bool {
	return slices.ContainsFunc(j.Allowed.TestChanges, func(c task.TestChange) bool { return coversFile(c.Path, file) })
}

// spellsOut reports whether an exception names this very file.
func (j Job) spellsOut(file string) bool {
	return slices.ContainsFunc(j.Allowed.TestChanges, func(c task.TestChange) bool { return path.Join(".", c.Path) == file })
}

// changesTo returns the exceptions that cover any of the files.
func (j Job) changesTo(files []string) task.Exceptions {
	return task.Exceptions{TestChanges: slices.DeleteFunc(slices.Clone(j.Allowed.TestChanges), func(c task.TestChange) bool {
		return !slices.ContainsFunc(files, func(file string) bool { return coversFile(c.Path, file) })
	})}
}

// coversFile reports whether an exception's path is the file, a folder above it, or
// a glob for either. A malformed glob covers nothing but its own spelling.
func coversFile(glob, file string) bool {
	glob = path.Join(".", glob)
	return glob == file || glob != "." && doublestar.ValidatePattern(glob) && Touches(glob, []string{file})
}

// protects also takes a bare name or pattern, such as *.sql, to mean any folder.
func protects(glob, file string) bool {
	return coversFile(glob, file) || path.Base(glob) == glob && coversFile(glob, path.Base(file)) && path.Base(file) != glob
}

func editedPaths(edits []guard.Edit, keep func(guard.Edit) bool) []string {
	var files []string
	for _, e := range edits {
		if keep(e) {
			files = append(files, e.Path)
		}
	}
	return files
}

var (
	// linter matches a check that reads the tests and does not run them.
	linter   = lazy.Compile(`^(\S*/)?` + lang.Any(spec.Linter) + `\b[^;&|]*$`)
	coverage = lazy.Compile(`(?i)coverage.*(threshold|not reached|fail.under)|threshold.*coverage`)
)

// runBaseVersions runs the tests as the base commit has them against the new code.
func (w *guardRun) runBaseVersions(ctx context.Context) error {
	edited := editedPaths(w.edits, func(e guard.Edit) bool { return e.OfTests() && !e.Added() && !e.Granted })
	if len(w.base) == 0 || len(edited) == 0 && !w.newFilesMayInterfere() {
		return nil
	}
	findings, onlyNew, err := w.runWithout(ctx, editedPaths(w.edits, w.undone))
	granted := slices.ContainsFunc(w.edits, func(e guard.Edit) bool { return e.Granted && e.OfTests() })
	if err == nil && len(findings) > 0 && (granted || onlyNew && w.buildsNewTests()) {
		// A test that changed by exception, or a new one that the build insists on, may need a new helper or new data.
		findings, _, err = w.runWithout(ctx, editedPaths(w.edits, func(e guard.Edit) bool { return w.undone(e) && !e.Supports() }))
	}
	for _, f := range findings {
		if w.job.Unplanned && len(edited) > 0 {
			w.flag(w.kindOfChange(edited[0]), edited[0], differences(findings)[0])
			break
		}
		w.add(f)
	}
	return err
}

// undone reports whether the run of the base versions leaves an edit out. New
// files go too, since they may clash with the old ones or tamper with them.
func (w *guardRun) undone(e guard.Edit) bool {
	if !e.OfTests() || e.Granted || !e.Added() {
		return e.OfTests() && !e.Granted
	}
	if w.buildsNewTests() && (e.Listed() || e.Kind != guard.Test) {
		return false
	}
	for _, base := range w.base {
		if base.red() && !base.Readable() && len(base.Breakages) == 0 && (e.Kind != guard.Test || !e.AffectsOtherTests() || lang.MeansNoTests(base.Code)) {
			return false // The check may have been waiting for this very file.
		}
	}
	return !w.reach.Named[e.Path]
}

// buildsNewTests reports whether the work's build may list tests that the base commit lacks, and fail without their files.
func (w *guardRun) buildsNewTests() bool {
	return slices.ContainsFunc(w.edits, func(e guard.Edit) bool { return e.ListsTests() && !e.OfTests() }) &&
		slices.ContainsFunc(w.edits, func(e guard.Edit) bool { return e.Listed() && e.OfTests() })
}

// newFilesMayInterfere reports whether new test files could be why the old tests
// pass: they reach beyond themselves, or a red test has turned green beside them.
func (w *guardRun) newFilesMayInterfere() bool {
	suspect := false
	for name, base := range w.base {
		now := w.seen[name]
		suspect = suspect || len(base.Breakages) > 0 || base.Counts().Failed > now.Counts().Failed ||
			base.Unnamed.Passed > 0 && now.Counts().Skipped > base.Counts().Skipped
	}
	return slices.ContainsFunc(w.edits, func(e guard.Edit) bool {
		return w.undone(e) && (suspect && e.Kind == guard.Test || e.AffectsOtherTests())
	})
}

// runWithout judges the work with those files as the base commit has them. It also
// reports whether nothing failed but the build or new tests.
func (w *guardRun) runWithout(ctx context.Context, files []string) (findings []task.Finding, onlyNew bool, err error) {
	comparisons, err := w.tryWithout(ctx, files)
	if broken, ok := errors.AsType[*SetupError](err); ok {
		return w.inBaseVersion(broken.verdict().findings, nil), false, nil
	}
	if err != nil {
		return nil, false, err
	}
	rest := slices.DeleteFunc(slices.Clone(w.edits), func(e guard.Edit) bool { return slices.Contains(files, e.Path) })
	w.noteRestored(files, comparisons)
	onlyNew = true
	for _, t := range comparisons {
		if verdict := t.judge(); verdict.failures > 0 {
			findings = append(findings, w.inBaseVersion(verdict.findings, t.now.Failing())...)
			before := testsByName(w.base[t.check.Name])
			onlyNew = onlyNew && t.now.reportsFailure() && !slices.ContainsFunc(t.now.Failing(), func(test testlog.Test) bool { return before[test.Name].Status != "" })
			continue
		}
		if len(w.findings) == 0 {
			rewritten, err := w.rewritten(ctx, t.check, t.now, rest)
			if err != nil {
				return nil, false, err
			}
			scratch := guardRun{job: w.job, edits: w.edits}
			scratch.object(t.check.Name, rewritten)
			scratch.object(t.check.Name, guard.DiffTests(w.base[t.check.Name].Report, t.now.Report, rest).Objections)
			findings, onlyNew = append(findings, scratch.findings...), onlyNew && len(scratch.findings) == 0
		}
	}
	return findings, onlyNew, nil
}

// tryWithout runs the checks on the work with those files as the base commit has them.
func (w *guardRun) tryWithout(ctx context.Context, files []string) ([]comparison, error) {
	commit, err := w.Repo.Compose(ctx, w.job.Commit, w.job.Base, files)
	if err != nil {
		return nil, fmt.Errorf("guard: %w", err)
	}
	suite := w.through(w.hasBaseVersion)
	seen, err := w.observe(ctx, suite, commit)
	if err != nil {
		return nil, err
	}
	var comparisons []comparison
	for _, c := range slices.DeleteFunc(slices.Clone(suite.Checks), func(c task.Check) bool { return !w.hasBaseVersion(c) }) {
		o := seen[c.Name]
		// Without the new tests, the new code is bound to be less covered.
		if o.Readable() && !o.reportsFailure() && !o.TimedOut && coverage.MatchString(o.Doubt+"\n"+o.Output) {
			o.Code = 0
		}
		t, err := w.compareWithBase(ctx, w.job, suite, c, commit, o)
		if err != nil {
			return nil, err
		}
		comparisons = append(comparisons, t)
	}
	return comparisons, nil
}

func (w *guardRun) hasBaseVersion(c task.Check) bool {
	base := w.base[c.Name]
	return base != nil && (w.job.has(c) || base.Readable() || !base.red()) && (w.seen[c.Name].Readable() || !w.job.onlyLints(c))
}

// through cuts the suite after the last wanted check. The earlier ones may build what it needs.
func (w *guardRun) through(wanted func(task.Check) bool) task.Suite {
	suite := w.suite
	for len(suite.Checks) > 0 && !wanted(suite.Checks[len(suite.Checks)-1]) {
		suite.Checks = suite.Checks[:len(suite.Checks)-1]
	}
	return suite
}

// inBaseVersion rewords the findings of a run of the base versions.
func (w *guardRun) inBaseVersion(findings []task.Finding, failing []testlog.Test) []task.Finding {
	undone := editedPaths(w.edits, w.undone)
	existing := editedPaths(w.edits, func(e guard.Edit) bool { return w.undone(e) && !e.Added() })
	for i, f := range findings {
		file, _, _ := strings.Cut(f.Where, ":")
		if at := slices.IndexFunc(failing, func(t testlog.Test) bool { return cmp.Or(t.Where, t.Name) == f.Where }); at >= 0 && !slices.Contains(undone, file) {
			file = guard.FileOf(failing[at], w.edits)
		}
		if !slices.Contains(undone, file) {
			file = slices.Concat(existing, undone, []string{""})[0]
		}
		findings[i].Problem = "with the tests as the base commit has them, " + f.Problem
		findings[i].Expected = "The new code passes the base commit's tests, without the changes to " +
			task.Clip(strings.Join(undone, ", "), task.MaxLine) + ". " + w.adviseOnChange(file)
	}
	return findings
}
