package forges

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// OwnRemote is pushed to. In a fork, task.UpstreamRemote leads to the parent.
const OwnRemote = "origin"

// ErrNoRemote is a repository that is on none of the user's forges.
var ErrNoRemote = errors.New("this repository has no remote origin on a known forge; add it with git remote add origin URL, " +
	"or list its server under forges in config.yaml (for GitHub Enterprise, GH_HOST will do)")

// Home is the repository that has a checkout's issues and gets its pull requests.
type Home struct {
	Client *forge.Client
	forge.Repository
	// Remote leads to it, under the name Written, which may be an old one.
	Remote  string
	Written forge.Repo
}

// Locate returns a checkout's Home with no Repository yet. It sends nothing. The server is that of
// origin if that is on one, since no pull request goes from one server to another.
func Locate(ctx context.Context, env proc.Env, configured []config.Forge, repo *git.Repo) (Home, error) {
	all, err := servers(env, configured)
	own, upstream := repo.Addresses(ctx, OwnRemote, false), repo.Addresses(ctx, task.UpstreamRemote, false)
	for _, address := range slices.Concat(own, upstream) {
		for _, s := range all {
			written, ok := s.RepoAt(address)
			if !ok {
				continue
			}
			h := Home{Remote: OwnRemote, Written: written}
			if parent, ok := s.RepoAt(upstream...); ok {
				h.Remote, h.Written = task.UpstreamRemote, parent
			}
			h.Client, err = s.connect(ctx, env)
			return h, err
		}
	}
	return Home{}, cmp.Or(err, ErrNoRemote)
}

// Find is Locate, and asks the forge for the repository.
func Find(ctx context.Context, env proc.Env, configured []config.Forge, repo *git.Repo) (Home, error) {
	h, err := Locate(ctx, env, configured, repo)
	if err != nil {
		return Home{}, err
	}
	h.Repository, err = h.Client.Repository(ctx, h.Written)
	return h, h.Client.Explain("read "+string(h.Written), err)
}
