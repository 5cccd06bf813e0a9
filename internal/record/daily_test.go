package record

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/task"
)

func TestDailyCap(t *testing.T) {
	store, start := Store(t.TempDir()), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	spec := task.Spec{ID: "slow"}
	if err := store.Task("slow").Create(Origin{Spec: spec}, Launch{}, task.NewStatus(spec, start)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		why, key  string
		hour      int
		settle    bool
		usd, want float64
	}{
		{why: "there is room", key: "slow/1", usd: 10, want: 10},
		{why: "a key reserves once", key: "slow/1", usd: 10, want: 10},
		{why: "there is room", key: "a/1", usd: 10, want: 10},
		{why: "what is left is of use", key: "lost/1", usd: 10, want: 5},
		{why: "nothing is left", key: "b/1", usd: 10},
		{key: "a/1", hour: 2, settle: true, usd: 9.5},
		{key: "a/1", hour: 3, settle: true},
		{why: "too little is left, and a key settles once", key: "b/1", hour: 23, usd: 10},
		{why: "a reservation without a task lapses", key: "b/1", hour: 25, usd: 10, want: 5.5},
		{why: "a day has passed, but a running task keeps its share", key: "c/1", hour: 26, usd: 20, want: 9.5},
	} {
		var got float64
		var err error
		if now := start.Add(time.Duration(step.hour) * time.Hour); step.settle {
			err = store.Settle(t.Context(), step.key, step.usd, now)
		} else {
			got, err = store.Reserve(t.Context(), step.key, step.usd, now, 25)
		}
		if err != nil || got != step.want {
			t.Fatalf("%+v: got %v, %v", step, got, err)
		}
	}
}

func TestDailyCapHoldsForReservationsAtOnce(t *testing.T) {
	store := Store(t.TempDir())
	var granted [8]float64
	var wg sync.WaitGroup
	for i := range granted {
		wg.Go(func() { granted[i], _ = store.Reserve(t.Context(), fmt.Sprint("t/", i), 10, time.Now(), 25) })
	}
	wg.Wait()
	var sum float64
	for _, usd := range granted {
		sum += usd
	}
	if sum != 25 {
		t.Errorf("granted %v under a cap of 25", granted)
	}
}
