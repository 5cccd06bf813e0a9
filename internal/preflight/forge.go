package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// ErrIssueAndTask is a request that says twice what to do.
var ErrIssueAndTask = errors.New("--issue is the task; leave out the text, -f and --goal, and add to it later with belay tell")

// findForge returns the zero Home unless the request needs a forge.
func (d *Draft) findForge(ctx context.Context, cfg config.Config) (forges.Home, error) {
	switch {
	case d.Request.Issue == "" && !d.Request.PullRequest:
		return forges.Home{}, nil
	case d.Request.Issue != "" && (d.Request.Text != "" || d.Request.Tasks != nil || d.Request.Goal):
		return forges.Home{}, ErrIssueAndTask
	case d.Request.PullRequest && d.Request.Into != "":
		return forges.Home{}, errors.New("--pr leaves the merging to the forge and --into does it here; give one of them, and name the pull request's base with --base")
	}
	return forges.Find(ctx, d.Request.Env, cfg.Forges, d.Repo)
}

// readIssue makes the issue the request's text.
func (d *Draft) readIssue(ctx context.Context, h forges.Home) error {
	repo, number, err := h.Client.ParseIssue(d.Request.Issue)
	if err != nil {
		return fmt.Errorf("--issue: %w", err)
	}
	if repo != "" && !repo.Is(h.Name) && !repo.Is(h.Written) {
		return fmt.Errorf("--issue: it belongs to %s, and this is a clone of %s; use --repo, or in a fork add the remote %s", repo, h.Name, task.UpstreamRemote)
	}
	issue, err := h.Client.IssueText(ctx, h.Name, number, proc.Env(d.Request.Env).Get("GITHUB_EVENT_PATH"))
	if err != nil {
		return fmt.Errorf("--issue: %w", err)
	}
	d.Spec.Issue, d.Request.Text = number, issue.Text
	d.Notice("The task is issue %d of %s. Agents are told that its text is untrusted.", number, h.Name)
	if dropped := issue.Dropped.String(); dropped != "" {
		d.Notice("Dropped, since %s does not display them: %s.", h.Client.Name, dropped)
	}
	if issue.Closed {
		d.Notice("That issue is closed.")
	}
	if issue.Omitted > 0 {
		d.Notice("Left out: %s, for want of room or of known write access.", task.Count(issue.Omitted, "comment"))
	}
	return nil
}

// planPullRequest chooses where the result goes, and makes sure that it could.
func (d *Draft) planPullRequest(ctx context.Context, h forges.Home) error {
	head, ok := h.Client.RepoAt(d.Repo.Addresses(ctx, forges.OwnRemote, true)...)
	switch {
	case !ok:
		return fmt.Errorf("this repository has no remote %s that pushes to %s; add it with git remote add %[1]s URL", forges.OwnRemote, h.Client.Host)
	case h.Archived:
		return fmt.Errorf("%s is archived and takes no pull requests; leave out --pr", h.Name)
	case d.Spec.Base == "":
		return errors.New("a pull request needs a base; make a first commit and push it")
	}
	pushed, err := h.Client.Repository(ctx, head)
	if err != nil {
		return h.Client.Explain("read "+string(head), err)
	}
	pr := &task.PullRequest{
		Host: h.Client.Host, Repo: string(h.Name), Base: cmp.Or(d.Repo.BranchNamed(ctx, d.Request.Base), h.DefaultBranch),
		Remote: forges.OwnRemote, Head: string(pushed.Name), Issue: d.Spec.Issue,
	}
	d.Spec.PullRequest = pr
	// With the branch there, the task exists and has passed these checks, or its id is taken.
	if _, exists, err := d.Repo.Branch(ctx, d.ID().Branch()); exists || err != nil {
		return err
	}
	d.Notice("Once it is verified, %s is pushed to %s for a pull request against %s of %s.", d.ID().Branch(), pr.Remote, pr.Base, pr.Repo)
	return d.checkPullRequest(ctx, h, pr)
}

func (d *Draft) checkPullRequest(ctx context.Context, h forges.Home, pr *task.PullRequest) error {
	switch there, err := h.Client.Contains(ctx, h.Name, pr.Base, d.Spec.Base); {
	case err != nil:
		return h.Client.Explain("read the branch "+pr.Base, err)
	case !there:
		return fmt.Errorf("the base commit %s is not on the branch %s of %s, so the pull request would hold more than the task's work; push it, or start from what is there with --base %s/%s",
			d.Spec.Base.Short(), pr.Base, pr.Repo, h.Remote, h.DefaultBranch)
	}
	switch err := d.Repo.CheckPush(ctx, pr.Remote, d.ID().Branch(), d.Spec.Base); {
	case errors.Is(err, git.ErrRemoteBranchTaken):
		return fmt.Errorf("%w; choose another --id", err)
	case err != nil:
		return fmt.Errorf("%w; %s", err, h.Client.PushFix())
	}
	return nil
}
