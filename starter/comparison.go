package starter

import (
	"context"
	"io"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
)

// Comparison is a task's change, or a part of it, to be read file by file.
type Comparison struct {
	Change
	ChangeStat
	// Amendment is the number of the one that it keeps to, if any. Merged means that this merged
	// the base, whose own changes are left out.
	Amendment int
	Merged    bool

	repo *git.Repo
}

// LastAmendment returns the latest amendment that has added a commit to a task's work, or nil.
func LastAmendment(status Status) *task.Amendment {
	for i := len(status.Amendments) - 1; i >= 0; i-- {
		if a := &status.Amendments[i]; a.Base != "" && a.Commit != "" && a.Commit != a.Base {
			return a
		}
	}
	return nil
}

// Compare measures the change that Diff writes. It has no commit while the worker has made no checkpoint.
func (c *Client) Compare(ctx context.Context, status Status, caller Caller) (Comparison, error) {
	change, repo, err := c.locateChange(ctx, status, caller)
	comparison := Comparison{Change: change, repo: repo}
	if err == nil && repo != nil {
		comparison.Files, comparison.Stat, err = repo.FileStats(ctx, change.Base, change.Commit)
	}
	return comparison, err
}

// CompareLastAmendment is Compare for what LastAmendment alone has changed.
func (c *Client) CompareLastAmendment(ctx context.Context, status Status, caller Caller) (comparison Comparison, err error) {
	a := LastAmendment(status)
	if a == nil {
		return comparison, preflight.Refuse("%s has delivered no amendment", status.ID)
	}
	comparison.Change, comparison.Amendment = Change{ID: status.ID, Base: a.Base, Commit: a.Commit, Verified: true, State: status.State}, a.Number
	if comparison.repo, err = c.repoWith(ctx, comparison.Change, status.Repo, caller); err != nil {
		return comparison, err
	}
	if comparison.Base, err = comparison.repo.BeforeWork(ctx, a.Base, a.Commit); err != nil {
		return comparison, err
	}
	comparison.Merged = comparison.Base != a.Base
	comparison.Files, comparison.Stat, err = comparison.repo.FileStats(ctx, comparison.Base, a.Commit)
	return comparison, err
}

// WritePatch writes the patch of those paths, or without any of all.
func (c Comparison) WritePatch(ctx context.Context, w io.Writer, paths ...string) error {
	if c.repo == nil {
		return nil
	}
	return c.repo.Diff(ctx, w, c.Base, c.Commit, paths...)
}
