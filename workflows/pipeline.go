package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

func (t *taskRun) steps() []task.Step {
	if t.aheadOfPlan() {
		return task.Last(t.spec.Pipeline.Steps(task.PipelineQuick), 1)
	}
	return t.spec.Pipeline.Steps(t.status.Pipeline)
}

func (t *taskRun) isQuick() bool { return t.status.Pipeline == task.PipelineQuick }

// producer is the first whose work has not passed yet, or else the worker.
func (t *taskRun) producer() task.Role {
	for _, step := range t.steps() {
		if t.loop(step.Producer).Passed == nil {
			return step.Producer
		}
	}
	return task.Worker
}

// attempts are the latest failed rounds of that producer.
func (t *taskRun) attempts() []task.Attempt { return t.loop(t.producer()).History() }

// choosePipeline settles which steps the task takes. Under auto that needs the
// researcher's result, which then is the first step's candidate.
func (t *taskRun) choosePipeline(ctx workflow.Context) error {
	if t.aheadOfPlan() || t.Verified != nil {
		return nil
	}
	if why := t.spec.NeedsPlan(); why != "" && t.status.Pipeline != task.PipelineFull {
		t.switchToFull(ctx, why)
	}
	if t.status.Pipeline != task.PipelineAuto {
		return nil
	}
	for t.Pending == nil {
		if err := t.loops.next(ctx, t.steps()[0]); err != nil {
			return err
		}
	}
	if t.Pending.Submission.Size == task.Small {
		t.status.switchPipeline(ctx, task.PipelineQuick, "the researcher finds the task small")
	} else {
		t.status.switchPipeline(ctx, task.PipelineFull, "the researcher does not find the task small")
	}
	return nil
}

// switchToFull gives the task research and a plan, after which the worker goes on from
// its checkpoint. Nothing leads back from full, so this happens at most once.
func (t *taskRun) switchToFull(ctx workflow.Context, why string, details ...string) {
	t.reopen(task.Researcher)
	t.Claimed = false
	t.status.switchPipeline(ctx, task.PipelineFull, why, details...)
}

// reopen restarts the loop that is under way, and every loop from that of the
// given producer on.
func (t *taskRun) reopen(from task.Role) {
	t.loop(t.producer()).Restart()
	producers := []task.Role{task.Researcher, task.Planner, task.Worker}
	for _, producer := range producers[slices.Index(producers, from):] {
		t.loop(producer).Restart()
	}
	t.stopProof()
	t.Pending, t.Verified = nil, nil
	if from != task.Worker {
		t.Allowed, t.Recheck = task.Exceptions{}, false
	}
}

func (t *taskRun) prepare(ctx workflow.Context) error {
	if t.Prepared {
		return nil
	}
	if t.baselineStartsEarly(ctx) {
		t.startBaseline(ctx)
	}
	if err := t.prepareWorktree(ctx, t.steps()[0].Producer); err != nil {
		t.dropBaseline(ctx) // or it would report the same fault once that is mended
		return err
	}
	t.Prepared = true
	return nil
}

// baselineStartsEarly reports whether the baseline runs beside the preparation. It has a clone
// of its own, so it need not wait, unless the task may yet move or has a set-up. Two runs
// of that at once may clash over a cache, a port or a lock.
func (t *taskRun) baselineStartsEarly(ctx workflow.Context) bool {
	if !sincePipelines(&t.spec) || t.Behind || t.spec.Shared {
		return false
	}
	return t.spec.Suite.Setup == "" || !since(ctx, "set-ups-take-turns")
}

const checkingBase = "checking the base commit"

// startBaseline checks the base commit while the pipeline goes on.
func (t *taskRun) startBaseline(ctx workflow.Context) {
	if t.Baseline != nil || t.baseline != nil || t.spec.Base == "" || len(t.spec.Suite.Checks) == 0 {
		return
	}
	ctx, t.stopBaseline = workflow.WithCancel(ctx)
	in := activities.BaselineInput{Scope: t.workspace.scope(), Suite: t.spec.Suite, Task: t.spec.Text}
	t.baseline = t.workspace.start(ctx, checkingBase, activities.Baseline.With(in))
}

func (t *taskRun) awaitBaseline(ctx workflow.Context) error {
	running := t.baseline
	if running == nil {
		return nil
	}
	t.baseline = nil
	stage := task.Planner
	if t.isQuick() {
		stage = task.Worker
	}
	t.status.begin(ctx, stage, 0, checkingBase)
	report, err := await[task.CheckReport](ctx, running)
	if err != nil {
		return t.examineFailure(ctx, t.route(checkingBase, "", err))
	}
	t.status.note(ctx, task.EventBaseline, report.Line())
	if len(report.Refusals) > 0 && !t.RefusalsAccepted {
		why := baseRefused
		if !report.Refusals.BySandbox() {
			why = baseDiffers
		}
		evidence := "If that is not the cause, answer instruct to go on as it is.\n" + report.Findings[0].Evidence()
		return needsPerson{report.Refusals.Question(why, evidence)}
	}
	if err := t.examineBaseline(ctx, report); err != nil {
		return err
	}
	t.Baseline = &report
	return nil
}

const (
	baseRefused = "the sandbox keeps a check from passing on the base commit"
	baseDiffers = "a check fails on the base commit, and may pass in your checkout"
)

// dropSideWork ends all that runs beside the pipeline.
func (t *taskRun) dropSideWork(ctx workflow.Context) {
	t.dropBaseline(ctx)
	t.dropProof(ctx)
}

// dropBaseline ends a baseline that is still running. The next one reuses the
// checks that it finished.
func (t *taskRun) dropBaseline(ctx workflow.Context) {
	if t.baseline != nil {
		t.stopBaseline()
		_ = t.baseline.Get(ctx, nil)
		t.baseline = nil
	}
}

// brief is what every agent is told: the task, what was decided about it, and
// the approved documents.
func (t *taskRun) brief(role task.Role, round int) task.Brief {
	b := t.baseBrief(role, round, t.loop(t.producer()))
	b.Support, b.Allowed, b.Baseline = t.Support, t.allowed(), t.Baseline
	b.Amends, b.ByPerson = t.spec.Amends, t.ByPerson
	b.Notes = task.CapFindings(slices.Concat(t.Plan.Notes, t.Research.Notes))
	b.Quick = t.isQuick() || t.aheadOfPlan()
	b.Sizing = role == task.Researcher && t.status.Pipeline == task.PipelineAuto
	if role.Writes() || role == task.WorkValidator || role == task.Reviewer {
		b.Collision = t.Collision
	}
	if role.Produces() || role.Judges() {
		b.Stuck = t.Stuck
	}
	if r := t.status.Rescoped; r != nil && r.Of == t.spec.GuidanceAfter {
		b.Rescoped, b.Task = r, r.Task
	}
	if t.Research.Passed != nil {
		b.Research = t.Research.Passed.Body
	}
	if role == task.Researcher || role == task.Worker && b.Research == "" {
		b.Unseen = t.spec.Unseen
	}
	if t.Plan.Passed != nil {
		b.Plan, b.PlanEdited = t.Plan.Passed.Body, task.PlanEdited(t.Plan.Approvals)
	} else if t.Reopened != nil {
		b.PlanEdited = task.PlanEdited(t.Reopened.Approvals)
	}
	if t.Turn.Ahead() {
		b.Earlier, b.EarlierOmitted = t.Earlier, t.Turn.Omitted
	}
	return b
}

func (t *taskRun) produce(ctx workflow.Context, brief task.Brief) (*candidate, error) {
	c := &candidate{Commit: t.spec.Base}
	if brief.Role.Writes() {
		c.Commit = t.latest()
	}
	result, err := runStage(ctx, t.run, activities.Produce, brief, c.Commit)
	if err != nil {
		return nil, err
	}
	c.Submission, c.Snapshot = result.Submission, result.Snapshot
	if brief.Role.Writes() {
		t.takeSnapshot(c)
	}
	return c, nil
}

// takeSnapshot makes a candidate's files the task's checkpoint.
func (t *taskRun) takeSnapshot(c *candidate) {
	c.Commit = c.Snapshot.Commit
	if c.Snapshot.Stat.Files == 0 {
		c.Commit = t.spec.Base
	}
	t.status.setCheckpoint(c.Commit)
	if c.Submission.Status == task.Submitted {
		t.noteFiles(c)
	}
}

// allowed is what has been granted, and what a follow-up takes over from its task.
func (t *taskRun) allowed() task.Exceptions {
	switch {
	case t.Extension.Work() != "": // a new plan takes nothing away from the branch
		return t.Extension.Before.Exceptions.Plus(t.Allowed)
	case t.spec.Amends != nil:
		return t.Allowed.Plus(task.Exceptions{KnownFailures: t.spec.Amends.Excused})
	default:
		return t.Allowed
	}
}

func (t *taskRun) accept(c *candidate) {
	switch c.Producer {
	case task.Planner:
		t.Allowed, t.Stuck, t.Reopened = c.Submission.Exceptions, nil, nil
	case task.Worker:
		t.Verified = c
	default:
	}
}

// A critic lets a candidate through by returning no rejection.
type critic func(workflow.Context, *taskRun, *candidate) (*rejection, error)

// critics has those that a step can name. Each file adds its own in an init function.
var critics = map[task.Critic]critic{}

func (t *taskRun) review(ctx workflow.Context, name task.Critic, c *candidate) (*rejection, error) {
	rejected, err := t.runCritic(ctx, name, c)
	if rejected != nil {
		t.stopProof()
	}
	return rejected, err
}

func (t *taskRun) runCritic(ctx workflow.Context, name task.Critic, c *candidate) (*rejection, error) {
	if known, ok := critics[name]; ok {
		return known(ctx, t, c)
	}
	for _, reviewer := range t.spec.Pipeline.Reviewers {
		if reviewer.Critic() == name {
			return t.extraReview(ctx, reviewer, c)
		}
	}
	// Passing it over would deliver work with less proof than the task was promised.
	return nil, fault(fmt.Sprintf("the pipeline has a critic %q, which this version of Belay lacks", name),
		"Run the workers with the version that started the task, and approve.")
}

// storeLessons has the librarian distil a task that met trouble. Nothing that happens
// here changes the task's outcome. A user who cancels wants no more money spent, and
// a task that rests has none.
func (t *taskRun) storeLessons(ctx workflow.Context, outcome error) {
	if !t.status.troubled || ctx.Err() != nil || t.Resting {
		return
	}
	brief := t.brief(task.Librarian, 0)
	brief.Ending = &task.Ending{Result: t.status.Result, Commit: t.status.Commit}
	if outcome != nil {
		brief.Ending.Failure = outcome.Error()
	}
	t.status.dropQuestion()
	t.status.do(ctx, task.Librarian.Label())
	t.status.flush(ctx) // the librarian reads the record

	runner := t.agents.runner()
	_, err := runAgent(ctx, &runner, activities.Learn, brief, t.latest())
	t.agents.account(ctx, runner.Usage, runner.Events)
	t.status.warn(ctx, "no lessons were stored", err)
}
