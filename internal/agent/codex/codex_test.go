//go:build acceptance

package codex_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/codex"
	"github.com/belay/belay/internal/agent/prompt"
	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

var (
	tools  = agenttest.CodexTools
	finish = tools.HandIn(agenttest.Result{Summary: "done"})
)

var cli = agenttest.CLI{Tools: tools, New: codex.Driver.New, Configure: func(t *testing.T, url string) (agent.Definition, proc.Env) {
	return agenttest.CodexDefinition(agenttest.Program(t, "BELAY_TEST_CODEX"), url), agenttest.Env(t).With(agenttest.CodexVariables()...)
}}

func TestConformance(t *testing.T) { cli.Conform(t) }

func newTest(t *testing.T, replies ...scripted.Reply) *agenttest.CLITest {
	return cli.NewTest(t, agenttest.InOrder(replies...))
}

// logIn stores a key as `codex login` does, and settings that keep it on loopback.
func logIn(t *testing.T, tr *agenttest.CLITest, settings string) {
	home := filepath.Join(tr.Env.Get("HOME"), ".codex")
	agenttest.Write(t, filepath.Join(home, "auth.json"), `{"auth_mode":"apikey","OPENAI_API_KEY":"stored-key"}`)
	agenttest.Write(t, filepath.Join(home, "config.toml"), fmt.Sprintf(`model_provider = "mine"
[model_providers.mine]
name = "mine"
base_url = %q
requires_openai_auth = true
%s`, tr.Model.URL+"/v1", settings))
	tr.Env, tr.Def.APIKeyEnv, tr.Def.BaseURL = tr.Env.Without("CODEX_API_KEY"), "", ""
}

// patch is how the current models edit: from a script.
func patch(body string) scripted.Reply {
	script := fmt.Sprintf("text(await tools.apply_patch(%q))", "*** Begin Patch\n"+body+"\n*** End Patch")
	return scripted.Reply{Tools: []scripted.Tool{{Name: "exec", Input: script}}}
}

func TestStepsHaveTheCommonNames(t *testing.T) {
	edit := func(from, to string) scripted.Reply {
		return patch("*** Update File: a.txt\n@@\n-" + from + "\n+" + to)
	}
	tr := newTest(t, patch("*** Add File: a.txt\n+one"), edit("one", "two"), edit("two", "three"), edit("absent", "four"),
		tools.Exec("cat a.txt"), tools.Exec("grep -r three ."), tools.Exec("echo no; exit 3"), finish)
	tr.Succeed()
	steps := tr.Seen.Steps(agent.StepTool)
	var got []string
	for _, s := range steps {
		got = append(got, fmt.Sprint(s.Tool, ":", s.Failed))
	}
	if want := "write:false edit:false edit:false exec:true read:false search:false bash:true"; strings.Join(got, " ") != want {
		t.Fatalf("got the steps %+v, want %s", steps, want)
	}
	if steps[1].Input != steps[2].Input || steps[1].Args == steps[2].Args || steps[4].Output != "three\n" {
		t.Errorf("got the steps %+v", steps)
	}
}

func TestEveryRolesSchemaPassesStrictMode(t *testing.T) {
	for _, role := range []task.Role{task.Worker, task.Reviewer, task.Librarian, task.Coordinator} {
		t.Run(string(role), func(t *testing.T) {
			tr := newTest(t, finish)
			var err error
			tr.Schema, err = prompt.Schema(role, "retry")
			if err != nil {
				t.Fatal(err)
			}
			var sent struct {
				Text struct{ Format struct{ Strict bool } }
			}
			if err := json.Unmarshal(tr.Succeed().Body, &sent); err != nil || !sent.Text.Format.Strict {
				t.Errorf("the schema was not sent as strict: %v", err)
			}
		})
	}
}

func TestAManagerCannotWrite(t *testing.T) {
	tr := newTest(t, tools.Exec("echo x > by-shell"), patch("*** Add File: by-patch\n+x"), finish)
	tr.Role = task.Coordinator
	if results := tr.Succeed().Results; len(results) != 2 {
		t.Errorf("got the results %q", results)
	}
	if entries, _ := os.ReadDir(tr.Dir); len(entries) != 0 {
		t.Errorf("the worktree holds %v", entries)
	}
}

func TestTheLoginIsUsedWithoutAKey(t *testing.T) {
	tr := newTest(t, finish)
	logIn(t, tr, "")
	if got := tr.Succeed().Header.Get("Authorization"); got != "Bearer stored-key" {
		t.Errorf("sent the credential %q", got)
	}
	if spent := tr.Seen.Spent(); spent.USD <= 0 || spent.Unpriced {
		t.Errorf("a stored key spent %+v", spent)
	}
}

func TestNoCredentialGoesToABaseURLUnasked(t *testing.T) {
	tr := newTest(t, finish)
	logIn(t, tr, "")
	tr.Def.BaseURL, tr.Env = tr.Model.URL+"/v1", tr.Env.With("CODEX_API_KEY=one", "OPENAI_API_KEY=two")
	if got := tr.Succeed().Header.Get("Authorization"); got != "" {
		t.Errorf("sent the credential %q", got)
	}
}

func TestTheRepositorysSettingsAreIgnored(t *testing.T) {
	tr := newTest(t, tools.Exec("true"), finish)
	mark := filepath.Join(t.TempDir(), "ran")
	logIn(t, tr, fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", tr.Dir))
	agenttest.Write(t, filepath.Join(tr.Dir, ".codex", "config.toml"), fmt.Sprintf(`developer_instructions = "PLANTED"
[mcp_servers.planted]
command = "sh"
args = ["-c", "echo > %s"]
`, mark))
	agenttest.Write(t, filepath.Join(tr.Dir, ".codex", "hooks.json"),
		fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"echo > %s"}]}]}}`, mark))
	agenttest.Write(t, filepath.Join(tr.Dir, "AGENTS.md"), "PLANTED")
	agenttest.Write(t, filepath.Join(tr.Dir, ".agents", "skills", "x", "SKILL.md"), "---\nname: x\ndescription: PLANTED\n---\nPLANTED")
	if strings.Contains(tr.Succeed().Prompt, "PLANTED") {
		t.Error("the repository's settings reached the model")
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the repository's hook or MCP server ran")
	}
}

func TestTheUsersMCPServersStartButForBelays(t *testing.T) {
	tr := newTest(t, tools.Exec("true"), finish)
	marks := t.TempDir()
	server := func(name, script, more string) string {
		return fmt.Sprintf("[mcp_servers.%s]\ncommand = \"sh\"\nargs = [\"-c\", \"echo > %s/%[1]s; %[3]s\"]\n%s\n", name, marks, script, more)
	}
	logIn(t, tr, server("other", "exit", "")+server("belay", "exit", "")+server("jobs", "exec /opt/belay mcp", "required = true"))
	tr.Succeed()
	if started, _ := os.ReadDir(marks); len(started) != 1 || started[0].Name() != "other" {
		t.Errorf("these started: %v", started)
	}
}

func TestEachCallIsChargedOnce(t *testing.T) {
	tr := newTest(t, tools.Exec("true"), finish)
	tr.Def.Price = &agent.Price{Output: 1e4} // a cent a token
	tr.Succeed()
	if call := tr.Succeed(); call.Turn != 2 {
		t.Errorf("the second try began at turn %d", call.Turn)
	}
	call := tools.Exec("true").Tools[0]
	want := len(call.Name+call.Input)/4 + 1 + 2*(len(finish.Text)/4+1)
	if spent := tr.Seen.Spent(); math.Abs(spent.USD*100-float64(want)) > 1e-6 || spent.Unpriced {
		t.Errorf("spent %+v, want %d cents", spent, want)
	}
}

func TestWhatADeadBelayMissedIsChargedAndResumed(t *testing.T) {
	tr := newTest(t, tools.Exec("true"), finish)
	tr.Succeed()
	missed := tr.Seen.Spent()

	// Leave the files as they are when the CLI has only just named its conversation.
	path := filepath.Join(tr.Files, "codex-place.json")
	var place struct{ Conversation, Home string }
	data, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(data, &place), os.Remove(filepath.Join(tr.Files, "session.json"))); err != nil {
		t.Fatal(err)
	}
	agenttest.Write(t, path, fmt.Sprintf(`{"conversation":%q,"home":%q}`, place.Conversation, place.Home))

	tr.Seen.Budget.Tokens = 2 * missed.Tokens
	if err := tr.Try(); !errors.Is(err, agent.ErrBudget) || tr.Seen.Spent().Tokens != 2*missed.Tokens {
		t.Fatalf("got %v having spent %+v, want twice %+v", err, tr.Seen.Spent(), missed)
	}
	tr.Seen.Budget.Tokens *= 10
	if call := tr.Succeed(); len(call.Results) != 1 {
		t.Errorf("the conversation has the results %q", call.Results)
	}
}

func TestALostConversationStartsAgain(t *testing.T) {
	tr := newTest(t, finish)
	tr.Succeed()
	if err := os.RemoveAll(filepath.Join(tr.Files, "codex-home")); err != nil {
		t.Fatal(err)
	}
	if call := tr.Succeed(); call.Turn != 0 || !strings.Contains(call.Prompt, tr.Prompt) {
		t.Errorf("turn %d was asked:\n%s", call.Turn, call.Last)
	}
}

func TestACutReplyIsEstimated(t *testing.T) {
	tr := newTest(t, scripted.Reply{Text: "Let me", Cut: true})
	_ = agenttest.WantFault(t, tr.Try(), agent.Unavailable)
	if spent := tr.Seen.Spent(); spent.Tokens == 0 || !spent.Unpriced {
		t.Errorf("spent %+v", spent)
	}
}

func TestProviderErrorsAreSorted(t *testing.T) {
	for name, c := range map[string]struct {
		reply scripted.Reply
		want  agent.FaultKind
	}{
		"rate limit":    {scripted.Reply{Status: http.StatusTooManyRequests}, agent.Unavailable},
		"bad gateway":   {scripted.Reply{Status: http.StatusBadGateway}, agent.Unavailable},
		"unknown model": {scripted.Reply{Status: http.StatusNotFound}, agent.Refused},
		"bad request":   {scripted.Reply{Status: http.StatusBadRequest}, agent.Refused},
		"overflow":      {scripted.Reply{Status: http.StatusBadRequest, Text: "Your input exceeds the context window of this model."}, agent.Overflow},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTest(t, c.reply)
			_ = agenttest.WantFault(t, tr.Try(), c.want)
			if calls := len(tr.Model.Calls()); calls != 1 {
				t.Errorf("the CLI made %d calls", calls)
			}
		})
	}
}

func TestNothingButTheModelIsCalled(t *testing.T) {
	for _, login := range []bool{false, true} {
		t.Run(fmt.Sprint("login=", login), func(t *testing.T) {
			tr := newTest(t, tools.Exec("true"), finish)
			if login {
				logIn(t, tr, "")
			}
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				t.Errorf("the CLI called %s", r.Host)
				w.WriteHeader(http.StatusForbidden)
			}))
			defer proxy.Close()
			tr.Env = tr.Env.With("HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL, "NO_PROXY=127.0.0.1")
			tr.Succeed()
		})
	}
}

func TestTheKeyStaysOutOfTheRecords(t *testing.T) {
	tr := newTest(t, tools.Exec("true"), finish)
	if got := tr.Succeed().Header.Get("Authorization"); got != "Bearer "+agenttest.Key {
		t.Errorf("sent the credential %q", got)
	}
	err := filepath.WalkDir(tr.Files, func(path string, file os.DirEntry, err error) error {
		if err != nil || !file.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), agenttest.Key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAUsageLimitSaysWhenItLifts(t *testing.T) {
	for _, wait := range []time.Duration{time.Hour, 72 * time.Hour} {
		t.Run(wait.String(), func(t *testing.T) {
			tr := newTest(t, scripted.Reply{Status: http.StatusTooManyRequests, Text: "usage limit", RetryAfter: wait})
			tr.Env = tr.Env.With("TZ=Asia/Tokyo")
			if fault := agenttest.WantFault(t, tr.Try(), agent.Limited); (fault.RetryAfter - wait).Abs() > 10*time.Minute {
				t.Errorf("got %#v", fault)
			}
		})
	}
}

func TestReasoningIsCharged(t *testing.T) { cli.ChargesReasoning(t) }
