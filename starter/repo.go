package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// Caller is where a call is made: the folder and the environment that git runs with.
type Caller struct {
	Dir string
	Env []string
}

// Change names the two ends of a task's diff.
type Change struct {
	ID   ID          `json:"id"`
	Base task.Commit `json:"base"`
	// Commit is empty while the worker has made no checkpoint.
	Commit task.Commit `json:"commit"`
	// Verified is false for a checkpoint that was not delivered.
	Verified bool `json:"verified"`
	// Tip is set if the branch has later commits, which no check has seen.
	Tip task.Commit `json:"tip,omitempty"`
	// State is the task's.
	State task.State `json:"state"`
}

func changeOf(status Status) Change {
	change := Change{ID: status.ID, Base: status.Base, Commit: cmp.Or(status.Commit, status.Checkpoint), Verified: status.Commit != "", State: status.State}
	if w := status.Previous; w != nil && (change.Commit == "" || status.IsProject) {
		change.Base, change.Commit, change.Verified = w.Base, w.Commit, true // the follow-up has made nothing yet
	}
	return change
}

// Diff writes the task's delivered change to w, or else its latest checkpoint.
func (c *Client) Diff(ctx context.Context, id ID, caller Caller, w io.Writer) (Change, error) {
	change, repo, err := c.findChange(ctx, id, caller)
	if err != nil || repo == nil {
		return change, err
	}
	return change, repo.Diff(ctx, w, change.Base, change.Commit)
}

// ChangeStat is the size of a Change, in all and file by file.
type ChangeStat struct {
	Stat  task.DiffStat  `json:"stat"`
	Files []git.FileStat `json:"files"`
}

// DiffStat measures what Diff would write. It writes that to w as git diff --stat does, in so
// many columns, or with 0 in as many as it takes.
func (c *Client) DiffStat(ctx context.Context, id ID, caller Caller, w io.Writer, columns int) (Change, ChangeStat, error) {
	size := ChangeStat{Files: []git.FileStat{}}
	change, repo, err := c.findChange(ctx, id, caller)
	if err != nil || repo == nil {
		return change, size, err
	}
	files, sum, err := repo.FileStats(ctx, change.Base, change.Commit)
	if err != nil {
		return change, size, err
	}
	size.Stat, size.Files = sum, append(size.Files, files...)
	return change, size, repo.WriteStat(ctx, w, change.Base, change.Commit, columns)
}

// findChange returns no repository while the worker has made no checkpoint.
func (c *Client) findChange(ctx context.Context, id ID, caller Caller) (Change, *git.Repo, error) {
	status, err := c.current(ctx, id)
	if err != nil {
		return Change{}, nil, err
	}
	return c.locateChange(ctx, status, caller)
}

func (c *Client) locateChange(ctx context.Context, status Status, caller Caller) (Change, *git.Repo, error) {
	id, change := status.ID, changeOf(status)
	if change.Commit == "" && status.IsCollected() {
		return change, nil, preflight.Refuse("%s delivered nothing, and belay gc has removed any checkpoints that it had", id)
	}
	if change.Commit == "" {
		return change, nil, nil
	}
	repo, err := c.repoWith(ctx, change, status.Repo, caller)
	if err == nil && status.IsCollected() && !repo.Has(ctx, change.Commit) {
		return change, nil, preflight.Refuse("belay gc has removed %s, and git no longer has its commit %s", id, change.Commit.Short())
	}
	if work := status.Delivered(); err == nil && work != nil && work.Commit == change.Commit {
		if tip, _ := withOwnCommits(ctx, repo, work); tip != work.Commit {
			change.Tip = tip
		}
	}
	return change, repo, err
}

// repoWith returns a repository that has a task's change, fetching that if need be.
func (c *Client) repoWith(ctx context.Context, change Change, id task.RepoID, caller Caller) (repo *git.Repo, err error) {
	origin, err := c.store.Task(change.ID).Origin()
	remote := git.Remote(origin.Remote)
	switch {
	case err == nil:
		repo, err = git.Open(ctx, origin.RepoPath, caller.Env)
	case errors.Is(err, fs.ErrNotExist):
		var host *Host
		host, err = FindHost(ctx, caller, "")
		if err != nil {
			return nil, err
		}
		if host == nil || host.Remote.ID() != id {
			return nil, preflight.Refuse("task %s was started from another home, and not with this one's remote; run belay diff there", change.ID)
		}
		remote = host.Remote
		repo, err = host.Open(ctx, caller.Env)
	}
	if err != nil || remote == "" || repo.Has(ctx, change.Base) && repo.Has(ctx, change.Commit) {
		return repo, err
	}
	return repo, repo.RemoteClient(remote).Fetch(ctx, change.ID)
}

// Host is what a worker needs to take over tasks.
type Host = taskenv.Host

// FindHost returns what a worker of the caller's offers to the tasks of other machines, or nil
// without a remote. Dir is a checkout of that remote, or "" for a mirror. A remote that goes
// by its name is looked up in the caller's folder. Its errors are InputErrors.
func FindHost(ctx context.Context, caller Caller, dir string) (*Host, error) {
	env := caller.Env
	cfg, err := config.Load(env, "")
	switch {
	case err != nil:
		return nil, &InputError{Err: err}
	case cfg.Remote == "" && dir != "":
		return nil, preflight.Refuse("--repo needs a remote; set remote in %s", cfg.Home.File())
	case cfg.Remote == "":
		return nil, nil
	}
	host := &Host{Remote: git.Remote(cfg.Remote), Launch: func(spec task.Spec) (record.Launch, error) {
		cfg, err := config.Load(env, "") // anew, so that a corrected definition takes effect
		if err != nil {
			return record.Launch{}, err
		}
		return preflight.NewLaunch(spec, cfg, env)
	}}
	if dir == "" && !git.IsRemoteName(cfg.Remote) {
		host.Open = func(ctx context.Context, env proc.Env) (*git.Repo, error) {
			return git.OpenMirror(ctx, record.Store(cfg.Home.State).MirrorDir(host.Remote.ID()), host.Remote, env)
		}
		return host, nil
	}
	repo, err := git.Open(ctx, cmp.Or(dir, caller.Dir), env)
	if err != nil {
		return nil, preflight.Refuse("look for a checkout of the configured remote: %w", err)
	}
	host.Remote, err = preflight.RemoteOf(ctx, repo, cfg.Remote)
	if err != nil {
		return nil, &InputError{Err: err}
	}
	if host.Remote == "" {
		return nil, preflight.Refuse("%s is no checkout of the configured remote; use one that is, or set remote to a URL in %s", repo.Root(), cfg.Home.File())
	}
	host.Open = func(ctx context.Context, env proc.Env) (*git.Repo, error) {
		return git.Open(ctx, repo.Root(), env)
	}
	return host, nil
}

// ConfirmLanding looks whether the work of a task or a project that has landed is still
// on its target. If not, the status that it returns says so in the place of having landed.
// Where the repository is out of reach, the status stays as recorded. Git runs with env.
func (c *Client) ConfirmLanding(ctx context.Context, status Status, env []string) Status {
	if status.Result == nil || status.Result.Landed == "" {
		return status
	}
	branch := status.Result.Landed
	repo, tip, err := c.targetOf(ctx, status.ID, branch, env)
	if err != nil {
		return status
	}
	explain := func(ids ...ID) string {
		return fmt.Sprintf("%s no longer has the work of %s", branch, task.JoinIDs(ids, ", "))
	}
	if tip == "" {
		// A project's own branch is there to be merged and deleted.
		if task.IsOwnBranch(branch) && isMerged(ctx, repo, status) {
			return status
		}
		explain = func(...ID) string { return fmt.Sprintf("the branch %s no longer exists", branch) }
	}
	if !status.IsProject {
		if lacks(ctx, repo, tip, status.Commit) {
			return unlanded(status, explain(status.ID))
		}
		return status
	}
	var gone []ID
	var moved bool
	status.Tasks = slices.Clone(status.Tasks)
	for i, member := range status.Tasks {
		switch {
		case member.State != task.Done:
		case member.Result != nil && task.IsOwnBranch(member.Result.Landed) && member.Result.Landed != status.Branch:
			moved = true // its branch was merged, and a squash need not show the change of any one task
		case lacks(ctx, repo, tip, member.Commit):
			status.Tasks[i], gone = unlanded(member, explain(member.ID)), append(gone, member.ID)
		}
	}
	if moved && gone == nil && lacks(ctx, repo, tip, status.Commit) {
		gone = []ID{status.ID}
	}
	if gone != nil {
		status = unlanded(status, explain(gone...))
		status.Result.Summary = status.Result.Unlanded
	}
	return status
}

// targetOf returns a task's repository, and where a branch stands there or on its remote.
func (c *Client) targetOf(ctx context.Context, id ID, branch string, env []string) (*git.Repo, task.Commit, error) {
	origin, err := c.store.Task(id).Origin()
	if err != nil {
		return nil, "", err
	}
	repo, err := git.Open(ctx, origin.RepoPath, env)
	if err != nil {
		return nil, "", err
	}
	if origin.Remote != "" {
		tip, err := repo.RemoteClient(git.Remote(origin.Remote)).Tip(ctx, branch)
		return repo, tip, err
	}
	tip, _, err := repo.Branch(ctx, branch)
	return repo, tip, err
}

func isMerged(ctx context.Context, repo *git.Repo, status Status) bool {
	if status.Collected.MergedIn != "" {
		return true
	}
	in, _ := repo.MergedIn(ctx, status.Base, status.Commit, []string{repo.CurrentBranch(ctx)})
	return in != ""
}

// lacks is also true of a commit that the repository no longer has.
func lacks(ctx context.Context, repo *git.Repo, tip, commit task.Commit) bool {
	carried, err := repo.HasChange(ctx, tip, commit)
	return !carried && (err == nil || !repo.Has(ctx, commit)) && ctx.Err() == nil
}

func unlanded(status Status, why string) Status {
	var result task.Result
	if status.Result != nil {
		result = *status.Result
	}
	result.Landed, result.Tip, result.Unlanded = "", "", why
	status.Result = &result
	return status
}
