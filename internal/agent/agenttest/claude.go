package agenttest

import (
	"os"
	"path/filepath"
	"testing"
)

// ClaudeProgram returns the Claude Code binary that BELAY_TEST_CLAUDE names.
// It never searches PATH, where it could find one that is logged in. Without
// the variable it skips the test, or fails it under BELAY_TEST_ALL=1.
func ClaudeProgram(t testing.TB) string {
	t.Helper()
	const fix = "set BELAY_TEST_CLAUDE to the absolute path of a Claude Code binary"
	path := os.Getenv("BELAY_TEST_CLAUDE")
	if path == "" && os.Getenv("BELAY_TEST_ALL") != "1" {
		t.Skip(fix)
	}
	if !filepath.IsAbs(path) {
		t.Fatal(fix)
	}
	return path
}

// ClaudeVariables keep Claude Code to the scripted model at url, with a fake
// key. Add them to an environment with a fresh HOME, such as Env's.
func ClaudeVariables(url string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}
