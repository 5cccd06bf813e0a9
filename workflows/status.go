package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// MaxTimeline is how many events a status keeps. The record keeps them all.
const MaxTimeline = 200

// tracker owns the status. Any code reads it, but only this file changes it and brings its
// copies up to date: the record, the search attributes and the Web UI's details. The methods
// that take a context publish; what the others change goes out with the next of those.
type tracker struct {
	task.Status
	troubled  bool
	spec      *task.Spec
	placement Placement
	// onPublish, if set, tells the task's project.
	onPublish func(workflow.Context)

	// unwritten are the entries that the record lacks. held keeps it from learning of the
	// task's end, at which it forgets where notifications go.
	unwritten []task.Entry
	held      bool

	searchable bool
	indexed    indexKey
}

// indexKey is the part of the search attributes that changes.
type indexKey struct {
	state task.State
	stage task.Role
}

var (
	repositoryKey = temporal.NewSearchAttributeKeyKeyword("BelayRepository")
	projectKey    = temporal.NewSearchAttributeKeyKeyword("BelayProject")
	stateKey      = temporal.NewSearchAttributeKeyKeyword("BelayState")
	stageKey      = temporal.NewSearchAttributeKeyKeyword("BelayStage")
)

func newStatus(ctx workflow.Context, spec task.Spec, guidance int) task.Status {
	status := task.NewStatus(spec, workflow.Now(ctx))
	status.Guidance = guidance
	return status
}

func newTracker(spec *task.Spec, searchable bool, p Progress) *tracker {
	s := &tracker{Status: p.Status, troubled: p.Troubled, spec: spec, searchable: searchable, placement: Placement{Queue: spec.Queue}}
	s.Pipeline = cmp.Or(s.Pipeline, task.PipelineFull)
	if spec.Shared {
		s.placement.Failover = &Failover{Spec: *spec, owner: s}
	}
	if sincePipelines(spec) && s.State == task.Queued && s.Seq() == 0 {
		s.indexed = indexKey{s.State, s.Stage} // a new task leaves that state at once, so it is not worth a write
	}
	return s
}

// begin shows the stage that the task is in, and what it does there.
func (s *tracker) begin(ctx workflow.Context, stage task.Role, round int, doing string) {
	s.Stage, s.Round = stage, round
	s.do(ctx, doing)
}

// do shows what the task does now.
func (s *tracker) do(ctx workflow.Context, doing string) {
	s.setState(task.Running, doing)
	s.publish(ctx)
}

func (s *tracker) setState(state task.State, doing string) { s.State, s.Doing = state, doing }
func (s *tracker) setStage(stage task.Role)                { s.Stage, s.Round = stage, 0 }
func (s *tracker) setBudget(budget task.Budget)            { s.Budget = budget }
func (s *tracker) setSpent(total task.Spend)               { s.UpdateSpent(total) }
func (s *tracker) setGuidance(messages int)                { s.Guidance = messages }
func (s *tracker) setCheckpoint(commit task.Commit)        { s.Checkpoint = commit }
func (s *tracker) setCommit(commit task.Commit)            { s.Commit = commit }
func (s *tracker) setParts(parts []task.ID)                { s.Parts = parts }
func (s *tracker) setResult(result *task.Result)           { s.Result = result }
func (s *tracker) setFailure(failure *task.Failure)        { s.Failure = failure }
func (s *tracker) setPrevious(work *task.Delivered)        { s.Previous = work }
func (s *tracker) forgetTasks()                            { s.Tasks = nil }
func (s *tracker) dropQuestion()                           { s.Question = nil }

// open makes the task wait for an answer. It is Settling until settled is called.
func (s *tracker) open(ctx workflow.Context, q *task.Question) {
	s.setState(task.Waiting, "")
	s.Question, s.Settling = q, true
	s.record(ctx, task.Entry{Event: task.Event{Kind: task.EventAsked, Text: q.Why, Details: q.Asks}, Body: q.Evidence})
}

// setOpen says whether a person has the worktree.
func (s *tracker) setOpen(ctx workflow.Context, open bool) {
	s.Open = open
	if !open {
		s.note(ctx, task.EventResumed, "the worktree is handed back")
		return
	}
	if s.Question == nil {
		s.setState(task.Paused, "")
	}
	s.record(ctx, task.Entry{Event: task.Event{Kind: task.EventOpened, Actor: task.Person, Text: "the worktree"}})
}

// setBranch moves the task to a new branch, and leaves the old one as it is.
func (s *tracker) setBranch(ctx workflow.Context, branch string) {
	if branch != s.Branch {
		s.note(ctx, task.EventMoved, fmt.Sprintf("to the branch %s, since the work had to be made again and %s is never forced", branch, s.Branch))
		s.Branch = branch
	}
}

// amendment is the one that this run carries out, if it does.
func (s *tracker) amendment() *task.Amendment {
	if s.spec.Amends == nil || len(s.Amendments) == 0 {
		return nil
	}
	s.Amendments = slices.Clone(s.Amendments) // an activity's input may share them
	return &s.Amendments[len(s.Amendments)-1]
}

// amendmentDelivered returns its number.
func (s *tracker) amendmentDelivered(base, commit task.Commit, own *task.Result) int {
	a := s.amendment()
	if a == nil {
		return 0
	}
	a.Base, a.Commit, a.Stat, a.Summary = base, commit, own.Stat, task.Clip(own.Summary, task.MaxSummary)
	return a.Number
}

func (s *tracker) settled() { s.Settling = false }

func (s *tracker) answered(a task.Answer) { s.State, s.Question, s.Answered = task.Running, nil, &a }

func (s *tracker) forgetKept(match func(task.Kept) bool) {
	s.Kept = slices.DeleteFunc(slices.Clone(s.Kept), match)
}

func (s *tracker) switchPipeline(ctx workflow.Context, name task.PipelineName, why string, details ...string) {
	s.Pipeline = name
	s.record(ctx, task.Entry{Event: task.Event{Kind: task.EventPipeline, Text: fmt.Sprintf("goes on as %s, since %s", name, why), Details: details}})
}

func (s *tracker) rescope(text string, dropped []string) {
	if s.Rescoped != nil {
		dropped = slices.Concat(s.Rescoped.Dropped, dropped)
	}
	s.Rescoped = &task.Rescoping{Original: s.spec.Text, Task: text, Dropped: dropped, Of: s.spec.GuidanceAfter}
}

// forkAt sets where the branch leaves its base, which a merge of that base moves.
func (s *tracker) forkAt(base task.Commit) { s.Base = base }

// rebase tells that the work has moved to the tip of a branch. On the task's own, that is no new base.
func (s *tracker) rebase(ctx workflow.Context, branch string, tip, checkpoint task.Commit) {
	s.Checkpoint = checkpoint
	if branch != s.Branch {
		s.Base = tip
	}
	text := fmt.Sprintf("onto %s at %s", branch, tip.Short())
	if s.Snapshot != nil && !task.IsOwnBranch(branch) { // a project's own branch begins with it
		s.Snapshot, text = nil, text+", and off the snapshot of your checkout"
	}
	s.note(ctx, task.EventMoved, text)
}

func (s *tracker) nextGeneration(ctx workflow.Context) {
	old := s.Generation
	s.Generation, s.Checkpoint = old+1, ""
	if s.Pipeline == task.PipelineQuick {
		s.Pipeline = s.spec.Pipeline.Name // under auto, the research that found the task small is gone
	}
	s.Stage, s.Round = s.spec.Pipeline.Steps(s.Pipeline)[0].Producer, 0
	s.note(ctx, task.EventRecreated, fmt.Sprintf("generation %d is given up; its work stays under refs/belay/%s/g%[1]d", old, s.ID))
}

func (s *tracker) setPullRequest(ctx workflow.Context, url string) {
	s.Result.PullRequest = url
	if url == "" {
		s.note(ctx, task.EventWarning, "no pull request was opened, since nothing changed")
	}
}

// withTasks returns a project's status together with those of its tasks.
func (s *tracker) withTasks(p *ProjectState) task.Status {
	status := s.Status
	status.Commit = p.Tip
	status.Tasks = p.Scheduler.Statuses(s.Status)
	if status.State == task.Waiting && p.active() > 0 {
		status.State = task.Running // a question is open, but not all wait for it
	}
	return status
}

// keepTasks makes those part of the status, once they can no longer change.
func (s *tracker) keepTasks(p *ProjectState) {
	s.Commit = p.Tip
	s.Status = s.withTasks(p)
}

// delivered says in a line what a task that is done has made.
func (s *tracker) delivered() string {
	line := fmt.Sprintf("%s at %s, %s", s.Branch, s.Commit.Short(), s.Result.Stat)
	switch {
	case s.IsProject:
		line = s.Result.Summary
	case s.Result.NoChange:
		line = "no change was needed"
	}
	return strings.TrimSuffix(line+"; "+s.Result.PullRequest, "; ")
}

// end gives the task its last state and event. It is Settling until settled is called.
func (s *tracker) end(ctx workflow.Context, state task.State, last task.Event, notify func(workflow.Context, task.Status)) {
	s.setState(state, "")
	s.Ended, s.Settling, s.Open = workflow.Now(ctx), true, false
	if a := s.amendment(); a != nil {
		a.Spent = s.Spent.Minus(a.SpentBefore)
		if w := s.Delivered(); s.Result == nil && w != nil && w.Commit != a.Commit {
			a.Commit = "" // it got no further than a new branch, and the next follow-up starts without it
		}
	}
	if s.Result != nil {
		s.Previous = nil
	}
	s.held = true
	notify(ctx, s.Status)
	s.held = false
	s.record(ctx, task.Entry{Event: last, Body: last.Text})
}

// note records an event that is no more than a line.
func (s *tracker) note(ctx workflow.Context, kind task.EventKind, text string) {
	s.record(ctx, task.Entry{Event: task.Event{Kind: kind, Text: text}})
}

// warn records an error that the task goes on without mending.
func (s *tracker) warn(ctx workflow.Context, what string, err error) {
	if err != nil && !temporal.IsCanceledError(err) {
		s.note(ctx, task.EventWarning, what+": "+err.Error())
	}
}

// relay records what happened inside an activity. Each activity reports all the
// work that has been kept, so only what is new of that counts.
func (s *tracker) relay(ctx workflow.Context, events []task.Event) {
	for _, e := range events {
		isNew := true
		if e.Kept != nil {
			s.Kept, isNew = task.WithKept(s.Kept, *e.Kept)
		}
		if isNew {
			s.record(ctx, task.Entry{Event: e})
		}
	}
}

// record adds an entry to the timeline, without waiting for the disk.
func (s *tracker) record(ctx workflow.Context, e task.Entry) {
	e.Seq, e.At, e.Generation = s.Seq()+1, workflow.Now(ctx), s.Generation
	e.Text, e.Details = task.OneLine(e.Text), slices.Clone(e.Details)
	for i, detail := range e.Details {
		e.Details[i] = task.OneLine(detail)
	}
	s.Timeline = task.Last(append(s.Timeline, e.Event), MaxTimeline)
	s.unwritten = append(s.unwritten, e)
	s.troubled = s.troubled || e.MayHoldLesson()
	s.publish(ctx)
}

// keepRecord writes the entries in order, each with an activity whose summary
// is the entry itself. That puts every verdict on the Web UI's timeline, where
// the judge's own activity, summarised before it ran, cannot show it.
func (s *tracker) keepRecord(ctx workflow.Context) {
	for workflow.Await(ctx, func() bool { return !s.written() && !s.held }) == nil {
		in := activities.RecordInput{Status: s.Status, Entries: s.unwritten[:1]}
		if s.State.Ended() {
			in.Entries = s.unwritten // readers take an ended record as complete
		}
		in.Status.Timeline, in.Status.Settling = task.Last(s.Timeline, 1), false
		if err := s.write(ctx, in); err != nil {
			workflow.GetLogger(ctx).Warn("An event is missing from the record", "error", err)
		}
		s.unwritten = s.unwritten[len(in.Entries):]
	}
}

// write takes a local activity, which costs the server a fraction of an ordinary
// one, if the workflow runs on the worker that has the record.
func (s *tracker) write(ctx workflow.Context, in activities.RecordInput) error {
	last := in.Entries[len(in.Entries)-1]
	summary, record := last.Kind.Mark()+" "+last.Line(), activities.Record.With(in)
	if !s.spec.Shared && workflow.GetInfo(ctx).TaskQueueName == s.spec.Queue {
		local := workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			Summary: label(summary), StartToCloseTimeout: 10 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
		})
		if workflow.ExecuteLocalActivity(local, record.Name, record.Input).Get(ctx, nil) == nil {
			return nil
		}
	}
	return s.placement.start(ctx, summary, record).Get(ctx, nil)
}

func (s *tracker) written() bool { return len(s.unwritten) == 0 }

// flush waits until the record is current.
func (s *tracker) flush(ctx workflow.Context) { _ = workflow.Await(ctx, s.written) }

// forNewRecord is the status that a worker's record starts with when it takes the task
// over: the timeline so far, without the entries that it is about to get whole.
func (s *tracker) forNewRecord() task.Status {
	status := s.Status
	status.Timeline = s.Timeline[:max(len(s.Timeline)-len(s.unwritten), 0)]
	if status.State.Ended() {
		status.State = task.Running // readers take an ended record as complete
	}
	return status
}

// publish brings Temporal's view of the task up to date, and its project's.
func (s *tracker) publish(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, s.Markdown())
	if s.onPublish != nil {
		s.onPublish(ctx)
	}
	now := indexKey{s.State, s.Stage}
	if !s.searchable || now == s.indexed {
		return
	}
	s.indexed = now
	attributes := []temporal.SearchAttributeUpdate{
		repositoryKey.ValueSet(string(s.Repo)), stateKey.ValueSet(string(s.State)), stageKey.ValueSet(string(s.Stage)),
	}
	if s.Project != "" {
		attributes = append(attributes, projectKey.ValueSet(string(s.Project)))
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, attributes...); err != nil {
		workflow.GetLogger(ctx).Warn("The search attributes are out of date", "error", err)
	}
}
