package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/notify"
	"github.com/belay/belay/internal/watch"
)

// operationTimeout bounds all the calls of one operation.
const operationTimeout = 10 * time.Minute

// watched is a task with a pull request, for the length of one operation.
type watched struct {
	*Watcher
	id     task.ID
	env    proc.Env
	cfg    config.Config
	origin record.Origin
	client *forge.Client
	repo   forge.Repo
	// secrets are gathered when first needed, which an idle poll does not.
	secrets *secret.Set
}

// connection is a client with what it was made from.
type connection struct {
	digest string
	client *forge.Client
}

// open reads the settings anew each time, so that a change to them needs no command.
func (w *Watcher) open(ctx context.Context, id task.ID) (t *watched, err error) {
	t = &watched{Watcher: w, id: id}
	t.env, err = w.Store.WatchEnv(id)
	if err != nil {
		return t, fmt.Errorf("the watcher has lost its environment: %w", err)
	}
	t.origin, err = w.Store.Task(id).Origin()
	if err != nil || t.origin.Spec.PullRequest == nil {
		return t, cmp.Or(err, errors.New("the task has no pull request"))
	}
	t.cfg, err = config.Load(t.env, "")
	if err != nil {
		return t, err
	}
	to := t.origin.Spec.PullRequest
	t.repo = forge.Repo(to.Repo)
	digest := task.Digest(strings.Join(t.env, "\x00"), fmt.Sprint(t.cfg.Forges))
	if known, ok := w.clients.Load(id); ok && known.(connection).digest == digest {
		t.client = known.(connection).client
		return t, nil
	}
	t.client, err = forges.Connect(ctx, t.env, t.cfg.Forges, to.Host)
	if err == nil {
		w.clients.Store(id, connection{digest, t.client})
	}
	return t, err
}

// redact is for all that goes into a history or onto the forge.
func (t *watched) redact(text string) string {
	if t.secrets == nil {
		names := slices.Concat(kinds.KeyVariables(t.cfg.Agents), config.TokenVariables(t.cfg.Forges))
		t.secrets = new(secret.Gather(t.env, names, t.origin.RepoPath, t.origin.Spec.Copy))
	}
	if t.client != nil {
		text = t.client.Redact(text)
	}
	return t.secrets.MaskMessage(text)
}

// problem words an error for the inbox. Only an outage or a rate limit passes by itself.
func (t *watched) problem(doing string, err error) *watch.Problem {
	if err == nil {
		return nil
	}
	p := &watch.Problem{Passing: errors.Is(err, context.DeadlineExceeded)}
	if refusal, ok := errors.AsType[*forge.Error](err); ok && t.client != nil {
		p.Passing, p.RetryAt = refusal.Passing(), refusal.RetryAt
		if forge.HasStatus(err, http.StatusUnauthorized) {
			t.clients.Delete(t.id) // gh may have a new token
		}
		err = t.client.Explain(doing, err)
	}
	p.Why = task.Clip(task.OneLine(t.redact(err.Error())), task.MaxSummary)
	return p
}

// numberIn reads a pull request's address, which on each forge ends with its number.
func numberIn(url string) (int, error) {
	number, err := strconv.Atoi(path.Base(url))
	if err != nil {
		return 0, fmt.Errorf("%q is not the address of a pull request", url)
	}
	return number, nil
}

// PostInput is a comment for a pull request.
type PostInput struct {
	Task task.ID    `json:"task"`
	URL  string     `json:"url"`
	Post watch.Post `json:"post"`
}

// Post publishes a comment, unless it is there already.
func (w *Watcher) Post(ctx context.Context, in PostInput) (*watch.Problem, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	t, err := w.open(ctx, in.Task)
	if err == nil {
		err = t.post(ctx, in)
	}
	return t.problem("comment on the pull request", err), nil
}

func (t *watched) post(ctx context.Context, in PostInput) error {
	number, err := numberIn(in.URL)
	if err != nil {
		return err
	}
	me, err := t.client.Me(ctx)
	if err != nil {
		return err
	}
	comments, err := t.client.Comments(ctx, t.repo, number)
	if err != nil || watch.Posted(comments, me, in.Post.Key) {
		return err
	}
	var parts []string
	for _, p := range in.Post.Paragraphs {
		parts = append(parts, p.Text)
		if p.Quoted != "" {
			parts = append(parts, t.client.Quote(t.redact(p.Quoted)))
		}
	}
	var to forge.Comment // the conversation, also for a comment that has been deleted
	if at := slices.IndexFunc(comments, func(c forge.Comment) bool { return c.ID == in.Post.Comment }); at >= 0 {
		to = comments[at]
	}
	body := watch.Marked(strings.Join(parts, "\n\n"), in.Post.Key)
	err = t.client.Reply(ctx, t.repo, number, to, body)
	if to.Thread != "" && forge.HasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity) {
		return t.client.Reply(ctx, t.repo, number, forge.Comment{}, body) // the thread takes no reply
	}
	return err
}

// RepairInput names an amendment of the watcher's.
type RepairInput struct {
	Task   task.ID      `json:"task"`
	Repair watch.Repair `json:"repair"`
}

func ledgerKey(id task.ID, r *watch.Repair) string { return string(id) + "/" + r.Ref }

// StartRepair reserves an amendment's share of the daily cap, and starts it with no more than that.
func (w *Watcher) StartRepair(ctx context.Context, in RepairInput) (watch.Start, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	status, err := w.Tasks.Status(ctx, in.Task)
	if err != nil || status.HasAmendment(in.Repair.Ref) {
		return watch.Start{}, err
	}
	t, err := w.open(ctx, in.Task)
	if err != nil {
		return watch.Start{Problem: t.problem("amend", err)}, nil
	}
	key := ledgerKey(in.Task, &in.Repair)
	granted, err := w.Store.Reserve(ctx, key, min(in.Repair.MaxUSD, t.origin.Spec.Limits.BudgetUSD), time.Now(), t.cfg.Limits.DailyBudgetUSD)
	if err != nil || granted == 0 {
		return watch.Start{DailyCap: true}, err
	}
	err = w.Tasks.Amend(ctx, in.Task, preflight.Request{Feedback: in.Repair.Feedback(), Ref: in.Repair.Ref, Env: t.env, BudgetUSD: granted})
	if err == nil {
		return watch.Start{}, nil
	}
	start := watch.Start{Problem: t.problem("amend", err)}
	if _, refused := errors.AsType[*preflight.InputError](err); !refused {
		start.Problem.Passing = true
		return start, nil
	}
	switch status, err := w.Tasks.Status(ctx, in.Task); {
	case err != nil || status.HasAmendment(in.Repair.Ref):
		return watch.Start{}, err
	case !status.State.Ended():
		start = watch.Start{Busy: true}
	}
	return start, w.Store.Settle(ctx, key, 0, time.Now())
}

// ResumeInput names an amendment's question about a fault.
type ResumeInput struct {
	Task     task.ID `json:"task"`
	Question int     `json:"question"`
}

// ResumeRepair has an amendment try again, with the watcher's environment.
func (w *Watcher) ResumeRepair(ctx context.Context, in ResumeInput) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	t, err := w.open(ctx, in.Task)
	if err == nil {
		err = w.Tasks.TryAgain(ctx, in.Task, in.Question, t.env)
	}
	if _, refused := errors.AsType[*preflight.InputError](err); err == nil || refused {
		return nil // it has its answer, or is left to a person
	}
	return errors.New(t.problem("resume the amendment", err).Why)
}

// CancelRepair ends an amendment that has lost its pull request. It returns nil for one that never began.
func (w *Watcher) CancelRepair(ctx context.Context, in RepairInput) (*watch.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	origin, _ := w.Store.Task(in.Task).Origin() // without it, only what has a price counts
	limit := origin.Spec.Limits.Budget()
	status, err := w.Tasks.Status(ctx, in.Task)
	if o := watch.OutcomeOf(&in.Repair, status, limit); err == nil && o != nil && !o.Phase.Ended() {
		status, err = w.Tasks.Cancel(ctx, in.Task)
	}
	if err != nil {
		return nil, err
	}
	outcome, spent := watch.OutcomeOf(&in.Repair, status, limit), 0.0
	if outcome != nil {
		outcome, spent = &watch.Outcome{Phase: watch.GivenUp, SpentUSD: outcome.SpentUSD}, outcome.SpentUSD
	}
	return outcome, w.Store.Settle(ctx, ledgerKey(in.Task, &in.Repair), spent, time.Now())
}

// Save brings the home's copy of a state up to date, and tells the user of a new question.
func (w *Watcher) Save(ctx context.Context, state watch.State) error {
	before, err := w.Store.Watch(state.ID)
	isNews := state.Question != nil && (before.Questions < state.Questions && err == nil || errors.Is(err, fs.ErrNotExist))
	if err := w.Store.SaveWatch(state); err != nil {
		return err
	}
	if !state.Active() {
		w.clients.Delete(state.ID)
	}
	if isNews {
		t, _ := w.open(ctx, state.ID) // what it lacks may be the very news
		status, _ := w.Store.Task(state.ID).Status()
		status.State, status.Question, status.Watch, status.Dir = task.Waiting, state.Question, &state.Watch, w.Store.Task(state.ID).Dir
		launch := record.Launch{Env: t.env, Forges: t.cfg.Forges}
		_ = notify.Send(ctx, t.cfg.Notify, launch.CommandEnv(), status) // the inbox has it in any case
	}
	return nil
}
