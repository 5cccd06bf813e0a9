package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
)

// takeFeedback puts an amendment on the pull request's branch as the remote has it. Nobody
// attends it, so it takes no commit that the user has not pushed, and never a new branch.
func (f *FollowUp) takeFeedback(ctx context.Context, work *task.Delivered) error {
	pr := f.Spec.PullRequest
	if pr == nil {
		return errors.New("it has no pull request to take feedback from")
	}
	tip, err := f.remoteTip(ctx, pr.Remote, work.Branch)
	if err != nil {
		return err
	}
	if tip == "" {
		return fmt.Errorf("the branch of its pull request is gone from %s", pr.Remote)
	}
	f.Spec.Text, f.Spec.Into, f.Spec.Base = f.Message, "", tip
	f.Spec.Amends.Feedback = f.Request.Feedback.Bounded(f.secrets.Redact)
	f.Spec.Suite, _ = check.Planned(f.Spec.Suite, work.Result.Exceptions)
	f.Branch, f.Fork, f.Extension = work.Branch, work.Base, &task.Extension{Tip: tip, Before: work.Result}
	if f.Spec.ProjectSpec != nil {
		f.asOneTask()
	}
	return errors.Join(f.followRules(ctx, f.ended.Spec.Base), f.share(ctx, tip))
}

// checkFollowed refuses to land a branch that an amendment from feedback had to leave behind.
func (f *FollowUp) checkFollowed(ctx context.Context, work *task.Delivered, tip task.Commit) error {
	pr := f.Spec.PullRequest
	if pr == nil || !slices.ContainsFunc(f.ended.Status.Amendments, func(a task.Amendment) bool { return a.FromFeedback && a.Commit == work.Commit }) {
		return nil
	}
	if has, err := f.Repo.Contains(ctx, tip, work.Commit); has || err != nil {
		return err
	}
	if pushed, err := f.remoteTip(ctx, pr.Remote, work.Branch); pushed == tip || err != nil {
		return err
	}
	return fmt.Errorf("your %s lacks its pull request's commit %s; check it out, and use git pull %s %s",
		work.Branch, work.Commit.Short(), shell.Word(pr.Remote), shell.Word(work.Branch))
}
