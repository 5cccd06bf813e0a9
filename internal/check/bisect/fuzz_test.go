package bisect

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzHunks(f *testing.F) {
	for _, seed := range []string{"--- a\n+++ b\n@@ -1 +1,2 @@\n-a\n+b\n+c\n\\ No newline at end of file\n", "\n@@ -0,0 +1 @@\n\n\\", "\n@@ -99999999999999999999 +1 @@\n-"} {
		f.Add(seed, "a\nb\n", uint8(1))
	}
	f.Fuzz(func(t *testing.T, text, old string, at uint8) {
		size := len(old)
		hunks := Hunks(text)
		for _, h := range hunks {
			size += len(strings.Join(h.Added, ""))
		}
		if got := Apply(old, hunks); len(got) > size {
			t.Errorf("the patch made up text: %q", got)
		}

		// Whatever the text looks like, a patch that inserts it does just that.
		lines := strings.SplitAfter(old+"\n", "\n")
		n := int(at) % len(lines)
		patch := fmt.Sprintf("+++ b\n@@ -%d,0 +%d @@\n+%s\n", n, n+1, strings.ReplaceAll(text, "\n", "\n+"))
		if got, want := Apply(old+"\n", Hunks(patch)), strings.Join(lines[:n], "")+text+"\n"+strings.Join(lines[n:], ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
