package project_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
)

func TestStatusesKeepTheLinksWhileThereIsRoom(t *testing.T) {
	for size, want := range map[int][]task.ID{2: {"t0"}, project.MaxGraphItems: {"t0"}, project.MaxGraphItems + 1: nil} {
		items := make([]task.Item, size)
		for i := range items {
			items[i].ID = task.ID(fmt.Sprint("t", i))
		}
		items[1].After = []task.ID{"t0"}
		var s project.Scheduler
		s.Add(items)
		restored := project.Restore(s.Statuses(task.Status{}))
		if got := restored.Statuses(task.Status{})[1].After; !slices.Equal(got, want) {
			t.Errorf("of %d tasks, the second comes after %v, not %v", size, got, want)
		}
	}
}
