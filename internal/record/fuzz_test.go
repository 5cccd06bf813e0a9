package record

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzLines takes any bytes for what a crash left of a log.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{"", `{"round":1}` + "\n" + `{"rou`, "\x00\x00\n\n", "null\n[]", `{"round":2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, left []byte) {
		path := filepath.Join(t.TempDir(), stepsFile)
		if err := os.WriteFile(path, left, 0o600); err != nil {
			t.Fatal(err)
		}
		before, offset, err := readLines[Step](path, 0)
		if err != nil {
			t.Fatal(err)
		}
		if err := appendLine(path, Step{Run: "next"}); err != nil {
			t.Fatal(err)
		}
		after, _, err := readLines[Step](path, offset)
		if err != nil || len(after) == 0 || after[len(after)-1].Run != "next" {
			t.Fatalf("the next line is lost: %v, %v", after, err)
		}
		if all, _, _ := readLines[Step](path, 0); len(all) != len(before)+len(after) {
			t.Errorf("read %d lines at once, and %d and %d in turn", len(all), len(before), len(after))
		}
	})
}
