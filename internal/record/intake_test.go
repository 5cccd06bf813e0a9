package record

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/belay/belay/internal/task"
)

func TestIssueTasksOutlastGCAndCoverOtherClones(t *testing.T) {
	store := Store(t.TempDir())
	for _, spec := range []task.Spec{
		{ID: "collected", Repo: "here", Issue: 1},
		{ID: "other-clone", Repo: "there", Issue: 2, PullRequest: &task.PullRequest{Host: "forge.example", Repo: "Acme/Shop"}},
		{ID: "other-repository", Repo: "there", Issue: 3},
		{ID: "no-issue", Repo: "here"},
	} {
		must(t, store.Task(spec.ID).Create(Origin{Spec: spec}, Launch{}, task.NewStatus(spec, time.Now())))
	}
	held, unlock, err := store.Hold(t.Context(), "collected")
	must(t, err)
	must(t, store.Collect(held, task.Status{ID: "collected", State: task.Done}, task.Collected{At: time.Now()}))
	unlock()

	found, err := store.IssueTasks(IntakeRequest{Host: "forge.example", Repo: "acme/shop", RepoID: "here"})
	if numbers := slices.Sorted(maps.Keys(found)); err != nil || !slices.Equal(numbers, []int{1, 2}) {
		t.Errorf("got %v, %v", numbers, err)
	}
}
