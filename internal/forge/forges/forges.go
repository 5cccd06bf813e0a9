// Package forges finds the server that a remote or a stored pull request is on, and its token.
// Only the user's settings and environment name servers, so that no remote or link can
// draw a token elsewhere.
package forges

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/gitea"
	"github.com/belay/belay/internal/forge/github"
	"github.com/belay/belay/internal/forge/gitlab"
	"github.com/belay/belay/internal/sys/network"
	"github.com/belay/belay/internal/sys/proc"
)

var drivers = map[string]forge.Driver{"gitea": gitea.Driver, "github": github.Driver, "gitlab": gitlab.Driver}

const (
	publicGitHub = "github.com"
	publicGitLab = "gitlab.com"
)

// server is a forge that the user has named.
type server struct {
	forge.Site
	entry config.Forge
	api   *url.URL
	// taken are the variables that entries give to other servers.
	taken []string
}

func serverAt(home *url.URL, entry config.Forge) server {
	driver := drivers[entry.Kind]
	return server{Site: forge.Site{Host: forge.HostOf(home), Kind: driver.Kind, Name: driver.Name, Home: home}, entry: entry, api: driver.API(home)}
}

// servers lists all that there are; the first that fits counts. The error is that of GitHub's
// variables, which must not keep the other servers from working.
func servers(env proc.Env, configured []config.Forge) (all []server, err error) {
	for _, entry := range configured {
		home, err := url.Parse(strings.TrimRight(entry.URL, "/"))
		if _, known := drivers[entry.Kind]; err != nil || !known {
			return nil, errors.New("a forge's entry is unusable; correct forges in config.yaml")
		}
		all = append(all, serverAt(home, entry))
	}
	// A server in a folder comes before the one at the root of the same host.
	slices.SortStableFunc(all, func(a, b server) int { return cmp.Compare(len(b.Home.Path), len(a.Home.Path)) })
	hub, err := gitHubOf(env)
	if err == nil {
		all = append(all, hub)
	}
	all = append(all, serverAt(&url.URL{Scheme: "https", Host: publicGitLab}, config.Forge{Kind: "gitlab"}))
	for i, s := range all {
		for _, other := range all {
			if other.entry.TokenEnv != "" && other.Host != s.Host {
				all[i].taken = append(all[i].taken, other.entry.TokenEnv)
			}
		}
	}
	return all, err
}

// gitHubOf returns the server that GH_HOST names, or else GITHUB_API_URL, or else github.com.
func gitHubOf(env proc.Env) (server, error) {
	named := strings.ToLower(env.Get("GH_HOST"))
	home, err := url.Parse("https://" + cmp.Or(named, publicGitHub))
	if err != nil || home.Hostname() == "" || home.Path != "" || home.User != nil {
		return server{}, errors.New("GH_HOST is not a host name; set it to one such as github.example.com")
	}
	s := serverAt(home, config.Forge{Kind: "github"})
	s.Host, s.AnyPort = home.Hostname(), true
	address := env.Get("GITHUB_API_URL")
	if address == "" {
		return s, nil
	}
	api, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || api.Hostname() == "" || api.User != nil || !forge.IsPrivate(api) {
		return server{}, errors.New("GITHUB_API_URL is not an https address; set it to one such as https://github.example.com/api/v3")
	}
	// GitHub Actions always sets the variable, also for a job that aims at another host.
	if host := strings.TrimPrefix(strings.ToLower(api.Hostname()), "api."); named == "" || host == s.Host {
		s.Host, s.api = host, api
		s.Home = &url.URL{Scheme: api.Scheme, Host: strings.TrimPrefix(strings.ToLower(api.Host), "api.")}
	}
	return s, nil
}

// Connect finds the token of the server that a task.PullRequest has as its Host. It sends nothing yet.
func Connect(ctx context.Context, env proc.Env, configured []config.Forge, host string) (*forge.Client, error) {
	all, err := servers(env, configured)
	i := slices.IndexFunc(all, func(s server) bool { return s.Host == host })
	if i < 0 { // a GitHub that the variables named was stored without its port
		i = slices.IndexFunc(all, func(s server) bool { return s.Kind == "github" && strings.EqualFold(s.Home.Hostname(), host) })
	}
	if i < 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s is no longer one of your forges; add it to forges in config.yaml, or for GitHub set GH_HOST=%[1]s", host))
	}
	return all[i].connect(ctx, env)
}

func (s server) connect(ctx context.Context, env proc.Env) (*forge.Client, error) {
	token, err := s.token(ctx, env)
	if err != nil {
		return nil, err
	}
	driven, err := drivers[s.Kind].New(s.api, forge.NewHTTPClient(s.api, token.Value, network.Transport(env)))
	if err != nil {
		return nil, err
	}
	return &forge.Client{Forge: driven, Site: s.Site, Poll: cmp.Or(time.Duration(s.entry.Poll), forge.DefaultPoll), Bots: s.entry.Bots, Token: token}, nil
}

func (s server) token(ctx context.Context, env proc.Env) (forge.Token, error) {
	if s.Kind == "github" && s.entry.TokenEnv == "" {
		value, err := s.gitHubToken(ctx, env)
		return forge.Token{Value: value, Renewal: "renew GH_TOKEN or run gh auth login"}, err
	}
	name := s.entry.TokenEnv
	if name == "" && s.Host == publicGitLab {
		name = "GITLAB_TOKEN"
		// GitLab's own client reads the same variable, for the server that this one names.
		host := strings.TrimPrefix(strings.TrimRight(env.Get("GITLAB_HOST"), "/"), "https://")
		if slices.Contains(s.taken, name) || host != "" && !strings.EqualFold(host, publicGitLab) {
			return forge.Token{}, errors.New("GITLAB_TOKEN is for another server than gitlab.com, as GITLAB_HOST or config.yaml says; give gitlab.com a token_env under forges in config.yaml")
		}
	}
	value := strings.TrimSpace(env.Get(name))
	if value == "" {
		return forge.Token{}, fmt.Errorf("there is no token for %s; set %s", s.Host, name)
	}
	return forge.Token{Value: value, Renewal: "renew " + name}, nil
}

func (s server) gitHubToken(ctx context.Context, env proc.Env) (string, error) {
	names := []string{"GH_TOKEN", "GITHUB_TOKEN"}
	if s.Host != publicGitHub {
		names = append([]string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}, names...)
	}
	for _, name := range names {
		if token := strings.TrimSpace(env.Get(name)); token != "" && !slices.Contains(s.taken, name) {
			return token, nil
		}
	}
	var out bytes.Buffer
	exit, err := proc.Run(ctx, proc.Cmd{
		Argv: []string{"gh", "auth", "token", "--hostname", s.Host}, Dir: "/", Env: env, Stdout: &out, Timeout: 30 * time.Second,
	})
	if token := strings.TrimSpace(out.String()); err == nil && exit.OK() && token != "" {
		return token, nil
	}
	return "", fmt.Errorf("there is no token for %s; set GH_TOKEN, or run: gh auth login --hostname %[1]s", s.Host)
}
