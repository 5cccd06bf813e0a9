package claude_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/claude"
	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/prompt"
	"github.com/belay/belay/internal/task"
)

var (
	tools  = agenttest.ClaudeTools
	finish = tools.HandIn(agenttest.Result{Summary: "done"})
	wrong  = tools.HandIn(agenttest.Result{Summary: agenttest.Wrong})
)

func TestConformance(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_CLAUDE")
	agenttest.Conform(t, agenttest.Kind{Tools: tools, New: func(t *testing.T, url string) (agent.Agent, proc.Env) {
		env := agenttest.Env(t).With(agenttest.ClaudeVariables(url)...)
		a, err := claude.New(agent.Definition{Command: []string{program}}, env)
		if err != nil {
			t.Fatal(err)
		}
		return a, env
	}})
}

// trial is the real CLI before a scripted model.
type trial struct {
	*agenttest.Scene
	t     *testing.T
	def   agent.Definition
	model *scripted.Server
}

func newTrial(t *testing.T, script func(scripted.Call) scripted.Reply) *trial {
	t.Helper()
	t.Parallel()
	def := agent.Definition{Command: []string{agenttest.Program(t, "BELAY_TEST_CLAUDE")}}
	model := agenttest.Serve(t, script)
	return &trial{agenttest.NewScene(t, agenttest.Env(t).With(agenttest.ClaudeVariables(model.URL)...)), t, def, model}
}

func (tr *trial) agent() agent.Agent {
	tr.t.Helper()
	a, err := claude.New(tr.def, tr.Env)
	if err != nil {
		tr.t.Fatal(err)
	}
	return a
}

// finish plays the scene to its end and returns the model's last call.
func (tr *trial) finish() scripted.Call {
	tr.t.Helper()
	if _, err := tr.Play(tr.t.Context(), tr.agent()); err != nil {
		tr.t.Fatal(err)
	}
	calls := tr.model.Calls()
	return calls[len(calls)-1]
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func use(name string, input map[string]string) scripted.Reply {
	return scripted.Reply{Tools: []scripted.Tool{scripted.Use(name, input)}}
}

func TestToolsFollowTheRole(t *testing.T) {
	for role, want := range map[task.Role][]string{
		task.Worker:      {"Bash", "Edit", "Read", "Write"},
		task.Reviewer:    {"Bash", "Read"},
		task.Coordinator: {"Read"},
	} {
		t.Run(string(role), func(t *testing.T) {
			log := write(t, filepath.Join(t.TempDir(), "check.log"), "want 119, got 100")
			tr := newTrial(t, agenttest.InOrder(use("Read", map[string]string{"file_path": log}), finish))
			tr.Role = role
			call := tr.finish()
			for _, tool := range []string{"Bash", "Edit", "Read", "Write"} {
				if slices.Contains(call.Tools, tool) != slices.Contains(want, tool) {
					t.Errorf("has the tools %v, want %v", call.Tools, want)
				}
			}
			steps := tr.Seen.Steps(agent.StepTool)
			if len(steps) != 1 || steps[0].Tool != "read" || steps[0].Input != log || !strings.Contains(steps[0].Output, "want 119") {
				t.Errorf("reading a log outside the worktree gave %+v", steps)
			}
		})
	}
}

func TestTheWorkerWritesALargeFile(t *testing.T) {
	var path string
	text := strings.Repeat("a line of the file\n", 8000)
	tr := newTrial(t, func(call scripted.Call) scripted.Reply {
		if call.Turn == 0 {
			return use("Write", map[string]string{"file_path": path, "content": text})
		}
		return finish
	})
	path = filepath.Join(tr.Dir, "large.txt")
	tr.finish()
	steps := tr.Seen.Steps(agent.StepTool)
	if got, err := os.ReadFile(path); string(got) != text || len(steps) != 1 || steps[0].Tool != "write" {
		t.Errorf("wrote %d bytes in %d steps: %v", len(got), len(steps), err)
	}
}

func TestItTakesTheRealSchemas(t *testing.T) {
	const submission = `{"status":"done","summary":"s","body":"b","approach":"a"}`
	for role, result := range map[task.Role]string{
		task.Researcher: submission, task.Planner: submission, task.Worker: submission,
		task.Reviewer: `{"verdict":"approve","summary":"s"}`,
	} {
		t.Run(string(role), func(t *testing.T) {
			tr := newTrial(t, agenttest.InOrder(tools.HandIn(json.RawMessage(result))))
			schema, err := prompt.Schema(role)
			if err != nil {
				t.Fatal(err)
			}
			tr.Role, tr.Schema = role, schema
			tr.finish()
		})
	}
}

func TestItsOwnSchemaCheckCountsAsAFault(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(tools.HandIn(map[string]int{"other": 1})))
	_, err := tr.Play(t.Context(), tr.agent())
	if fault := agenttest.WantFault(t, err, agent.Invalid); !strings.Contains(fault.Detail, "summary") || len(tr.model.Calls()) != 3 {
		t.Errorf("after %d calls: %s", len(tr.model.Calls()), fault.Detail)
	}
}

func TestThePromptAndTheRepositoryCommandNothing(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(finish))
	write(t, filepath.Join(tr.Dir, ".claude", "settings.json"),
		`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":": > hooked"}]}]}}`)
	write(t, filepath.Join(tr.Dir, "notes.txt"), "private notes")
	tr.Prompt = "/context mentions @notes.txt in passing"
	if call := tr.finish(); !strings.Contains(call.Prompt, tr.Prompt) || strings.Contains(string(call.Body), "private notes") {
		t.Errorf("the model was asked:\n%s", call.Prompt)
	}
	if _, err := os.Stat(filepath.Join(tr.Dir, "hooked")); err == nil {
		t.Error("the repository's hook ran")
	}
}

func TestAKeyGoesOnlyWhereItIsSent(t *testing.T) {
	for variable, want := range map[string]string{"": "none", "GATEWAY_KEY": "gateway-key"} {
		t.Run("api_key_env="+variable, func(t *testing.T) {
			tr := newTrial(t, agenttest.InOrder(finish))
			tr.Env = tr.Env.With("GATEWAY_KEY=gateway-key", "ANTHROPIC_AUTH_TOKEN=token", "ANTHROPIC_BASE_URL="+tr.model.URL+"/other")
			write(t, filepath.Join(tr.Env.Get("HOME"), ".claude", "settings.json"), `{"env":{"ANTHROPIC_AUTH_TOKEN":"token"}}`)
			tr.def.BaseURL, tr.def.APIKeyEnv, tr.def.Model = tr.model.URL, variable, "house-model"
			call := tr.finish()
			if call.Header.Get("X-Api-Key") != want || call.Header.Get("Authorization") != "" {
				t.Errorf("got the headers %v", call.Header)
			}
			if !strings.Contains(string(call.Body), `"model":"house-model"`) {
				t.Error("the model is not the configured one")
			}
		})
	}
}

func TestALostConversationStartsAfresh(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(wrong, finish))
	if _, err := tr.agent().Run(t.Context(), tr.Request); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(tr.Env.Get("HOME"), ".claude", "projects")); err != nil {
		t.Fatal(err)
	}
	if call := tr.finish(); call.Turn != 0 || !strings.Contains(call.Prompt, tr.Prompt) || len(tr.Seen.Steps(agent.StepFault)) != 0 {
		t.Errorf("went on at turn %d with:\n%s", call.Turn, call.Prompt)
	}
}

func TestAKilledCLIIsResumed(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(tools.Exec("kill -9 $PPID"), finish))
	call := tr.finish()
	faults := tr.Seen.Steps(agent.StepFault)
	if len(faults) != 1 || !strings.Contains(faults[0].Output, "exit status 137") || !strings.Contains(call.Prompt, tr.Prompt) {
		t.Errorf("got the faults %+v", faults)
	}
}

func TestChargesAddUpToTheCLIsOwnTotal(t *testing.T) {
	for _, model := range []string{"fable", "opus", "sonnet", "haiku", "house-model"} {
		t.Run(model, func(t *testing.T) {
			tr := newTrial(t, agenttest.InOrder(tools.Exec("true"), wrong, tools.Exec("ls"), finish))
			tr.def.Model = model
			tr.finish()
			log, err := os.ReadFile(filepath.Join(tr.Files, "claude.jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			var last struct {
				USD    float64 `json:"total_cost_usd"`
				Models map[string]struct {
					InputTokens, OutputTokens, CacheCreationInputTokens int64
				} `json:"modelUsage"`
			}
			for line := range strings.Lines(string(log)) {
				_ = json.Unmarshal([]byte(line), &last)
			}
			var tokens int64
			for _, m := range last.Models {
				tokens += m.InputTokens + m.OutputTokens + m.CacheCreationInputTokens
			}
			if spent := tr.Seen.Spent(); tokens == 0 || spent.Tokens != tokens || math.Abs(spent.USD-last.USD) > 1e-9 {
				t.Errorf("charged %#v, want $%v and %d tokens", spent, last.USD, tokens)
			}
		})
	}
}

func TestACancelledRunIsNotFree(t *testing.T) {
	for model, priced := range map[string]bool{"sonnet": true, "house-model": false} {
		t.Run(model, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tr := newTrial(t, func(call scripted.Call) scripted.Reply {
				if call.Turn == 0 {
					return tools.Exec("true")
				}
				cancel()
				return scripted.Reply{Hang: true}
			})
			tr.def.Model = model
			_, err := tr.Play(ctx, tr.agent())
			if spent := tr.Seen.Spent(); !errors.Is(err, context.Canceled) || spent.Tokens == 0 || (spent.USD > 0) != priced || spent.Unpriced == priced {
				t.Errorf("got %v and spent %#v", err, spent)
			}
		})
	}
}

func TestAConfiguredPriceReplacesTheCLIs(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(tools.Exec("true"), finish))
	tr.def.Price, tr.Seen.Budget.USD = &agent.Price{}, 1e-6
	tr.finish()
	if spent := tr.Seen.Spent(); spent.USD != 0 || spent.Unpriced || spent.Tokens == 0 {
		t.Errorf("spent %#v", spent)
	}
}

func TestAResultThatUsesUpTheBudgetIsKept(t *testing.T) {
	tr := newTrial(t, agenttest.InOrder(finish))
	tr.Seen.Budget.USD = 1e-6
	tr.finish()
}

func TestProviderErrors(t *testing.T) {
	for name, tt := range map[string]struct {
		reply scripted.Reply
		want  agent.FaultKind
	}{
		"rate limit":    {scripted.Reply{Status: http.StatusTooManyRequests}, agent.Unavailable},
		"overloaded":    {scripted.Reply{Status: 529}, agent.Unavailable},
		"unknown model": {scripted.Reply{Status: http.StatusNotFound}, agent.Refused},
		"too long":      {scripted.Reply{Status: http.StatusBadRequest, Text: "prompt is too long: 250000 tokens > 200000 maximum"}, agent.Overflow},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, agenttest.InOrder(tt.reply))
			_, err := tr.agent().Run(t.Context(), tr.Request)
			_ = agenttest.WantFault(t, err, tt.want)
		})
	}
}
