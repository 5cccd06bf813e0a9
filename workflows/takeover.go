package workflows

import (
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
)

// takeover is how far a person has come in taking a task's worktree and handing it back.
type takeover string

const (
	takeoverAsked    takeover = "asked"
	takeoverOpen     takeover = "open"
	takeoverReturned takeover = "returned"
)

// TakeoverFailed begins the warning about a worktree that has not changed hands.
const TakeoverFailed = "the worktree could not be"

// errTakeover means that the worktree has to go to a person, or come back.
var errTakeover = errors.New("the worktree changes hands")

func checkOpen(s task.Status, now takeover) error {
	switch {
	case s.IsProject:
		return errors.New("a project has no worktree to work in; open one of its tasks")
	case s.Result != nil:
		return fmt.Errorf("the work is already delivered; commit on %s yourself, or use belay amend", s.Branch)
	case now == takeoverReturned:
		return errors.New("its worktree is just being taken back; try again")
	default:
		return nil
	}
}

// changeHands does whichever of the two is due. Neither needs an agent, so an open
// question or a pause is not in its way.
func (t *taskRun) changeHands(ctx workflow.Context) error {
	t.dropSideWork(ctx)
	switch {
	case t.user.Takeover == takeoverAsked:
		return t.lend(ctx)
	case t.status.Open:
		return t.takeBack(ctx)
	default:
		t.user.Takeover = "" // it was resumed before it was open
		return nil
	}
}

func (t *taskRun) lend(ctx workflow.Context) error {
	in := activities.LendInput{Scope: t.workspace.scope(), Commit: t.latest(), Interrupted: t.agents.Runs + 1}
	lent, err := call(ctx, t.workspace.Placement, "opening the worktree", activities.Lend, in)
	if temporal.IsCanceledError(err) {
		return err
	}
	if err != nil {
		t.user.Takeover = ""
		t.status.warn(ctx, TakeoverFailed+" opened", err)
		return nil
	}
	t.agents.Runs = max(t.agents.Runs, lent.Runs)
	if lent.Commit != t.latest() {
		t.status.setCheckpoint(lent.Commit)
	}
	t.status.relay(ctx, lent.Events)
	if t.user.Takeover == takeoverAsked {
		t.user.Takeover = takeoverOpen
		t.status.setOpen(ctx, true)
	}
	return nil
}

// takeBack hands the person's files to the worker's critics.
func (t *taskRun) takeBack(ctx workflow.Context) error {
	standing := t.workerCandidate()
	in := activities.TakeBackInput{
		Scope: t.workspace.scope(), From: t.latest(), Round: t.Work.Round + 1, Task: task.Clip(t.spec.Text, task.MaxSummary),
		Submission: task.Submission{Status: task.Submitted, Summary: "A person handed the work in."},
	}
	if standing != nil {
		in.Submission = standing.Submission
	}
	// A cancellation would leave it open whether their work has a checkpoint.
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	back, err := call(disconnected, t.workspace.Placement, "taking the worktree back", activities.TakeBack, in)
	if err != nil {
		t.user.Takeover, t.user.Paused = takeoverOpen, true // their files stay as they are
		t.status.warn(ctx, TakeoverFailed+" taken back", err)
		return nil
	}
	t.user.Takeover = ""
	t.status.relay(ctx, back.Events)
	// Unchanged work that the critics have yet to pass is checked, since what was
	// mended may lie outside the worktree. That is no answer at a gate or at the cap, nor while
	// research or a plan is made for work that has failed.
	q := t.status.Question
	unfinished := standing == nil && back.Snapshot.Stat.Files > 0 && t.producer() == task.Worker
	retries := unfinished && (q == nil || !slices.Contains(append(task.Gates(), task.TopicBudget), q.Topic))
	if back.Edit.Stat.Files > 0 || retries {
		t.submitPersonsWork(ctx, in.Submission, back)
	}
	t.status.setOpen(ctx, false)
	return nil
}

// submitPersonsWork makes it a round of the worker's, which settles whatever the task was stuck on.
func (t *taskRun) submitPersonsWork(ctx workflow.Context, s task.Submission, back activities.TakeBackResult) {
	t.status.dropQuestion()
	t.status.setState(task.Running, "")
	t.Escalation, t.agents.Outage, t.agents.Runs = nil, nil, max(t.agents.Runs+1, back.Runs)
	if r := t.Request; r != nil && r.Question != nil {
		t.request(project.Request{Kind: project.ClaimRequest}) // for no files, so it only takes the other's place
	}
	t.reopen(task.Worker)
	t.Delivery = delivery{Waived: t.Delivery.Waived}
	t.Work.Round, t.Recheck = t.Work.Round+1, false // the work is judged now, and not its plan

	said := "handed the work back unchanged"
	if edit := back.Edit; edit.Stat.Files > 0 {
		t.ByPerson = task.Last(append(t.ByPerson, edit), task.MaxListed)
		said = fmt.Sprintf("edited %s (%s)", task.ListFiles(edit.Files), edit.Stat)
	}
	s.Summary, s.Approach = task.Clip(s.Summary+" The user "+said+".", task.MaxSummary), "a person's own edits"
	c := &candidate{Producer: task.Worker, Round: t.Work.Round, Submission: s, Snapshot: back.Snapshot}
	t.takeSnapshot(c)
	t.status.setCommit("")
	t.status.record(ctx, c.entry(task.EventSubmitted, task.ByPerson, said, nil))
	// With nothing to check it by, it waits in the checkpoint for a plan that declares the checks.
	if t.spec.NoChecks || len(t.spec.Suite.Checks)+len(t.Allowed.Checks) > 0 {
		t.Pending = c
	}
}

// workerCandidate is the work that is before the critics or has passed them, if there is any.
func (t *taskRun) workerCandidate() *candidate {
	if t.Pending != nil && t.Pending.Producer == task.Worker {
		return t.Pending
	}
	return t.Verified
}

// aheadOfPlan reports whether a person has handed in work before there was a plan. It is
// judged as a quick task's is, and only if that fails do the earlier steps go on.
func (t *taskRun) aheadOfPlan() bool {
	return t.ByPerson != nil && t.Plan.Passed == nil && t.workerCandidate() != nil
}
