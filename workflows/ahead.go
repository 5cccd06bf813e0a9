package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
)

// PlanAhead is a task's part in a project that plans ahead. internal/project/ahead.go has the project's.
type PlanAhead struct {
	// Turn is the latest. It is nil in any other project.
	Turn *project.Turn `json:"turn,omitempty"`
	// Earlier is what the tasks that it names have said of themselves.
	Earlier []task.EarlierTask `json:"earlier,omitempty"`
	// Resting means that the task may spend nothing before its next turn, and Rests counts how often it has.
	Resting bool `json:"resting,omitempty"`
	Rests   int  `json:"rests,omitempty"`
	// Recheck means that the code or the plans on which its plan rests have changed.
	Recheck bool `json:"recheck,omitempty"`
	// Reopened is what a person had approved, while a recheck has the plan made again.
	Reopened *approvedPlan `json:"reopened_plan,omitempty"`
	// Blocked says why the task must end.
	Blocked string `json:"blocked,omitempty"`
}

type approvedPlan struct {
	Digest    string          `json:"digest"`
	Approvals []task.Approval `json:"approvals,omitempty"`
}

func (t *taskRun) takesTurns() bool { return t.inProject() && t.Turn != nil }

// pendingPlan is the plan that is on its way past the critics, if one is.
func (t *taskRun) pendingPlan() *candidate {
	if t.Pending != nil && t.Pending.Producer == task.Planner {
		return t.Pending
	}
	return nil
}

// validatedPlan is the one that dependants can plan on, whether or not a person has approved it yet.
func (t *taskRun) validatedPlan() *task.Submission {
	if c := t.pendingPlan(); c != nil && slices.Contains(c.Passed, task.Critic(task.PlanValidator)) {
		return &c.Submission
	}
	return t.Plan.Passed
}

// describe answers planQuery.
func (t *taskRun) describe() (task.EarlierTask, error) {
	described := task.EarlierTask{ID: t.spec.ID, Task: t.brief(task.Planner, 0).Task}
	if plan := t.validatedPlan(); plan != nil {
		described.Plan = plan.Body
	}
	return described.Within(1), nil
}

// planned reports whether all that is left to do needs the prerequisites' work. An amendment
// has no plan to make first.
func (t *taskRun) planned() bool {
	return t.workerCandidate() != nil || (t.Plan.Passed != nil || t.spec.Amends != nil) && !t.Recheck
}

// rest gives the task's share back to its project. Until it has work, it needs no worktree either.
func (t *taskRun) rest(ctx workflow.Context) {
	t.dropSideWork(ctx)
	if t.status.Checkpoint == "" {
		t.workspace.release(ctx)
	}
	t.giveUpTurn()
}

func (t *taskRun) giveUpTurn() {
	t.Resting = true
	t.Rests++
}

// askForTurn first lets a plan through that a person has approved, which costs nothing.
func (t *taskRun) askForTurn() {
	if c := t.pendingPlan(); c != nil && slices.Contains(c.Passed, task.PlanGate) {
		t.loops.pass(c)
	}
	request := project.Request{Kind: project.TurnRequest, Planned: t.planned(), Ahead: t.Turn.Ahead()}
	if request.Planned {
		t.status.setStage(task.Worker)
	}
	t.request(request)
}

// takeTurn goes on from whatever has become of the prerequisites since the last turn.
func (t *taskRun) takeTurn(turn *project.Turn) {
	last := t.Turn
	t.Turn, t.Earlier, t.Resting = turn, nil, false
	if last == nil {
		return
	}
	t.Behind = t.Behind || last.Ahead() || t.status.Checkpoint == ""
	revised := last.Ahead() && turn.Revision > last.Revision
	if c := t.pendingPlan(); c != nil && revised {
		t.reopen(task.Planner)
		t.Plan.Draft = c.Submission.Body
	}
	landed := last.Ahead() && !turn.Ahead()
	t.Recheck = (t.Recheck || revised || landed) && t.validatedPlan() != nil && t.workerCandidate() == nil
}

// takeNotice applies what the project says of the prerequisites unasked.
func (t *taskRun) takeNotice(ctx workflow.Context, notice project.Reply) {
	switch {
	case notice.Blocked != "":
		t.Blocked = notice.Blocked
		t.status.dropQuestion()
		t.user.interrupt()
	case t.Resting && t.status.Question != nil:
		t.status.dropQuestion()
		t.status.setState(task.Queued, "")
		t.status.note(ctx, task.EventWaiting, "the question is withdrawn, since the plan of an earlier task has changed")
	}
}

// readEarlierTasks asks the prerequisites for their texts and plans, which are too large
// for the project to carry.
func (t *taskRun) readEarlierTasks(ctx workflow.Context) error {
	if !t.Turn.Ahead() {
		return nil
	}
	for _, id := range t.Turn.Earlier[len(t.Earlier):] {
		doing := "reading the plan of " + string(id)
		t.status.do(ctx, doing)
		raw, err := perform(ctx, t.run, doing, activities.Ask, activities.AskInput{Task: id, Query: planQuery})
		if err != nil {
			return err
		}
		var earlier task.EarlierTask
		if err := json.Unmarshal(raw, &earlier); err != nil { //workflowcheck:ignore
			return fault(doing+" failed", err.Error())
		}
		t.Earlier = append(t.Earlier, earlier.Within(len(t.Turn.Earlier)))
	}
	return nil
}

// recheckPlan has the plan validator rule once more on an approved plan. Only if that
// rejects it does it go back to the planner, and so to a person.
func (t *taskRun) recheckPlan(ctx workflow.Context) error {
	c := &candidate{Producer: task.Planner, Round: t.Plan.Round, Submission: *t.Plan.Passed, Commit: t.spec.Base}
	brief := t.brief(task.PlanValidator, c.Round)
	brief.Plan, brief.Allowed, brief.Recheck, brief.Collision = "", task.Exceptions{}, true, t.Collision
	r, err := t.loops.judge(ctx, brief, c, c.Submission)
	if err != nil {
		return err
	}
	t.Recheck = false
	if r == nil {
		t.Plan.Notes, t.Plan.Approvals = task.CapFindings(slices.Concat(c.Notes, t.Plan.Notes)), append(t.Plan.Approvals, c.Approvals...)
		return nil
	}
	byPerson := slices.DeleteFunc(slices.Clone(t.Plan.Approvals), func(a task.Approval) bool { return a.By != task.Person })
	t.Reopened = &approvedPlan{Digest: c.Submission.PlanDigest(), Approvals: byPerson}
	t.reopen(task.Planner)
	t.loops.reject(ctx, c, r)
	return nil
}

// approvedAlready reports whether the plan has come back as a person had approved it.
func (t *taskRun) approvedAlready(c *candidate) bool {
	return t.Reopened != nil && c.Producer == task.Planner && t.Reopened.Digest == c.Submission.PlanDigest()
}

func (t *taskRun) checkAnswer(a task.Answer, s task.Status) error {
	if a.Base != "" && t.Turn.Ahead() {
		return fmt.Errorf("the task moves onto %s once its prerequisites have landed there; leave out --base", t.spec.Into)
	}
	return a.Check(s)
}

// takeTurnReply ends a task whose project has, since nothing is set aside for it any more.
func (t *taskRun) takeTurnReply(reply *project.Reply) error {
	if reply.Turn == nil {
		return errors.New("it cannot go on, since " + reply.Refused)
	}
	t.status.setBudget(reply.Cap)
	t.takeTurn(reply.Turn)
	return nil
}
