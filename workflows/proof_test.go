package workflows_test

import (
	"testing"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

var (
	specialCase = task.Flag{Kind: task.SpecialCase, Where: "total.go:2", Detail: "it answers the test's input"}
	survivor    = task.Flag{Kind: task.Untested, Where: "total.go:9", Detail: "no test notices < for >"}

	flagged    = move{flags: []task.Flag{specialCase}}
	slowMutant = move{flags: []task.Flag{survivor}, delay: 100 * tick}
)

func newProvingWorld(t *testing.T) *world {
	w := newWorld(t)
	w.spec.Limits.Mutants = 8
	return w
}

func answering(flag int, harmless bool) move {
	return move{answers: task.FlagAnswers{{Flag: flag, Harmless: harmless, Reason: "I have read it."}}}
}

func TestOnlyALaterJudgeWaitsForTheMutants(t *testing.T) {
	w := newProvingWorld(t)
	w.on(checks, flagged)
	w.on(prove, slowMutant)
	w.on(task.Reviewer, answering(2, true))
	w.wantEnd(task.Done, "worker Check Prove work_validator reviewer Deliver")
	w.want("the validator's flags", w.call(task.WorkValidator, 1).Brief.Flags(), []task.Flag{specialCase})
	w.want("the reviewer's flags", w.call(task.Reviewer, 1).Brief.Flags(), []task.Flag{specialCase, survivor})
	w.want("flags", w.status.Result.Flags, []task.Flag{specialCase})
	w.want("mutants", w.status.Result.Proof.Mutants, task.MutantCounts{Tried: 2, Caught: 1})
	w.wantIn("receipt", w.status.Result.Receipt, "Cleared: "+survivor.Line()+"; the reviewer finds it harmless: I have read it.")
}

func TestTheMutantsFlagsOfAQuickTaskStand(t *testing.T) {
	w := newProvingWorld(t)
	w.spec.Pipeline, w.spec.Approve = task.NewPipeline(task.PipelineQuick, nil), []task.Topic{task.GateLand}
	w.on(prove, slowMutant)
	w.on(task.Reviewer, answering(1, true)) // of a flag that it was not shown
	w.then(w.answer(task.Approve))
	w.wantEnd(task.Done, "worker Check Prove reviewer Deliver")
	w.wantIn("evidence", w.question().Evidence, "flag: "+survivor.Line())
	w.want("flags", w.status.Result.Flags, []task.Flag{survivor})
}

func TestARejectionStopsTheMutantsAndPassesOnTheFlags(t *testing.T) {
	w := newProvingWorld(t)
	w.on(checks, flagged)
	w.on(prove, move{delay: 10 * tick})
	w.on(task.WorkValidator, reject)
	w.wantEnd(task.Done, "Prove! work_validator worker Check Prove work_validator reviewer Deliver")
	w.want("notes", w.call(task.Worker, 2).Brief.Attempts[0].Notes, []task.Finding{specialCase.Note()})
	w.want("flags", w.status.Result.Flags, []task.Flag{})
}

func TestStoppedMutantsStartAgain(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"a pause":         func(w *world) { w.on(task.WorkValidator, pass.while(w.pause)); w.then(w.resume) },
		"continue-as-new": func(w *world) { w.on(task.WorkValidator, pass.while(w.suggest)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newProvingWorld(t)
			w.on(prove, slowMutant, slowMutant)
			interrupt(w)
			w.wantEnd(task.Done, "reviewer Deliver")
			w.want("the first run was stopped", w.call(prove, 1).cancelled, true)
			w.want("flags", w.status.Result.Flags, []task.Flag{survivor})
		})
	}
}

func TestAFailedProofIsOnlyIncomplete(t *testing.T) {
	w := newProvingWorld(t)
	w.on(prove, broken)
	w.wantEnd(task.Done, "Prove work_validator reviewer Deliver")
	w.wantIn("receipt", w.status.Result.Receipt, "Proof: the proof is incomplete: ")
}

func TestTheProofOutlastsAMoveToTheTarget(t *testing.T) {
	w := newProvingWorld(t)
	w.spec.Into = "main"
	w.on(prove, slowMutant)
	w.on(checks, pass, flagged)
	w.on(merging, move{outdated: true})
	w.on("CatchUp", move{outdated: true})
	w.run()
	w.want("state and proofs", []any{w.status.State, len(w.of(prove))}, []any{task.Done, 1})
	w.want("flags", w.status.Result.Flags, []task.Flag{specialCase, survivor})
	for n, want := range []string{w.spec.Text, ""} { // the target may have come to hold the same change
		var in activities.CheckInput
		w.decode(w.call(checks, n+1), &in)
		w.want("wanted", in.Requested.Wanted, want)
	}
}

func TestNoChangeHasNoMutants(t *testing.T) {
	w := newProvingWorld(t)
	w.on(task.Worker, move{unchanged: true})
	w.wantEnd(task.Done, worked+delivered)
}
