package workflows_test

import (
	"testing"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

func diagnosed(d task.Diagnosis) move { return move{problem: "it is red", diagnosis: &d} }

var (
	noDisk = diagnosed(task.Diagnosis{Class: task.Environment, First: "no space left", Remedy: "Free some space."})
	outage = diagnosed(task.Diagnosis{Class: task.Environment, First: "429 from the registry", Transient: true})
)

func TestTheWorkerGetsTheDiagnosisAndTheChecksGetTheEarlierRounds(t *testing.T) {
	w := newWorld(t)
	w.spec.Limits.MaxRounds, w.spec.Protect = 8, []string{"ci/**"}
	w.on(task.WorkValidator, reject)
	w.on(checks, pass, diagnosed(task.Diagnosis{Class: task.BadCode, First: "total.go:3"}))
	w.wantEnd(task.Done, onward[task.Worker])

	w.want("the diagnosis", w.call(task.Worker, 3).Brief.Attempts[1].Diagnosis.First, "total.go:3")
	var in activities.CheckInput
	w.decode(w.call(checks, 3), &in)
	w.want("the protected files", in.Protect, w.spec.Protect)
	w.want("the earlier rounds", in.Earlier, []task.Checkpoint{{Round: 1, Commit: "worker-g1-r1", Green: true}, {Round: 2, Commit: "worker-g1-r2"}})
	rejected := w.events(task.EventRejected)
	w.want("the classes", []task.Class{rejected[0].Class, rejected[1].Class}, []task.Class{task.PlanMismatch, task.BadCode})
}

func TestAFaultOfTheMachineCostsNoRound(t *testing.T) {
	w := newWorld(t)
	w.on(checks, noDisk)
	w.then(w.answer(task.Approve))
	w.wantEnd(task.Done, planned+"worker Check Check work_validator reviewer "+delivered)
	w.wantIn("the question", w.question().Evidence, "Free some space.")
}

func TestAnOutageIsWaitedOutButNotForEver(t *testing.T) {
	w := newWorld(t)
	w.on(checks, outage, outage, outage, outage, outage)
	w.then(w.answer(task.Approve))
	w.wantEnd(task.Done, planned+"worker Check Check Check Check Check Check work_validator reviewer "+delivered)
	w.want("the waits", len(w.events(task.EventWaiting)), 4)
	w.want("the topic", w.question().Topic, task.TopicFault)
}

func TestAPersonCanSendAFaultOfTheMachineToTheWorker(t *testing.T) {
	w := newWorld(t)
	w.on(checks, noDisk)
	w.then(w.answer(task.Instruct))
	w.wantEnd(task.Done, "worker Check "+onward[task.Worker])
	w.want("the directions", w.call(task.Worker, 2).directions(), advised(task.Person))
}

func TestTheReceiptHasEachVerdictOnTheDeliveredWork(t *testing.T) {
	w := newWorld(t)
	w.spec.Approve = []task.Topic{task.GateExceptions}
	w.on(task.Worker, ask(testChange))
	w.on(task.Reviewer, reject)
	w.then(w.answer(task.Approve))
	w.wantEnd(task.Done, onward[task.Worker])

	var approvals []string
	for _, a := range w.status.Result.Approvals {
		approvals = append(approvals, task.InRound(string(a.By), a.Round))
	}
	w.want("the approvals", approvals, []string{
		"research_validator · round 1", "plan_validator · round 1", "plan_validator · round 1", string(task.Person) + " · round 1",
		"work_validator · round 2", "reviewer · round 2",
	})
	var in activities.DeliverInput
	w.decode(w.call(deliver, 1), &in)
	w.wantIn("the note", in.Receipt, "Commit: worker-g1-r2\nBase: base\nProof: no test was seen to fail without the change\nException: may change total_test.go")
}

func TestAPartialRunIsFollowedByAWholeOne(t *testing.T) {
	partial := move{partial: true}
	w := newWorld(t)
	w.on(checks, partial, move{partial: true, problem: "tax is wrong"}, partial, noDisk, partial)
	w.then(w.answer(task.Approve))
	w.wantEnd(task.Done, planned+"worker Check work_validator reviewer Check worker Check work_validator reviewer Check Check "+delivered)
	w.want("the packages to which the delivered report is limited", len(w.status.Result.Checks.Partial), 0)
}
