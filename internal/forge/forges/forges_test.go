package forges

import (
	"strings"
	"testing"

	"github.com/belay/belay/config"
)

func TestGitHubsVariables(t *testing.T) {
	for env, want := range map[string]string{
		"":                         "github.com https://api.github.com/",
		"GH_HOST=Git.Example:8443": "git.example https://git.example:8443/api/v3/",
		"GH_HOST=acme.ghe.com":     "acme.ghe.com https://api.acme.ghe.com/",
		"GITHUB_API_URL=https://git.example/api/v3":                 "git.example https://git.example/api/v3/",
		"GITHUB_API_URL=https://api.github.com":                     "github.com https://api.github.com/",
		"GITHUB_API_URL=https://api.github.com GH_HOST=git.example": "git.example https://git.example/api/v3/",
		"GITHUB_API_URL=http://git.example":                         "",
		"GH_HOST=https://git.example":                               "",
	} {
		got := ""
		if s, err := gitHubOf(strings.Fields(env)); err == nil {
			got = s.Host + " " + s.api.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}

// Connect sends nothing, so these hosts are only names.
func TestEachServerGetsItsOwnToken(t *testing.T) {
	entry := func(url, kind, variable string) []config.Forge {
		return []config.Forge{{URL: url, Kind: kind, TokenEnv: variable}}
	}
	for _, c := range []struct {
		configured      []config.Forge
		env, host, want string
	}{
		{nil, "GITHUB_TOKEN=b GH_TOKEN=a GH_ENTERPRISE_TOKEN=c", "github.com", "GitHub a"},
		{nil, "GH_HOST=git.example GH_TOKEN=a GH_ENTERPRISE_TOKEN=c", "git.example", "GitHub c"},
		{nil, "GH_HOST=git.example GH_TOKEN=a", "github.com", "set GH_HOST=github.com"},
		{nil, "GITLAB_TOKEN=a GH_HOST=https://wrong", "gitlab.com", "GitLab a"},
		{nil, "GH_TOKEN=a", "gitlab.com", "set GITLAB_TOKEN"},
		{nil, "GITLAB_TOKEN=a GITLAB_HOST=git.example", "gitlab.com", "for another server"},
		{entry("https://git.example", "gitlab", "GITLAB_TOKEN"), "GITLAB_TOKEN=a", "gitlab.com", "for another server"},
		{entry("https://git.example", "github", "GH_TOKEN"), "GH_TOKEN=a GITHUB_TOKEN=b", "github.com", "GitHub b"},
		{entry("https://Git.example:8443/code/", "gitlab", "WORK"), "WORK=a GITLAB_TOKEN=b", "git.example:8443/code", "GitLab a"},
		{entry("https://git.example", "github", "WORK"), "GH_TOKEN=a", "git.example", "set WORK"},
		{entry("https://git.example:8443", "github", "WORK"), "WORK=a", "git.example", "GitHub a"}, // as the last release stored it
		{entry("https://github.com", "github", ""), "GH_TOKEN=a", "github.com", "GitHub a"},
	} {
		var got string
		if client, err := Connect(t.Context(), strings.Fields(c.env+" PATH="+t.TempDir()), c.configured, c.host); err != nil {
			got = err.Error()
		} else {
			got = client.Name + " " + client.Token.Value
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
