// Package check finds out how a repository is verified, runs those checks on a
// commit, and judges the result against the base commit.
//
// The three steps stay apart. Detect reads a tree. A Runner executes, and keeps
// what it saw as one observation for each check and commit. Judging is a pure
// function of observations, so a changed exception costs no second run.
// What is particular to a language or a test runner comes from package lang.
package check

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belay/belay/internal/check/setups"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/git/relink"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// Runner runs a task's checks, one at a time.
type Runner struct {
	Repo Repo
	// Clone is a private checkout that only checks use.
	Clone *git.Clone
	Env   proc.Env
	Owner proc.Owner
	// Sandbox confines set-up and checks, unless it is nil.
	Sandbox Sandbox
	// User is needed where there is a Sandbox.
	User User
	// Relink keeps commands from reaching the user's checkout in the Clone's place. It may be nil.
	Relink *relink.Clone
	// Timeout bounds set-up, and each check that has no timeout of its own.
	// Zero means the default limit.
	Timeout time.Duration
	// Record is the task's record folder. Logs and results go under checks/ in it.
	Record string
	// Scratch is a folder outside the checkout that lasts as long as the Clone.
	Scratch string
	// Setups, if set, shares set-up with other clones.
	Setups *setups.Clone
	// Baselines, if set, shares baselines with the tasks that have the same EnvKey,
	// which stands for all that a check can see beside the commit.
	Baselines *BaselineCache
	EnvKey    string
	// Task is the task's text, for Baseline: an optional check that it names is taken although it is red.
	Task string

	// trusted is set for a run of the owner's own code.
	trusted bool
	// watched are files of which a run notes whether it changed them.
	watched []string
}

// Job asks whether a commit is good.
type Job struct {
	Suite        task.Suite
	Base, Commit task.Commit
	// Allowed holds the exceptions that the plan validator approved.
	Allowed task.Exceptions
	// Requested, if set, has the report list what only a person may grant: the exceptions on
	// which a green one rests, or the requested set-up whose patches would turn a red one green.
	Requested *task.Requested
	// Task is the task's text. A test that it names is never excused.
	Task string
	// Protect lists the user's globs of files that change only by exception.
	Protect []string
	// Earlier are the rounds on which the checks have run before, oldest first.
	Earlier []task.Checkpoint
	// VerdictOnly spares a red report the runs that its diagnosis would take.
	VerdictOnly bool
	// AffectedOnly lets a monorepo's packages wait that the change cannot affect. The caller must
	// then follow a Partial report with a whole one.
	AffectedOnly bool
	// Unplanned marks a change that no plan has asked exceptions for. What one could have
	// allowed is then a flag, and not a finding, and Task is only its author's claim.
	Unplanned bool

	// linters are the optional checks that run no tests.
	linters []task.Check
	// claim is what the change says that it does. Only a person's Task can also ask for something.
	claim string
	// Delegated means that a calling agent wrote Task, so naming a file there spares no grant.
	Delegated bool
}

// Baseline runs every check on the base commit. Broken set-up is a *SetupError,
// and a check that no change could make run is a *MissingProgramError. The report has
// only the refusals that seem to be why it is red, and such a run is not recorded.
func (r Runner) Baseline(ctx context.Context, suite task.Suite, base task.Commit) (task.CheckReport, error) {
	if base == "" {
		return task.CheckReport{}, nil
	}
	suite, err := r.settle(ctx, suite, base, r.Task)
	if err != nil {
		return task.CheckReport{}, err
	}
	r.running(suite, base).reuseBaseline(ctx, suite, base)
	seen, err := r.observe(ctx, suite, base)
	if err != nil {
		return task.CheckReport{}, err
	}
	var verdicts []checkVerdict
	for _, c := range suite.Checks {
		if program := r.missingProgram(c, seen[c.Name]); program != "" {
			return task.CheckReport{}, &MissingProgramError{Check: c, Program: program}
		}
		verdict := comparison{check: c, now: seen[c.Name]}.judge()
		verdict.refusals = r.unexcusedRefusals(ctx, suite, c, seen[c.Name]).Causes()
		if len(verdict.refusals) == 0 && r.isUnexpected(suite, c, seen[c.Name]) {
			if verdict.refusals, err = r.blameVariables(ctx, suite, c, base, seen[c.Name]); err != nil {
				return task.CheckReport{}, err
			}
		}
		verdicts = append(verdicts, verdict)
	}
	report := newReport(base, verdicts)
	report.LeftOut = suite.LeftOut
	if len(report.Refusals) > 0 {
		return report, r.forget(ctx, suite, base)
	}
	report.Unreached, err = r.unreached(ctx, suite, base, seen)
	return report, err
}

// Verify runs the checks that the change touches and judges them. A red check,
// a timeout and broken set-up are results; an error means that there is none.
func (r Runner) Verify(ctx context.Context, job Job) (task.CheckReport, error) {
	if job.claim = job.stated(); job.Unplanned {
		job.Task = ""
	}
	job, err := r.settleJob(ctx, job)
	if err != nil {
		return task.CheckReport{}, err
	}
	suite, replaced := Planned(job.Suite, job.Allowed)
	v, err := r.verifyAffected(ctx, suite, job)
	if err != nil {
		return task.CheckReport{}, err
	}
	rep := v.outcome
	rep.Replaced, rep.LeftOut = replaced, suite.LeftOut
	if !rep.Green() {
		return v.blameSetup(ctx, rep)
	}
	if rep.IsPartial() {
		return rep, nil
	}
	if rep.Unreached, err = r.unreached(ctx, suite, job.Commit, v.first); err != nil {
		return rep, err
	}
	rep, err = v.requireNamedTests(ctx, rep)
	if err == nil && rep.Green() && job.Requested != nil && !job.Allowed.Empty() {
		rep.Grants, err = v.findGrants(ctx, rep)
	}
	rep.Grants = append(rep.Grants, v.noWorkGrants(rep)...)
	if rep.Green() && job.Requested != nil {
		rep.Grants = append(rep.Grants, v.movedTargets...)
	}
	return rep, err
}

// stated is what the work is said to do.
func (j Job) stated() string {
	if j.Requested != nil && !j.Unplanned {
		return cmp.Or(j.Requested.Wanted, j.Task)
	}
	return j.Task
}

// verification is a report, and what it was made from.
type verification struct {
	outcome task.CheckReport
	// first holds the first run of each check that was due, with its flakes. It is nil if set-up failed.
	first map[string]*observation
	*guardRun
}

func (r Runner) verify(ctx context.Context, suite task.Suite, job Job) (*verification, error) {
	due, err := r.due(ctx, suite, job)
	if err != nil {
		return nil, err
	}
	v := &verification{guardRun: &guardRun{Runner: r, job: job, suite: due}}
	// The guard reads only commits, so it can do that while the checks run.
	var reading sync.WaitGroup
	var readErr error
	reading.Go(func() { v.edits, v.reach, readErr = r.Edits(ctx, job, due.Checks) })
	v.first, err = r.observe(ctx, due, job.Commit)
	reading.Wait()
	err = cmp.Or(err, readErr)
	if broken, ok := errors.AsType[*SetupError](err); ok {
		v.outcome, err = newReport(job.Commit, []checkVerdict{broken.verdict()}), nil
	} else if err == nil {
		err = v.judgeAll(ctx, suite)
	}
	if err == nil && !v.outcome.Green() && !job.VerdictOnly {
		v.outcome.Diagnosis, err = r.diagnose(ctx, job, suite, v.seen, v.outcome)
	}
	return v, err
}

// judgeAll makes the report of the first runs, with the guard's findings.
func (v *verification) judgeAll(ctx context.Context, suite task.Suite) (err error) {
	v.seen = map[string]*observation{}
	var verdicts []checkVerdict
	for _, c := range suite.Checks {
		t, err := v.compareWithBase(ctx, v.job, v.suite, c, v.job.Commit, v.first[c.Name])
		if err != nil {
			return err
		}
		if t.now != nil {
			v.seen[c.Name] = t.now
		}
		verdicts = append(verdicts, t.judge())
	}
	v.outcome, err = v.review(ctx, newReport(v.job.Commit, verdicts))
	return err
}

// compareWithBase gathers what the judgement of a check on a commit needs. A red one costs
// a look for flakes, and the base commit's result.
func (r Runner) compareWithBase(ctx context.Context, job Job, suite task.Suite, c task.Check, commit task.Commit, o *observation) (comparison, error) {
	t := comparison{
		check: c, now: o, known: job.Suite.Excusable(job.Allowed.KnownFailures...), text: job.Task,
		planned: !job.has(c), testsMayChange: len(job.Allowed.TestChanges) > 0,
	}
	if o == nil || !o.red() || o.TimedOut && !o.reachedEnd() {
		return t, nil
	}
	base, err := r.onBase(ctx, job, c)
	if err != nil {
		return t, err
	}
	t.base = base
	t.now, t.flaky, err = r.discountFlakes(ctx, job, suite, commit, t)
	return t, err
}

// onBase returns what the check does on the base commit, or nil if it cannot
// run there.
func (r Runner) onBase(ctx context.Context, job Job, c task.Check) (*observation, error) {
	if job.Base == "" {
		return nil, nil
	}
	suite := task.Suite{Setup: cmp.Or(job.Allowed.Setup, job.Suite.Setup), Checks: []task.Check{c}}
	if job.has(c) {
		suite = r.afterBuilds(ctx, job.Suite, c, job.Base)
	}
	seen, err := r.observe(ctx, suite, job.Base)
	if errors.As(err, new(*SetupError)) {
		return nil, nil
	}
	return seen[c.Name], err
}

func (r Runner) timeout(own task.Duration) time.Duration {
	return cmp.Or(time.Duration(own), r.Timeout, time.Duration(task.DefaultLimits().CheckTimeout))
}

// Repo reads and composes commits. Its methods may be called while another runs.
type Repo interface {
	// Changed lists the paths that differ. The commit from may be empty.
	Changed(ctx context.Context, from, to task.Commit) ([]string, error)
	// Compose returns onto with the given files as from has them, or without
	// them where from has none. The same arguments give the same commit.
	Compose(ctx context.Context, onto, from task.Commit, paths []string) (task.Commit, error)
	// Read returns a file of a commit, or an error that wraps fs.ErrNotExist.
	Read(ctx context.Context, commit task.Commit, path string) ([]byte, error)
	// ReadAll returns those of the files that the commit has, none of them nil. It
	// may cut a large one short. The commit may be empty.
	ReadAll(ctx context.Context, commit task.Commit, paths []string) (map[string][]byte, error)
	// ReadRegular is ReadAll without links, submodules and the files that it would cut short.
	ReadRegular(ctx context.Context, commit task.Commit, paths []string) (map[string][]byte, error)
	// TreeID is the same for commits that have the same files.
	TreeID(ctx context.Context, commit task.Commit) (string, error)
	// Patch returns the hunks of one file, with no lines of context.
	Patch(ctx context.Context, from, to task.Commit, path string) (string, error)
	// Rewrite returns onto with new contents for files that it has.
	Rewrite(ctx context.Context, onto task.Commit, contents map[string]string) (task.Commit, error)
	// Stat measures a change.
	Stat(ctx context.Context, from, to task.Commit) (task.DiffStat, error)
}
