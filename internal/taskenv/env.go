package taskenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/knowledge"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// Scope is the part of a task that every operation needs.
type Scope struct {
	Task       task.ID      `json:"task"`
	Repo       task.RepoID  `json:"repo"`
	Generation int          `json:"generation"`
	Base       task.Commit  `json:"base"`
	Setup      string       `json:"setup,omitempty"`
	Copy       []string     `json:"copy,omitempty"`
	Limits     task.Limits  `json:"limits"`
	Trusted    task.Trusted `json:"trusted,omitzero"`
	// Delegated is the Spec's.
	Delegated bool `json:"delegated,omitempty"`
	// Files is what a person has said of the files that git ignores.
	Files task.FileChoices `json:"files,omitzero"`
	// GuidanceAfter is as in task.Spec.
	GuidanceAfter int `json:"guidance_after,omitempty"`
}

// Input is a Scope, or an operation's input, which embeds one.
type Input interface{ scope() Scope }

func (s Scope) scope() Scope { return s }

// Env is a task as this machine has it, for the length of one operation.
type Env struct {
	Scope
	home     *Home
	progress *Progress
	record   record.Record
	origin   record.Origin
	launch   record.Launch
	// launchStored is false when the launch is the host's own.
	launchStored bool
	repo         *git.Repo
	// remote is set for a shared task.
	remote *git.RemoteClient
	// secrets are the credentials in the task's environment, the checkout's .env files and the user's registry settings.
	secrets secret.Set
	lessons *knowledge.Base
}

// Progress is what an operation shows of itself while it runs. The zero value is ready.
type Progress struct {
	queued atomic.Bool
	meter  atomic.Pointer[meter]
}

// Queued reports whether the operation waits for a slot.
func (p *Progress) Queued() bool { return p.queued.Load() }

// Spent is the total of a shared task whose agent is running, which has to outlive
// this machine.
func (p *Progress) Spent() (total task.Spend, ok bool) {
	if m := p.meter.Load(); m != nil {
		return m.total(), true
	}
	return total, false
}

// Open finds the task of an input, and charges it what an agent spent while Belay was dead.
func (h *Home) Open(ctx context.Context, in Input, progress *Progress) (*Env, error) {
	e := &Env{Scope: in.scope(), home: h, progress: progress}
	if err := e.readRecord(); err != nil {
		return nil, err
	}
	repo, err := h.repos.Open(ctx, e.origin.RepoPath, e.launch.Env)
	if err != nil {
		return nil, err
	}
	e.repo = repo
	if e.origin.Remote != "" {
		e.remote = repo.RemoteClient(git.Remote(e.origin.Remote))
	}
	e.secrets = e.cloneSpec().Secrets(ctx, e.origin.Spec.Text, filepath.Join(e.workDir(), record.AgentsClone))
	e.lessons = knowledge.Open(repo, e.cacheDir(), e.secrets)
	return e, e.chargeAbandonedRun()
}

func (e *Env) readRecord() (err error) {
	e.record, err = e.home.record(e.Task)
	if err == nil {
		e.origin, err = e.record.Origin()
	}
	if err == nil {
		e.launch, e.launchStored, err = e.home.launch(e.record)
	}
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case e.origin.Remote != "":
		return PermanentError{errors.New("this machine took the task over, and needs its worker's environment for it; start belay worker there")}
	default:
		return PermanentError{fmt.Errorf("the record of task %s is missing from %s; start the task with belay run", e.Task, e.record.Dir)}
	}
}

// Secrets are what must not leave this machine.
func (e *Env) Secrets() secret.Set { return e.secrets }

// Spent is the task's total, as far as its ledger can be read.
func (e *Env) Spent() task.Spend {
	spent, _ := e.record.Spent() // the workflow has all but the last run's
	return spent
}

// CheckDisks fails if a disk that the task writes to is full.
func (e *Env) CheckDisks() error { return disk.Check(e.disks()...) }

func (e *Env) disks() []string { return []string{string(e.home.store), e.repo.Root()} }

// workDir holds the task's clones.
func (e *Env) workDir() string { return e.home.store.WorkDir(e.Task) }

// cacheDir holds what Belay derives from the repository.
func (e *Env) cacheDir() string { return e.home.store.IndexDir(e.Repo) }

func (e *Env) cloneSpec() CloneSpec {
	return CloneSpec{
		Repo: e.repo, Checkout: e.repo, Base: e.Base, Copy: e.Copy, Launch: e.launch, Limits: e.Limits, Store: e.home.store, Record: e.record,
		Trusted: e.Trusted, Project: e.origin.Spec.Project,
		FromIssue: e.origin.Spec.FromIssue(),
	}
}

// lockClone waits for one of the task's two clones. It looks once for the processes of
// an earlier worker, since this worker's own commands leave none behind. Those of a clone
// that has since been deleted, the service ended at its start.
func (e *Env) lockClone(ctx context.Context, name string) (*Clone, error) {
	dir := filepath.Join(e.workDir(), name)
	_, reaped := e.home.reaped.Load(dir)
	_, err := os.Lstat(dir)
	c, err := e.cloneSpec().Lock(ctx, dir, !reaped && !errors.Is(err, fs.ErrNotExist))
	if err == nil {
		e.home.reaped.Store(dir, true)
		c.setups = e.sharedSetups(c)
	}
	return c, err
}

// scrub takes the secrets out of what programs have written to a folder of the record.
func (e *Env) scrub(dir string, since time.Time) error {
	return record.Scrub(dir, since, e.secrets.Mask)
}

// takeSlot waits for a slot in a pool.
func (e *Env) takeSlot(ctx context.Context, pool string, limit int) (release func(), err error) {
	e.progress.queued.Store(true)
	defer e.progress.queued.Store(false)
	return e.home.slots.take(ctx, pool, limit)
}

// share pushes a commit of a shared task. That comes before a workflow hears of the
// commit, so any worker can fetch whatever a history names.
func (e *Env) share(ctx context.Context, id task.ID, name string, commit task.Commit) error {
	if e.remote == nil {
		return nil
	}
	return e.remote.Share(ctx, id, name, commit)
}

// fetch gets a task's commit, if it was made on another machine.
func (e *Env) fetch(ctx context.Context, id task.ID, commit task.Commit) error {
	if e.remote == nil || e.repo.Has(ctx, commit) {
		return nil
	}
	return e.remote.Fetch(ctx, id)
}

// mark notes a fact about a project, for all its tasks on any machine.
func (e *Env) mark(ctx context.Context, project task.ID, fact string, commit task.Commit) error {
	if err := e.repo.Mark(ctx, project, fact, commit); err != nil {
		return err
	}
	return e.share(ctx, project, fact, commit)
}

func warning(text string, cause error) task.Event {
	return task.Event{Kind: task.EventWarning, Text: text + ": " + cause.Error()}
}
