package workflows_test

import (
	"testing"

	"github.com/belay/belay/internal/task"
)

func TestTheLibrarianRunsOnlyAfterTrouble(t *testing.T) {
	for name, c := range map[string]struct {
		scene func(*world)
		state task.State
		calls int
	}{
		"clean":      {func(*world) {}, task.Done, 0},
		"rejected":   {func(w *world) { w.on(checks, reject) }, task.Done, 1},
		"re-created": {func(w *world) { w.on(task.Worker, lost); w.on(task.Coordinator, choose(task.Recreate)) }, task.Done, 1},
		"abandoned":  {func(w *world) { w.on(task.Worker, lost); w.on(task.ProjectManager, choose(task.Abandon)) }, task.Failed, 1},
		"it crashes": {func(w *world) { w.on(checks, reject); w.on(task.Librarian, crash) }, task.Done, 1},
		"it is cut":  {func(w *world) { w.on(checks, reject); w.on(task.Librarian, pass.while(w.cancel)) }, task.Done, 1},
		"cancelled":  {func(w *world) { w.on(checks, reject, pass.while(w.cancel)) }, task.Cancelled, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.scene(w)
			w.run()
			w.want("state", w.status.State, c.state)
			w.want("librarian's calls", len(w.of(task.Librarian)), c.calls)
		})
	}
}
