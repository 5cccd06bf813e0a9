package workflows

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
)

// Task carries one task from its text to a verified branch.
func Task(ctx workflow.Context, in TaskInput) (task.Status, error) {
	t := newTaskRun(ctx, in)
	if err := t.listen(ctx); err != nil {
		return t.status.Status, err
	}
	t.announce(ctx, in.FollowUp)
	var outcome error
	for t.status.Result == nil && outcome == nil {
		outcome = t.advance(ctx)
	}
	t.dropSideWork(ctx)
	outcome = t.drainToContinue(ctx, outcome)
	if errors.Is(outcome, errContinue) {
		return t.status.Status, workflow.NewContinueAsNewError(ctx, TaskType, t.nextInput())
	}
	t.storeLessons(ctx, outcome)
	return t.finish(ctx, outcome)
}

// advance works until something stops the task, and hands that to the cheapest layer
// that can mend it. Once that has, the pipeline is entered again.
func (t *taskRun) advance(ctx workflow.Context) error {
	var isStuck stuck
	var asks needsPerson
	switch err := t.proceed(ctx, t.next); {
	case errors.Is(err, errInterrupted):
		t.dropSideWork(ctx)
	case errors.Is(err, errNewChecks):
	case errors.Is(err, errTakeover):
		return t.changeHands(ctx)
	case errors.As(err, &isStuck) && t.isQuick():
		t.switchToFull(ctx, isStuck.Reason, isStuck.Questions...)
		t.Stuck = t.withEvidence(isStuck.Escalation, task.Worker)
	case errors.As(err, &isStuck):
		t.escalate(ctx, isStuck.Escalation)
	case errors.As(err, &asks):
		t.askPersonOrProject(ctx, asks.Question)
	case overBudget(err):
		t.askPersonOrProject(ctx, t.agents.budgetQuestion(t.attempts()))
	default:
		return err
	}
	return nil
}

// next takes up whatever the task waits for, or else the pipeline.
func (t *taskRun) next(ctx workflow.Context) error {
	switch {
	case t.Blocked != "":
		return errors.New(t.Blocked)
	case t.Request != nil:
		return t.awaitProject(ctx)
	case t.Resting:
		t.askForTurn()
		return nil
	case t.Escalation != nil:
		return t.runLadder(ctx) // Coordinator → ProjectManager → Overseer
	case t.Turn.Ahead() && t.planned():
		t.rest(ctx)
		return nil
	default:
		return t.runPipeline(ctx)
	}
}

// runPipeline takes the task through its steps, which task.NewPipeline lists, and
// delivers the work. What has passed already is skipped.
func (t *taskRun) runPipeline(ctx workflow.Context) error {
	if t.Onto != "" { // first, since the set-up may be what the new base mends
		if err := t.catchUp(ctx); err != nil {
			return err
		}
	}
	if t.Verified != nil && t.Verified.Inherited && !t.Behind {
		return t.deliver(ctx) // which needs no worktree
	}
	if err := t.settleChecks(ctx); err != nil {
		return err
	}
	if err := t.prepare(ctx); err != nil {
		return t.examineFailure(ctx, err)
	}
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	t.startBaseline(ctx)
	if err := t.readEarlierTasks(ctx); err != nil {
		return err
	}
	if err := t.choosePipeline(ctx); err != nil {
		return err
	}
	if t.aheadOfPlan() && t.Pending != nil {
		if err := t.awaitBaseline(ctx); err != nil {
			return err
		}
		return t.loops.next(ctx, t.steps()[0]) // one critic at a time, since a rejection changes the steps
	}
	for _, step := range t.steps() {
		if step.Producer != task.Researcher {
			if err := t.awaitBaseline(ctx); err != nil {
				return err
			}
		}
		if step.Producer == task.Worker && t.Recheck {
			return t.recheckPlan(ctx)
		}
		if step.Producer == task.Worker && (t.Turn.Ahead() || t.claimPlannedFiles()) {
			return nil // to wait for the project
		}
		if err := t.loops.converge(ctx, step); err != nil {
			return err
		}
	}
	return t.deliver(ctx)
}

// listen serves the queries, the Updates and the signals for as long as the run lasts.
func (t *taskRun) listen(ctx workflow.Context) error {
	ctx = t.startBackground(ctx)
	err := t.user.serve(ctx, t, func() task.Status { return t.status.Status })
	onSignal(ctx, t.mail, replySignal, t.takeReply)
	onSignal(ctx, t.mail, landingSignal, t.takeLanding)
	err = errors.Join(err, workflow.SetQueryHandler(ctx, planQuery, t.describe))
	return errors.Join(err, workflow.SetQueryHandler(ctx, ProgressQuery, func() (TaskInput, error) { return t.nextInput(), nil }))
}

// TaskInput starts a task, or continues it as new.
type TaskInput struct {
	Spec task.Spec `json:"spec"`
	// Searchable says that the server knows Belay's search attributes.
	Searchable bool `json:"searchable,omitempty"`
	// Guidance is what the user had told the task's project before it started.
	Guidance []string `json:"guidance,omitempty"`
	// Carried is nil in a task's first run.
	Carried *TaskProgress `json:"carried,omitempty"`
	// FollowUp is set when that is the progress of a run that has ended.
	FollowUp *task.FollowUp `json:"follow_up,omitempty"`
	// Turn is set when a project that plans ahead starts the task, or takes it up again.
	Turn *project.Turn `json:"turn,omitempty"`
}

// TaskProgress is all of a task that survives continue-as-new.
type TaskProgress struct {
	Progress
	TaskState
}

// TaskState is what a task keeps beside the Progress that a project has too.
type TaskState struct {
	Baseline *task.CheckReport `json:"baseline,omitempty"`
	// RefusalsAccepted means that a person has said to go on with a baseline that the sandbox keeps red.
	RefusalsAccepted bool `json:"refusals_accepted,omitempty"`
	// Search is for checks that can run the tests.
	Search CheckSearch `json:"search,omitzero"`
	// Tickets counts the task's visits to the merge queue. Behind means that it must
	// move to its target's tip before it goes on.
	Tickets int  `json:"tickets,omitempty"`
	Behind  bool `json:"behind,omitempty"`
	// Onto is a base that a person has told it to move to.
	Onto task.Commit `json:"onto,omitempty"`
	// Extension is set while its branch has work of an earlier run.
	Extension *task.Extension `json:"extension,omitempty"`

	LadderState
	Membership
	PlanAhead `json:"ahead,omitzero"`
	Generation
}

// Generation is the part of a task's state that a re-creation discards.
type Generation struct {
	Prepared bool `json:"prepared,omitempty"`
	Loops
	// Stuck is how the task got stuck while it was quick, until it has a plan.
	Stuck *task.Escalation `json:"stuck,omitempty"`

	// Allowed is what the plan validator has granted.
	Allowed task.Exceptions `json:"allowed,omitzero"`
	// Granted is what a person has, as task.Grant words it.
	Granted []string `json:"granted,omitempty"`
	// Files is what a person has said of the files that git ignores, and Undelivered
	// what the worker has edited inside submodules.
	Files       task.FileChoices `json:"files,omitzero"`
	Undelivered []string         `json:"undelivered,omitempty"`
	// ByPerson is what a person has changed in the worktree.
	ByPerson []task.PersonEdit `json:"by_person,omitempty"`
	// Verified is the work that has passed every critic.
	Verified *candidate `json:"verified,omitempty"`
	Delivery delivery   `json:"delivery,omitzero"`

	// Claimed means that the project has been told which files the task will change.
	Claimed   bool            `json:"claimed,omitempty"`
	Collision *task.Collision `json:"collision,omitempty"`
}

// taskRun is one run of the Task workflow.
type taskRun struct {
	*run
	TaskState
	loops loopRunner

	// baseline is the checks on the base commit, while they run beside the pipeline.
	baseline     workflow.Future
	stopBaseline workflow.CancelFunc
	// proof is the latest run of the mutants.
	proof *proofRun
	// reported is what the project was last told, and landing the merge queue's answer.
	reported reportKey
	landing  *task.Landing
}

func newTaskRun(ctx workflow.Context, in TaskInput) *taskRun {
	carried := in.Carried
	if carried == nil {
		carried = &TaskProgress{Progress: newProgress(ctx, in.Spec, in.Guidance)}
	}
	if in.FollowUp != nil {
		carried.reopen(*in.FollowUp, in.Spec)
	}
	t := &taskRun{run: newRun(in.Spec, in.Searchable, carried.Progress), TaskState: carried.TaskState, stopBaseline: func() {}}
	t.loops = loopRunner{Loops: &t.Loops, host: t, limits: in.Spec.Limits}
	t.workspace.files = &t.Files
	t.status.onPublish = t.reportToProject
	t.Pending.nameCleared(t.steps()...)
	t.Verified.nameCleared(t.steps()...)
	if t.Verified != nil && t.Delivery.Unchecked {
		t.Verified.Unchecked, t.Delivery.Unchecked = true, false
	}
	if in.FollowUp != nil {
		t.followUp(*in.FollowUp)
	}
	if in.Turn != nil {
		t.Rests, t.Blocked = 0, ""
		t.takeTurn(in.Turn)
	}
	return t
}

func (t *taskRun) nextInput() TaskInput {
	return TaskInput{Spec: t.spec, Searchable: t.status.searchable, Carried: &TaskProgress{t.progress(), t.TaskState}}
}

// latest is the worker's last checkpoint, or else what it starts from.
func (t *taskRun) latest() task.Commit {
	return cmp.Or(t.status.Checkpoint, t.Extension.Work(), t.spec.BaseMerge().Marked, t.spec.Base)
}
