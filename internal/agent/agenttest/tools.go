package agenttest

import "github.com/belay/belay/internal/agent/scripted"

// Tools names the tools through which a model drives one kind of agent.
type Tools struct {
	// Shell takes its script as "command". Submit takes the result.
	Shell, Submit string
}

// The tools of the built-in agent and of Claude Code.
var (
	BuiltinTools = Tools{Shell: "bash", Submit: "submit"}
	ClaudeTools  = Tools{Shell: "Bash", Submit: "StructuredOutput"}
)

// Exec is the reply that runs a shell command.
func (t Tools) Exec(command string) scripted.Reply {
	return scripted.Reply{Tools: []scripted.Tool{scripted.Use(t.Shell, map[string]string{"command": command})}}
}

// HandIn is the reply that hands in a result, which may be a json.RawMessage.
func (t Tools) HandIn(result any) scripted.Reply {
	return scripted.Reply{Tools: []scripted.Tool{scripted.Use(t.Submit, result)}}
}
