package agenttest

import (
	"os"
	"path/filepath"
	"testing"
)

// Program returns the agent CLI that a variable such as BELAY_TEST_CLAUDE names.
// It never searches PATH, where it could find one that is logged in. Without
// the variable it skips the test, or fails it under BELAY_TEST_ALL=1.
func Program(t testing.TB, variable string) string {
	t.Helper()
	fix := "set " + variable + " to the absolute path of that program"
	path := os.Getenv(variable)
	if path == "" && os.Getenv("BELAY_TEST_ALL") != "1" {
		t.Skip(fix)
	}
	if !filepath.IsAbs(path) {
		t.Fatal(fix)
	}
	return path
}
