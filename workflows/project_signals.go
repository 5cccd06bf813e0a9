package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// listen takes a task's signals, passes them on to the project's tasks, and hears
// those tasks' reports.
func (p *projectRun) listen(ctx workflow.Context) error {
	ctx = p.attend(ctx)
	handle(ctx, &p.mailroom, GuidanceSignal, forwarded(p, GuidanceSignal, p.guide))
	handle(ctx, &p.mailroom, ControlSignal, forwarded(p, ControlSignal, p.control))
	handle(ctx, &p.mailroom, DecisionSignal, p.decide)
	handle(ctx, &p.mailroom, ReportSignal, p.hear)
	return workflow.SetQueryHandler(ctx, StatusQuery, func() (task.Status, error) { return p.status(), nil })
}

func forwarded[T any](p *projectRun, signal string, apply func(workflow.Context, T) error) func(workflow.Context, T) error {
	return func(ctx workflow.Context, payload T) error {
		if err := apply(ctx, payload); err != nil {
			return err
		}
		for _, m := range p.Roster.Where((*task.Member).Live) {
			p.post(letter{to: m.Item.ID.WorkflowID(), signal: signal, payload: payload})
		}
		return nil
	}
}

func (p *projectRun) hear(ctx workflow.Context, report task.Report) error {
	m := p.Roster.Hear(report)
	if p.Status.Account(p.Own.Plus(p.Roster.Spent())); m == nil {
		return nil
	}
	switch id := string(m.Item.ID); {
	case m.State == task.Done:
		p.Tip = report.Tip
		p.note(ctx, task.EventLanded, id)
	case m.State.Ended() && m.Parts != nil:
		p.note(ctx, task.EventSplit, id+" into "+task.JoinIDs(m.Parts, ", "))
	case m.State.Ended():
		p.note(ctx, task.EventMissed, fmt.Sprintf("%s %s: %s", id, m.State, m.Why))
	case m.State == task.Waiting:
		p.note(ctx, task.EventWaiting, id+" needs you: "+m.Why)
	}
	return nil
}

// serve does what follows from the reports so far.
func (p *projectRun) serve(ctx workflow.Context) {
	// One task's action can strand a new task, which in turn answers another's errand.
	for range 2 {
		if stranded := p.Roster.Strand(); stranded != nil {
			p.note(ctx, task.EventMissed, "what these come after did not land: "+task.JoinIDs(stranded, ", "))
		}
		p.reply(p.Roster.Serve(p.Status.Title))
	}
	if p.Roster.Held != "" && p.Status.Question == nil {
		p.hold(ctx)
	}
}

func (p *projectRun) reply(letters []task.Letter) {
	for _, l := range letters {
		p.post(letter{to: l.To.WorkflowID(), signal: replySignal, payload: l.Reply})
	}
}

// hold asks a person once about a failure that many tasks have met. It needs no
// model, and no further task starts meanwhile.
func (p *projectRun) hold(ctx workflow.Context) {
	alike := p.Roster.Alike()
	q := task.Question{Topic: task.TopicStuck}
	for _, m := range alike {
		if m.Errand != nil && m.Errand.Question != nil {
			q = *m.Errand.Question
		} else if m.Live() {
			p.reply([]task.Letter{{To: m.Item.ID, Reply: task.Reply{Recall: true}}})
		}
	}
	q.Why = fmt.Sprintf("%s fail in the same way, and your answer goes to each: %s", task.Count(len(alike), "task"), task.JoinIDs(ids(alike), ", "))
	p.record(ctx, task.Entry{Event: task.Event{Kind: task.EventHeld, Actor: task.Overseer, Text: task.JoinIDs(ids(alike), ", ")}})
	p.Asking = p.Questions + 1
	p.ask(ctx, q)
}

// decide takes an answer. One about held tasks is theirs, even if it abandons them.
func (p *projectRun) decide(ctx workflow.Context, a task.Answer) error {
	if q := p.Status.Question; q == nil || q.Number != p.Asking {
		return p.answer(ctx, a)
	}
	if _, err := p.take(ctx, a); err != nil {
		return err
	}
	p.reply(p.Roster.Release(task.Answer{Action: a.Action, Message: a.Message}))
	return nil
}
