package config_test

import (
	"testing"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/task"
)

func TestForges(t *testing.T) {
	got := sources{user: `forges:
  - {URL: "https://git.example.com:8443/code/", Kind: GitLab, token_env: WORK, poll: 5m, bots: ["renovate[bot]"]}
  - {url: "http://localhost:3000", kind: gitea, token_env: GITEA_TOKEN}
  - {url: "https://github.com", kind: github, bots: helper}`}.mustLoad(t)
	wantEqual(t, []config.Forge{
		{URL: "https://git.example.com:8443/code/", Kind: "gitlab", TokenEnv: "WORK", Poll: task.Duration(5 * time.Minute), Bots: []string{"renovate[bot]"}},
		{URL: "http://localhost:3000", Kind: "gitea", TokenEnv: "GITEA_TOKEN"},
		{URL: "https://github.com", Kind: "github", Bots: []string{"helper"}},
	}, got.Forges)
}

func TestMistakesInForges(t *testing.T) {
	const rest = ", kind: gitea, token_env: T}"
	for entries, want := range map[string]string{
		"{kind: gitea}":                                                            "forges[0] has no url",
		"{url: git.example" + rest:                                                 "is not a URL",
		"{url: http://git.example" + rest:                                          "unencrypted",
		"{url: https://me:pw@git.example" + rest:                                   "has a login",
		"{url: https://a.example/api/v1" + rest:                                    "first page",
		"{url: https://github.com/acme" + rest:                                     "first page",
		"{url: https://gitlab.com" + rest:                                          "write gitlab",
		"{url: https://a.example" + rest + ", {url: https://A.example:443/" + rest: "forges[1].url repeats a.example",
		"{url: https://a.example}":                                                 "has no kind",
		"{url: https://a.example, kind: bitbucket}":                                "it must be github, gitlab or gitea",
		"{url: https://a.example, kind: gitea}":                                    "token_env: GITEA_TOKEN",
		"{url: https://a.example, kind: gitea, token_env: $T}":                     "without $",
		"{url: https://a.example, kind: github, token_env: ghp_madeup}":            "keep the token itself out",
		"{url: https://a.example, poll: 5ms" + rest:                                "at least 100ms",
		"{url: https://a.example, bots: ['@helper']" + rest:                        "without @",
	} {
		_, err := sources{user: "forges: [" + entries + "]"}.load(t)
		wantError(t, err, want)
	}
	for text, want := range map[string]string{
		"forges: [{url: https://a.example" + rest + "]": "cannot be set by a repository",
		"limits: {watch_budget_usd: 11}":                "may only lower",
		"limits: {daily_budget_usd: 51}":                "may only lower",
	} {
		_, err := sources{repo: text}.load(t)
		wantError(t, err, want)
	}
}
