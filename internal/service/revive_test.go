package service

import (
	"syscall"
	"testing"
)

func TestAConnectionRevivesTheServiceHoweverOften(t *testing.T) {
	f := newFixture(t)
	f.connect()
	for kill := range maxFailedStarts + 2 {
		// Every other kill takes the service as soon as it shows, ready or not.
		var victim int
		f.await("a service", func() (ready bool) {
			victim, ready = Running(f.State)
			return victim != 0 && (ready || kill%2 == 1)
		})
		must(t, syscall.Kill(victim, syscall.SIGKILL))
		f.await("the next service", func() bool {
			pid, _ := Running(f.State)
			return pid != 0 && pid != victim
		})
	}
}
