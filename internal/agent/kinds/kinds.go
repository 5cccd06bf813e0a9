// Package kinds turns a definition into an agent of its kind, and finds an
// agent for a user who has defined none.
package kinds

import (
	"fmt"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/builtin/anthropic"
	"github.com/belay/belay/internal/agent/builtin/openai"
	"github.com/belay/belay/internal/agent/claude"
	"github.com/belay/belay/internal/agent/command"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
)

// New makes the agent that def describes. It is also the preflight: a missing
// program, key or model is an error that names the fix. It uses no network.
func New(def agent.Definition, env proc.Env) (agent.Agent, error) {
	switch def.Kind {
	case agent.Claude:
		return claude.New(def, env)
	case agent.Anthropic:
		return anthropic.New(def, env)
	case agent.OpenAI:
		return openai.New(def, env)
	case agent.Command:
		return command.New(def, env)
	default:
		return nil, fmt.Errorf("there is no agent kind %q; set kind to one of %v", def.Kind, agent.Kinds())
	}
}

// Describe says in one line what the agent is and who pays for it.
func Describe(def agent.Definition, env proc.Env) string {
	switch def.Kind {
	case agent.Claude:
		return claude.Describe(def, env)
	case agent.Anthropic:
		return anthropic.Describe(def, env)
	case agent.OpenAI:
		return openai.Describe(def, env)
	case agent.Command:
		return command.Describe(def)
	default:
		return fmt.Sprintf("an agent of the unknown kind %q", def.Kind)
	}
}

// Detect names the first agent CLI on env's PATH or, failing that, the first
// provider whose key env holds.
func Detect(env proc.Env) (task.AgentName, bool) {
	switch {
	case claude.Installed(env):
		return task.AgentName(agent.Claude), true
	case env.Get("ANTHROPIC_API_KEY") != "":
		return task.AgentName(agent.Anthropic), true
	case env.Get("OPENAI_API_KEY") != "":
		return task.AgentName(agent.OpenAI), true
	default:
		return "", false
	}
}
