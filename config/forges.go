package config

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Forge is a server that has repositories, issues and pull requests.
type Forge struct {
	// URL is that of its pages.
	URL  string `json:"url"`
	Kind string `json:"kind"`
	// TokenEnv names the variable that has the token. Only github.com and gitlab.com may lack it.
	TokenEnv string `json:"token_env"`
	// Poll is zero for the default.
	Poll task.Duration `json:"poll"`
	// Bots are the accounts without write access whose comments count.
	Bots []string `json:"bots"`
}

// TokenVariables returns the variables that the entries name.
func TokenVariables(forges []Forge) (names []string) {
	for _, f := range forges {
		if f.TokenEnv != "" {
			names = append(names, f.TokenEnv)
		}
	}
	return names
}

const minPoll = task.Duration(100 * time.Millisecond)

var (
	forgeKinds   = []string{"github", "gitlab", "gitea"}
	publicForges = map[string]string{"github.com": "github", "gitlab.com": "gitlab"}

	pastedToken = lazy.Compile(`^(gh[pousr]_|github_pat_|[0-9a-f]{40}$)`)
	apiPath     = lazy.Compile(`/api(/v\d)?/*$`)
	accountName = lazy.Compile(`^\w[\w.-]*(\[bot\])?$`)
)

func (m merged) validateForges() error {
	var hosts []string
	for i, f := range m.Forges {
		key := fmt.Sprintf("forges[%d]", i)
		f.Kind = strings.ToLower(f.Kind)
		home, err := m.forgeHome(key, f.URL)
		if err != nil {
			return err
		}
		host := forge.HostOf(home)
		if slices.Contains(hosts, host) {
			return m.errorf(key+".url", "repeats %s; give each server one entry", host)
		}
		hosts = append(hosts, host)
		if err := m.validateForge(key, f, publicForges[host]); err != nil {
			return err
		}
	}
	return nil
}

// forgeHome never quotes the address, which may hold a password.
func (m merged) forgeHome(key, address string) (*url.URL, error) {
	home, err := url.Parse(address)
	switch {
	case address == "":
		return nil, m.errorf(key, "has no url; give the address of its pages, as in url: https://git.example.com")
	case err != nil || !isWebURL(address) || home.Hostname() == "":
		return nil, m.errorf(key+".url", "is not a URL; write it as in https://git.example.com")
	case !forge.IsPrivate(home):
		return nil, m.errorf(key+".url", "would send the token unencrypted; use https, since http is only for localhost")
	case home.User != nil:
		return nil, m.errorf(key+".url", "has a login; remove it, and name the token's variable in token_env")
	case strings.ContainsAny(address, "?# ") || apiPath.MatchString(home.Path) || path.Clean("/"+home.Path) != "/"+strings.Trim(home.Path, "/"),
		publicForges[strings.ToLower(home.Host)] != "" && strings.Trim(home.Path, "/") != "":
		return nil, m.errorf(key+".url", "is not the address of the server's first page; write it as in https://git.example.com")
	}
	return home, nil
}

func (m merged) validateForge(key string, f Forge, publicKind string) error {
	switch {
	case f.Kind == "":
		return m.errorf(key, "has no kind; give %s", task.Either(forgeKinds))
	case !slices.Contains(forgeKinds, f.Kind):
		return validateWord(m.layer, key+".kind", f.Kind, forgeKinds)
	case publicKind != "" && f.Kind != publicKind:
		return m.errorf(key+".kind", "is not that of this server; write %s", publicKind)
	case f.TokenEnv == "" && publicKind == "":
		return m.errorf(key, "has no token_env; name the variable that holds its token, as in token_env: %s_TOKEN", strings.ToUpper(f.Kind))
	case f.TokenEnv != "" && (!variableName.MatchString(f.TokenEnv) || pastedToken.MatchString(f.TokenEnv)):
		return m.errorf(key+".token_env", "is not a variable's name; write the name, without $, and keep the token itself out of this file")
	case f.Poll != 0 && f.Poll < minPoll:
		return m.errorf(key+".poll", "must be at least %s; leave it out for the default", minPoll)
	}
	for i, bot := range f.Bots {
		if !accountName.MatchString(bot) {
			return m.errorf(fmt.Sprintf("%s.bots[%d]", key, i), `is not an account's name; write it without @, as in "renovate[bot]"`)
		}
	}
	return nil
}
