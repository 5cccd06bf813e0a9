package taskenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// worktree is the agents' clone, with what it remembers across crashes.
type worktree struct {
	*Clone
	env *Env
	// rescued holds the worktree's files, if the repository had lost them.
	rescued task.Commit
}

// Notes that a worktree keeps beside its files.
const (
	// generationNote holds the generation that the worktree was set up for.
	generationNote = "generation"
	// baseNote holds the commit that it was set up on.
	baseNote = "base"
	// editorNote names the worker's run whose edits the worktree holds.
	editorNote = "editor"
)

// Prepare pins the base commit and sets up a clean worktree, so that a broken
// set-up is found before any money is spent.
func (e *Env) Prepare(ctx context.Context) error {
	release, err := e.takeSlot(ctx, "set-up", e.Limits.Parallel)
	if err != nil {
		return err
	}
	defer release()
	e.syncLessons(ctx) // Close reports a failure that lasts
	return e.withWorktree(ctx, func(w worktree) error {
		if err := e.repo.Pin(ctx, e.Task, e.Base); err != nil {
			return err
		}
		return w.ensureSetUp(ctx)
	})
}

// CloseResult is what a task leaves behind.
type CloseResult struct {
	// Salvaged holds the edits of a worker that was cut off, or work that the repository had lost.
	Salvaged task.Commit `json:"salvaged,omitempty"`
	RunReport
}

// Close ends a task's processes and removes its clones, once all work in them
// is under a ref. It also tells the knowledge base how its lessons fared.
func (e *Env) Close(ctx context.Context) (result CloseResult, err error) {
	defer func() {
		for _, folder := range []string{"runs", "checks"} {
			err = errors.Join(err, e.scrub(filepath.Join(e.record.Dir, folder), time.Time{}))
		}
	}()
	result.Spent, err = e.record.Spent()
	if err != nil {
		return result, err
	}
	lessons := append(e.recordLessonUses(ctx), e.syncLessons(ctx)...)
	released, err := e.Release(ctx)
	result.Salvaged, result.Events = released.Salvaged, slices.Concat(lessons, released.Events)
	return result, err
}

// Release removes a task's clones, once all work in them is under a ref. If the task goes on,
// they are made anew.
func (e *Env) Release(ctx context.Context) (result CloseResult, err error) {
	err = e.withWorktree(ctx, func(w worktree) error {
		salvaged, err := w.salvage(ctx)
		if err != nil {
			return err
		}
		result.Salvaged = cmp.Or(salvaged, w.rescued)
		checks, err := e.lockClone(ctx, record.ChecksClone)
		if err != nil {
			return err
		}
		defer checks.Unlock()
		var removals errgroup.Group
		for _, c := range []*Clone{w.Clone, checks} {
			e.home.reaped.Delete(c.dir)
			e.home.owesSpare.Delete(c.dir)
			removals.Go(c.Remove)
		}
		return errors.Join(removals.Wait(), os.RemoveAll(e.workDir()))
	})
	result.Events = keptEvents(e.record)
	return result, err
}

// LeaveWorktree is for a Close that has failed for good, as when the repository has been
// moved or deleted. If there is a worktree, the record and the result say where it is.
func (h *Home) LeaveWorktree(ctx context.Context, id task.ID, cause error) (result CloseResult, ok bool) {
	rec, invalid := h.record(id)
	dir := git.WorktreeIn(filepath.Join(h.store.WorkDir(id), record.AgentsClone))
	if _, missing := os.Stat(dir); invalid != nil || missing != nil {
		return result, false
	}
	plans, err := rec.EditedPlans(ctx)
	for _, plan := range plans {
		err = errors.Join(err, rec.AddKept(ctx, task.Kept{Kind: task.KeptPlan, Dir: plan}))
	}
	err = errors.Join(err, rec.AddKept(ctx, task.Kept{Kind: task.KeptWorktree, Dir: dir}))
	result.Spent, _ = rec.Spent() // the workflow has all but the last run's
	result.Events = append([]task.Event{warning("the worktree was left in place", cause)}, keptEvents(rec)...)
	return result, err == nil
}

// withWorktree holds the worktree during use. It first keeps what a person has changed
// there while no operation held it.
func (e *Env) withWorktree(ctx context.Context, use func(worktree) error) error {
	c, err := e.lockClone(ctx, record.AgentsClone)
	if err != nil {
		return err
	}
	defer c.Unlock()
	w := worktree{Clone: c, env: e}
	w.rescued, err = w.preserve(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = w.MarkIdle() }() // It fails with the disk, which the next operation reports.
	return use(w)
}

func (w worktree) preserve(ctx context.Context) (task.Commit, error) {
	generation := w.note(generationNote)
	point := w.env.checkpoint(ctx, generation, "")
	plans, err := w.env.record.EditedPlans(ctx)
	if err != nil {
		return "", err
	}
	// What an agent or set-up left when it was cut off is not a person's.
	if generation == "" || w.Unmarked() && w.env.record.Interrupted() {
		if err := w.MarkBusy(); err != nil {
			return "", err
		}
	}
	rescued, err := w.Preserve(ctx, point)
	if err != nil {
		return "", err
	}
	return rescued, errors.Join(w.env.repo.KeepPlans(ctx, point.Kept, point.Task, plans), w.MarkBusy())
}

// ensureSetUp makes the worktree anew and runs the set-up command, once for each generation
// and base, and again if the worktree was deleted.
func (w worktree) ensureSetUp(ctx context.Context) error {
	e := w.env
	// The prefix tells the empty Commit from a note that is missing.
	generation, base := strconv.Itoa(e.Generation), "at "+string(e.Base)
	if w.note(generationNote) == generation && cmp.Or(w.note(baseNote), base) == base {
		return nil
	}
	if err := w.releaseEdits(ctx); err != nil {
		return err
	}
	if err := w.setNote(generationNote, ""); err != nil {
		return err
	}
	_ = e.repo.FetchHistory(ctx, e.Base) // Offline, the task can do without; the agent's git says what is missing.
	// Set-up may have printed a registry's token, and agents read its log.
	start := time.Now()
	err := w.SetUp(ctx, e.Setup)
	if err := errors.Join(err, e.scrub(filepath.Join(e.record.Dir, "checks"), start)); err != nil {
		return err
	}
	if e.Setup != "" {
		e.home.owesSpare.Store(w.dir, true)
	}
	if err := w.setNote(baseNote, base); err != nil {
		return err
	}
	return w.setNote(generationNote, generation)
}

// resetFor puts the worktree at a commit, for a role to begin on.
func (w worktree) resetFor(ctx context.Context, role task.Role, commit task.Commit) error {
	if err := w.releaseEdits(ctx); err != nil {
		return err
	}
	if err := errors.Join(w.Reset(ctx, commit), w.restoreScratch()); err != nil {
		return err
	}
	if len(w.env.Copy) > 0 {
		if err := w.relink().Copies(ctx, false); err != nil {
			return err
		}
		// A file written in the same tick of the kernel's clock as the agent begins counts as its edit.
		const tick = 10 * time.Millisecond
		time.Sleep(tick)
	}
	return w.MarkAgentStart(role)
}

// commit stores the worktree's files as a checkpoint under the task's refs.
func (w worktree) commit(ctx context.Context, name, message string) (task.Snapshot, error) {
	point := w.env.checkpoint(ctx, w.note(generationNote), name)
	point.Message, point.Text = message, w.env.origin.Spec.Text
	snapshot, err := w.Checkpoint(ctx, point)
	if err != nil {
		return snapshot, err
	}
	return snapshot, w.env.share(ctx, point.Task, point.Name, snapshot.Commit)
}

func (w worktree) commitUnfinished(ctx context.Context, run record.RunName) (task.Snapshot, error) {
	return w.commit(ctx, string(run)+"-unfinished", task.UnfinishedMessage)
}

// salvage keeps the edits of a worker that was cut off. It returns the empty
// Commit when there are none.
func (w worktree) salvage(ctx context.Context) (task.Commit, error) {
	editor := record.RunName(w.note(editorNote))
	if _, finished := w.env.record.Run(editor).Snapshot(); editor == "" || finished {
		return "", nil
	}
	snapshot, err := w.commitUnfinished(ctx, editor)
	if err != nil || snapshot.Stat.Files == 0 {
		return "", err
	}
	return snapshot.Commit, nil
}

// endRun returns the edits of the run with that number, if it was a worker's that was cut off.
// The run then counts as finished, so asking again gives the same.
func (w worktree) endRun(ctx context.Context, number int) (task.Commit, error) {
	name := runName(number, task.Worker)
	folder := w.env.record.Run(name)
	snapshot, finished := folder.Snapshot()
	if !finished && w.note(editorNote) == string(name) {
		var err error
		snapshot, err = w.commitUnfinished(ctx, name)
		if err == nil {
			err = folder.SaveSnapshot(snapshot)
		}
		if err != nil {
			return "", err
		}
	}
	if snapshot.Stat.Files == 0 {
		return "", nil
	}
	return snapshot.Commit, nil
}

// releaseEdits frees the worktree for a reset, once its edits are under a ref.
func (w worktree) releaseEdits(ctx context.Context) error {
	if _, err := w.salvage(ctx); err != nil {
		return err
	}
	return w.setNote(editorNote, "")
}

// note returns "" when the note or the worktree's files are gone.
func (w worktree) note(name string) string {
	if _, err := os.Stat(w.Dir()); err != nil {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(w.dir, name+".note"))
	return string(text)
}

func (w worktree) setNote(name, text string) error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.dir, name+".note"), []byte(text), 0o600)
}

// checkpoint is what all of a task's checkpoints share, with the name of one in a generation.
func (e *Env) checkpoint(ctx context.Context, generation any, name string) git.Checkpoint {
	return git.Checkpoint{
		Task: e.Task, Name: fmt.Sprintf("g%v/%s", generation, name), Base: e.Base, Choices: e.Files, Delegated: e.Delegated,
		Kept: &git.KeptStore{
			Dir: e.record.KeptDir(), Secrets: e.secrets,
			Record: func(k task.Kept) error { return e.record.AddKept(ctx, k) },
		},
	}
}

// keptEvents tell of all that is kept so far. The workflow knows which of it is new, so
// nothing is missed for an operation that failed.
func keptEvents(rec record.Record) (events []task.Event) {
	kept, _ := rec.Kept() // gc reads the list too, and says what is wrong with it
	for _, k := range kept {
		events = append(events, k.Event())
	}
	return events
}
