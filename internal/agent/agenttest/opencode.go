package agenttest

import "github.com/belay/belay/internal/agent"

// OpenCodeTools are those of OpenCode, which hands in its result as text.
var OpenCodeTools = Tools{Shell: "bash"}

// OpenCodeKey is the variable that OpenCodeDefinition names, with a fake key.
// Add it to an environment with a fresh HOME, such as Env's.
const OpenCodeKey = "SCRIPTED_API_KEY=" + Key

// OpenCodeDefinition keeps the OpenCode at program to the scripted model at url.
func OpenCodeDefinition(program, url string) agent.Definition {
	return agent.Definition{
		Kind: agent.OpenCode, Command: []string{program}, BaseURL: url + "/v1", Model: "scripted",
		APIKeyEnv: "SCRIPTED_API_KEY", Price: &agent.Price{Input: 2, Output: 10},
	}
}
