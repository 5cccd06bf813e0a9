package taskenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/check/hook"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/task"
)

// ProposedBranch is the branch of a pull request. An amendment from feedback stands on it as the remote has it.
type ProposedBranch struct {
	To     task.PullRequest `json:"to"`
	Branch string           `json:"branch"`
	// Tip is where it stood when it was last seen.
	Tip task.Commit `json:"tip"`
}

// PullInput asks for an amendment's work to be put on the branch as it is now.
type PullInput struct {
	Scope          `json:"scope"`
	ProposedBranch `json:"proposed"`
	// Merge asks for the pull request's base too, and Merged is its commit that the work has already.
	Merge  bool        `json:"merge,omitempty"`
	Merged task.Commit `json:"merged,omitempty"`
	// Commit is the work so far, or the base.
	Commit       task.Commit       `json:"commit"`
	Verification task.Verification `json:"verification"`
}

// PullResult has the branch's Tip. That is the new base too, unless there is a Merge to make.
type PullResult struct {
	CatchUpResult `json:"moved"`
	Tip           task.Commit    `json:"tip"`
	Merge         task.BaseMerge `json:"merge,omitzero"`
}

// Pull takes in what people have pushed, and the base if that is asked for. A branch that is gone is left to Push.
func (e *Env) Pull(ctx context.Context, in PullInput) (result PullResult, err error) {
	tip, err := e.remoteTip(ctx, in.To.Remote, in.Branch)
	if err != nil {
		return result, err
	}
	result.Tip = cmp.Or(tip, in.Tip)
	result.Base = result.Tip
	if in.Merge {
		if err := e.mergeBase(ctx, in, &result); err != nil {
			return result, err
		}
	}
	if err := errors.Join(e.repo.Pin(ctx, e.Task, result.Base), e.share(ctx, e.Task, "base", result.Base)); err != nil {
		return result, err
	}
	name := fmt.Sprintf("g%d/on-%s", e.Generation, result.Base.Short())
	result.Commit, result.Conflicts = cmp.Or(result.Merge.Marked, result.Base), result.Merge.Conflicts
	if in.Commit != in.Tip {
		var conflicts []string
		result.Commit, conflicts, err = e.repo.Carry(ctx, in.Commit, in.Tip, result.Tip, git.Checkpoint{Task: e.Task, Name: name, Base: result.Base})
		if err != nil {
			return result, err
		}
		result.Conflicts = firstFiles(conflicts)
	}
	var errStat error
	result.Stat, errStat = e.repo.Stat(ctx, result.Base, result.Commit)
	result.Rules, err = e.rulesIfChanged(ctx, in.Verification, result.Base)
	return result, errors.Join(err, errStat, e.share(ctx, e.Task, name, result.Commit))
}

func (e *Env) mergeBase(ctx context.Context, in PullInput, result *PullResult) (err error) {
	base := in.Merged
	if base == "" {
		base, err = e.remoteTip(ctx, in.To.BaseRemote(), in.To.Base)
	}
	if err != nil || base == "" {
		return cmp.Or(err, error(PermanentError{fmt.Errorf("%s has no branch %s to merge", in.To.Repo, in.To.Base)}))
	}
	if has, err := e.repo.Contains(ctx, result.Tip, base); has || err != nil {
		return err
	}
	sides, err := e.repo.MergeSides(ctx, e.Task, result.Tip, base)
	if err != nil {
		return err
	}
	// All the conflicts are named, since only those are searched for markers.
	result.Base, result.Merge = sides.Ours, task.BaseMerge{Commit: base, Conflicts: sides.Conflicts, Marked: sides.Marked, Theirs: sides.Theirs}
	return errors.Join(e.share(ctx, e.Task, "theirs", sides.Theirs), e.share(ctx, e.Task, "marked", sides.Marked))
}

func (e *Env) remoteTip(ctx context.Context, remote, branch string) (task.Commit, error) {
	location, err := e.repo.FindRemote(ctx, remote)
	if err != nil || location == "" {
		return "", cmp.Or(err, error(PermanentError{fmt.Errorf("the pull request needs the remote %s; add it again with git remote add %[1]s URL", remote)}))
	}
	return e.repo.RemoteClient(location).Tip(ctx, branch)
}

// CommitMergeInput asks for a merge of the commit Merged into the branch, with the files of Commit.
type CommitMergeInput struct {
	Scope          `json:"scope"`
	ProposedBranch `json:"proposed"`
	Merged         task.Commit `json:"merged"`
	Commit         task.Commit `json:"commit"`
}

// CommitMerge makes that merge as git merge would, and moves no branch.
func (e *Env) CommitMerge(ctx context.Context, in CommitMergeInput) (task.Commit, error) {
	title := fmt.Sprintf("Merge %s into %s", in.To.Base, in.Branch)
	message := title + "\n\n" + task.Trailer + string(e.Task)
	if in.Commit != e.Base {
		own, err := e.repo.Message(ctx, in.Commit)
		if err != nil {
			return "", err
		}
		message = task.JoinMessages([]string{message, own})
	}
	merge, err := e.repo.CommitMerge(ctx, e.Task, in.Commit, in.Tip, in.Merged, message)
	if err != nil {
		return "", err
	}
	merge, err = e.finalizeMerge(ctx, hook.Change{Branch: in.Branch, Base: in.Tip, Merged: in.Merged, Commit: merge, Setup: e.Setup, Task: title})
	if err != nil {
		return "", err
	}
	return merge, e.share(ctx, e.Task, "final", merge)
}

// PushInput asks for the branch to move from its Tip to a verified commit.
type PushInput struct {
	Scope          `json:"scope"`
	ProposedBranch `json:"proposed"`
	Commit         task.Commit `json:"commit"`
	Receipt        string      `json:"receipt,omitempty"`
	// Delivered is the task's last commit on the branch, and Fork where the branch's own began then.
	Delivered task.Commit `json:"delivered"`
	Fork      task.Commit `json:"fork,omitempty"`
}

// PushResult says that the branch has Moved or its pull request is Closed, so nothing was pushed.
// Otherwise Stat is that of its commits, which begin after Fork.
type PushResult struct {
	Moved  bool          `json:"moved,omitempty"`
	Closed bool          `json:"closed,omitempty"`
	Fork   task.Commit   `json:"fork,omitempty"`
	Stat   task.DiffStat `json:"stat,omitzero"`
	// LeftBehind means that the branch here was the user's to move.
	LeftBehind bool `json:"left_behind,omitempty"`
}

// Push fast-forwards the branch of a pull request that is open. The branch here follows where that is safe.
func (e *Env) Push(ctx context.Context, in PushInput) (result PushResult, err error) {
	if result, err = e.pushOnce(ctx, in); err != nil || result.Moved || result.Closed {
		return result, err
	}
	if has, _ := e.repo.Contains(ctx, in.Commit, in.Delivered); !has && e.repo.Has(ctx, in.Delivered) {
		if err := e.repo.Mark(ctx, e.Task, "rewritten-"+in.Delivered.Short(), in.Delivered); err != nil {
			return result, err
		}
	}
	followed, _ := e.repo.Follow(ctx, in.Branch, in.Delivered, in.Commit) // the work is pushed either way
	result.LeftBehind = !followed
	if e.remote != nil {
		_ = e.remote.Land(ctx, in.Branch, in.Delivered, in.Commit) // it may be the pull request's remote
	}
	target, err := e.remoteTip(ctx, in.To.BaseRemote(), in.To.Base)
	if err != nil {
		return result, err
	}
	result.Fork = in.Fork
	if merged, _ := e.repo.Contains(ctx, target, in.Commit); !merged {
		if result.Fork, err = e.repo.Fork(ctx, target, in.Fork, in.Commit); err != nil {
			return result, err
		}
	}
	result.Stat, err = e.repo.Stat(ctx, result.Fork, in.Commit)
	return result, errors.Join(err, e.annotate(ctx, in.Commit, e.secrets.Redact(in.Receipt)))
}

func (e *Env) pushOnce(ctx context.Context, in PushInput) (PushResult, error) {
	tip, err := e.remoteTip(ctx, in.To.Remote, in.Branch)
	if err != nil || tip == "" {
		return PushResult{Closed: true}, err
	}
	if pushed, err := e.repo.Contains(ctx, tip, in.Commit); pushed || err != nil {
		return PushResult{}, err
	}
	// After a reset the push would be a fast-forward, and bring back what a person has dropped.
	if open, err := e.isOpen(ctx, in.To, in.Branch); err != nil || !open || tip != in.Tip {
		return PushResult{Closed: !open, Moved: open}, err
	}
	if err := e.repo.PushBranch(ctx, in.To.Remote, in.Branch, in.Commit); err != nil {
		if now, unread := e.remoteTip(ctx, in.To.Remote, in.Branch); unread == nil && now != tip && now != in.Commit {
			return PushResult{Moved: true}, nil
		}
		return PushResult{}, errors.New(e.secrets.Redact(err.Error())) // git may quote an address with its password
	}
	return PushResult{}, nil
}

// isOpen reports whether a branch has a pull request that is neither merged nor closed.
func (e *Env) isOpen(ctx context.Context, to task.PullRequest, branch string) (bool, error) {
	client, err := forges.Connect(ctx, e.launch.Env, e.launch.Forges, to.Host)
	if err != nil {
		return false, err
	}
	pulls, err := client.PullRequests(ctx, forge.Repo(to.Repo), forge.Repo(to.Head), branch)
	return slices.ContainsFunc(pulls, func(p forge.PullRequest) bool { return p.State == forge.Open }), err
}
