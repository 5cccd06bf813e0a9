package agenttest

import (
	"testing"
)

// GeminiTools are the tools of Gemini CLI, which hands in its result as text.
var GeminiTools = Tools{Shell: "run_shell_command"}

// GeminiCommand starts the Gemini CLI under test. It names Node too, which
// Env leaves off the PATH.
func GeminiCommand(t testing.TB) []string {
	t.Helper()
	return []string{Program(t, "BELAY_TEST_GEMINI_NODE"), Program(t, "BELAY_TEST_GEMINI")}
}

// GeminiVariables keep Gemini CLI to the scripted model at url, with a fake
// key. Add them to an environment with a fresh HOME, such as Env's.
func GeminiVariables(url string) []string {
	return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + Key}
}
