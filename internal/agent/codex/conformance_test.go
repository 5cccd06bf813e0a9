package codex_test

import (
	"testing"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/codex"
	"github.com/belay/belay/internal/proc"
)

func TestConformance(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_CODEX")
	agenttest.Conform(t, agenttest.Kind{Tools: agenttest.CodexTools, New: func(t *testing.T, url string) (agent.Agent, proc.Env) {
		env := agenttest.Env(t).With(agenttest.CodexVariables()...)
		a, err := codex.New(agenttest.CodexDefinition(program, url), env)
		if err != nil {
			t.Fatal(err)
		}
		return a, env
	}})
}
