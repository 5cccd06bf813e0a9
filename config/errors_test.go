package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/sys/proc"
)

func TestMistakesInTheUsersFile(t *testing.T) {
	for text, want := range map[string]string{
		"limits:\n  max_round: 3":                      `config.yaml:2: unknown key "limits.max_round"; the nearest known key is "max_rounds"`,
		"limits: {budget: 3}":                          `the nearest known key is "budget_usd"`,
		`"-": {state: /x}`:                             `unknown key "-"`,
		"Limts: {}":                                    `the nearest known key is "limits"`,
		"limits:\nmax_rounds: 3":                       `indent it under "limits:"`,
		"roles: {reviwer: claude}":                     `the nearest known key is "reviewer"`,
		"agents: {a: {price: {inptu: 1}}}":             `unknown key "agents.a.price.inptu"; the nearest known key is "input"`,
		"checks:\n- name: a\n  runn: b":                `:3: unknown key "checks[0].runn"`,
		`"\e[2J": 1`:                                   `unknown key "\x1b[2J"`,
		"setup: a\nSetup: b":                           `:2: key "Setup" repeats "setup" of line 1`,
		"setup: a\n---\nsetup: b":                      "line 2 starts a second YAML document",
		"- a":                                          "the file must hold keys with values, such as {checks: [make test]}",
		"protect: [*.go]":                              "put quotes around a value that starts with *",
		"setup: caf\xe9":                               "line 1 is not UTF-8",
		"# a\u00a0b\nsetup: npm\u00a0ci":               "line 2 has a no-break space",
		"```yaml\nsetup: a\n```":                       "line 1 is a Markdown fence",
		"setup: [a, b]":                                "setup must be a single value",
		"copy: a, b":                                   "copy must be a list",
		"checks:\n-\n":                                 "checks has an empty item",
		"checks:\n- ! grep TODO a":                     `:2: YAML drops a leading "!"`,
		"checks:\n- {name: a, run: ! grep TODO a}":     `:2: YAML drops a leading "!"`,
		"checks:\n- a\n- {name: b}":                    `:3: checks[1] needs both "name" and "run"`,
		"checks: [{name: a, run: b, dir: ../c}]":       "give a folder inside the repository",
		"checks: [{name: a, run: b, paths: ['[']}]":    `checks[0].paths[0] is "[", which is not a glob`,
		"protect: [/etc]":                              "matches nothing in the repository",
		"protect: ['!a']":                              "cannot be negated",
		"copy: [a/../../b]":                            "give a file inside the repository",
		"copy: [.GIT/config]":                          "outside .git",
		"limits: {max_rounds: 0}":                      "limits.max_rounds must be more than zero",
		"limits: {max_rounds: 2.5}":                    "not a whole number",
		"limits: {max_recreations: -1}":                "is negative",
		"limits: {budget_usd: .nan}":                   "is not a number",
		"limits: {budget_usd: NaN}":                    "is not a number",
		"limits: {budget_usd: inf}":                    "is too large",
		"limits: {check_timeout: 30}":                  `"30" is not a duration`,
		"limits: {proof_timeout: 0s}":                  "must be more than zero",
		"limits: {mutants: -1}":                        "is negative",
		"limits: {check_timeout: 0s}":                  "must be more than zero",
		"agents: {default: claude}":                    "agents.default must hold keys with values, such as {kind: claude}",
		"agents: claude":                               "such as {default: {kind: claude}}",
		"agents:\n  a:\n":                              "agents.a needs a kind",
		"agents: {a b: {kind: claude}}":                "not a usable name",
		"agents: {a: {kind: cloud}}":                   `agents.a.kind is "cloud"`,
		"agents:\n  a:\n    kind: command":             ":2: agents.a.command needs a program",
		"agents: {a: {kind: command, command: a b}}":   "must be a list",
		"agents: {a: {kind: openai, api: rest}}":       `agents.a.api is "rest"; it must be responses or chat`,
		"agents: {a: {kind: deepseek, api: chat}}":     "api has no effect on kind deepseek",
		"agents: {a: {kind: codex, effort: 9}}":        "it must be none, minimal, low, medium, high, xhigh or max",
		"agents: {a: {kind: openai, command: [a]}}":    "has no effect on kind openai",
		"agents: {a: {kind: claude, context: {}}}":     "has no effect on kind claude",
		"agents: {a: {kind: openai, base_url: h/v1}}":  "is not a URL",
		"agents: {a: {kind: openai, api_key_env: $K}}": "the name of the variable",
		"agents: {a: {kind: openai, price: {}}}":       "needs both input and output",
		"agents: {a: {kind: claude, fallback: b}}":     `agents.a.fallback names no agent: "b"`,
		"agents: {a: {kind: claude, fallback: a}}":     "names the agent itself",
		"agents: {a: {kind: claude, stronger: b}}":     `agents.a.stronger names no agent: "b"`,
		"agents: {a: {kind: claude, stronger: a}}":     "agents.a.stronger names the agent itself",
		"roles: {worker: b}":                           `roles.worker names no agent: "b"`,
		"sandbox: {write: [build]}":                    "give an absolute path",
		"sandbox: true":                                "must be auto, required or none",
		"sandbox:\nallow: [a.example]":                 `indent it under "sandbox:"`,
		"sandbox: {hosts: [a.example]}":                `list hosts under "allow"`,
		"sandbox: {allow: ['a.example:99999']}":        "its port is not from 1 to 65535",
		"sandbox: off":                                 "For the network, write sandbox: {network: off}",
		"sandbox: {network: example.org}":              "must be registries, on or off, and hosts go under sandbox.allow",
		"sandbox: {allow: ['https://a.example/x']}":    `sandbox.allow[0] is a URL; write only its host, "a.example"`,
		"sandbox: {allow: ['*']}":                      "set sandbox.network to on",
		"sandbox: {allow: [*.example.org]}":            "put quotes around a value that starts with *",
		"sandbox: {allow: [6379]}":                     "write localhost:6379",
		"sandbox: {allow: [a.example b.example]}":      "is not one host",
		"sandbox:\n  allow: a.example, b.example":      ":2: sandbox.allow must be a list",
		"sandbox: {env: [A=b]}":                        "list only the variable's name",
		"sandbox: {env: [$A]}":                         "with no $",
		"sandbox: {env: ['*']}":                        "would pass every credential",
		"agents: {a: {kind: claude, hosts: ['*']}}":    `agents.a.hosts[0] is "*"`,
		"remote: ../shop.git":                          "an absolute path",
		"limits: {takeover_after: 1s}":                 "at least 5s",
		"temporal: {address: 'http://localhost:1'}":    "write host:port",
		"notify: {webhook: localhost}":                 "is not a URL",
		"limits: &a {<<: *a}":                          "too many values",
		"checks: [&c {name: a, run: b, paths: [" + strings.Repeat("p,", 500) + "]}" + strings.Repeat(",*c", 500) + "]": "too many values",
	} {
		_, err := sources{user: text}.load(t)
		wantError(t, err, want)
	}
}

func TestAMistakeDoesNotRepeatASecret(t *testing.T) {
	for _, text := range []string{
		"allow: ['postgres://me:hunter2@db.example/x']", "allow: ['me:hunter2@db.example']", "env: [PASSWORD=hunter2]", "env: [sk-hunter2]",
	} {
		if _, err := (sources{user: "sandbox: {" + text + "}"}).load(t); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestRepositoryCannotRedirectKeysOrSpending(t *testing.T) {
	for text, want := range map[string]string{
		"\nagents:\n  default: {kind: claude}": "belay.yaml:2: agents cannot be set by a repository",
		"<<: {agents: {a: {kind: claude}}}":    "agents cannot be set",
		"sandbox: none":                        "sandbox cannot be set",
		"sandbox: {allow: [example.org]}":      "sandbox cannot be set",
		"temporal: {address: 'localhost:1'}":   "temporal cannot be set",
		"remote: origin":                       "remote cannot be set",
		"notify: say hi":                       "notify cannot be set",
		"roles: {worker: anthropic}":           "only among the user's agents",
		"limits: {budget_usd: 6}":              "limits.budget_usd may only lower the spending cap of 5 ",
		"limits: {budget_tokens: 5000001}":     "may only lower the spending cap of 5000000 ",
		"limits: {project_budget_usd: 101}":    "may only lower the spending cap of 100 ",
	} {
		_, err := sources{user: "limits: {budget_usd: 5}", repo: text}.load(t)
		wantError(t, err, want)
	}
}

func TestMistakesInVariables(t *testing.T) {
	for env, want := range map[string]string{
		"BELAY_LIMITS_BUDGET_USD=11":       "BELAY_LIMITS_BUDGET_USD: limits.budget_usd may only lower",
		"BELAY_LIMITS_MAX_ROUNDS=many":     `BELAY_LIMITS_MAX_ROUNDS: limits.max_rounds: "many" is not a number`,
		"BELAY_LIMITS_MAX_ROUND=3":         "the nearest known one is BELAY_LIMITS_MAX_ROUNDS",
		"BELAY_ROLES_WORKER=b":             "BELAY_ROLES_WORKER: roles.worker names no agent",
		"BELAY_AGENTS_DEFAULT_KIND=claude": "agents are defined only in the user's config.yaml",
		"BELAY_SANDBOX_NETWORK=off":        "BELAY_SANDBOX_NETWORK would be ignored; set BELAY_SANDBOX,",
		"BELAY_NOTIFY_COMMAND=say":         "BELAY_NOTIFY_COMMAND would be ignored; set BELAY_NOTIFY,",
		"BELAY_SANDBOX=maybe":              "must be auto, required or none",
	} {
		_, err := sources{env: env}.load(t)
		wantError(t, err, want)
	}
}

func TestFilesOnDisk(t *testing.T) {
	env, repo := proc.Env{"BELAY_HOME=" + t.TempDir()}, t.TempDir()
	if _, err := config.Load(env, repo); err != nil {
		t.Errorf("with no files: %v", err)
	}

	write(t, filepath.Join(repo, "belay.yml"), "")
	_, err := config.Load(env, repo)
	wantError(t, err, "belay.yml would be ignored")

	outside := t.TempDir()
	write(t, filepath.Join(outside, "notes"), "")
	write(t, filepath.Join(repo, "belay.yaml"), "copy: [link/notes]")
	if err := os.Symlink(outside, filepath.Join(repo, "link")); err != nil {
		t.Fatal(err)
	}
	_, err = config.Load(env, repo)
	wantError(t, err, "leads out of the repository")
}
