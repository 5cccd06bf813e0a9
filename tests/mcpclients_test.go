//go:build acceptance

package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/sys/shell"
)

// addBelayTo runs the line that docs/mcp.md gives for a CLI, which argv starts, and returns
// the start of a script in which the CLI has its name.
func (u *user) addBelayTo(name string, argv ...string) (prelude string) {
	u.t.Helper()
	lines := codeBlocks(u.t, "../docs/mcp.md", "sh")[0]
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+" ") })
	if at < 0 {
		u.t.Fatalf("docs/mcp.md has no line for %s", name)
	}
	for i, word := range argv {
		argv[i] = shell.Word(word)
	}
	prelude = fmt.Sprintf(`set -e; exec </dev/null; cd repo; %s() { %s "$@"; }; `, name, strings.Join(argv, " "))
	u.shell(prelude + lines[at])
	return prelude
}

// delegating is a model that starts a task, waits for it, and repeats its last status.
func delegating(call scripted.Call) scripted.Reply {
	use := func(tool string, args map[string]any) scripted.Reply {
		at := slices.IndexFunc(call.Tools, func(name string) bool { return name == tool || name == "mcp__belay__"+tool })
		if at < 0 {
			return scripted.Reply{Text: fmt.Sprint("There is no ", tool, " in ", call.Tools)}
		}
		return agenttest.Use(call.Tools[at], args)
	}
	if len(call.Results) == 0 {
		return use("run", map[string]any{"task": "Make the result 42", "id": "fix", "pipeline": "quick"})
	}
	last := call.Results[len(call.Results)-1]
	if call.Turn < 10 && (strings.Contains(last, `"state":"queued"`) || strings.Contains(last, `"state":"running"`)) {
		return use("status", map[string]any{"id": "fix", "wait": 45})
	}
	return scripted.Reply{Text: last}
}

func (u *user) requireDelegated(answer string) {
	u.t.Helper()
	if !strings.Contains(answer, `"state":"done"`) {
		u.t.Fatalf("the agent said: %s", answer)
	}
	u.prints("git -C repo show belay/fix:answer.txt", "42\n")
	if commit, _ := u.shell("git -C repo rev-parse belay/fix"); !strings.Contains(answer, strings.TrimSpace(commit)) {
		u.t.Errorf("the agent did not read the commit %s: %s", commit, answer)
	}
}

func TestMCPFromClaudeCode(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_CLAUDE")
	// The scripted model does not search for tools, so it is shown them all.
	u := newDelegator(t, append(agenttest.ClaudeVariables(agenttest.Serve(t, delegating).URL), "ENABLE_TOOL_SEARCH=false")...)
	answer, _ := u.shell(u.addBelayTo("claude", program) + "claude --print 'Have Belay fix it' --allowedTools mcp__belay")
	u.requireDelegated(answer)
}

func TestMCPFromCodex(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_CODEX")
	u := newDelegator(t, agenttest.CodexVariables()...)
	agenttest.Write(t, filepath.Join(u.dir, "user", ".codex", "config.toml"), fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false, api_key_model_discovery = false}
model_providers.scripted = {name = "Scripted", wire_api = "responses", base_url = "%s/v1", env_key = "CODEX_API_KEY"}
`, agenttest.Serve(t, delegating).URL))
	prelude := u.addBelayTo("codex", program)
	// Codex gives a server only the variables that are named, and nobody is there to approve a call.
	u.shell(`cat >>user/.codex/config.toml <<'END'
env_vars = ["BELAY_HOME", "BELAY_SANDBOX", "BELAY_LIMITS_MUTANTS", "GIT_CONFIG_NOSYSTEM", "TESTDATA", "WORK"]
default_tools_approval_mode = "approve"
required = true
END`)
	answer, _ := u.shell(prelude + "codex exec 'Have Belay fix it'")
	u.requireDelegated(answer)
}

func TestMCPIsAddedToGeminiCLI(t *testing.T) {
	command := agenttest.GeminiCommand(t)
	u := newDelegator(t, append(agenttest.GeminiVariables(agenttest.Serve(t, delegating).URL), "GEMINI_CLI_TRUST_WORKSPACE=true")...)
	agenttest.Write(t, filepath.Join(u.dir, "user", ".gemini", "settings.json"), `{"privacy": {"usageStatisticsEnabled": false}}`)
	u.prints(u.addBelayTo("gemini", command...)+"gemini mcp list 2>&1", "belay mcp (stdio) - Connected")
}

func TestMCPIsAddedToOpenCode(t *testing.T) {
	program := agenttest.Program(t, "BELAY_TEST_OPENCODE")
	u := newDelegator(t, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "npm_config_offline=true", "NO_COLOR=1")
	u.prints(u.addBelayTo("opencode", program)+"opencode mcp list 2>&1", "connected")
}
