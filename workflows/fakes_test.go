package workflows_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// fakes has every activity, by name. A new one needs a line here.
var fakes = map[string]fake{
	"Prepare":  succeed,
	"Deliver":  succeed,
	"Merge":    merge,
	"Advance":  func(_ *world, _ *call, m move) (any, error) { return m.problem == "", nil },
	"CatchUp":  catchUp,
	"Baseline": runChecks,
	"Check":    runChecks,
	"Prove":    runMutants,
	"Touches":  func(_ *world, _ *call, m move) (any, error) { return !m.unchanged, nil },
	"Produce":  metered(produce),
	"Judge":    metered(judge),
	"Manage":   metered(manage),
	"Record":   saveRecord,
	"Notify":   notify,
	"Learn":    metered(func(*world, *call, move) outcome { return outcome{} }),
	"Close":    func(w *world, _ *call, _ move) (any, error) { return activities.RunReport{Spent: w.ledger}, nil },
}

type fake func(*world, *call, move) (any, error)

func succeed(*world, *call, move) (any, error) { return nil, nil }

func failure(why activities.ErrorType, details ...any) error {
	return temporal.NewNonRetryableApplicationError("failed: "+string(why), string(why), nil, details...)
}

func runChecks(w *world, c *call, m move) (any, error) {
	report := task.CheckReport{Commit: c.Commit, Results: []task.CheckResult{{Name: "test", Outcome: task.CheckPassed}}}
	if m.problem != "" {
		report.Results[0].Outcome, report.Failures, report.Findings = task.CheckFailed, 1, m.findings()
		report.Diagnosis, report.Refusals = m.diagnosis, m.refusals
	}
	report.Grants, report.ProofReport.Flags = m.grants, m.flags
	if m.partial {
		var in activities.CheckInput
		if w.decode(c, &in); in.AffectedOnly {
			report.Partial = []string{"cart"}
		}
	}
	c.passed = report.Green() && !report.IsPartial()
	return report, nil
}

// runMutants has the tests catch one, and miss one for each flag.
func runMutants(w *world, c *call, m move) (any, error) {
	var in activities.ProveInput
	w.decode(c, &in)
	in.Found.Flags, in.Found.Proof.Mutants = append(in.Found.Flags, m.flags...), task.MutantCounts{Tried: 1 + len(m.flags), Caught: 1}
	return in.Found, nil
}

// merge conflicts on a problem. The target has always moved on since the task began.
func merge(_ *world, _ *call, m move) (any, error) {
	if m.outdated {
		return activities.MergeResult{Tip: "tip", Commit: "tip", Outdated: true}, nil
	}
	if m.problem != "" {
		return activities.MergeResult{Tip: "tip", Commit: "tip", Conflicts: []string{"total.go"}}, nil
	}
	return activities.MergeResult{Tip: "tip", Commit: "merged", Merged: 1}, nil
}

func catchUp(_ *world, _ *call, m move) (any, error) {
	if m.outdated {
		return activities.CatchUpResult{Base: "tip", Commit: "moved", Stat: task.DiffStat{Files: 1}}, nil
	}
	return activities.CatchUpResult{Base: "tip", Commit: "moved", Conflicts: []string{"total.go"}}, nil
}

// outcome decodes as the result of any activity that runs an agent.
type outcome struct {
	Submission task.Submission `json:"submission"`
	Snapshot   task.Snapshot   `json:"snapshot"`
	Verdict    task.Verdict    `json:"verdict"`
	Decision   task.Decision   `json:"decision"`
	activities.RunReport
}

// runName is that by which a run is continued.
type runName struct {
	number int
	role   task.Role
}

func (c *call) name() runName { return runName{c.Number, c.Brief.Role} }

func (w *world) overBudget(c *call) bool { return c.Number > 0 && c.Budget.Less(w.ledger).Empty() }

// metered keeps the contract of an agent's run: one that has finished is free,
// and any other is held to the budget. A run costs a cent unless its move says more.
func metered(play func(*world, *call, move) outcome) fake {
	return func(w *world, c *call, m move) (any, error) {
		if !c.replayed {
			if w.overBudget(c) {
				return nil, failure(activities.OverBudget, w.ledger)
			}
			c.charged = true
			w.ledger = w.ledger.Plus(task.Spend{USD: cmp.Or(m.cost, 0.01), Tokens: 100})
			if m.failure == activities.AgentUnavailable {
				return nil, failure(m.failure, w.ledger, activities.FailureDetails{Outage: &m.outage})
			} else if m.failure != "" {
				return nil, failure(m.failure, w.ledger)
			}
			w.results[c.name()] = play(w, c, m)
		}
		result := w.results[c.name()]
		result.Spent, c.passed = w.ledger, result.Verdict.Verdict == task.Approved
		return result, nil
	}
}

func produce(_ *world, c *call, m move) outcome {
	work := fmt.Sprintf("%s-g%d-r%d", c.actor, c.Generation, c.Brief.Round)
	s := m.submission
	s.Status, s.Summary, s.Approach, s.Body = cmp.Or(s.Status, task.Submitted), cmp.Or(s.Summary, "made "+work), cmp.Or(s.Approach, work), work
	var snapshot task.Snapshot
	if c.actor.Writes() {
		snapshot = task.Snapshot{Commit: task.Commit(work), Tree: work, Stat: cmp.Or(m.stat, task.DiffStat{Files: 1})}
	}
	if m.unchanged {
		snapshot.Tree, snapshot.Stat = "unchanged", task.DiffStat{}
	}
	return outcome{Submission: s, Snapshot: snapshot}
}

func judge(_ *world, _ *call, m move) outcome {
	v := task.Verdict{Verdict: task.Approved, Summary: "judged", Findings: m.findings(), Answers: m.answers}
	if m.problem != "" {
		v.Verdict = task.Rejected
	}
	return outcome{Verdict: v}
}

func manage(w *world, c *call, m move) outcome {
	d := task.Decision{Action: cmp.Or(m.action, task.Escalate), Reason: "the reason of the " + string(c.actor)}
	if !slices.Contains(c.Brief.Offer, d.Action) {
		w.t.Errorf("the %s was offered %v, but not %s", c.actor, c.Brief.Offer, d.Action)
	}
	if d.Action != task.Escalate {
		d.Instructions, d.Pitfalls, d.Dropped = advice, []string{"floats"}, []string{"tax"}
	}
	return outcome{Decision: d}
}

func saveRecord(w *world, c *call, _ move) (any, error) {
	var in activities.RecordInput
	err := json.Unmarshal(c.input, &in)
	w.entries = append(w.entries, in.Entries...)
	return nil, err
}

func notify(w *world, c *call, _ move) (any, error) {
	var in activities.NotifyInput
	err := json.Unmarshal(c.input, &in)
	w.notified = append(w.notified, in.Status)
	return nil, err
}
