// Package gc frees the worktrees and records that ended tasks have left, without losing work.
package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/belay/belay/internal/check/setups"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/task"
)

// Options says what to collect.
type Options struct {
	// ID limits a run to one task, or to a project with its tasks. For work to be safe, it is
	// then enough that the task's own branch has it.
	ID task.ID
	// OlderThan is how long ago a task must have ended for its record to go.
	OlderThan time.Duration
	// Merged takes only tasks that have made something, all of which is merged.
	Merged bool
	// Unmerged also gives up work that no branch contains.
	Unmerged bool
	// DryRun changes nothing.
	DryRun bool
	// Env is that of git.
	Env []string
}

// Covers reports whether a run looks at a task of that project, which is empty for none.
func (o Options) Covers(id, project task.ID) bool { return o.ID == "" || o.ID == id || o.ID == project }

// Result is what a run did, or would do.
type Result struct {
	// Worktrees are the tasks whose leftover clones were removed, and Records those
	// whose record and checkpoints were.
	Worktrees []task.ID `json:"worktrees"`
	Records   []task.ID `json:"records"`
	// Setups counts the set-ups that were kept for later tasks.
	Setups int `json:"setups"`
	// Kept are the tasks that were due to go and did not, and why.
	Kept []Skipped `json:"kept"`
	// Saved is the work that the run found in no commit and has set aside, and GivenUp
	// what had been set aside and goes with a record.
	Saved   []KeptWork `json:"saved"`
	GivenUp []KeptWork `json:"given_up"`
}

// KeptWork is work of a task's that is not on its branch.
type KeptWork struct {
	ID task.ID `json:"id"`
	task.Kept
}

// Skipped is a task that a run left alone.
type Skipped struct {
	ID  task.ID `json:"id"`
	Why string  `json:"why"`
}

// RunningFunc asks Temporal whether a task's workflow is open.
type RunningFunc func(context.Context, task.ID) (bool, error)

// Reasons for a record to stay that go without saying.
var (
	errNotEnded = errors.New("it has not ended")
	errNotDue   = errors.New("it is not due to go")
)

var errWatched = errors.New("its pull request is being watched")

var errReopened = errors.New("a follow-up has been started, which its record does not show yet")

type collector struct {
	Options
	store   record.Store
	running RunningFunc
	// listed are the tasks that have more than a remnant, in order.
	listed []task.ID
	result Result
}

// candidate is a task as a run finds it.
type candidate struct {
	id     task.ID
	rec    record.Record
	origin record.Origin
	// status has no State for a task that its project never started.
	status task.Status
	// stays is why its record does not go.
	stays  error
	unlock func()

	// repo is nil if it cannot be opened.
	repo  *git.Repo
	aside []task.Kept
	work  *workState
	// mergedIn is a commit of the user's that has all its work.
	mergedIn task.Commit
}

// Run frees what ended tasks have left. It needs no service, and moves no branch.
func Run(ctx context.Context, store record.Store, running RunningFunc, opts Options) (Result, error) {
	c := collector{Options: opts, store: store, running: running}
	c.result = Result{Worktrees: []task.ID{}, Records: []task.ID{}, Kept: []Skipped{}, Saved: []KeptWork{}, GivenUp: []KeptWork{}}
	var err error
	c.listed, err = store.Tasks()
	members, wanted := map[task.ID][]task.ID{}, map[task.ID]bool{}
	for _, id := range c.listed {
		origin, _ := store.Task(id).Origin() // open meets the error
		project := origin.Spec.Project
		if project != "" {
			members[project] = append(members[project], id)
		}
		if c.Covers(id, project) {
			wanted[cmp.Or(project, id)] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		if ctx.Err() != nil {
			return c.result, ctx.Err()
		}
		c.collect(ctx, id, members[id])
	}
	if c.ID == "" {
		err = errors.Join(err, c.dropSetups(ctx, ""))
	}
	err = errors.Join(err, c.dropCaches(ctx))
	return c.result, err
}

// dropSetups removes those of a repository, or of all. Running tasks have their own copies.
func (c *collector) dropSetups(ctx context.Context, repo task.RepoID) error {
	kept := setups.Store(c.store.SetupsDir())
	c.result.Setups += kept.Count(repo)
	if c.DryRun {
		return nil
	}
	return kept.Clear(ctx, repo)
}

// dropCaches removes the shared caches of the repositories that have lost a record,
// unless a task may be using them.
func (c *collector) dropCaches(ctx context.Context) error {
	if c.DryRun || len(c.result.Records) == 0 {
		return nil
	}
	unused := map[task.RepoID]bool{}
	for _, id := range c.result.Records {
		if origin, err := c.store.Task(id).Origin(); err == nil {
			unused[origin.Spec.Repo] = true
		}
	}
	listed, err := c.store.Tasks()
	if err != nil {
		return err
	}
	for _, id := range listed {
		if status, _ := c.store.Task(id).Status(); !status.State.Ended() {
			delete(unused, status.Repo)
		}
	}
	for repo := range unused {
		// A set-up may rely on what it put into the caches.
		err = errors.Join(err, c.dropSetups(ctx, repo), disk.RemoveAll(c.store.CachesDir(repo)))
	}
	return err
}

// collect takes a task by itself, or a project with its tasks. It holds their records
// throughout, the project's first, so that no follow-up starts meanwhile.
func (c *collector) collect(ctx context.Context, id task.ID, memberIDs []task.ID) {
	head := c.open(ctx, id, nil)
	defer head.unlock()
	var members []*candidate
	// The tasks of a project that has no record stand alone.
	if head.stays == nil || errors.Is(head.stays, fs.ErrNotExist) {
		for _, id := range memberIDs {
			member := c.open(ctx, id, head)
			defer member.unlock()
			members = append(members, member)
		}
	}
	all := append(slices.Clone(members), head)
	for _, t := range all {
		if t.stays == nil {
			t.stays = c.prepare(ctx, t, head)
		}
	}
	keepTogether(head, members)
	for _, t := range all {
		if t.stays == nil {
			t.stays = c.forget(ctx, t)
		}
		if c.worthSaying(t) {
			c.result.Kept = append(c.result.Kept, Skipped{t.id, t.stays.Error()})
		}
	}
}

func (c *collector) worthSaying(t *candidate) bool {
	switch {
	case t.stays == nil, errors.Is(t.stays, errNotDue), t.origin.Spec.ID == "" && errors.Is(t.stays, fs.ErrNotExist):
		return false
	case errors.Is(t.stays, errNotEnded):
		return c.ID != "" && c.Covers(t.id, t.origin.Spec.Project)
	default:
		return true
	}
}

// open holds the record of a task that has ended, and deletes any keys that are left in it.
func (c *collector) open(ctx context.Context, id task.ID, project *candidate) *candidate {
	t := &candidate{id: id, rec: c.store.Task(id), unlock: func() {}}
	t.stays = t.read(project) // first without the lock, for which a running task would have to wait
	if t.stays != nil {
		return t
	}
	held, unlock, err := c.store.Hold(ctx, id)
	if err != nil {
		t.stays = err
		return t
	}
	t.rec, t.unlock = held, unlock
	t.stays = t.read(project)
	if t.stays == nil {
		t.stays = c.dropKeys(ctx, t)
	}
	if state, _ := c.store.Watch(id); t.stays == nil && state.Active() {
		t.stays = errWatched
	}
	return t
}

func (t *candidate) read(project *candidate) (err error) {
	t.origin, err = t.rec.Origin()
	if err != nil {
		return err // without one, it is being started
	}
	t.status, err = t.rec.Status()
	switch {
	case errors.Is(err, fs.ErrNotExist) && project != nil:
		t.status = task.Status{ID: t.id, Ended: project.status.Ended}
		return nil
	case err == nil && !t.status.State.Ended():
		return errNotEnded
	default:
		return err
	}
}

// dropKeys clears up after the start of a follow-up that was cut off. If that had got as far
// as Temporal, the task has not ended after all, and needs them.
func (c *collector) dropKeys(ctx context.Context, t *candidate) error {
	if _, err := t.rec.Launch(); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	switch running, err := c.running(ctx, t.id); {
	case err != nil:
		return err
	case running:
		return errReopened
	case c.DryRun:
		return nil
	default:
		return t.rec.ForgetLaunch()
	}
}

// prepare frees a task's worktree, and says why its record has to stay.
func (c *collector) prepare(ctx context.Context, t, head *candidate) (err error) {
	_, listed := slices.BinarySearch(c.listed, t.id)
	leftover, due := exists(c.store.WorkDir(t.id)), time.Since(t.status.Ended) >= c.OlderThan || c.OlderThan == 0
	if !listed || !c.Covers(t.id, t.origin.Spec.Project) || !leftover && !due {
		return errNotDue
	}
	t.repo, err = git.Open(ctx, t.origin.RepoPath, c.Env)
	if err != nil && exists(c.worktree(t.id)) {
		return fmt.Errorf("its work is in %s, and its repository cannot be opened: %w; %s", c.worktree(t.id), err, giveUpWorktree)
	}
	if err != nil && !c.Unmerged {
		return fmt.Errorf("its work cannot be looked at: %w", err)
	}
	salvaged, err := c.removeClones(ctx, t)
	if errors.Is(err, git.ErrOnlyCopy) {
		return fmt.Errorf("%w; %s", err, giveUpWorktree)
	}
	if err != nil {
		return err
	}
	if leftover {
		c.result.Worktrees = append(c.result.Worktrees, t.id)
	}
	if !due {
		return errNotDue
	}
	t.aside, err = t.unclaimed(ctx)
	if err != nil {
		return err
	}
	unsafe := c.checkWork(ctx, t, head)
	switch {
	case c.Unmerged:
		return nil
	case len(t.aside) > 0:
		return fmt.Errorf("it has work that is on none of your branches: %s", t.aside[0].Line())
	case salvaged:
		return errUnmerged
	default:
		return unsafe
	}
}

// keepTogether keeps a project while one of its tasks runs. One that can be retried goes
// only with all the tasks that a retry would take up, and they only with it.
func keepTogether(project *candidate, members []*candidate) {
	retriable := project.status.State.Ended() && task.Retry.Check(project.status) == nil
	missed := func(m *candidate) bool { return retriable && m.status.State != task.Done }
	for _, m := range members {
		running := errors.Is(m.stays, errNotEnded) || errors.Is(m.stays, errReopened)
		if project.stays == nil && (running || m.stays != nil && missed(m)) {
			project.stays = fmt.Errorf("its task %s stays", m.id)
		}
	}
	for _, m := range members {
		if project.stays != nil && m.stays == nil && missed(m) {
			m.stays = fmt.Errorf("belay retry %s would need it, so it goes only with that project", project.id)
		}
	}
}

// forget deletes a task's refs, and all of its record but a remnant.
func (c *collector) forget(ctx context.Context, t *candidate) (err error) {
	if t.repo != nil && !c.DryRun {
		err = t.repo.DeleteTaskRefs(ctx, t.id)
	}
	switch {
	case err != nil, c.DryRun:
	case t.status.State == "":
		err = t.rec.Remove()
	default:
		err = c.store.Collect(t.rec, t.status, task.Collected{At: time.Now(), MergedIn: t.mergedIn})
	}
	if err != nil {
		return err
	}
	c.result.Records = append(c.result.Records, t.id)
	for _, k := range t.aside {
		c.result.GivenUp = append(c.result.GivenUp, KeptWork{t.id, k})
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
