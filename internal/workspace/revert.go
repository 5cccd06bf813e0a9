package workspace

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/task"
)

// Revert undoes every change to the tracked files of a clone that was reset to
// commit, in its submodules too. All other files stay as they are.
func (c *Clone) Revert(ctx context.Context, commit task.Commit) error {
	tree, err := c.repo.treeish(commit)
	if err != nil {
		return err
	}
	tracked, err := c.repo.entries(ctx, commit)
	if err != nil {
		return err
	}
	err = c.git().run(ctx, "read-tree", "--reset", "-u", tree)
	if err != nil && ctx.Err() == nil {
		makeWritable(c.worktree)
		err = c.git().run(ctx, "read-tree", "--reset", "-u", tree)
	}
	if err != nil {
		return fmt.Errorf("put back the files of %s in %s: %w", commit.Short(), c.worktree, err)
	}
	for _, e := range tracked {
		if !e.isSubmodule() {
			continue
		}
		sub := c.submodule(ctx, e)
		if sub == nil {
			continue
		}
		if !isDir(sub.worktree) {
			return fmt.Errorf("the folder of submodule %q was replaced", e.path)
		}
		if err := sub.Revert(ctx, task.Commit(e.object)); err != nil {
			return err
		}
	}
	return nil
}
