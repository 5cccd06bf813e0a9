package gc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// giveUpWorktree is the only way to lose one that holds the last copy of its work.
const giveUpWorktree = "delete that folder to give it up"

func (c *collector) worktree(id task.ID) string {
	return git.WorktreeIn(filepath.Join(c.store.WorkDir(id), record.AgentsClone))
}

// removeClones keeps what is only in a task's worktree or its TODO.md, and then removes its
// clones. It reports whether the worktree had work of the task's own.
func (c *collector) removeClones(ctx context.Context, t *candidate) (salvaged bool, err error) {
	dir, spec, unfinished := c.store.WorkDir(t.id), t.origin.Spec, t.status.State != task.Done
	if c.DryRun {
		if exists(c.worktree(t.id)) && !t.repo.Has(ctx, t.status.Base) {
			return false, fmt.Errorf("%w; its work is in %s", git.ErrOnlyCopy, c.worktree(t.id))
		}
		return exists(dir) && unfinished, nil
	}
	if t.repo == nil {
		return false, os.RemoveAll(dir)
	}
	point := git.Checkpoint{Task: t.id, Name: "leftover", Base: t.status.Base, Message: task.UnfinishedMessage, Text: spec.Text}
	agents := filepath.Join(dir, record.AgentsClone)
	own, _ := config.Load(c.Env, "") // broken settings must not keep work from being saved
	point.Kept = &git.KeptStore{
		Dir: t.rec.KeptDir(), Secrets: t.repo.Secrets(ctx, secret.Gather(c.Env, own.SecretVariables(), t.repo.Root(), spec.Copy), t.status.Base, spec.Text, agents),
		Record: func(k task.Kept) error {
			c.result.Saved = append(c.result.Saved, KeptWork{t.id, k})
			return t.rec.AddKept(ctx, k)
		},
	}
	plans, err := t.rec.EditedPlans(ctx)
	if err := errors.Join(err, t.repo.KeepPlans(ctx, point.Kept, t.id, plans)); err != nil {
		return false, err
	}
	if exists(c.worktree(t.id)) {
		salvaged, err = salvage(ctx, t.repo.Clone(agents, spec.Copy), point, unfinished)
		if err != nil {
			return false, err
		}
	}
	if err := t.repo.Clone(dir, nil).Remove(); err != nil {
		return false, err
	}
	return salvaged, c.updateKept(ctx, t)
}

// salvage puts a worktree's files under a ref. Only one that is unfinished can have edits
// of the worker's.
func salvage(ctx context.Context, clone *git.Clone, point git.Checkpoint, unfinished bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	unlock, err := clone.Lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	if rescued, err := clone.Preserve(ctx, point); err != nil || rescued != "" || !unfinished {
		return false, err
	}
	snapshot, err := clone.Checkpoint(ctx, point)
	if errors.Is(err, git.ErrNoWorktree) {
		return false, nil
	}
	if err != nil || snapshot.Stat.Files == 0 {
		return false, err
	}
	return true, point.Kept.Record(task.Kept{Kind: task.KeptWork, Ref: "refs/belay/" + string(point.Task) + "/" + point.Name})
}

// updateKept makes the status of a task whose worktree is gone say where its work is now.
func (c *collector) updateKept(ctx context.Context, t *candidate) error {
	kept, err := t.rec.Kept()
	if err != nil || len(kept) == 0 || !t.status.State.Ended() {
		return err
	}
	if err := t.rec.DropKept(ctx, c.worktree(t.id)); err != nil {
		return err
	}
	t.status.Kept = slices.DeleteFunc(kept, func(k task.Kept) bool { return k.Kind == task.KeptWorktree })
	return t.rec.Save(ctx, t.status)
}
