package forge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/forge"
)

func TestWithoutTokens(t *testing.T) {
	const token = "made-up-forge-token"
	const settings = "GIT_CONFIG_COUNT=4 GIT_CONFIG_KEY_0=http.https://forge.example/.extraHeader GIT_CONFIG_VALUE_0=Authorization:x " +
		"GIT_CONFIG_KEY_1=safe.directory GIT_CONFIG_VALUE_1=* GIT_CONFIG_KEY_2=url.https://me:x@forge.example/.insteadOf GIT_CONFIG_VALUE_2=forge: " +
		"GIT_CONFIG_KEY_3=remote.origin.url GIT_CONFIG_VALUE_3=https://x@forge.example/a.git"
	for name, c := range map[string]struct{ env, passed, want string }{
		"each forge's": {env: "GH_TOKEN=a GITHUB_TOKEN=a GH_ENTERPRISE_TOKEN=a GITHUB_ENTERPRISE_TOKEN=a GITHUB_PAT=a HOMEBREW_GITHUB_API_TOKEN=a " +
			"ACTIONS_RUNTIME_TOKEN=a GITLAB_TOKEN=a GITLAB_ACCESS_TOKEN=a GL_TOKEN=a CI_JOB_TOKEN=a GITEA_TOKEN=a GITEA_SERVER_TOKEN=a FORGEJO_TOKEN=a"},
		"others stay":      {env: "GH_TOKEN=a GH_HOST=a GITHUB_PATH=a HIGH_TOKEN=a", want: "GH_HOST=a GITHUB_PATH=a HIGH_TOKEN=a"},
		"a copy":           {env: "CI_JOB_TOKEN=" + token + " CI_REPOSITORY_URL=https://ci:" + token + "@forge.example COPY=" + token},
		"a token_env":      {env: "WORK=" + token + " COPY=" + token + " WORKER=a", want: "WORKER=a"},
		"a named copy":     {env: "GH_TOKEN=" + token + " COPY=" + token, passed: "COPY", want: "COPY=" + token},
		"a named token":    {env: "GH_TOKEN=" + token + " COPY=" + token + " GL_TOKEN=b", passed: "GH_*", want: "GH_TOKEN=" + token + " COPY=" + token},
		"named git logins": {env: settings, passed: "GIT_CONFIG_*", want: settings},
		"git's logins": {env: settings,
			want: "GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=* GIT_CONFIG_KEY_1=remote.origin.url GIT_CONFIG_VALUE_1=https://forge.example/a.git GIT_CONFIG_COUNT=2"},
	} {
		env := strings.Fields(c.env)
		got := forge.WithoutTokens(env, []string{"WORK"}, strings.Fields(c.passed)...)
		if !slices.Equal(got, strings.Fields(c.want)) || strings.Join(env, " ") != c.env {
			t.Errorf("%s: got %q, want %q; the argument is now %q", name, got, c.want, env)
		}
	}
}
