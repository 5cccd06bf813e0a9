package workflows

import (
	"cmp"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// candidate is one round's work on its way past the critics.
type candidate struct {
	Producer   task.Role       `json:"producer"`
	Round      int             `json:"round"`
	Submission task.Submission `json:"submission"`
	// Commit holds the work. It is the base commit while nothing has changed.
	Commit   task.Commit       `json:"commit"`
	Snapshot task.Snapshot     `json:"snapshot,omitzero"`
	Checks   *task.CheckReport `json:"checks,omitempty"`
	Notes    []task.Finding    `json:"notes,omitempty"`
}

// A critic lets a candidate through by returning no rejection.
type critic func(workflow.Context, *candidate) (*rejection, error)

type rejection struct {
	by       task.Critic
	summary  string
	findings []task.Finding
	failures int
}

// stuck is a loop that cannot converge.
type stuck struct {
	reason   string
	attempts []task.Attempt
}

func (s *stuck) Error() string { return s.reason }

// converge is the rejection loop: produce, judge, feed the findings back.
func (t *taskRun) converge(ctx workflow.Context, producer task.Role, critics ...critic) error {
	loop := t.loop(producer)
	for loop.Passed == nil {
		if why := loop.Exhausted(t.Spec.Limits); why != "" {
			return &stuck{reason: fmt.Sprintf("the %s is stuck: %s", producer, why), attempts: loop.Attempts}
		}
		loop.Round++
		c, err := t.produce(ctx, producer, loop)
		if err != nil {
			return err
		}
		if c.Submission.Status == task.Lost {
			return &stuck{reason: fmt.Sprintf("the %s is lost and asks: %s", producer, strings.Join(c.Submission.Questions, " ")), attempts: loop.Attempts}
		}
		r, err := firstRejection(ctx, c, append([]critic{admitBlocked}, critics...))
		switch {
		case err != nil:
			return err
		case r != nil:
			t.reject(ctx, c, r)
		default:
			t.accept(c)
		}
	}
	return nil
}

func (t *taskRun) produce(ctx workflow.Context, producer task.Role, loop *task.Loop) (*candidate, error) {
	brief := t.brief(producer, loop.Round)
	brief.Attempts = task.Abridge(loop.Attempts)
	brief.Draft = loop.Draft
	brief.ChangeApproach = loop.Repeating()

	c := &candidate{Producer: producer, Round: loop.Round, Commit: t.Spec.Base}
	from := c.Commit
	if producer.Writes() {
		from = cmp.Or(t.Status.Checkpoint, from)
	}
	var result activities.ProduceResult
	if err := t.runAgent(ctx, act.Produce, brief, from, &result); err != nil {
		return nil, err
	}
	t.Status.Account(result.Spent)
	c.Submission, c.Snapshot = result.Submission, result.Snapshot
	if producer.Writes() {
		if c.Snapshot.Stat.Files > 0 {
			c.Commit = c.Snapshot.Commit
		}
		t.Status.Checkpoint = c.Commit
	}
	if c.Submission.Status == task.Submitted {
		t.record(ctx, task.Event{Kind: task.EventSubmitted, Actor: string(producer), Round: c.Round, Text: c.Submission.Summary})
	}
	return c, nil
}

func firstRejection(ctx workflow.Context, c *candidate, critics []critic) (*rejection, error) {
	for _, criticise := range critics {
		if r, err := criticise(ctx, c); r != nil || err != nil {
			return r, err
		}
	}
	return nil, nil
}

func (t *taskRun) reject(ctx workflow.Context, c *candidate, r *rejection) {
	loop := t.loop(c.Producer)
	loop.Attempts = append(loop.Attempts, task.Attempt{
		Round:      c.Round,
		Approach:   c.Submission.Approach,
		Summary:    c.Submission.Summary,
		Output:     task.Output(c.Submission, c.Snapshot),
		Commit:     c.Snapshot.Commit,
		RejectedBy: r.by,
		Findings:   r.findings,
		Failures:   max(r.failures, len(r.findings)),
	})
	if !c.Producer.Writes() {
		loop.Draft = cmp.Or(c.Submission.Body, loop.Draft)
	}
	event := task.Event{Kind: task.EventRejected, Actor: string(r.by), Round: c.Round, Text: r.summary, Details: task.Details(r.findings)}
	if r.by == task.ByItself {
		event.Kind, event.Actor = task.EventBlocked, string(c.Producer)
	}
	t.record(ctx, event)
}

func (t *taskRun) accept(c *candidate) {
	loop := t.loop(c.Producer)
	loop.Passed, loop.Draft = &c.Submission, ""
	t.Notes = append(t.Notes, c.Notes...)
	switch c.Producer {
	case task.Planner:
		t.Allowed = c.Submission.Exceptions
	case task.Worker:
		t.Verified = c
	default:
	}
}
