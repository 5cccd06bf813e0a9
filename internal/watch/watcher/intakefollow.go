package watcher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// What the watcher of a label says on an issue for its task, and takes from there.

// commentKey tells a task from one of the same id in another home.
func commentKey(s task.Status, about any) string {
	return fmt.Sprintln(s.ID, s.Started.Unix(), about)
}

// quoter makes a model's words fit for an issue, which anyone may be able to read.
func (in *intake) quoter(ctx context.Context, id task.ID) func(string) string {
	return func(text string) string {
		return in.forge.Quote(preflight.Secrets(ctx, in.Store, id, in.req.Env).Mask(text))
	}
}

func (in *intake) relay(ctx context.Context, s watch.Sighting) (watch.IssueOutcome, error) {
	going := watch.IssueOutcome{State: watch.IssueStarted}
	status, err := in.Tasks.Status(ctx, s.Task)
	q := status.Question
	if err != nil || q == nil || q.Number != s.Question {
		return going, err
	}
	key := commentKey(status, q.Number)
	comments, me, err := in.say(ctx, s.Number, key, watch.QuestionComment(s.Task, *q, in.quoter(ctx, s.Task)))
	if err != nil || !watch.TakesReply(*q) {
		return watch.IssueOutcome{State: watch.IssueStarted, Why: "it waits for a decision; see belay inbox"}, err
	}
	for _, reply := range watch.Replies(comments, me, key) {
		text, err := in.writersText(ctx, reply)
		if err != nil {
			return going, err
		}
		if text != "" {
			return going, in.Tasks.Instruct(ctx, s.Task, q.Number, watch.ReplyAsInstructions(reply.Author, text), in.req.Env)
		}
	}
	return watch.IssueOutcome{State: watch.IssueStarted, Why: "it waits for a writer's reply"}, nil
}

// writersText is what the page shows of a comment, or empty unless only writers have had a hand in it.
func (in *intake) writersText(ctx context.Context, c forge.Comment) (string, error) {
	hands := []forge.User{c.Author}
	if c.Editor != (forge.User{}) {
		hands = append(hands, c.Editor)
	}
	if trusted, err := in.areWriters(ctx, hands...); !trusted {
		return "", err
	}
	text, _ := in.forge.Displayed(c.Body) // one that cannot be read is no answer
	return strings.TrimSpace(text), nil
}

func (in *intake) conclude(ctx context.Context, s watch.Sighting) (watch.IssueOutcome, error) {
	rec := in.Store.Task(s.Task)
	status, errStatus := rec.Status()
	origin, errOrigin := rec.Origin()
	switch err := errors.Join(errStatus, errOrigin); {
	case errors.Is(err, fs.ErrNotExist):
		return watch.IssueOutcome{State: watch.IssueHandled, Why: "its task's record is gone"}, nil
	case err != nil:
		return watch.IssueOutcome{}, err
	}
	charged, _ := rec.Spent() // the workflow's own figure stands
	status.UpdateSpent(charged)
	err := in.Store.Settle(ctx, reservation(s.Task), watch.FirstRunCost(status, origin.Spec.Limits.BudgetUSD), time.Now())
	if body := watch.EndComment(status, in.quoter(ctx, s.Task)); err == nil && body != "" && !s.Closed {
		_, _, err = in.say(ctx, s.Number, commentKey(status, "end"), body)
	}
	return watch.IssueOutcome{State: watch.IssueHandled}, err
}
