package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// Loops is the state of a workflow's rejection loops, one for each producer.
type Loops struct {
	Research task.Loop `json:"research,omitzero"`
	Plan     task.Loop `json:"plan,omitzero"`
	// Work is the worker's, or that of a project manager who divides a goal.
	Work task.Loop `json:"work,omitzero"`
	// Pending is the work that is on its way past the critics.
	Pending *candidate `json:"pending,omitempty"`
}

func (l *Loops) loop(producer task.Role) *task.Loop {
	switch producer {
	case task.Researcher:
		return &l.Research
	case task.Planner:
		return &l.Plan
	default:
		return &l.Work
	}
}

// candidate is one round's work on its way past the critics.
type candidate struct {
	Producer   task.Role       `json:"producer"`
	Round      int             `json:"round"`
	Submission task.Submission `json:"submission"`
	// Commit holds the work. It is the base commit while nothing has changed.
	Commit   task.Commit   `json:"commit"`
	Snapshot task.Snapshot `json:"snapshot,omitzero"`

	// Passed names the critics that have let it through, so that none is asked twice
	// after an interruption. Cleared is their number, which 33a2c07 carried instead.
	Passed  []task.Critic `json:"passed,omitempty"`
	Cleared int           `json:"cleared,omitempty"`

	Checks    *task.CheckReport `json:"checks,omitempty"`
	Notes     []task.Finding    `json:"notes,omitempty"`
	Approvals []task.Approval   `json:"approvals,omitempty"`
	// Gain is set once the mutants have ended, and Judged is what the judges said of the flags.
	Gain   *task.ProofGain  `json:"gain,omitempty"`
	Judged task.JudgedFlags `json:"judged_flags,omitempty"`
	// Shown is what the judge that is under way was given. An interrupted run goes on, so
	// the flags must keep their numbers.
	Shown *task.ProofReport `json:"shown,omitempty"`
	// Unchecked means that the checks have yet to pass this commit whole: they ran only for
	// the affected packages, files have joined it, or it moves to its target's tip.
	Unchecked bool `json:"unchecked,omitempty"`
	// Inherited means that an earlier run delivered it, and the Extension has its result.
	Inherited bool `json:"inherited,omitempty"`
	// Guidance counts the messages that its last judge began with.
	Guidance int `json:"heard,omitempty"`
}

// nameCleared turns the Cleared of a carried candidate into Passed.
func (c *candidate) nameCleared(steps ...task.Step) {
	for _, step := range steps {
		if c != nil && c.Cleared > 0 && c.Producer == step.Producer {
			c.Passed, c.Cleared = slices.Clone(step.Critics[:c.Cleared]), 0
		}
	}
}

// entry tells of something that happened to the candidate.
func (c *candidate) entry(kind task.EventKind, by task.Critic, text string, findings []task.Finding) task.Entry {
	e := task.Entry{
		Event:    task.Event{Kind: kind, Round: c.Round, Text: text, Details: task.Details(task.Blockers(findings))},
		Approach: c.Submission.Approach,
		Commit:   c.Snapshot.Commit,
		Findings: findings,
	}
	e.Actor, e.Reviewer = by.Split()
	if kind == task.EventSubmitted {
		e.Body = c.Submission.Body
	}
	return e
}

// rejection is a critic's reason to send a candidate back.
type rejection struct {
	by       task.Critic
	summary  string
	findings []task.Finding
	failures int
	// notes are the findings of a judge that did not reject.
	notes []task.Finding
	// diagnosis and refusals come with red checks.
	diagnosis *task.Diagnosis
	refusals  task.Refusals
}

// loopHost is a workflow that runs rejection loops: Task, Project or Research.
type loopHost interface {
	brief(role task.Role, round int) task.Brief
	// produce runs a producer, and returns its submission and commit.
	produce(workflow.Context, task.Brief) (*candidate, error)
	// review runs the critic of that name.
	review(workflow.Context, task.Critic, *candidate) (*rejection, error)
	runJudge(workflow.Context, task.Brief, task.Commit) (task.Verdict, error)
	// accept is told of work that has passed every critic.
	accept(*candidate)
	record(workflow.Context, task.Entry)
}

// loopRunner is the rejection loop: produce, judge, feed the findings back.
type loopRunner struct {
	*Loops
	host   loopHost
	limits task.Limits
}

// converge returns once the producer's work has passed the step's critics, in order. The
// first that rejects it starts another round.
func (l loopRunner) converge(ctx workflow.Context, step task.Step) error {
	for l.loop(step.Producer).Passed == nil {
		if err := l.next(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// next runs the producer or one critic, whoever's turn it is.
func (l loopRunner) next(ctx workflow.Context, step task.Step) error {
	if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		return errContinue
	}
	c := l.Pending
	if c == nil {
		return l.produce(ctx, step)
	}
	for _, name := range step.Critics {
		if slices.Contains(c.Passed, name) {
			continue
		}
		r, err := l.host.review(ctx, name, c)
		switch {
		case err != nil:
			return err
		case r != nil:
			l.reject(ctx, c, r)
		default:
			c.Passed = append(c.Passed, name)
		}
		return nil
	}
	l.pass(c)
	return nil
}

// pass ends the loop with a candidate that every critic has let through.
func (l loopRunner) pass(c *candidate) {
	l.Pending = nil
	loop := l.loop(c.Producer)
	loop.Passed, loop.Draft = &c.Submission, ""
	loop.Notes, loop.Approvals = task.CapFindings(c.Notes), c.Approvals
	l.host.accept(c)
}

// produce runs the next round, unless the loop is not worth another. It takes a
// producer at its word when it says that it failed, and only then.
func (l loopRunner) produce(ctx workflow.Context, step task.Step) error {
	producer, loop := step.Producer, l.loop(step.Producer)
	if why := loop.StopReason(l.limits, step.Critics); why != "" {
		return stuck{task.Escalation{Cause: task.Exhausted, Role: producer, Reason: fmt.Sprintf("the %s is stuck: %s", producer.Label(), why)}}
	}
	brief := l.host.brief(producer, loop.Round+1)
	brief.Attempts, brief.Draft, brief.ChangeApproach = loop.History(), loop.Draft, loop.Repeating()
	c, err := l.host.produce(ctx, brief)
	if err != nil {
		return err
	}
	c.Producer, c.Round, loop.Round = producer, brief.Round, brief.Round
	switch s := c.Submission; s.Status {
	case task.Lost:
		return stuck{task.Escalation{
			Cause: task.Unclear, Role: producer, Reason: fmt.Sprintf("the %s is lost", producer.Label()), Questions: s.Questions, Evidence: s.Summary,
		}}
	case task.Blocked:
		l.reject(ctx, c, &rejection{by: task.ByItself, summary: s.Summary, findings: []task.Finding{{Where: "blocked", Problem: s.Evidence}}})
	case task.Submitted:
		l.Pending = c
		l.host.record(ctx, c.entry(task.EventSubmitted, task.Critic(producer), s.Summary, nil))
	}
	return nil
}

// judge has the brief's agent rule on a subject. It sees its own earlier findings,
// so that it checks those first instead of finding new ones for ever.
func (l loopRunner) judge(ctx workflow.Context, brief task.Brief, c *candidate, subject task.Submission) (*rejection, error) {
	name := task.Critic(brief.Actor())
	brief.Attempts = l.loop(c.Producer).RejectedBy(name)
	brief.Subject, brief.Checks = &subject, c.Checks
	brief.Notes = task.CapFindings(slices.Concat(c.Notes, brief.Notes))
	c.Guidance = len(brief.Guidance)

	v, err := l.host.runJudge(ctx, brief, c.Commit)
	if err != nil {
		return nil, err
	}
	c.Judged, c.Shown = c.Judged.With(name, brief.Flags(), v.Answers), nil
	role, reviewer := name.Split()
	for i := range v.Findings {
		v.Findings[i].Reviewer = reviewer
	}
	if v.Verdict != task.Approved {
		return &rejection{by: name, summary: v.Summary, findings: task.Blockers(v.Findings), notes: task.Notes(v.Findings)}, nil
	}
	c.Notes = append(c.Notes, v.Findings...)
	c.Approvals = append(c.Approvals, task.Approval{By: role, Reviewer: reviewer, Round: c.Round, Summary: task.OneLine(v.Summary)})
	l.host.record(ctx, c.entry(task.EventApproved, name, v.Summary, v.Findings))
	return nil, nil
}

// reject ends the candidate's round, and keeps what the next must know.
func (l loopRunner) reject(ctx workflow.Context, c *candidate, r *rejection) {
	l.Pending = nil
	loop := l.loop(c.Producer)
	attempt := task.Attempt{
		Round:      c.Round,
		Approach:   c.Submission.Approach,
		Summary:    c.Submission.Summary,
		Output:     task.Output(c.Submission, c.Snapshot),
		Commit:     c.Snapshot.Commit,
		RejectedBy: r.by,
		Findings:   r.findings,
		Failures:   max(r.failures, len(r.findings)),
		Refusals:   r.refusals,
		Green:      c.Checks != nil && c.Checks.Green() && !c.Checks.IsPartial(),
		Diagnosis:  r.diagnosis,
		Notes:      task.CapFindings(slices.Concat(r.notes, c.flagNotes(), c.Notes)),
	}
	if c.Producer.Writes() {
		attempt.Caveats = task.Clip(c.Submission.Body, task.MaxSummary)
	} else {
		loop.Draft = cmp.Or(c.Submission.Body, loop.Draft)
	}
	loop.Fail(attempt)
	if r.by == task.ByItself {
		l.host.record(ctx, c.entry(task.EventBlocked, task.Critic(c.Producer), r.summary, r.findings))
		return
	}
	e := c.entry(task.EventRejected, r.by, r.summary, r.findings)
	e.Class, e.Diagnosis = task.ClassOf(r.by, r.diagnosis), r.diagnosis
	e.Details = append(e.Details, r.diagnosis.Discoveries()...)
	l.host.record(ctx, e)
}
