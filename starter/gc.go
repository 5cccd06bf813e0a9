package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/workspace"
)

// Sweep says what to collect.
type Sweep struct {
	// OlderThan is how long ago a task must have ended for its record to go.
	OlderThan time.Duration
	// Unmerged also gives up work that none of the user's branches contains.
	Unmerged bool
	// DryRun changes nothing.
	DryRun bool
	// Env is that of git.
	Env []string
}

// Swept is what a sweep did, or would do.
type Swept struct {
	// Worktrees are the tasks whose leftover clones were removed, and Records those
	// whose record and checkpoints were.
	Worktrees []ID `json:"worktrees"`
	Records   []ID `json:"records"`
	// Kept are the old tasks that were not, and why.
	Kept []Kept `json:"kept"`
}

// Kept is a task that a sweep left alone.
type Kept struct {
	ID  ID     `json:"id"`
	Why string `json:"why"`
}

var errUnmerged = errors.New("none of your branches contains its work")

// Collect frees what ended tasks have left. It needs no service, and moves no branch.
func (c *Client) Collect(ctx context.Context, sweep Sweep) (Swept, error) {
	swept := Swept{Worktrees: []ID{}, Records: []ID{}, Kept: []Kept{}}
	ids, err := c.store.Tasks()
	for _, id := range ids {
		if ctx.Err() != nil {
			return swept, ctx.Err()
		}
		if err := c.collect(ctx, id, sweep, &swept); err != nil {
			swept.Kept = append(swept.Kept, Kept{id, err.Error()})
		}
	}
	return swept, err
}

func (c *Client) collect(ctx context.Context, id ID, sweep Sweep, swept *Swept) error {
	rec := c.store.Task(id)
	origin, err := rec.Origin()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it is being started
	}
	if err != nil {
		return err
	}
	status, ended, err := c.ending(origin)
	if !ended {
		return err
	}
	_, err = os.Stat(c.store.WorkDir(id))
	leftover, old := err == nil, time.Since(status.Ended) >= sweep.OlderThan
	if !leftover && !old {
		return nil
	}
	repo, err := workspace.Open(ctx, origin.RepoPath, sweep.Env)
	if err != nil && !sweep.Unmerged {
		return fmt.Errorf("its work cannot be looked at: %w", err)
	}
	salvaged := false
	if leftover {
		if salvaged, err = c.vacate(ctx, repo, origin, status, sweep); err != nil {
			return err
		}
		swept.Worktrees = append(swept.Worktrees, id)
	}
	if !old {
		return nil
	}
	if !sweep.Unmerged {
		if merged, err := isMerged(ctx, repo, status); err != nil || !merged || salvaged {
			return cmp.Or(err, errUnmerged)
		}
	}
	if err := forget(ctx, repo, id, rec, sweep); err != nil {
		return err
	}
	swept.Records = append(swept.Records, id)
	return nil
}

// ending returns a task's last status once neither it nor its project can change.
func (c *Client) ending(origin record.Origin) (Status, bool, error) {
	var project Status
	if id := origin.Spec.Project; id != "" {
		var err error
		if project, err = c.store.Task(id).Status(); !errors.Is(err, fs.ErrNotExist) && !project.State.Ended() {
			return Status{}, false, err
		}
	}
	status, err := c.store.Task(origin.Spec.ID).Status()
	if errors.Is(err, fs.ErrNotExist) && origin.Spec.Project != "" {
		return Status{ID: origin.Spec.ID, Ended: project.Ended}, true, nil // it never started
	}
	return status, status.State.Ended(), err
}

// vacate removes a task's clones, once any edits in them are under a ref.
func (c *Client) vacate(ctx context.Context, repo *workspace.Repo, origin record.Origin, status Status, sweep Sweep) (salvaged bool, err error) {
	dir := c.store.WorkDir(status.ID)
	if sweep.DryRun {
		return status.State != task.Done, nil
	}
	if repo != nil && status.State != task.Done {
		clone := repo.Clone(filepath.Join(dir, record.AgentsRoom), origin.Spec.Copy)
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		unlock, err := clone.Lock(ctx)
		if err != nil {
			return false, err
		}
		defer unlock()
		snapshot, err := clone.Checkpoint(ctx, workspace.Checkpoint{Task: status.ID, Name: "leftover", Base: status.Base, Message: task.UnfinishedMessage})
		if err != nil && !errors.Is(err, workspace.ErrNoWorktree) {
			return false, err
		}
		salvaged = snapshot.Stat.Files > 0
	}
	if repo == nil {
		return false, os.RemoveAll(dir)
	}
	return salvaged, repo.Clone(dir, nil).Remove()
}

// isMerged is also true of a task that has made nothing.
func isMerged(ctx context.Context, repo *workspace.Repo, status Status) (bool, error) {
	if status.Commit != "" {
		return repo.Adopted(ctx, status.Commit)
	}
	latest, worked, err := repo.Latest(ctx, status.ID)
	if err != nil || !worked || status.IsProject {
		return err == nil, err
	}
	return repo.Adopted(ctx, latest)
}

func forget(ctx context.Context, repo *workspace.Repo, id ID, rec record.Record, sweep Sweep) error {
	if sweep.DryRun {
		return nil
	}
	if repo != nil {
		if err := repo.Forget(ctx, id); err != nil {
			return err
		}
	}
	return rec.Remove()
}
