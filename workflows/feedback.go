package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// An amendment from feedback has nobody at hand. So it stands on the pull request's branch as
// the remote has it, is delivered by its push, and leaves the user's checkout alone.

func (t *taskRun) proposedBranch() activities.ProposedBranch {
	return activities.ProposedBranch{To: *t.spec.PullRequest, Branch: t.status.Branch, Tip: t.Extension.Tip}
}

// pull is catchUp for such an amendment. It also begins the merge of the base.
func (t *taskRun) pull(ctx workflow.Context) error {
	doing, feedback := "catching up with the pull request", t.spec.Feedback()
	t.status.do(ctx, doing)
	pulled, err := perform(ctx, t.run, doing, activities.Pull, activities.PullInput{
		Scope: t.workspace.scope(), ProposedBranch: t.proposedBranch(), Merge: feedback.Merge, Merged: t.spec.BaseMerge().Commit,
		Commit: t.latest(), Verification: *t.verification(),
	})
	if err != nil {
		return err
	}
	amends := *t.spec.Amends // an activity's input may share it
	amends.Merge = pulled.Merge
	t.spec.Amends, t.Extension.Tip, t.Behind = &amends, pulled.Tip, false
	t.adoptRules(pulled.Rules)
	if pulled.Base != t.spec.Base {
		t.Collision = &task.Collision{From: t.spec.Base, Conflicts: pulled.Conflicts}
		t.spec.Base, t.Baseline = pulled.Base, nil
		t.status.rebase(ctx, t.status.Branch, pulled.Base, pulled.Commit)
		t.moveCandidate(ctx, pulled.CatchUpResult, false)
		t.Work.ForgetCheckpoints()
	}
	if len(feedback.Items) == 0 && pulled.Conflicts == nil && t.Work.Round == 0 && t.Pending == nil && t.Verified == nil {
		t.submitCleanMerge()
	}
	return nil
}

// submitCleanMerge has a merge that no agent has touched pass only the checks and the user's gate.
func (t *taskRun) submitCleanMerge() {
	steps := t.steps()
	passed := slices.DeleteFunc(slices.Clone(steps[len(steps)-1].Critics), func(c task.Critic) bool { return c == task.ByChecks || c == task.LandGate })
	t.Pending = &candidate{
		Producer: task.Worker, Commit: t.spec.Base, Snapshot: task.Snapshot{Commit: t.spec.Base}, Passed: passed,
		Submission: task.Submission{Status: task.Submitted, Summary: "Merged " + t.spec.PullRequest.Base + ", with no conflict."},
	}
}

// coverMerge widens the checks of a merge. The task's base has it already, so no path shows what
// it has changed, and that base has only the branch's side of each conflict for the guard.
func (t *taskRun) coverMerge(in *activities.CheckInput) {
	merge := t.spec.BaseMerge()
	if merge.Commit == "" {
		return
	}
	in.AffectedOnly, in.Suite.Checks = false, slices.Clone(in.Suite.Checks)
	for i := range in.Suite.Checks {
		in.Suite.Checks[i].Paths = nil
	}
	if merge.Theirs != "" {
		in.Branch = &activities.BranchWork{Tip: merge.Theirs, Moved: merge.Theirs, TestChanges: t.allowed().TestChanges}
	}
}

// push is deliver for such an amendment.
func (t *taskRun) push(ctx workflow.Context, c *candidate) (err error) {
	feedback, merge, previous := t.spec.Feedback(), t.spec.BaseMerge(), t.status.Previous
	edited := c.Commit != t.spec.Base
	switch {
	case !edited && merge.Commit == "":
		t.status.leaveAsDelivered(c.Submission.Summary, feedback.Replies(c.Submission, false))
		return nil
	case edited && c.Commit != t.Delivery.Final.Commit:
		return t.finalize(ctx, c)
	}
	doing, commit := "pushing "+t.status.Branch, c.Commit
	t.status.begin(ctx, task.Reviewer, c.Round, doing)
	if merge.Commit != "" {
		in := activities.CommitMergeInput{Scope: t.workspace.scope(), ProposedBranch: t.proposedBranch(), Merged: merge.Commit, Commit: c.Commit}
		if commit, err = perform(ctx, t.run, "committing the merge", activities.CommitMerge, in); err != nil {
			return err
		}
	}
	result := t.resultAt(c, commit, t.Extension.Tip)
	// A cancellation would leave it open whether the branch has moved.
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	pushed, err := perform(disconnected, t.run, doing, activities.Push, activities.PushInput{
		Scope: t.workspace.scope(), ProposedBranch: t.proposedBranch(), Commit: commit, Receipt: result.Receipt, Delivered: previous.Commit, Fork: previous.Base,
	})
	switch {
	case err != nil:
		return err
	case pushed.Moved:
		return t.followTarget(ctx, c, "someone has pushed to "+t.status.Branch)
	case pushed.Closed:
		const why = "The pull request is no longer open, so nothing was pushed."
		t.status.note(ctx, task.EventIgnored, why+" The work is the commit "+commit.Short()+".")
		t.status.leaveAsDelivered(why, feedback.Declined(why))
		return nil
	case pushed.LeftBehind:
		t.status.note(ctx, task.EventMoved, "on the remote only, since your "+t.status.Branch+" is checked out or has commits of its own; use git pull there")
	}
	c.Commit, t.spec.Base = commit, t.Extension.Tip
	t.status.forkAt(pushed.Fork)
	result = t.addToBranch(c, result, pushed.Stat)
	result.PullRequest = previous.Result.PullRequest
	if result.Landed = previous.Result.Landed; result.Landed != "" { // a project's own branch
		result.Tip = commit
	}
	t.status.amendment().Replies = feedback.Replies(c.Submission, edited)
	t.status.setResult(result)
	return nil
}

// leaveAsDelivered ends an amendment that has no commit with the result that the task had.
func (s *tracker) leaveAsDelivered(summary string, replies []task.FeedbackReply) {
	a, previous := s.amendment(), *s.Previous
	a.Summary, a.Replies = summary, replies
	s.setResult(&previous.Result)
	s.Base, s.Commit, s.Checkpoint = previous.Base, previous.Commit, previous.Commit
}

// publishes reports whether the run's end opens or updates a pull request.
func (r *run) publishes() bool {
	return r.spec.PullRequest != nil && (r.spec.Feedback() == nil || r.status.amendment().Commit != "")
}
