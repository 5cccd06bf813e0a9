// Package retro looks back on a task: which failures it met, which layer recovered
// each, and what the layers cost. It reads only the task's record.
package retro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// Layer is a part of Belay that recovers from failures, or that spends money. The
// levels of the ladder and the person go by their roles.
type Layer string

// The layers.
const (
	Pipeline   Layer = "pipeline"
	Fault      Layer = "fault"
	Playbook   Layer = "playbook"
	Diagnosis  Layer = "diagnosis"
	Rejection  Layer = "rejection"
	Escalation Layer = "escalation"
	Recreation Layer = "re-creation"
	Knowledge  Layer = "knowledge"
)

// Failure is one thing that went wrong.
type Failure struct {
	Task task.ID `json:"task"`
	task.Event
	// RecoveredBy is empty while nothing has.
	RecoveredBy Layer `json:"recovered_by"`
}

// Report is the retrospect of some tasks.
type Report struct {
	Tasks    []task.Status `json:"tasks"`
	Failures []Failure     `json:"failures"`
	// ByRole and ByLayer each divide Spent.
	Spent   task.Spend               `json:"spent"`
	ByRole  map[task.Role]task.Spend `json:"cost_by_role"`
	ByLayer map[Layer]task.Spend     `json:"cost_by_layer"`
}

// New returns the report of no task.
func New() *Report {
	return &Report{Tasks: []task.Status{}, Failures: []Failure{}, ByRole: map[task.Role]task.Spend{}, ByLayer: map[Layer]task.Spend{}}
}

// Add takes in a task, with its whole timeline and its ledger.
func (r *Report) Add(status task.Status, charges []record.Charge) {
	producer := task.Researcher
	for i, e := range status.Timeline {
		if e.Kind == task.EventSubmitted || e.Kind == task.EventBlocked || e.Kind == task.EventEscalated && e.Actor.Produces() {
			producer = e.Actor
		}
		if layer, failed := recovery(e, producer, status.Timeline[i+1:]); failed {
			r.Failures = append(r.Failures, Failure{status.ID, e, layer})
		}
	}
	for _, c := range charges {
		role, layer := cmp.Or(c.Role, "other machines"), layerOf(c)
		r.Spent, r.ByRole[role], r.ByLayer[layer] = r.Spent.Plus(c.Spend), r.ByRole[role].Plus(c.Spend), r.ByLayer[layer].Plus(c.Spend)
	}
	status.Timeline, status.Tasks = nil, nil
	r.Tasks = append(r.Tasks, status)
}

// inRun sorts the playbooks that answer a failure. The others only economise.
var inRun = map[string]Layer{
	"correct": Fault, "restart": Fault, "back off": Fault, "wait": Fault, "fallback": Fault,
	"nudge": Playbook, "handoff": Playbook,
}

// recovery says whether an event is a failure, and who got the task past it.
func recovery(e task.Event, producer task.Role, later []task.Event) (layer Layer, failed bool) {
	switch e.Kind {
	case task.EventFlaky:
		return Diagnosis, true
	case task.EventPlaybook:
		name, _, _ := strings.Cut(e.Text, ":")
		if layer, failed = inRun[name]; !failed {
			return "", false
		}
		return highest(layer, later, func(next task.Event) bool { return next.Actor == e.Actor && concludes(next) }), true
	case task.EventRejected, task.EventBlocked, task.EventEscalated:
		judge := map[task.Role]task.Role{task.Researcher: task.ResearchValidator, task.Planner: task.PlanValidator, task.ProjectManager: task.PlanValidator}[producer]
		return highest(Rejection, later, func(next task.Event) bool {
			return next.Kind == task.EventDone || next.Kind == task.EventApproved && next.Actor == judge
		}), true
	default:
		return "", false
	}
}

// concludes reports whether the event is the result of its actor's run.
func concludes(e task.Event) bool {
	return slices.Contains([]task.EventKind{task.EventSubmitted, task.EventApproved, task.EventRejected, task.EventDecided, task.EventLearned}, e.Kind)
}

// highest returns the last layer that acted before the task got past the failure.
func highest(layer Layer, later []task.Event, past func(task.Event) bool) Layer {
	for _, e := range later {
		switch {
		case past(e):
			return layer
		case e.Kind == task.EventRecreated:
			layer = Recreation
		case e.Kind == task.EventBlocked && (layer == Fault || layer == Playbook):
			layer = Rejection
		case e.Kind == task.EventDecided && e.Action != task.Escalate && e.Teaches() && layer != Recreation:
			layer = Layer(e.Actor)
		}
	}
	return ""
}

// layerOf puts a charge down to the reason for its run.
func layerOf(c record.Charge) Layer {
	switch {
	case c.Role == task.Librarian:
		return Knowledge
	case c.Role.Manages() && c.Round == 0:
		return Escalation
	case c.Round > 1:
		return Rejection
	case c.Generation > 1:
		return Recreation
	default:
		return Pipeline
	}
}
