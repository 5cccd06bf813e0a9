package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// IssueTasks is what the watcher of a label needs of package starter.
type IssueTasks interface {
	// StartAsDrafted starts that very draft, under its id.
	StartAsDrafted(ctx context.Context, d *preflight.Draft) error
	// FinishStart completes a start that may have been cut off.
	FinishStart(ctx context.Context, id task.ID, env []string) error
	// Instruct gives the answer with nothing else: no setting, file or budget comes with it.
	Instruct(ctx context.Context, id task.ID, question int, message string, env []string) error
}

// PollIntakeInput names a watcher, and the issues whose tasks it follows.
type PollIntakeInput struct {
	Key      string           `json:"key"`
	Followed []watch.Sighting `json:"followed,omitempty"`
	// Search also asks for the tasks that an earlier watcher of the label has left running.
	Search bool `json:"search,omitempty"`
}

// HandleIssueInput is a step for a watcher to take.
type HandleIssueInput struct {
	Key  string          `json:"key"`
	Step watch.IssueStep `json:"step"`
}

// RecordIntakeInput is what `watch --list` is to show.
type RecordIntakeInput struct {
	Key      string               `json:"key"`
	Standing watch.IntakeStanding `json:"standing"`
}

// intake is a label's watcher for the length of one operation.
type intake struct {
	*Watcher
	req    record.IntakeRequest
	repo   forge.Repo
	limits task.Limits
	forge  *forge.Client
	// writers holds who has been found to have write access, or to lack it.
	writers map[string]bool
}

// labelClient is a connection, with a digest of what it was made from.
type labelClient struct {
	*forge.Client
	settings string
}

// openIntake reads the user's settings anew, so that a change to them needs no restart.
func (w *Watcher) openIntake(ctx context.Context, req record.IntakeRequest) (*intake, error) {
	in := &intake{Watcher: w, req: req, repo: forge.Repo(req.Repo), writers: map[string]bool{}}
	cfg, err := config.Load(req.Env, "")
	if err != nil {
		return in, err
	}
	in.limits = cfg.Limits
	settings := task.Digest(fmt.Sprint(req.Env, cfg.Forges))
	if cached, ok := w.labelClients.Load(req.Key()); ok && cached.(labelClient).settings == settings {
		in.forge = cached.(labelClient).Client
		return in, nil
	}
	in.forge, err = forges.Connect(ctx, req.Env, cfg.Forges, req.Host)
	if err == nil {
		w.labelClients.Store(req.Key(), labelClient{in.forge, settings})
	}
	return in, err
}

// explain words an error for the history and for `watch --list`.
func (in *intake) explain(err error) string {
	text := secret.Gather(in.req.Env, nil, "", nil).Mask(err.Error())
	if in.forge != nil {
		text = in.forge.Redact(text)
	}
	text = task.Clip(strings.Join(strings.Fields(text), " "), task.MaxSummary)
	if forge.HasStatus(err, http.StatusUnauthorized) {
		text += "; then run belay watch --label again"
	}
	return text
}

// PollIntake makes one request, and one more for each followed issue that has lost the label or is closed.
func (w *Watcher) PollIntake(ctx context.Context, input PollIntakeInput) (poll watch.IntakePoll, err error) {
	req, err := w.Store.Intake(input.Key).Request()
	if errors.Is(err, fs.ErrNotExist) {
		w.labelClients.Delete(input.Key)
		return watch.IntakePoll{Stopped: true}, nil
	}
	if err != nil {
		return poll, err
	}
	in, err := w.openIntake(ctx, req)
	if err == nil {
		poll.Interval, poll.Parallel = in.forge.Poll, in.limits.Parallel
		poll.Issues, err = in.sightings(ctx, input)
	}
	if err != nil {
		poll.Problem = in.explain(err)
	}
	if refusal, ok := errors.AsType[*forge.Error](err); ok {
		poll.RetryAt = refusal.RetryAt
	}
	return poll, nil
}

func (in *intake) sightings(ctx context.Context, input PollIntakeInput) ([]watch.Sighting, error) {
	labelled, err := in.forge.LabelledIssues(ctx, in.repo, in.req.Label)
	if err != nil {
		return nil, in.forge.Explain("list the issues of "+in.req.Repo, err)
	}
	followed, err := in.followed(input)
	if err != nil {
		return nil, err
	}
	seen := map[int]watch.Sighting{}
	for _, issue := range labelled {
		seen[issue.Number] = sighting(issue)
	}
	for number, id := range followed {
		s, listed := seen[number]
		if !listed {
			s, err = in.unlisted(ctx, number)
		}
		if err != nil {
			return nil, err
		}
		status, err := in.Store.Task(id).Status()
		s.Task, s.Working = id, status.State == task.Running || status.State == task.Queued
		s.Ended = errors.Is(err, fs.ErrNotExist) || status.State.Ended() || status.Reopened.Number > 0
		if status.Question != nil {
			s.Question = status.Question.Number
		}
		seen[number] = s
	}
	return slices.Collect(maps.Values(seen)), nil
}

func sighting(issue forge.Issue) watch.Sighting {
	return watch.Sighting{Number: issue.Number, Closed: issue.Closed, Version: watch.IssueVersion{Updated: issue.Updated.Unix(), Comments: issue.Comments}}
}

// unlisted takes an issue that is gone as closed. The repository has just answered, so the token is not the cause.
func (in *intake) unlisted(ctx context.Context, number int) (watch.Sighting, error) {
	issue, err := in.forge.Issue(ctx, in.repo, number)
	if forge.HasStatus(err, http.StatusNotFound, http.StatusGone) {
		return watch.Sighting{Number: number, Closed: true}, nil
	}
	issue.Number = number
	return sighting(issue), err
}

func (in *intake) followed(input PollIntakeInput) (map[int]task.ID, error) {
	followed := map[int]task.ID{}
	for _, s := range input.Followed {
		followed[s.Number] = s.Task
	}
	if !input.Search {
		return followed, nil
	}
	specs, err := in.Store.IssueTasks(in.req)
	for number, spec := range specs {
		// One that has yet to begin is left for take, which finishes its start.
		status, _ := in.Store.Task(spec.ID).Status()
		if in.owns(spec) && status.Seq() > 0 && !status.State.Ended() && status.Reopened.Number == 0 {
			followed[number] = spec.ID
		}
	}
	return followed, err
}

func (in *intake) owns(spec task.Spec) bool { return strings.EqualFold(spec.Label, in.req.Label) }

// HandleIssue takes one step. What goes wrong is part of the outcome.
func (w *Watcher) HandleIssue(ctx context.Context, input HandleIssueInput) (outcome watch.IssueOutcome, err error) {
	req, err := w.Store.Intake(input.Key).Request()
	if err != nil {
		return outcome, err
	}
	in, err := w.openIntake(ctx, req)
	switch step := input.Step; {
	case err != nil:
	case step.Action == watch.TakeIssue:
		outcome, err = in.take(ctx, step.Number)
	case step.Action == watch.RelayQuestion:
		outcome, err = in.relay(ctx, step.Sighting)
	case step.Action == watch.CancelTask:
		_, err = w.Tasks.Cancel(ctx, step.Task)
		outcome = watch.IssueOutcome{State: watch.IssueStarted, Why: "the issue is closed"}
	default:
		outcome, err = in.conclude(ctx, step.Sighting)
	}
	if err != nil {
		return watch.IssueOutcome{Why: in.explain(err)}, nil
	}
	return outcome, nil
}

// RecordIntake keeps what `watch --list` shows, which therefore needs no service.
func (w *Watcher) RecordIntake(_ context.Context, input RecordIntakeInput) error {
	return w.Store.Intake(input.Key).SaveStanding(input.Standing)
}

// areWriters looks the users up, so that writes can answer for them.
func (in *intake) areWriters(ctx context.Context, users ...forge.User) (all bool, err error) {
	for _, user := range users {
		if _, known := in.writers[user.Login]; !known && user.Login != "" && !user.Bot {
			may := user.Owner
			if !may {
				may, err = in.forge.MayWrite(ctx, in.repo, user)
			}
			in.writers[user.Login] = may
		}
		if err != nil || !in.writes(user) {
			return false, err
		}
	}
	return true, nil
}

// writes is false for a bot, which may have write access and still do as a stranger's text says.
func (in *intake) writes(user forge.User) bool { return in.writers[user.Login] && !user.Bot }

// say posts a comment unless the issue has it, and returns the comments that were there before.
func (in *intake) say(ctx context.Context, number int, key, body string) (comments []forge.Comment, me forge.User, err error) {
	me, errMe := in.forge.Me(ctx)
	comments, err = in.forge.IssueComments(ctx, in.repo, number)
	switch err := cmp.Or(errMe, err); {
	case err != nil, watch.Posted(comments, me, key):
		return comments, me, err
	case len(comments) >= forge.MaxItems:
		return nil, me, errors.New("the issue has more comments than Belay reads, so it posts none")
	}
	return comments, me, in.forge.CommentOnIssue(ctx, in.repo, number, watch.Marked(body, key))
}
