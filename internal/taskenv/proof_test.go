package taskenv

import (
	"testing"
	"time"
)

func TestAProofGivesWayOnlyToChecksThatWait(t *testing.T) {
	var s slots
	ticks, rival := make(chan time.Time), make(chan bool, 1)
	s.change(func() { s.queue = []*claim{{pool: "agents"}} })
	go func() { rival <- s.awaitRival(t.Context(), "checks", ticks) }()
	for range 2 {
		select {
		case ticks <- time.Time{}:
		case <-rival:
			t.Fatal("it gave way to another pool")
		}
	}
	s.change(func() { s.queue = []*claim{{pool: "checks"}} })
	go func() {
		select {
		case ticks <- time.Time{}:
		case <-t.Context().Done():
		}
	}()
	if !<-rival {
		t.Error("it did not give way")
	}
}
