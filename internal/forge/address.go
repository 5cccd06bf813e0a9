package forge

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Site is where a server has its pages and its repositories.
type Site struct {
	// Host names it in a task.PullRequest and in messages.
	Host string
	// Kind and Name are its Driver's.
	Kind, Name string
	Home       *url.URL
	// AnyPort is set where the port of the pages is not known.
	AnyPort bool
}

// HostOf returns the name of the server whose pages are at home: its host, with any port and path.
func HostOf(home *url.URL) string {
	host := strings.ToLower(home.Host)
	return strings.TrimSuffix(host, ":"+defaultPorts[home.Scheme]) + strings.TrimRight(home.Path, "/")
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

const namePattern = `\.?[\w-][\w.-]*`

var (
	scpAddress = lazy.Compile(`^((?:[^/:@]+@)?\[[^/\]]+\]|[^/:]+):(?:$|/?([^/].*))`)
	repoName   = lazy.Compile(`^\w[\w.-]*(/` + namePattern + `)+$`)
	// The first has GitLab's separator, since a group may itself be called "issues".
	issuePaths = []*lazy.Regexp{
		lazy.Compile(`^(.+?)/-/(issues|work_items|merge_requests)/(\d+)(?:/.*)?$`),
		lazy.Compile(`^(.+?/.+?)/(issues|pulls?)/(\d+)(?:/.*)?$`),
	}
)

// ParseRemote reads any of git's forms of an address.
func ParseRemote(address string) (*url.URL, error) {
	return url.Parse(scpAddress.ReplaceAllString(address, "ssh://$1/$2"))
}

// RepoAt returns the repository at the first of a remote's addresses that is on this server.
func (s Site) RepoAt(addresses ...string) (Repo, bool) {
	for _, address := range addresses {
		u, err := ParseRemote(address)
		if err != nil {
			continue
		}
		if path, ok := s.below(u); ok && s.isRepo(strings.TrimSuffix(path, ".git")) {
			return Repo(strings.TrimSuffix(path, ".git")), true
		}
	}
	return "", false
}

// isRepo keeps a name from leaving its place in the path of a request.
func (s Site) isRepo(name string) bool {
	return repoName.MatchString(name) && !strings.Contains(name+"/", "/-/") && (s.Kind == "gitlab" || strings.Count(name, "/") == 1)
}

// below returns the path of an address within this server. Over ssh, a server has
// another port, and no folder of its own.
func (s Site) below(u *url.URL) (path string, ok bool) {
	host, own := strings.ToLower(u.Hostname()), strings.ToLower(s.Home.Hostname())
	if host != own && host != "www."+own && host != "ssh."+own && host != "altssh."+own {
		return "", false
	}
	if defaultPorts[u.Scheme] == "" {
		return strings.Trim(u.Path, "/"), true
	}
	path, ok = strings.CutPrefix(u.Path, strings.TrimRight(s.Home.Path, "/")+"/")
	return strings.TrimRight(path, "/"), ok && (s.AnyPort || unusualPort(u) == unusualPort(s.Home))
}

func unusualPort(u *url.URL) string {
	if u.Port() == defaultPorts[u.Scheme] {
		return ""
	}
	return u.Port()
}

// ParseIssue reads "12", "#12" or an issue's URL. Only a URL gives a repository.
func (s Site) ParseIssue(text string) (repo Repo, number int, err error) {
	digits := strings.TrimPrefix(text, "#")
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		path, ok := s.below(u)
		if !ok {
			return "", 0, fmt.Errorf("the issue is not on %s, which has this repository; use --repo, or check the forges in config.yaml and GH_HOST", s.Host)
		}
		for _, pattern := range issuePaths {
			m := pattern.FindStringSubmatch(path)
			if m == nil || !s.isRepo(m[1]) {
				continue
			}
			if m[2] == "merge_requests" { // they have numbers of their own
				return "", 0, fmt.Errorf("!%s of %s is a merge request; give an issue", m[3], m[1])
			}
			repo, digits = Repo(m[1]), m[3]
			break
		}
	}
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || n == 0 {
		return "", 0, fmt.Errorf("%q is not an issue; give its number or its URL", task.OneLine(text))
	}
	return repo, int(n), nil
}
