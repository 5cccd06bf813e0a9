package agenttest

import "github.com/belay/belay/internal/agent"

// CodexTools are the tools of Codex.
var CodexTools = Tools{Shell: "exec_command", Script: "cmd"}

// CodexVariables hold the fake key that CodexDefinition names. Add them to an
// environment with a fresh HOME, such as Env's.
func CodexVariables() []string { return []string{"CODEX_API_KEY=" + Key} }

// CodexDefinition keeps the Codex binary at program to the scripted model at
// url, with a model that has a list price.
func CodexDefinition(program, url string) agent.Definition {
	return agent.Definition{
		Kind: agent.Codex, Command: []string{program}, Model: "gpt-6-sol", BaseURL: url + "/v1", APIKeyEnv: "CODEX_API_KEY",
	}
}
