package forge

import (
	"strings"
	"testing"
)

func TestTail(t *testing.T) {
	for _, size := range []int{0, 7, MaxLog, MaxLog + 7, 2 * MaxLog} {
		log := strings.Repeat("0123456789", size/10+1)[:size]
		if got, err := Tail(strings.NewReader(log)); err != nil || got != log[max(size-MaxLog, 0):] {
			t.Errorf("a log of %d bytes has a wrong tail of %d: %v", size, len(got), err)
		}
	}
}
