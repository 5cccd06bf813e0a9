package sandbox_test

import (
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/kinds"
)

// Each kind runs one command, which tries to write in four places.
func TestAgentsWorkInside(t *testing.T) {
	type definer func(t *testing.T, url string) (agent.Definition, []string)
	for name, kind := range map[string]struct {
		agenttest.Tools
		define definer
	}{
		"builtin": {agenttest.BuiltinTools, func(_ *testing.T, url string) (agent.Definition, []string) {
			return agent.Definition{Kind: agent.Anthropic, BaseURL: url}, nil
		}},
		"claude": {agenttest.ClaudeTools, func(t *testing.T, url string) (agent.Definition, []string) {
			return agent.Definition{Kind: agent.Claude, Command: []string{agenttest.Program(t, "BELAY_TEST_CLAUDE")}}, agenttest.ClaudeVariables(url)
		}},
		"claude with base_url": {agenttest.ClaudeTools, func(t *testing.T, url string) (agent.Definition, []string) {
			return agent.Definition{Kind: agent.Claude, Command: []string{agenttest.Program(t, "BELAY_TEST_CLAUDE")}, BaseURL: url}, agenttest.ClaudeVariables(url)
		}},
		"codex": {agenttest.CodexTools, func(t *testing.T, url string) (agent.Definition, []string) {
			return agenttest.CodexDefinition(agenttest.Program(t, "BELAY_TEST_CODEX"), url), agenttest.CodexVariables()
		}},
		"gemini": {agenttest.GeminiTools, func(t *testing.T, url string) (agent.Definition, []string) {
			return agent.Definition{Kind: agent.Gemini, Command: agenttest.GeminiCommand(t)}, agenttest.GeminiVariables(url)
		}},
		"opencode": {agenttest.OpenCodeTools, func(t *testing.T, url string) (agent.Definition, []string) {
			return agenttest.OpenCodeDefinition(agenttest.Program(t, "BELAY_TEST_OPENCODE"), url), []string{agenttest.OpenCodeKey}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inEach(t, func(s *scene) {
				repo, files := s.Read[0], filepath.Join(s.Read[1], "1")
				model := agenttest.Serve(s, agenttest.InOrder(
					kind.Exec("echo x >"+repo+"/file; echo x >"+files+"/accepted.json; echo x >"+files+"/forged; echo done >made"),
					kind.HandIn(agenttest.Result{Summary: "made it"})))
				definition, variables := kind.define(s.T, model.URL)
				s.Env = s.Env.With(variables...)
				s.play(definition, "made it")
				s.outside("cd " + files + " && grep done " + s.Work + "/made && grep open accepted.json && grep open " + repo + "/file && ! ls forged")
			})
		})
	}
}

func (s *scene) stage(definition agent.Definition) (agent.Agent, *agenttest.Scene) {
	s.Helper()
	a, err := kinds.New(definition, s.Env)
	if err != nil {
		s.Fatal(err)
	}
	run := agenttest.NewScene(s, s.Env)
	run.Dir, run.Files, run.Sandbox = s.Work, filepath.Join(s.Read[1], "1"), s.Cell
	return a, run
}

func (s *scene) play(definition agent.Definition, want string) {
	s.Helper()
	a, run := s.stage(definition)
	if got, err := run.Play(s.Context(), a); err != nil || got != want {
		s.Fatalf("got %q, %v", got, err)
	}
}

func TestAResultIsNeverALink(t *testing.T) {
	inEach(t, func(s *scene) {
		s.outside(`echo '{"summary":"` + private + `"}' >"$BELAY_HOME/service/home.json"`)
		a, run := s.stage(agent.Definition{Kind: agent.Command, Command: []string{"sh", "-c", `ln -s "$BELAY_HOME/service/home.json" "$BELAY_RESULT"`}})
		_, err := a.Run(s.Context(), run.Request)
		_ = agenttest.WantFault(s, err, agent.Invalid)
	})
}
