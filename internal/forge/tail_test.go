package forge

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTail(t *testing.T) {
	for _, size := range []int{0, 7, MaxLog, MaxLog + 7, 2 * MaxLog} {
		log := strings.Repeat("0123456789", size/10+1)[:size]
		var tail Tail
		_, err := io.Copy(&tail, iotest.HalfReader(strings.NewReader(log)))
		if got := tail.String(); err != nil || got != log[max(size-MaxLog, 0):] {
			t.Errorf("a log of %d bytes has a wrong tail of %d: %v", size, len(got), err)
		}
	}
}
