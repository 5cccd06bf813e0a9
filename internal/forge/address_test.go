package forge

import (
	"net/url"
	"testing"
)

func site(kind, address string) Site {
	home, _ := url.Parse(address)
	return Site{Host: HostOf(home), Kind: kind, Home: home}
}

var (
	hub = site("github", "https://github.com")
	lab = site("gitlab", "https://git.example:8443/code")
	tea = site("gitea", "http://[::1]:3000")
)

func TestRepoAt(t *testing.T) {
	for _, c := range []struct {
		Site
		address string
		want    Repo
	}{
		{hub, "https://github.com/acme/shop", "acme/shop"},
		{hub, "https://github.com:443/acme/shop", "acme/shop"},
		{hub, "https://me:word@GitHub.com/acme/shop.js.git/", "acme/shop.js"},
		{hub, "git@github.com:acme/.github.git", "acme/.github"},
		{hub, "git@github.com:/acme/shop", "acme/shop"},
		{hub, "ssh://git@ssh.github.com:443/acme/shop.git", "acme/shop"},
		{hub, "https://github.com.example/acme/shop", ""},
		{hub, "https://github.com@git.example/acme/shop", ""},
		{hub, "https://github.com/acme/..", ""},
		{hub, "https://github.com/acme/team/shop", ""},
		{hub, "/srv/acme/shop.git", ""},
		{lab, "https://git.example:8443/code/acme/a.team/shop.git", "acme/a.team/shop"},
		{lab, "ssh://git@git.example:2222/acme/team/shop.git", "acme/team/shop"},
		{lab, "git@git.example:code/shop.git", "code/shop"},
		{lab, "https://git.example/code/acme/shop.git", ""},
		{lab, "https://git.example:8443/coder/acme/shop.git", ""},
		{lab, "https://git.example:8443/code/acme/../shop.git", ""},
		{tea, "http://[::1]:3000/first.last/shop.git", "first.last/shop"},
		{tea, "git@[::1]:acme/shop.git", "acme/shop"},
		{tea, "http://[::1]:3001/acme/shop.git", ""},
	} {
		if got, _ := c.RepoAt(c.address); got != c.want {
			t.Errorf("%s: got %q, want %q", c.address, got, c.want)
		}
	}
}

func TestParseIssue(t *testing.T) {
	for _, c := range []struct {
		Site
		text   string
		repo   Repo
		number int
	}{
		{hub, "7", "", 7}, {hub, "#7", "", 7}, {hub, "0", "", 0}, {hub, "-7", "", 0}, {hub, "7x", "", 0}, {hub, "99999999999999", "", 0},
		{hub, "https://github.com/acme/shop/issues/7#issuecomment-1", "acme/shop", 7},
		{hub, "https://github.com/issues/issues/issues/7", "issues/issues", 7},
		{hub, "https://git.example/acme/shop/issues/7", "", 0},
		{lab, "https://git.example:8443/code/acme/team/shop/-/issues/7#note_1", "acme/team/shop", 7},
		{lab, "https://git.example:8443/code/acme/issues/5/-/work_items/7?show=1", "acme/issues/5", 7},
		{lab, "https://git.example:8443/code/acme/team/shop/issues/7", "acme/team/shop", 7},
		{lab, "https://git.example:8443/code/acme/shop/-/merge_requests/7", "", 0},
		{tea, "http://[::1]:3000/acme/shop/issues/7/", "acme/shop", 7},
	} {
		if repo, number, err := c.ParseIssue(c.text); repo != c.repo || number != c.number || (err == nil) != (number > 0) {
			t.Errorf("%s: got %q, %d, %v", c.text, repo, number, err)
		}
	}
}
