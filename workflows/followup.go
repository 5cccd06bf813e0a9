package workflows

import (
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
)

// A follow-up is a new run of a workflow that has ended. Its input carries the progress that
// the last run gives to ProgressQuery, so the id, the timeline and the spending go on.

// reopen readies what tasks and projects have in common.
func (p *Progress) reopen(f task.FollowUp, spec task.Spec) {
	// No librarian has seen the trouble of a run that was cancelled.
	p.Troubled = p.Troubled && f.Kind == task.Retry && p.Status.State == task.Cancelled
	p.Status = p.Status.Reopen(f, spec)
	// An agent run that was interrupted is not continued, since its worktree is gone.
	p.AgentState = AgentState{Runs: max(p.Runs+1, f.Runs), Agents: spec.FirstAgents()}
	p.Paused, p.Takeover, p.Abandoned = false, "", nil
	if f.Kind == task.Amend {
		// What was said so far is in the amendment's background, where the request overrides it.
		p.Guidance, p.Directions, p.Decisions = nil, nil, nil
	}
}

// announce is the first that a follow-up's run does.
func (r *run) announce(ctx workflow.Context, f *task.FollowUp) {
	if f == nil {
		return
	}
	r.status.record(ctx, f.Entry(r.status.Status, r.spec.Into))
	if f.Kind == task.Retry {
		r.user.passOn(ctx, task.Intervention{By: task.Person, Generation: r.status.Generation, Decision: task.Decision{Action: task.Instruct, Instructions: f.Message}})
	}
}

// followUp makes the state of a task that has ended that of one which goes on.
func (t *taskRun) followUp(f task.FollowUp) {
	t.LadderState = LadderState{Escalations: t.Escalations, Support: t.Support}
	t.Membership = Membership{Requests: t.Requests, Alone: t.Alone || f.Kind != task.Retry}
	t.Search = CheckSearch{Asked: t.Search.Asked || t.Search.Open}
	if f.Kind == task.Retry {
		t.retry(f)
		return
	}
	feedback := t.spec.Feedback()
	t.Support, t.Baseline, t.Behind, t.Onto = nil, nil, feedback != nil && feedback.Merge, ""
	t.Generation, t.Extension = Generation{}, f.Extension
	if previous := t.status.Previous; previous != nil {
		t.Granted = previous.Result.StillGranted()
	}
	if f.Kind == task.Land {
		t.takeWholeBranch()
	}
}

// retry keeps what has passed, and gives the stage that stopped all its rounds again.
func (t *taskRun) retry(f task.FollowUp) {
	t.Prepared, t.Claimed, t.Baseline, t.Onto = false, false, nil, f.Onto
	t.Delivery.Refusal, t.Delivery.Rebases = nil, 0
	t.Behind = t.Behind || t.inProject() && t.Verified == nil && t.Pending == nil
	if f.Message != "" || t.Pending == nil && t.Verified == nil {
		t.reopen(t.producer())
	}
}

// takeWholeBranch makes the branch as it stands the verified work, which then only has to land.
func (t *taskRun) takeWholeBranch() {
	e, checks := t.Extension, t.Extension.Before.Checks
	t.Allowed, t.Work.Passed = e.Before.Exceptions, &task.Submission{Status: task.Submitted, Summary: e.Before.Summary}
	t.Granted = e.Before.Granted()
	t.Verified = &candidate{
		Producer: task.Worker, Submission: *t.Work.Passed, Commit: e.Tip, Snapshot: task.Snapshot{Commit: e.Tip, Stat: e.Before.Stat},
		Checks: &checks, Guidance: len(t.user.Guidance), Inherited: true,
		// An amendment has had only the checks whose paths it touches itself.
		Unchecked: checks.Commit != e.Tip || t.status.Amendments != nil,
	}
}

// extending reports whether the work is to go on top of the task's branch.
func (t *taskRun) extending() bool { return t.Extension != nil && !t.Extension.Whole }

// followUp readies a project's tasks: those that missed for a retry, or a new one for an amendment.
func (p *projectRun) followUp(f task.FollowUp) {
	p.Asking, p.Prepared = 0, false
	p.status.forgetTasks()
	if f.Kind == task.Retry {
		p.Scheduler.Retry()
		if p.Pending == nil || f.Message != "" {
			p.Work.Restart()
			p.Pending = nil
		}
		return
	}
	p.Scheduler.AddAmendment(project.AmendmentID(p.spec.ID, p.status.NextAmendment()-1), f.Message, p.spec.Amends)
	p.Own = p.status.Spent.Minus(p.Scheduler.Spent())
}

// retryInput is the input with which a task of the project goes on where it had stopped.
func (p *projectRun) retryInput(ctx workflow.Context, m *project.Member, share task.Budget) (in TaskInput, err error) {
	doing := "taking up " + string(m.Item.ID)
	raw, err := perform(ctx, p.run, doing, activities.Ask, activities.AskInput{Task: m.Item.ID, Query: ProgressQuery})
	if err != nil {
		return in, err
	}
	err = json.Unmarshal(raw, &in) //workflowcheck:ignore
	if err != nil || in.Spec.Project != p.spec.ID || in.Carried == nil {
		return in, fault(doing+" failed", fmt.Sprintf("Its workflow is not that of a task of %s.", p.spec.ID))
	}
	admitted, err := perform(ctx, p.run, doing, activities.Readmit, activities.AdmitInput{Scope: p.workspace.scope(), Spec: task.Spec{ID: m.Item.ID}})
	// A task keeps the cap that it had, as far as the project has that much for it.
	most, had := share.Beyond(m.Spent), in.Carried.Status.Budget.Max(p.spec.Limits.Budget())
	in.FollowUp = &task.FollowUp{
		Kind: task.Retry, At: workflow.Now(ctx), Runs: admitted.Runs,
		Budget: task.Budget{USD: min(most.USD, had.USD), Tokens: min(most.Tokens, had.Tokens)},
	}
	if m.Guidance < len(p.user.Guidance) {
		in.FollowUp.Message = task.Join(p.user.Guidance[m.Guidance:], "\n\n")
	}
	in.Spec = in.Spec.WithAgentsOf(p.spec)
	in.Spec.Notify = p.spec.Notify
	in.Carried.Status.Seal(m.Spent)
	return in, err
}
