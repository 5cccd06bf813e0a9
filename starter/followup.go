package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// FollowUpResult says what Amend, Retry or Land has started.
type FollowUpResult struct {
	// Needless says why nothing had to be.
	Needless string
	// Notices say what Belay chose, and what the user may not expect.
	Notices []string
}

// Amend starts work on req.Text, on top of what a task or a project has delivered. It also
// takes the request's Attachments, Env, Agent and caps, which are the amendment's own.
// Feedback may take the place of Text. It starts nothing if an amendment has the request's Ref.
func (c *Client) Amend(ctx context.Context, id ID, req Request) (FollowUpResult, error) {
	return c.followUp(ctx, id, task.Amend, req)
}

// Retry takes up a failed or cancelled task or project where it stopped, with req.Text as
// guidance. It also takes the request's Env, Agent, Base and caps, which are for the whole task.
func (c *Client) Retry(ctx context.Context, id ID, req Request) (FollowUpResult, error) {
	result, err := c.followUp(ctx, id, task.Retry, req)
	if w := c.watchOf(id); err == nil && w != nil && w.State == task.WatchUnopened {
		_, err = c.Watch(ctx, id, Request{Env: req.Env})
	}
	return result, err
}

// Land sends a task's branch through the merge queue of req.Into, or else of the branch that the
// task started from. The request's Env, Agent and caps are for a conflict.
func (c *Client) Land(ctx context.Context, id ID, req Request) (FollowUpResult, error) {
	return c.followUp(ctx, id, task.Land, req)
}

func (c *Client) followUp(ctx context.Context, id ID, kind task.FollowUpKind, req Request) (result FollowUpResult, err error) {
	// What is refused for its state alone needs neither a lock nor, mostly, the service.
	status, err := c.current(ctx, id)
	if err != nil || status.HasAmendment(req.Ref) {
		return result, err
	}
	if err := kind.Check(status); err != nil {
		return result, unchanged(id, err)
	}
	rec := c.store.Task(id)
	origin, err := rec.Origin()
	if errors.Is(err, fs.ErrNotExist) {
		return result, unchanged(id, fmt.Errorf("this home has no record of it; if it was started from another, run belay %s there", kind))
	}
	if err := cmp.Or(err, c.checkHome(ctx, id)); err != nil {
		return result, err
	}
	attempt := followUpAttempt{Client: c, kind: kind, req: req, origin: origin, ref: cmp.Or(req.Ref, rand.Text())}
	err = c.retry(ctx, func() error {
		return c.withConnection(ctx, func(conn Connection) error { return attempt.start(ctx, conn) })
	})
	if err != nil && !isRefusal(err) {
		err = fmt.Errorf("%w; belay status %s shows whether it has begun", err, id)
	}
	return attempt.result, err
}

var errOvertaken = errors.New("someone else has just followed it up; look at that with belay status, and try again")

// followUpAttempt starts one follow-up, however often that is tried.
type followUpAttempt struct {
	*Client
	kind   task.FollowUpKind
	req    Request
	origin record.Origin
	// ref tells the run of a try that got no answer from someone else's.
	ref    string
	result FollowUpResult
}

func (a *followUpAttempt) start(ctx context.Context, conn Connection) error {
	id := a.origin.Spec.ID
	// A workflow cannot answer while it waits to write its record, so the lock comes after.
	last, err := a.lastRun(ctx, conn)
	if err != nil {
		return err
	}
	if begun := last.progress().Status; begun.Reopened.Ref == a.ref {
		begun.Settling = false
		return a.store.Task(id).Save(ctx, begun)
	}
	ended, err := a.ended(ctx, last)
	if err != nil {
		return err
	}
	rec, unlock, err := a.store.Hold(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	now, _ := rec.Status()
	if n := ended.Status.Reopened.Number; now.Reopened.Number > n || a.req.After != nil && *a.req.After != n {
		return unchanged(id, cmp.Or(a.kind.Check(now), errOvertaken))
	}
	ended.Status.Collected = now.Collected // gc may have had the lock first
	f, err := preflight.NewFollowUp(ctx, a.kind, a.req, ended, a.store)
	if err != nil {
		return err
	}
	a.result = FollowUpResult{Needless: f.Needless, Notices: f.Notices}
	if f.Needless != "" {
		return nil
	}
	f.Ref, f.Spec.Queue = a.ref, conn.Queue
	rec, err = a.store.Restore(rec, id)
	if err != nil {
		return err
	}
	if err := f.SaveAttachments(rec); err != nil {
		return err
	}
	if err := errors.Join(f.Reserve(ctx), rec.SaveLaunch(f.Launch)); err != nil {
		return err
	}
	if a.req.Agent != "" { // A launch that is renewed after a fault is made from the origin.
		a.origin.Spec = a.origin.Spec.WithAgentsOf(f.Spec)
		if err := rec.SaveOrigin(a.origin); err != nil {
			return err
		}
	}
	// The run may need the launch at once. The status comes last, so that a start which is
	// cut off leaves the task as it was.
	if err := startWorkflow(ctx, conn, f.Spec, last.input(f, conn.Searchable), enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE); err != nil {
		return err
	}
	return rec.Reopen(last.progress().Status.Reopen(f.FollowUp, f.Spec))
}

// lastRun is how the latest run of a task's workflow stands.
type lastRun struct {
	task    workflows.TaskInput
	project workflows.ProjectInput
	// forgotten means that Temporal cannot tell, so it has only what the record shows.
	forgotten bool
}

func (l *lastRun) progress() *workflows.Progress { return &l.task.Carried.Progress }

func (a *followUpAttempt) lastRun(ctx context.Context, conn Connection) (*lastRun, error) {
	id := a.origin.Spec.ID
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	var raw json.RawMessage
	answer, err := conn.Client.QueryWorkflow(ctx, id.WorkflowID(), "", workflows.ProgressQuery)
	if is[*serviceerror.NotFound](err) || is[*serviceerror.QueryFailed](err) {
		return a.recordedRun()
	}
	if err == nil {
		err = answer.Get(&raw)
	}
	if err != nil {
		return nil, fmt.Errorf("ask Temporal about %s: %w", id, err)
	}
	last := new(lastRun)
	if err := errors.Join(json.Unmarshal(raw, &last.task), json.Unmarshal(raw, &last.project)); err != nil {
		return nil, err
	}
	if last.progress().Status.State.Ended() {
		// It may not have closed yet. How it did is in its status.
		_ = conn.Client.GetWorkflow(ctx, id.WorkflowID(), "").Get(ctx, nil)
	}
	return last, ctx.Err()
}

// recordedRun has no approved stage, but all that an amendment or a landing needs.
func (a *followUpAttempt) recordedRun() (*lastRun, error) {
	spec := a.origin.Spec
	log, err := a.store.Task(spec.ID).EventLog()
	var progress workflows.TaskProgress
	for _, e := range log {
		switch e.Kind {
		case task.EventAmended:
			progress.Guidance, spec.GuidanceAfter = nil, e.Seq
		case task.EventGuided:
			progress.Guidance = append(progress.Guidance, e.Body)
		case task.EventAsked:
			progress.Questions++
		default:
		}
	}
	return &lastRun{task: workflows.TaskInput{Spec: spec, Carried: &progress}, forgotten: true}, err
}

// ended joins the last run to the record, which knows better how a task ended whose workflow
// was terminated, and what gc has done since.
func (a *followUpAttempt) ended(ctx context.Context, last *lastRun) (ended preflight.Ended, err error) {
	id, progress := a.origin.Spec.ID, last.progress()
	status, err := a.statusOf(ctx, id)
	if err != nil {
		return ended, err
	}
	if status.Reopened.Number < progress.Status.Reopened.Number {
		status = progress.Status // a follow-up has begun that the record has yet to hear of
	}
	if err := a.kind.Check(status); err != nil || !last.forgotten && status.Reopened.Number > progress.Status.Reopened.Number {
		return ended, unchanged(id, cmp.Or(err, errOvertaken))
	}
	a.extendTimeline(&status, 0)
	if last.forgotten {
		last.task.Spec.Base = status.Base
		if a.kind == task.Retry && (status.IsProject || status.Previous != nil) {
			return ended, unchanged(id, errors.New("its history is no longer in Temporal, so it cannot go on where it stopped; ask for the work again"))
		}
	}
	if last.task.Spec.ProjectSpec != nil && !last.forgotten {
		status.Tasks = last.project.Scheduler.Statuses(status)
	}
	progress.Status = status
	progress.Status.Timeline = task.Last(status.Timeline, workflows.MaxTimeline)
	status.Tasks = slices.Clone(status.Tasks)
	a.refreshTasks(ctx, &status, func(Status) bool { return true })
	for _, member := range status.Tasks {
		if !member.Unstarted && !member.State.Ended() {
			return ended, unchanged(id, fmt.Errorf("its task %s has not ended; wait for it or cancel it", member.ID))
		}
		if !member.Started.IsZero() { // only a status of its own has a start
			last.project.Scheduler.Reconcile(member)
		}
	}
	said := slices.Clone(progress.Guidance)
	for _, d := range progress.Directions {
		if d.By == task.Person && d.Instructions != "" {
			said = append(said, d.Instructions)
		}
	}
	return preflight.Ended{Origin: a.origin, Spec: last.task.Spec, Status: status, Extension: last.task.Carried.Extension, Said: said}, nil
}

// input is that of the follow-up's run.
func (l *lastRun) input(f *preflight.FollowUp, searchable bool) any {
	if f.Spec.ProjectSpec == nil {
		carried := l.task.Carried
		if l.task.Spec.ProjectSpec != nil { // its branch lands as a task's does
			carried = &workflows.TaskProgress{Progress: carried.Progress}
		}
		return workflows.TaskInput{Spec: f.Spec, Searchable: searchable, Carried: carried, FollowUp: &f.FollowUp}
	}
	in := l.project
	if in.Spec.ProjectSpec == nil { // the last run was such a landing, or is forgotten
		status := l.progress().Status
		in = workflows.ProjectInput{Carried: new(workflows.ProjectProgress)}
		in.Scheduler, in.Tip = project.Restore(status.Tasks), status.Commit
	}
	in.Spec, in.Searchable, in.FollowUp, in.Carried.Progress = f.Spec, searchable, &f.FollowUp, *l.progress()
	return in
}
