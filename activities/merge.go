package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/workspace"
)

// maxConflicts is how many files with conflicts a result names.
const maxConflicts = 50

// Arrival is a task's verified commit on its way to a target.
type Arrival struct {
	Task   task.ID     `json:"task"`
	Commit task.Commit `json:"commit"`
	Title  string      `json:"title"`
}

// MergeInput asks what a target would be with a batch of commits.
type MergeInput struct {
	Scope  Scope     `json:"scope"`
	Branch string    `json:"branch"`
	Batch  []Arrival `json:"batch"`
}

// MergeResult is the target's Tip, and the Commit that adds the first Merged of the
// batch to it. Conflicts are the files on which the next one stopped.
type MergeResult struct {
	Tip       task.Commit `json:"tip"`
	Commit    task.Commit `json:"commit"`
	Merged    int         `json:"merged"`
	Conflicts []string    `json:"conflicts,omitempty"`
}

// Merge joins a batch to the target's tip, and leaves the target where it is.
func (a *Activities) Merge(ctx context.Context, in MergeInput) (MergeResult, error) {
	return onSite(ctx, a, in.Scope, func(s *site) (result MergeResult, err error) {
		if result.Tip, err = s.tip(ctx, in.Branch); err != nil {
			return result, err
		}
		result.Commit = result.Tip
		for _, next := range in.Batch {
			if err := s.obtain(ctx, next.Task, next.Commit); err != nil {
				return result, err
			}
			message := fmt.Sprintf("Merge %s\n\n%s", next.Task.Branch(), next.Title)
			merged, conflicts, err := s.repo.Merge(ctx, next.Task, result.Commit, next.Commit, message)
			if err != nil {
				return result, err
			}
			if conflicts != nil {
				result.Conflicts = conflicts[:min(len(conflicts), maxConflicts)]
				break
			}
			result.Commit, result.Merged = merged, result.Merged+1
		}
		return result, s.share(ctx, s.Task, "merged", result.Commit)
	})
}

// AdvanceInput asks for a target to move From one commit To another.
type AdvanceInput struct {
	Scope  Scope       `json:"scope"`
	Branch string      `json:"branch"`
	From   task.Commit `json:"from"`
	To     task.Commit `json:"to"`
}

// Advance moves a target by compare-and-swap, and reports whether it now contains
// the commit. It does not if someone else has moved it meanwhile.
func (a *Activities) Advance(ctx context.Context, in AdvanceInput) (bool, error) {
	return onSite(ctx, a, in.Scope, func(s *site) (bool, error) {
		tip, err := s.tip(ctx, in.Branch)
		if err != nil {
			return false, err
		}
		if tip != in.From {
			return s.repo.Contains(ctx, tip, in.To)
		}
		err = s.land(ctx, in.Branch, in.From, in.To)
		if errors.Is(err, workspace.ErrNotFastForward) {
			return false, nil
		}
		return err == nil, err
	})
}

// CatchUpInput asks for a task's work to be moved to the tip of its target.
type CatchUpInput struct {
	Scope  Scope  `json:"scope"`
	Branch string `json:"branch"`
	// Commit is the work so far, or the base.
	Commit task.Commit `json:"commit"`
}

// CatchUpResult is the task's new base, and its work on top of that.
type CatchUpResult struct {
	Base      task.Commit `json:"base"`
	Commit    task.Commit `json:"commit,omitempty"`
	Conflicts []string    `json:"conflicts,omitempty"`
}

// CatchUp moves the work to a new base, with markers where it conflicts. The old
// checkpoints keep their refs.
func (a *Activities) CatchUp(ctx context.Context, in CatchUpInput) (CatchUpResult, error) {
	return onSite(ctx, a, in.Scope, func(s *site) (result CatchUpResult, err error) {
		if result.Base, err = s.tip(ctx, in.Branch); err != nil {
			return result, err
		}
		if result.Base == "" || result.Base == s.Base {
			return CatchUpResult{Base: s.Base, Commit: in.Commit}, nil
		}
		if err := errors.Join(s.repo.Pin(ctx, s.Task, result.Base), s.share(ctx, s.Task, "base", result.Base)); err != nil || in.Commit == s.Base {
			return result, err
		}
		name := fmt.Sprintf("g%d/on-%s", s.Generation, result.Base.Short())
		result.Commit, result.Conflicts, err = s.repo.Transplant(ctx, in.Commit, workspace.Checkpoint{Task: s.Task, Name: name, Base: result.Base})
		if err != nil {
			return result, err
		}
		result.Conflicts = result.Conflicts[:min(len(result.Conflicts), maxConflicts)]
		return result, s.share(ctx, s.Task, name, result.Commit)
	})
}
