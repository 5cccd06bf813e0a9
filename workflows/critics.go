package workflows

import (
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// The critics that need no person. gates.go has those that do.
func init() {
	critics[task.Critic(task.ResearchValidator)] = judgeAs(task.ResearchValidator)
	critics[task.Critic(task.PlanValidator)] = validatePlanOrRequest
	critics[task.Critic(task.WorkValidator)] = judgeWorkAs(task.WorkValidator)
	critics[task.Critic(task.Reviewer)] = judgeWorkAs(task.Reviewer)
	critics[task.RequireChecks] = requireChecks
	critics[task.ByChecks] = checkWork
}

func judgeAs(role task.Role) critic {
	return func(ctx workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
		return t.loops.judge(ctx, t.brief(role, c.Round), c, c.Submission)
	}
}

func judgeWorkAs(role task.Role) critic {
	return func(ctx workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
		return t.judgeWork(ctx, t.brief(role, c.Round), c)
	}
}

// validatePlanOrRequest has the plan validator rule on a plan, or on the exceptions that
// a worker asks for beyond those that it has.
func validatePlanOrRequest(ctx workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	subject := c.Submission
	if c.Producer == task.Worker {
		subject.Exceptions = subject.Beyond(t.Allowed)
		if subject.Empty() {
			return nil, nil
		}
	}
	return t.loops.judge(ctx, t.brief(task.PlanValidator, c.Round), c, subject)
}

// extraReview runs one of belay.yaml's reviewers, if the change touches its paths.
func (t *taskRun) extraReview(ctx workflow.Context, reviewer task.ExtraReviewer, c *candidate) (*rejection, error) {
	if len(reviewer.Paths) > 0 {
		in := activities.TouchesInput{Scope: t.workspace.scope(), Commit: c.Commit, Held: t.openFiles(c).Held, Globs: reviewer.Paths}
		touched, err := perform(ctx, t.run, "matching the paths of the "+reviewer.Critic().Label(), activities.Touches, in)
		if err != nil || !touched {
			return nil, err
		}
	}
	brief := t.brief(task.Reviewer, c.Round)
	brief.Reviewer = &reviewer
	return t.judgeWork(ctx, brief, c)
}

// requireChecks sends back a plan that would leave the work with nothing to
// verify it, unless the user agreed to that.
func requireChecks(_ workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	if t.spec.NoChecks || len(t.spec.Suite.Checks)+len(c.Submission.Checks) > 0 {
		return nil, nil
	}
	return &rejection{by: task.ByChecks, summary: "the plan declares no checks", findings: []task.Finding{{
		Where:    "checks",
		Problem:  "This repository has no checks yet, and the plan declares none.",
		Expected: `Give "checks": at least one command that runs the new project's tests.`,
	}}}, nil
}

// checkWork runs the checks and the guard on the candidate's commit. Red costs no judge call.
func checkWork(ctx workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	// The critics before this one have granted whatever the worker asked for. That holds
	// for later rounds too, so their approvals are kept with the plan's.
	t.Allowed = t.Allowed.Plus(c.Submission.Exceptions)
	t.Plan.Approvals, c.Approvals = append(t.Plan.Approvals, c.Approvals...), nil
	if c.Commit == "" {
		return &rejection{by: task.ByChecks, summary: "the repository is still empty", findings: []task.Finding{{
			Where: "repository", Problem: "No file was created.", Expected: "Create the files that the plan describes.",
		}}}, nil
	}
	c.Checks = &task.CheckReport{Commit: c.Commit}
	return t.judgeByChecks(ctx, c, affectedPackages)
}

// judgeByChecks leaves a candidate Unchecked if the run was partial, which keeps it from being delivered.
func (t *taskRun) judgeByChecks(ctx workflow.Context, c *candidate, scope checkScope) (*rejection, error) {
	if err := t.runChecks(ctx, c, scope); err != nil {
		return nil, err
	}
	if flaky := c.Checks.Flakes(); len(flaky) > 0 {
		t.status.record(ctx, c.entry(task.EventFlaky, task.ByChecks, "failed, and passed when run again: "+strings.Join(flaky, ", "), nil))
	}
	if !c.Checks.Green() {
		if err := t.askAboutSetup(c); err != nil {
			return nil, err
		}
		return c.redChecks(), nil
	}
	c.Unchecked = c.Checks.IsPartial() || c.Unchecked && scope != allPackages
	c.Notes = append(c.Notes, c.Checks.Findings...)
	t.status.record(ctx, c.greenChecks())
	return nil, nil
}

// recheck runs all checks on a candidate that has passed only a part of them, or whose commit has changed since.
func (t *taskRun) recheck(ctx workflow.Context, c *candidate) (*rejection, error) {
	// No history from before partial reports has one, so this needs no version.
	if partial := c.Checks; partial != nil && partial.IsPartial() {
		c.Notes = slices.DeleteFunc(c.Notes, func(f task.Finding) bool { return slices.Contains(partial.Findings, f) })
		return t.judgeByChecks(ctx, c, allPackages)
	}
	if err := t.runChecks(ctx, c, allPackages); err != nil {
		return nil, err
	}
	c.Unchecked = false
	if !c.Checks.Green() {
		return c.redChecks(), nil
	}
	t.status.record(ctx, c.greenChecks())
	return nil, nil
}

func (c *candidate) greenChecks() task.Entry {
	return c.entry(task.EventPassed, task.ByChecks, c.Checks.Line(), c.Checks.Findings)
}

func (c *candidate) redChecks() *rejection {
	return &rejection{
		by: task.ByChecks, summary: c.Checks.Line(), findings: task.Blockers(c.Checks.Findings),
		failures: c.Checks.Failures, diagnosis: c.Checks.Diagnosis, refusals: c.Checks.Refusals,
	}
}

// environmentFailed reports whether the machine kept the checks from judging the candidate.
func (c *candidate) environmentFailed() bool {
	return c != nil && c.Checks != nil && c.Checks.EnvironmentFailed()
}

// faultWaits is how long a task waits, each time, for a fault of the machine to pass.
var faultWaits = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute}

// checkScope is how much of a monorepo a run of the checks must cover.
type checkScope int

const (
	allPackages checkScope = iota
	affectedPackages
)

// runChecks returns once the result says something about the work. A fault of the
// machine costs no round: it is waited out, or goes to a person.
func (t *taskRun) runChecks(ctx workflow.Context, c *candidate, scope checkScope) error {
	in := t.candidateInput(c)
	in.AffectedOnly = scope == affectedPackages
	// Under --approve exceptions, a person has approved each when it was asked for.
	in.Requested = &task.Requested{Plan: t.plannedExceptions(), Approved: slices.Contains(t.spec.Approve, task.GateExceptions), Wanted: t.wanted(c, scope)}
	if e := t.Extension; e.Work() != "" && !c.Inherited {
		in.Branch = &activities.BranchWork{Tip: e.Tip, Moved: e.Work(), ByHand: e.ByHand, TestChanges: t.allowed().TestChanges}
	}
	t.coverMerge(&in)
	for waits := faultWaits; ; waits = waits[1:] {
		doing := task.InRound("checks", c.Round)
		t.status.begin(ctx, task.Worker, c.Round, doing)
		report, err := call(ctx, t.workspace.Placement, doing, activities.Check, in)
		if err != nil {
			return t.route("running the checks", "", err)
		}
		c.Checks = &report
		if !c.environmentFailed() {
			return nil
		}
		d := report.Diagnosis
		if !d.Transient || len(waits) == 0 {
			return fault("the checks cannot run on this machine as it is", d.Remedy+"\n\n"+d.First)
		}
		if err := t.wait(ctx, waits[0], d.First); err != nil {
			return err
		}
	}
}

// candidateInput has the files that wait for a person's word checked too.
func (t *taskRun) candidateInput(c *candidate) activities.CheckInput {
	in := t.checkInput(c.Commit)
	if held := t.openFiles(c).Held; len(held) > 0 {
		in.Commit, in.Held = c.Snapshot.Commit, held
	}
	return in
}

func (t *taskRun) checkInput(commit task.Commit) activities.CheckInput {
	in := activities.CheckInput{
		Scope: t.workspace.scope(), Suite: t.spec.Suite, Commit: commit, Allowed: t.allowed(), Task: t.spec.Text,
		Protect: t.spec.Protect, Earlier: t.Work.Checkpoints(), Lands: t.spec.Into != "" && !t.spec.NoChecks,
	}
	if byHand := t.Extension.Exceptions(); !byHand.Empty() {
		in.Allowed = in.Allowed.Plus(byHand)
	}
	if t.spec.Amends != nil {
		in.Task = task.Clip(t.spec.Amends.Task, task.MaxEvidence) + "\n\n" + in.Task // the tests that either names
	}
	if t.Collision != nil {
		in.Conflicts = t.Collision.Conflicts
	}
	if merging := t.spec.BaseMerge().Conflicts; merging != nil {
		in.Conflicts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.Conflicts, merging))))
	}
	return in
}

func (t *taskRun) plannedExceptions() task.Exceptions {
	if t.Plan.Passed == nil {
		return task.Exceptions{}
	}
	return t.Plan.Passed.Exceptions
}
