package workflows_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.temporal.io/sdk/testsuite"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/workflows"
)

// actor is an agent's role, or the name of an activity that runs no agent.
type actor = task.Role

const (
	prepare  actor = "Prepare"
	baseline actor = "Baseline"
	checks   actor = "Check"
	prove    actor = "Prove"
	deliver  actor = "Deliver"
	touches  actor = "Touches"
	merging  actor = "Merge"
	land     actor = "Advance"
	closing  actor = "Close"
	record   actor = "Record"
	notifier actor = "Notify"
)

// move is what an actor does when it is called. The zero move succeeds, except
// that a manager escalates.
type move struct {
	submission task.Submission
	// stat, if set, is the size of a worker's change.
	stat task.DiffStat
	// unchanged is a worker that changes nothing, or paths that the change does not touch.
	unchanged bool
	// outdated has a merge ask for a catch-up, and that meet no conflict.
	outdated bool
	// partial has the checks leave packages out, if they may.
	partial bool
	grants  []task.Grant
	// flags come from the checks or the mutants, and answers from a judge.
	flags   []task.Flag
	answers task.FlagAnswers
	// problem makes a judge reject and checks go red; a note does not.
	problem, note string
	diagnosis     *task.Diagnosis
	action        task.Action
	// refusals come with red checks, or with a failure.
	refusals task.Refusals
	failure  activities.ErrorType
	outage   task.Outage
	cost     float64
	delay    time.Duration

	// meanwhile happens while the activity runs. One that is cancelled goes on
	// for a while before it stops, as a real one does.
	meanwhile func()
	// withResult has the task learn of that only together with the result.
	withResult bool
}

// advice is the instructions of every manager, and of the user.
const advice = "Count in cents."

var (
	pass    = move{}
	reject  = move{problem: "it is wrong"}
	crash   = move{failure: activities.AgentFailed}
	broken  = move{failure: activities.EnvironmentFault}
	blocked = move{submission: task.Submission{Status: task.Blocked, Evidence: "no such table"}}
	lost    = move{submission: task.Submission{Status: task.Lost, Questions: []string{"Which total?"}}}

	testChange = task.Exceptions{TestChanges: []task.TestChange{{Path: "total_test.go", Reason: "It expects the bug."}}}
)

func choose(action task.Action) move  { return move{action: action} }
func ask(wanted task.Exceptions) move { return move{submission: task.Submission{Exceptions: wanted}} }

func (m move) while(events ...func()) move {
	m.meanwhile = together(events...)
	return m
}

func together(events ...func()) func() {
	return func() {
		for _, event := range events {
			event()
		}
	}
}

func (m move) findings() (findings []task.Finding) {
	if m.problem != "" {
		findings = append(findings, task.Finding{Where: "total.go", Problem: m.problem})
	}
	if m.note != "" {
		findings = append(findings, task.Finding{Where: "total.go", Problem: m.note, Severity: task.Note})
	}
	return findings
}

var (
	producers = []task.Role{task.Researcher, task.Planner, task.Worker}
	validator = map[task.Role]task.Role{
		task.Researcher: task.ResearchValidator, task.Planner: task.PlanValidator, task.Worker: task.WorkValidator,
	}
)

// stall has all a producer's rounds rejected.
func (w *world) stall(producer task.Role) {
	w.on(validator[producer], slices.Repeat([]move{reject}, w.spec.Limits.MaxRounds)...)
}

// What the user and the server can do.

func (w *world) cancel()  { w.env.CancelWorkflow() }
func (w *world) pause()   { w.signal(workflows.ControlSignal, task.Control{Action: task.Pause}) }
func (w *world) resume()  { w.signal(workflows.ControlSignal, task.Control{Action: task.Resume}) }
func (w *world) suggest() { w.env.SetContinueAsNewSuggested(true) }

func (w *world) send(name string, payload any) func() { return func() { w.signal(name, payload) } }

// reply is how an Update ended.
type reply struct {
	accepted, ended bool
	status          task.Status
	err             error
}

// update sends an Update, whose reply is filled in when it comes.
func (w *world) update(name string, payload any) *reply {
	r := new(reply)
	w.env.UpdateWorkflow(name, "", &testsuite.TestUpdateCallback{
		OnAccept: func() { r.accepted = true },
		OnReject: func(err error) { r.ended, r.err = true, err },
		OnComplete: func(result any, err error) {
			r.ended, r.err = true, err
			r.status, _ = result.(task.Status)
		},
	}, payload)
	return r
}

func (w *world) tell(message string) func() {
	return w.send(workflows.GuidanceSignal, task.Guidance{Message: message})
}

func (w *world) answer(action task.Action) func() {
	a := task.Answer{Action: action}
	switch action {
	case task.Instruct, task.Reject:
		a.Message = advice
	case task.Extend:
		a.BudgetUSD = 100
	default:
	}
	return w.send(workflows.DecisionSignal, a)
}

// What happened.

// of returns an actor's calls, without the runs that were only replayed.
func (w *world) of(a actor) []*call {
	return slices.DeleteFunc(slices.Clone(w.calls), func(c *call) bool { return c.actor != a || c.replayed })
}

// call returns an actor's nth call, counting from 1.
func (w *world) call(a actor, n int) *call {
	w.t.Helper()
	calls := w.of(a)
	if len(calls) < n {
		w.t.Fatalf("%s has no call %d in: %s", a, n, w.trace())
	}
	return calls[n-1]
}

func (w *world) decode(c *call, input any) { w.must(json.Unmarshal(c.input, input)) }

// trace names who worked, in order. A "!" marks one who was stopped.
func (w *world) trace() string {
	var names []string
	for _, c := range w.calls {
		switch {
		case c.replayed || slices.Contains([]actor{prepare, baseline, closing, record, notifier, task.Librarian}, c.actor):
		case c.cancelled || c.Number > 0 && !c.charged:
			names = append(names, string(c.actor)+"!")
		case c.Brief.Reviewer != nil:
			names = append(names, string(c.Brief.Actor()))
		default:
			names = append(names, string(c.actor))
		}
	}
	return strings.Join(names, " ")
}

// The traces of rounds that pass.
const (
	researched = "researcher research_validator "
	planned    = "planner plan_validator "
	worked     = "worker Check work_validator reviewer "
	delivered  = "Deliver"
)

// onward is the trace from a producer's round on, when all goes well.
var onward = map[task.Role]string{
	task.Researcher: researched + planned + worked + delivered,
	task.Planner:    planned + worked + delivered,
	task.Worker:     worked + delivered,
}

func (w *world) events(kind task.EventKind) []task.Entry {
	return slices.DeleteFunc(slices.Clone(w.entries), func(e task.Entry) bool { return e.Kind != kind })
}

// decisions lists what was decided, as in "coordinator escalate".
func (w *world) decisions() (lines []string) {
	for _, e := range w.events(task.EventDecided) {
		lines = append(lines, string(e.Actor)+" "+string(e.Action))
	}
	return lines
}

// question returns what the task asked before the user's first turn.
func (w *world) question() *task.Question {
	w.t.Helper()
	if len(w.rests) == 0 || w.rests[0].Question == nil {
		w.t.Fatalf("no question in: %s", w.trace())
	}
	return w.rests[0].Question
}

// wantEnd runs the task, and checks its state and how its trace ends.
func (w *world) wantEnd(state task.State, ending string) {
	w.t.Helper()
	w.run()
	if trace := w.trace(); w.status.State != state || !strings.HasSuffix(" "+trace, " "+strings.TrimSpace(ending)) {
		w.t.Fatalf("the task is %s (%v) after\n\t%s\nwant %s after\n\t… %s", w.status.State, w.err, trace, state, ending)
	}
	w.want("turns not taken", len(w.turns), 0)
	for a, moves := range w.script {
		w.want("moves not made by "+string(a), len(moves), 0)
	}
}

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) wantIn(what, got, part string) {
	w.t.Helper()
	if !strings.Contains(got, part) {
		w.t.Errorf("%s is %q, which lacks %q", what, got, part)
	}
}

// directions lists the instructions in a brief, as in "overseer: Count in cents.".
func (c *call) directions() (lines []string) {
	for _, d := range c.Brief.Directions {
		lines = append(lines, string(d.By)+": "+d.Instructions)
	}
	return lines
}

func advised(by task.Role) []string { return []string{string(by) + ": " + advice} }
