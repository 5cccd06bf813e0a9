package workflows_test

import (
	"slices"
	"testing"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

const queued = " Merge Check Advance"

func landingWorld(t *testing.T) *world {
	w := newWorld(t)
	w.spec.Into = "main"
	return w
}

func TestTheMergedResultIsCheckedAgainstTheTipBeforeItLands(t *testing.T) {
	w := landingWorld(t)
	w.wantEnd(task.Done, delivered+queued)
	w.want("landed", w.status.Result.Landed, "main")
	check := w.call(checks, 2)
	w.want("what was checked", []task.Commit{check.Scope.Base, check.Commit}, []task.Commit{"tip", "merged"})
	var in activities.AdvanceInput
	w.decode(w.call(land, 1), &in)
	w.want("the swap", []task.Commit{in.From, in.To}, []task.Commit{"tip", "merged"})
}

func TestATaskThatCannotLandSaysWhereItsWorkIs(t *testing.T) {
	w := landingWorld(t)
	w.on(land, broken)
	w.wantEnd(task.Failed, delivered+queued)
	w.want("landed", w.status.Result.Landed, "")
	w.wantIn("reason", w.status.Failure.Reason, "belay/fix")
}

func TestATargetThatMovesIsMergedAgainButNotForEver(t *testing.T) {
	w := landingWorld(t)
	w.on(land, reject)
	w.wantEnd(task.Done, delivered+queued+queued)

	w = landingWorld(t)
	w.on(land, slices.Repeat([]move{reject}, 10)...)
	w.wantEnd(task.Failed, queued)
	w.wantIn("reason", w.status.Failure.Reason, "main moved 10 times")
}

func TestAConflictGoesBackThroughTheChecksAndBothJudges(t *testing.T) {
	for story, script := range map[string]func(*world){
		"Merge":       func(w *world) { w.on(merging, reject) },
		"Merge Check": func(w *world) { w.on(checks, pass, reject) },
	} {
		w := landingWorld(t)
		script(w)
		w.wantEnd(task.Done, delivered+" "+story+" CatchUp "+onward[task.Worker]+queued)
		again := w.call(task.Worker, 2)
		w.want("where the worker resumes", []task.Commit{again.Scope.Base, again.Commit}, []task.Commit{"tip", "moved"})
		w.want("the collision", again.Brief.Collision, &task.Collision{From: base, Conflicts: []string{"total.go"}})
		w.want("the class", w.events(task.EventRejected)[0].Class, task.MergeConflict)
	}
}

func TestConflictsEscalateLikeAnyFailure(t *testing.T) {
	w := landingWorld(t)
	w.on(merging, reject, reject)
	w.on(task.Coordinator, choose(task.Instruct))
	w.wantEnd(task.Done, "Merge CatchUp coordinator "+onward[task.Worker]+queued)
}

func TestATaskThatIsCancelledInTheQueueDoesNotLand(t *testing.T) {
	w := landingWorld(t)
	w.on(checks, pass, pass.while(w.cancel))
	w.wantEnd(task.Cancelled, "Merge Check!")
}
