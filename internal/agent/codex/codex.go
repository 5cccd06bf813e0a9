// Package codex runs the Codex CLI as an agent.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/driver"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/agent/login"
	"github.com/belay/belay/internal/sys/lazy"
)

var (
	cli = headless.CLI{
		Kind: "codex", Name: "Codex", Package: "@openai/codex",
		LogIn: "run `codex login`", API: login.OpenAI, TrustVariable: "CODEX_CA_CERTIFICATE",
	}
	userHome = driver.Folder{Variable: "CODEX_HOME", InHome: ".codex"}
)

// Driver is the kind "codex".
var Driver = headless.Adapter{
	CLI: cli, Describe: describe, Login: checkLogin, Server: server, HandIn: handIn, Start: start, Settle: settle,
	Credentials: driver.Credentials{KeyVariables: []string{keyVariable}, Home: userHome, LoginFiles: []string{loginFile}},
}.Driver()

func handIn(agent.Request) string {
	return "When you are done, end with a message that holds only your result, as one JSON object."
}

func start(ctx context.Context, r headless.Run, message string) (json.RawMessage, error) {
	req, payer := r.Request, accountOf(r.Def, r.Env)
	needs, err := payer.confine(r)
	if err := errors.Join(err, writeSchema(req)); err != nil {
		return nil, agent.Faultf(agent.Crashed, "cannot prepare the run of Codex: %v", err)
	}
	p := r.Program(needs, arguments(r.Def, req, payer, r.Session.ID)...)
	p.Env, p.Stdin = payer.environment(req), message
	events := &invocation{follower: follow(r), home: payer.home(req), resumed: r.Session.ID != ""}
	return events.run(ctx, p)
}

func settle(r headless.Run) error { return follow(r).finish() }

func schemaPath(req agent.Request) string { return filepath.Join(req.Files, "codex-schema.json") }

func writeSchema(req agent.Request) error {
	schema, err := strict(req.Schema)
	if err != nil {
		return err
	}
	return os.WriteFile(schemaPath(req), schema, 0o600)
}

const publicAPI = "https://api.openai.com/v1"

var fixedSettings = []string{
	`approval_policy="never"`,
	// A login shell would replace the task's PATH, and a snapshot would put its keys on disk.
	"allow_login_shell=false", "features.shell_snapshot=false",
	// The prompt has the repository's instructions already.
	"project_doc_max_bytes=0", "skills.include_instructions=false", "skills.bundled.enabled=false",
	// A judge must not remember what the worker thought.
	"features.memories=false",
	// Work outside the one conversation would be neither seen nor charged.
	"agents.enabled=false", "features.multi_agent=false", "features.multi_agent_v2=false", "features.goals=false",
	"features.image_generation=false", `web_search="disabled"`,
	// These would look like a hang.
	"features.sleep_tool=false", "features.unbounded_connection_retries=false",
	// Nothing but the model is called.
	"analytics.enabled=false", "feedback.enabled=false", "check_for_update_on_startup=false", `otel.metrics_exporter="none"`,
	"features.plugins=false", "features.apps=false", "features.api_key_model_discovery=false",
	"features.skill_mcp_dependency_install=false", "features.hooks=false", "notify=[]",
}

// arguments start a conversation, or resume the one that is named.
func arguments(def agent.Definition, req agent.Request, payer account, conversation string) []string {
	args := []string{"exec", "--json", "--skip-git-repo-check", "--output-schema=" + schemaPath(req)}
	set := func(settings ...string) {
		for _, setting := range settings {
			args = append(args, "--config="+setting)
		}
	}
	set(fixedSettings...)
	set("sandbox_mode="+quote(sandbox(req)), distrust(req.Dir))
	set(withoutBelay(readSettings(payer.home(req)))...)
	if !payer.login {
		set(`model_provider="belay"`, provider(def, req, payer))
	}
	if req.Sandbox != nil {
		// The user's settings may keep the CLI's databases in a closed folder.
		set("sqlite_home=" + quote(payer.home(req)))
		for _, name := range payer.keys(req.Env) {
			set("shell_environment_policy.set." + name + `=""`)
		}
	}
	if def.Model != "" {
		set("model=" + quote(def.Model))
	}
	if def.Effort != "" {
		set("model_reasoning_effort=" + quote(string(def.Effort)))
	}
	if def.ContextWindow > 0 {
		set(fmt.Sprintf("model_context_window=%d", def.ContextWindow))
	}
	if conversation != "" {
		return append(args, "resume", conversation, "-")
	}
	for _, picture := range req.Pictures {
		args = append(args, "--image="+withoutComma(picture.Path, req.Dir))
	}
	return append(args, "-")
}

// withoutComma spares the CLI one in the path of Belay's home, at which it would split a list of files.
func withoutComma(path, dir string) string {
	if near, err := filepath.Rel(dir, path); err == nil && strings.Contains(path, ",") {
		return near
	}
	return path
}

// sandbox gives every stage of the pipeline a plain shell, as the other kinds
// do: the CLI's workspace-write would deny a build its caches and its network.
// The caller undoes what a researcher or a judge changes.
func sandbox(req agent.Request) string {
	if !headless.RunsCode(req.Role) && req.Sandbox == nil {
		return "read-only"
	}
	return "danger-full-access"
}

// distrust keeps the repository's .codex folder, with its hooks and MCP servers,
// from being loaded, whatever the user's settings trust.
func distrust(dir string) string {
	const untrusted = `={trust_level="untrusted"}`
	entries := quote(dir) + untrusted
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && resolved != dir {
		entries += "," + quote(resolved) + untrusted
	}
	return "projects={" + entries + "}"
}

var startsBelay = lazy.Compile(`belay\S*\s+mcp\b`)

// withoutBelay turns off the user's MCP servers that are Belay's. Those would refuse to
// start here, and Codex would not run without one that is marked as required.
func withoutBelay(s settings) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		if server := s.Servers[name]; name == "belay" || startsBelay.MatchString(server.Command+" "+strings.Join(server.Args, " ")) {
			entries = append(entries, quote(name)+"={enabled=false}")
		}
	}
	if entries == nil {
		return nil
	}
	return []string{"mcp_servers={" + strings.Join(entries, ",") + "}"}
}

// provider stands in for the built-in one, whose retries cannot be turned off.
func provider(def agent.Definition, req agent.Request, payer account) string {
	fields := []string{
		`name="Belay"`, `wire_api="responses"`, "base_url=" + quote(cmp.Or(def.BaseURL, publicAPI)),
		"request_max_retries=0", "stream_max_retries=0",
		fmt.Sprintf("http_headers={X-Belay-Role=%s,X-Belay-Task=%s}", quote(string(req.Role)), quote(string(req.Task))),
	}
	if payer.keyEnv != "" {
		fields = append(fields, "env_key="+quote(payer.keyEnv))
	}
	return "model_providers.belay={" + strings.Join(fields, ",") + "}"
}

// quote makes a TOML string, which is a JSON string that also escapes DEL.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // any string can be encoded
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
