package agenttest

// ClaudeVariables keep Claude Code to the scripted model at url, with a fake
// key. Add them to an environment with a fresh HOME, such as Env's.
func ClaudeVariables(url string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}
