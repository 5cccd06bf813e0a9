package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
)

// What has become of a task's branch since it was delivered.

// branchState is where the branch that Belay moves stands, and its tip with all that people
// have added here or on a remote. Both are empty if it was deleted.
type branchState struct{ own, tip task.Commit }

func (f *FollowUp) inspect(ctx context.Context, work *task.Delivered) (b branchState, err error) {
	local, _, err := f.Repo.Branch(ctx, work.Branch)
	var pushed task.Commit
	switch pr := f.Spec.PullRequest; {
	case err != nil:
	case f.Remote != "":
		pushed, err = f.Repo.RemoteClient(f.Remote).Tip(ctx, work.Branch)
		b.own = pushed
	case pr != nil && f.Kind == task.Amend:
		pushed, err = f.remoteTip(ctx, pr.Remote, work.Branch)
		b.own = local
	default:
		b.own = local
	}
	if err != nil || b.own == "" {
		return b, err
	}
	for _, tips := range [][2]task.Commit{{local, pushed}, {pushed, local}} {
		if ahead, err := f.Repo.Contains(ctx, tips[0], tips[1]); ahead || err != nil {
			b.tip = tips[0]
			return b, err
		}
	}
	return b, fmt.Errorf("your %s and the remote's each have commits that the other lacks; merge them, and push the result", work.Branch)
}

// isOn reports whether a target has all of a branch, whose tip is empty if it was deleted.
func (f *FollowUp) isOn(ctx context.Context, target task.Commit, work *task.Delivered, tip task.Commit) (bool, error) {
	// What gc saw holds for a branch that has not moved, even once git has dropped its commits.
	if in := f.ended.Status.Collected.MergedIn; in != "" && (tip == "" || tip == work.Commit) && f.Repo.Has(ctx, in) {
		if has, err := f.Repo.Contains(ctx, target, in); has || err != nil {
			return has, err
		}
	}
	if tip == "" && !f.Repo.Has(ctx, work.Commit) {
		return false, nil
	}
	return f.Repo.HasBranch(ctx, target, work.Base, cmp.Or(tip, work.Commit))
}

func (f *FollowUp) deleted(ctx context.Context, work *task.Delivered) error {
	if !f.Repo.Has(ctx, work.Commit) {
		return fmt.Errorf("its branch was deleted, and git no longer has its commit %s; start a new task with belay run", work.Commit.Short())
	}
	return fmt.Errorf("its branch was renamed, or deleted without being merged; bring it back with: git branch %s %s", shell.Word(work.Branch), work.Commit.Short())
}

// checkSameBranch refuses to go on with an amendment that has no branch to go on, or with a
// landing of what is no longer the branch. That would leave out a commit that a person has
// added, or land one that they have dropped.
func (f *FollowUp) checkSameBranch(ctx context.Context) error {
	e, work := f.ended.Extension, f.ended.Status.Delivered()
	if e == nil || work == nil || f.Spec.Feedback() != nil { // which follows the remote by itself
		return nil
	}
	switch branch, err := f.inspect(ctx, work); {
	case err != nil:
		return err
	case !e.Whole && branch.tip == "":
		return fmt.Errorf("its branch is gone; if you have merged it, give the request to belay amend again, or else bring it back with: git branch %s %s", shell.Word(work.Branch), e.Tip.Short())
	case !e.Whole, branch.tip == "", branch.tip == e.Tip, work.Branch == e.Spare:
		return nil
	}
	return fmt.Errorf("%s has changed since its landing began; to land it as it is now, use belay land %s", work.Branch, f.ID())
}

// chooseStart puts an amendment on top of the branch or, once that is merged, on a new
// one that starts from the target.
func (f *FollowUp) chooseStart(ctx context.Context, work *task.Delivered) error {
	branch, err := f.inspect(ctx, work)
	if err != nil {
		return err
	}
	name, target, err := f.mergeTarget(ctx)
	if err != nil {
		return err
	}
	latest := cmp.Or(branch.tip, work.Commit)
	merged := false
	if target != "" && (latest != work.Base || branch.tip == "" || f.Spec.Into != "") {
		if merged, err = f.isOn(ctx, target, work, branch.tip); err != nil {
			return err
		}
	}
	if merged && branch.tip != "" {
		needed, err := f.needsSnapshot(ctx, work, target)
		if err != nil {
			return err
		}
		merged = !needed
	}
	switch {
	case merged:
		f.Spec.Base, f.Fork = target, target
		if !task.IsOwnBranch(name) {
			f.Spec.Trusted.Base = target
		}
		f.Branch, err = f.newBranch(ctx)
		f.Notice("%s is merged into %s, so the amendment starts from there, on the new branch %s.", work.Branch, name, f.Branch)
		return errors.Join(err, f.noteUndone(ctx, work, name))
	case branch.tip == "":
		return f.deleted(ctx, work)
	}
	f.Spec.Base = branch.tip
	f.Notice("The amendment goes on top of %s, which is at %s.", work.Branch, branch.tip.Short())
	return errors.Join(f.noteUndone(ctx, work, work.Branch), f.extend(ctx, work, branch, target))
}

// noteUndone tells the user and the agents if the branch on which an amendment starts has lost the work.
func (f *FollowUp) noteUndone(ctx context.Context, work *task.Delivered, branch string) error {
	undone, err := f.Repo.Lacks(ctx, f.Spec.Base, work.Base, work.Commit)
	if undone {
		f.Spec.Amends.Undone = work.Commit
		f.Notice("The work so far was reverted or reset on %s. It comes back only if your request says so.", branch)
	}
	return err
}

// landed ends a landing whose target has the branch's commits. That need not mean their changes.
func (f *FollowUp) landed(ctx context.Context, work *task.Delivered, into string, target task.Commit) error {
	undone, err := f.Repo.Lacks(ctx, target, work.Base, work.Commit)
	if undone {
		return fmt.Errorf(`its work was reverted or reset, so %s has nothing that %s lacks; to have it again, use belay amend %s "Bring the work back"`, work.Branch, into, f.ID())
	}
	f.Needless = fmt.Sprintf("%s is merged into %s already.", f.ID(), into)
	return err
}

// extend describes the branch for a run that may only add to it.
func (f *FollowUp) extend(ctx context.Context, work *task.Delivered, branch branchState, target task.Commit) (err error) {
	f.Branch, f.Extension = work.Branch, &task.Extension{Tip: branch.own, Before: work.Result}
	f.Fork, err = f.Repo.Fork(ctx, target, work.Base, branch.tip)
	if err != nil || f.Spec.Into == "" {
		return err
	}
	f.Extension.ByHand, err = f.changedByHand(ctx, work, branch.tip)
	if err == nil {
		f.Extension.Spare, err = f.newBranch(ctx)
	}
	return err
}

// changedByHand lists the files of a person's commits, and what they have folded into the task's.
func (f *FollowUp) changedByHand(ctx context.Context, work *task.Delivered, tip task.Commit) ([]string, error) {
	files, err := f.Repo.ChangedByHand(ctx, f.Fork, tip)
	if err != nil || f.Fork != work.Base || !f.Repo.Has(ctx, work.Commit) {
		return files, err
	}
	folded, err := f.Repo.Changed(ctx, work.Commit, tip)
	return slices.Compact(slices.Sorted(slices.Values(append(files, folded...)))), err
}

// newBranch names one that no branch has, and no task.
func (f *FollowUp) newBranch(ctx context.Context) (string, error) {
	const tries = 100
	for n := range tries {
		id := task.ID(fmt.Sprintf("%s-%d", f.ID(), f.ended.Status.Reopened.Number+2+n))
		taken, err := f.Repo.WithBranch(ctx, []task.ID{id})
		if _, missing := f.store.Task(id).Origin(); err != nil || taken == nil && missing != nil {
			return id.Branch(), err
		}
	}
	return "", fmt.Errorf("too many branches begin with %s-; delete some", f.ID().Branch())
}

// mergeTarget returns the branch into which the task's would be merged. The tip is empty if
// there is none.
func (f *FollowUp) mergeTarget(ctx context.Context) (name string, tip task.Commit, err error) {
	switch pr := f.Spec.PullRequest; {
	case f.Spec.Into != "":
		tip, err = f.targetTip(ctx, f.Spec.Into)
		return f.Spec.Into, tip, err
	case pr != nil:
		tip, err = f.remoteTip(ctx, pr.BaseRemote(), pr.Base)
		return pr.Base + " of " + pr.Repo, tip, err
	}
	if name = f.startBranch(ctx); name != "" {
		tip, _, err = f.Repo.Branch(ctx, name)
	}
	return name, tip, err
}

// startBranch is the one that the task started from. For a task that does not know, or whose
// branch is gone, it is the one that is checked out, if that has the task's base.
func (f *FollowUp) startBranch(ctx context.Context) string {
	first := f.ended.Origin.Spec
	if _, exists, _ := f.Repo.Branch(ctx, first.From); exists {
		return first.From
	}
	current := f.Repo.CurrentBranch(ctx)
	tip, _, _ := f.Repo.Branch(ctx, current)
	if has, _ := f.Repo.Contains(ctx, tip, first.Base); !has && first.Project == "" || task.IsOwnBranch(current) {
		return ""
	}
	return current
}

// isRetired reports whether a project's branch is deleted or merged, so that work which
// landed there would go unseen.
func (f *FollowUp) isRetired(ctx context.Context, branch string) bool {
	tip, _ := f.targetTip(ctx, branch)
	start, _, _ := f.Repo.Branch(ctx, f.startBranch(ctx))
	merged, _ := f.Repo.Contains(ctx, start, tip)
	return merged
}

// targetTip fails for a branch that does not exist, unless a landing gives it its first commit.
func (f *FollowUp) targetTip(ctx context.Context, name string) (tip task.Commit, err error) {
	if err := f.Repo.CheckBranchName(ctx, name); err != nil {
		return "", fmt.Errorf("--into: %w", err)
	}
	if f.Remote != "" {
		tip, err = f.Repo.RemoteClient(f.Remote).Tip(ctx, name)
	} else {
		tip, _, err = f.Repo.Branch(ctx, name)
	}
	switch {
	case err != nil, tip != "", f.ended.Status.Base == "" && f.Repo.CurrentBranch(ctx) == name:
		return tip, err
	case f.Request.Into == "":
		return "", fmt.Errorf("its target %s no longer exists; create it with: git branch %s COMMIT", name, shell.Word(name))
	default:
		return "", f.missingTarget(ctx, name)
	}
}

// remoteTip fetches a branch of one of the repository's remotes, and moves no branch here.
func (d *Draft) remoteTip(ctx context.Context, remote, branch string) (tip task.Commit, err error) {
	var location git.Remote
	location, err = d.Repo.FindRemote(ctx, remote)
	if err == nil && location == "" {
		return "", fmt.Errorf("its pull request needs the remote %s; add it again with git remote add %[1]s URL", remote)
	}
	if err == nil {
		tip, err = d.Repo.RemoteClient(location).Tip(ctx, branch)
	}
	if err != nil {
		return "", fmt.Errorf("the branch %s of %s cannot be read: %w", branch, remote, err)
	}
	return tip, nil
}
