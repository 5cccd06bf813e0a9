package watcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// What one amendment takes. The rest is for the next.
const (
	maxItems    = 40
	maxItemText = 16 << 10
	maxAllText  = 64 << 10
)

// PollInput asks what has become of a pull request since the sight with that Digest.
type PollInput struct {
	Task   task.ID `json:"task"`
	Digest string  `json:"digest,omitempty"`
}

// Poll reads the task and the forge. It leaves out what the home's copy of the state has as handled.
func (w *Watcher) Poll(ctx context.Context, in PollInput) (watch.Sight, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	// The task comes first, so that the forge is at least as far on.
	status, err := w.Tasks.Status(ctx, in.Task)
	if err != nil {
		return watch.Sight{}, err
	}
	state, err := w.Store.Watch(in.Task)
	if err != nil {
		return watch.Sight{}, err
	}
	t, err := w.open(ctx, in.Task)
	if err != nil {
		return watch.Sight{Problem: t.problem("connect", err)}, nil
	}
	p := &poll{watched: t, state: state, status: status, sight: watch.Sight{Poll: task.Duration(t.client.Poll)}}
	if err := p.look(ctx, in.Digest); err != nil {
		return watch.Sight{Poll: p.sight.Poll, Problem: t.problem("read the pull request", err)}, nil
	}
	return p.sight, nil
}

type poll struct {
	*watched
	state  watch.State
	status task.Status
	sight  watch.Sight

	pr       forge.PullRequest
	comments []forge.Comment
	// jobs are the head's. The base's are read only if one of those has failed.
	jobs, baseJobs []forge.Status
	tip            task.Commit

	writers map[string]bool
	// taken and text measure the items that have their texts.
	taken, text int
}

func (p *poll) look(ctx context.Context, known string) error {
	s := &p.sight
	s.Busy, s.URL = !p.status.State.Ended(), cmp.Or(p.state.URL, p.status.PullRequestURL())
	if s.URL == "" {
		return nil
	}
	if p.state.Repair != nil {
		s.Outcome = watch.OutcomeOf(p.state.Repair, p.status, p.origin.Spec.Limits.Budget())
	}
	if err := p.read(ctx); err != nil {
		return err
	}
	p.pr.Body = ""
	s.Activity = digestOf(s.Busy, s.Outcome, p.pr, p.comments, p.jobs)
	s.Digest = digestOf(s.Activity, p.baseJobs, p.tip, p.state, p.client.Bots, s.Poll)
	if s.Digest == known {
		p.sight = watch.Sight{Same: true}
		return nil
	}
	s.State, s.Head, s.Conflicts, s.CI = p.pr.State, p.pr.Head, p.pr.Conflicts, watch.Overall(p.jobs)
	for _, job := range p.jobs {
		s.Pending = s.Pending || job.Outcome == forge.Pending
		if subject := watch.JobItem(job).Subject; job.Outcome == forge.Passed && p.state.Tries[subject] > 0 {
			s.Passed = append(s.Passed, subject)
		}
	}
	if err := p.closeOutcome(ctx); err != nil || s.Busy || p.state.Repair != nil || s.State != forge.Open {
		return err
	}
	if item := watch.ConflictItem(p.tip); s.Conflicts && !p.state.IsHandled(item, s.Head) {
		s.Items = append(s.Items, item)
	}
	if err := p.addJobs(ctx); err != nil {
		return err
	}
	return p.addComments(ctx)
}

func digestOf(values ...any) string {
	text, _ := json.Marshal(values) // they are plain values
	return task.Digest(string(text))
}

// read makes the calls of every poll, which cost little while their answers stay the same.
func (p *poll) read(ctx context.Context) error {
	number, err := numberIn(p.sight.URL)
	if err != nil {
		return err
	}
	p.pr, err = p.client.PullRequest(ctx, p.repo, number)
	if err != nil || p.pr.State != forge.Open {
		return err
	}
	p.comments, err = p.client.Comments(ctx, p.repo, number)
	if err != nil {
		return err
	}
	if len(p.comments) >= forge.MaxItems { // it would miss both new requests and its own replies
		return errors.New("the pull request has more comments than Belay reads; delete some, or stop watching")
	}
	p.jobs, err = p.client.Statuses(ctx, p.ciRepo(), cmp.Or(p.pr.CICommit, p.pr.Head))
	red := p.redJobs()
	if err != nil || !p.pr.Conflicts && len(red) == 0 {
		return err
	}
	p.tip, err = p.client.Tip(ctx, p.repo, p.pr.Base)
	if err != nil || len(red) == 0 {
		return err
	}
	p.baseJobs, err = p.client.Statuses(ctx, p.repo, p.tip)
	// Where the tip has no result yet, the commit that the work began on may have one.
	unknown := func(job forge.Status) bool {
		return p.onBase(job).Outcome == "" || p.onBase(job).Outcome == forge.Pending
	}
	if fork := p.status.Base; err == nil && fork != "" && fork != p.tip && slices.ContainsFunc(red, unknown) {
		var earlier []forge.Status
		earlier, err = p.client.Statuses(ctx, p.repo, fork)
		p.baseJobs = append(p.baseJobs, earlier...)
		if forge.HasStatus(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
			return nil
		}
	}
	return err
}

func (p *poll) ciRepo() forge.Repo { return cmp.Or(p.pr.CI, p.repo) }

// redJobs are the head's that have yet to be handled.
func (p *poll) redJobs() []forge.Status {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(job forge.Status) bool {
		return job.Outcome != forge.Failed && job.Outcome != forge.Broken || p.state.IsHandled(watch.JobItem(job), p.pr.Head)
	})
}

func (p *poll) onBase(job forge.Status) forge.Status { return watch.OnBase(p.baseJobs, job.Name) }

// closeOutcome confirms the push of an amendment that has ended, and settles its share of the daily cap.
func (p *poll) closeOutcome(ctx context.Context) error {
	o := p.sight.Outcome
	if o == nil && p.state.Repair != nil && p.state.Repair.Started { // later amendments have crowded it out
		o = &watch.Outcome{Phase: watch.Failed, SpentUSD: p.state.Repair.MaxUSD}
		p.sight.Outcome = o
	}
	if o == nil || !o.Phase.Ended() {
		return nil
	}
	if o.Phase == watch.Pushed && o.Commit != p.pr.Head {
		there, err := p.client.Contains(ctx, forge.Repo(p.origin.Spec.PullRequest.Head), p.status.Branch, o.Commit)
		if err != nil && p.pr.State == forge.Open { // a merge may delete the branch
			return err
		}
		if !there {
			o.Phase = watch.Failed
		}
	}
	o.Replies = slices.Clone(o.Replies)
	for i := range o.Replies {
		o.Replies[i].Text = p.redact(o.Replies[i].Text)
	}
	return p.Store.Settle(ctx, ledgerKey(p.id, p.state.Repair), o.SpentUSD, time.Now())
}

// add gives an item its text, unless it is held or one amendment has enough.
func (p *poll) add(item watch.Item, fill func(*watch.Item) error) error {
	if !p.state.IsHeld(item) {
		if p.taken == maxItems || p.text > maxAllText {
			return nil
		}
		if err := fill(&item); err != nil {
			return err
		}
		p.taken, p.text = p.taken+1, p.text+len(item.Feedback.Text)+len(item.Feedback.Context)
	}
	f := &item.Feedback
	item.Label, f.Job, f.Text, f.Context = p.redact(item.Label), p.redact(f.Job), p.redact(f.Text), p.redact(f.Context)
	p.sight.Items = append(p.sight.Items, item)
	return nil
}

func (p *poll) addJobs(ctx context.Context) error {
	for _, job := range p.redJobs() {
		if err := p.add(watch.JobItem(job), func(item *watch.Item) error { return p.explain(ctx, job, item) }); err != nil {
			return err
		}
	}
	return nil
}

// explain finds why a job has failed, and whether that is the pull request's doing.
func (p *poll) explain(ctx context.Context, job forge.Status, item *watch.Item) error {
	failure, err := p.failure(ctx, p.ciRepo(), job)
	if err != nil {
		return err
	}
	item.Feedback.Text = cmp.Or(failure, item.Feedback.Text, "It failed, and has neither a log nor a description.")
	switch base := p.onBase(job); {
	case job.Unread:
		item.Excuse = watch.Unread
	case testlog.RunnerFault(failure) || testlog.RunnerFault(job.Description):
		item.Excuse = watch.RunnerFault
	case job.Outcome == forge.Broken:
		item.Excuse = watch.Unfinished
	case base.Outcome == forge.Pending:
		p.sight.Pending = true
	case base.Outcome == forge.Failed:
		theirs, err := p.failure(ctx, p.repo, base)
		if err != nil {
			return err
		}
		if watch.SameFailure(failure, theirs) {
			item.Excuse = watch.RedBase
		}
	}
	return nil
}

// failure is empty for a job whose log is missing, has expired, or is not the token's to read.
func (p *poll) failure(ctx context.Context, repo forge.Repo, job forge.Status) (string, error) {
	if job.Job == "" {
		return "", nil
	}
	log, err := p.client.Log(ctx, repo, job)
	if log == "" && (err == nil || forge.HasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)) {
		return "", nil
	}
	return task.ClipMiddle(p.redact(testlog.Failure(p.client.Redact(log), lang.NewParser())), maxItemText), err
}

func (p *poll) addComments(ctx context.Context) error {
	p.writers = map[string]bool{}
	for i, c := range p.comments {
		item := watch.CommentItem(c, c.Author.Bot || watch.ListedBot(p.client.Bots, c.Author))
		if c.Resolved || watch.IsMarked(c) || p.state.IsHandled(item, p.pr.Head) {
			continue
		}
		text, counts, err := p.textOf(ctx, c)
		switch {
		case err != nil || !counts:
		case c.Approves || watch.AsksNothing(text):
			p.sight.Remarks = append(p.sight.Remarks, item.Key)
		default:
			err = p.add(item, func(item *watch.Item) (err error) {
				item.Feedback.Text = task.ClipMiddle(p.redact(text), maxItemText)
				item.Feedback.Context, err = p.contextOf(ctx, c, p.comments[:i])
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// textOf is what the page shows of a comment that only writers and listed bots have had a hand in.
func (p *poll) textOf(ctx context.Context, c forge.Comment) (text string, counts bool, err error) {
	if c.Hidden {
		return "", false, nil
	}
	counts, err = p.trusts(ctx, c.Author)
	if counts && c.Editor != (forge.User{}) {
		counts, err = p.trusts(ctx, c.Editor)
	}
	if err != nil || !counts {
		return "", false, err
	}
	text, unreadable := p.client.Displayed(c.Body)
	return text, unreadable == nil, nil
}

func (p *poll) trusts(ctx context.Context, user forge.User) (writes bool, err error) {
	switch known, ok := p.writers[user.Login]; {
	case watch.ListedBot(p.client.Bots, user):
		return true, nil
	case user.Bot || user.Login == "":
		return false, nil
	case ok:
		return known, nil
	}
	writes, err = p.client.MayWrite(ctx, p.repo, user)
	p.writers[user.Login] = writes
	return writes && err == nil, err
}

// contextOf has a comment's lines of the diff, and what counts of its thread so far.
func (p *poll) contextOf(ctx context.Context, c forge.Comment, earlier []forge.Comment) (string, error) {
	parts := []string{task.ClipMiddle(p.redact(c.Diff), task.MaxSummary)}
	for _, e := range earlier {
		if c.Thread == "" || e.Thread != c.Thread {
			continue
		}
		text, counts, err := p.textOf(ctx, e)
		if err != nil {
			return "", err
		}
		if counts {
			parts = append(parts, e.Author.Login+" wrote: "+p.redact(text))
		}
	}
	return task.ClipMiddle(strings.TrimSpace(strings.Join(parts, "\n\n")), task.MaxEvidence), nil
}
