package activities

import (
	"testing"
	"time"
)

func TestHeartbeatsAreRareOnlyOnAnOutsideServer(t *testing.T) {
	for outside, want := range map[bool]time.Duration{false: 0, true: 7500 * time.Millisecond} {
		if got := (&Activities{OutsideServer: outside}).beatGap(new(pulse), 30*time.Second); got != want {
			t.Errorf("outside is %t: the gap is %s, want %s", outside, got, want)
		}
	}
}
