// Package github is the forge.Driver for GitHub.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// Driver is github.com, GitHub Enterprise Cloud and GitHub Enterprise Server.
var Driver = forge.Driver{Kind: "github", Name: "GitHub", API: apiOf, New: newHub}

func apiOf(home *url.URL) *url.URL {
	if host := strings.ToLower(home.Hostname()); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return &url.URL{Scheme: "https", Host: "api." + host, Path: "/"}
	}
	return &url.URL{Scheme: home.Scheme, Host: home.Host, Path: strings.TrimRight(home.Path, "/") + "/api/v3/"}
}

// hub is one GitHub, with one token.
type hub struct {
	rest *rest.Client
	// account keys what outlives it, since it serves only one poll.
	account any
}

func newHub(api *url.URL, client *http.Client) (forge.Forge, error) {
	base := *api
	base.Path = strings.TrimRight(base.Path, "/") + "/"
	h := &hub{rest: rest.NewClient(client), account: forge.AccountOf(client)}
	h.rest.BaseURL, h.rest.UserAgent = &base, "belay"
	// The library would go by the headers of cached answers.
	h.rest.DisableRateLimitCheck = true
	return h, nil
}

// failure makes a *forge.Error of the library's errors.
func failure(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*forge.Error](err); ok {
		return known
	}
	if limit, ok := errors.AsType[*rest.RateLimitError](err); ok {
		return &forge.Error{Status: limit.Response.StatusCode, RetryAt: resetOf(limit.Rate), Err: err}
	}
	if limit, ok := errors.AsType[*rest.AbuseRateLimitError](err); ok {
		return &forge.Error{Status: limit.Response.StatusCode, RetryAt: time.Now().Add(max(limit.GetRetryAfter(), time.Minute)), Err: err}
	}
	if refusal, ok := errors.AsType[*rest.ErrorResponse](err); ok {
		return &forge.Error{Status: refusal.Response.StatusCode, Err: err}
	}
	// The address may be a log's, which is signed.
	if lost, ok := errors.AsType[*url.Error](err); ok {
		err = lost.Err
	}
	return &forge.Error{Err: err}
}

func resetOf(rate rest.Rate) time.Time {
	if rate.Reset.IsZero() {
		return time.Now().Add(time.Minute)
	}
	return rate.Reset.Time
}

// unavailable reports whether the server lacks something, or the token may not read it.
func unavailable(err error) bool {
	return forge.HasStatus(failure(err), http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone)
}

const perPage = 100

// allPages reads up to forge.MaxItems. It looks beyond a full page even if no link leads there,
// since that page's ETag stays the same when another is added.
func allPages[T any](read func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page <= forge.MaxItems/perPage; page++ {
		items, response, err := read(rest.ListOptions{Page: page, PerPage: perPage})
		if err != nil {
			return nil, failure(err)
		}
		all = append(all, items...)
		if len(items) < perPage && response.NextPage == 0 {
			break
		}
	}
	return all, nil
}

func userOf(u *rest.User, association string) forge.User {
	return forge.User{Login: u.GetLogin(), ID: u.GetID(), Bot: u.GetType() == "Bot", Owner: association == "OWNER"}
}

func (h *hub) Me(ctx context.Context) (forge.User, error) {
	key := memoKey{account: h.account}
	if known := apps.get(key); time.Since(known.since) < refusalLife {
		return known.value, nil
	}
	me, _, err := h.rest.Users.Get(ctx, "")
	if !unavailable(err) {
		return userOf(me, ""), failure(err)
	}
	// An app's token, such as that of GitHub Actions, can ask only in GraphQL.
	var data struct{ Viewer actor }
	if err := h.query(ctx, viewerQuery, nil, &data); err != nil && !unavailable(err) {
		return forge.User{}, err
	}
	apps.put(key, data.Viewer.user())
	return data.Viewer.user(), nil
}

func (h *hub) Repository(ctx context.Context, repo forge.Repo) (forge.Repository, error) {
	owner, name := repo.Split()
	found, _, err := h.rest.Repositories.Get(ctx, owner, name)
	return forge.Repository{Name: forge.Repo(found.GetFullName()), DefaultBranch: found.GetDefaultBranch(), Archived: found.GetArchived()}, failure(err)
}

func (h *hub) Contains(ctx context.Context, repo forge.Repo, branch string, commit task.Commit) (bool, error) {
	owner, name := repo.Split()
	diff, _, err := h.rest.Repositories.CompareCommits(ctx, owner, name, branch, string(commit), &rest.ListOptions{PerPage: 1})
	if forge.HasStatus(failure(err), http.StatusNotFound) {
		return false, nil
	}
	return diff.GetStatus() == "identical" || diff.GetStatus() == "behind", failure(err)
}

func (h *hub) Tip(ctx context.Context, repo forge.Repo, branch string) (task.Commit, error) {
	owner, name := repo.Split()
	ref, _, err := h.rest.Git.GetRef(ctx, owner, name, "heads/"+branch)
	return task.Commit(ref.GetObject().GetSHA()), failure(err)
}

// MayWrite asks, since a comment's "MEMBER" or "COLLABORATOR" may only be able to read.
func (h *hub) MayWrite(ctx context.Context, repo forge.Repo, user forge.User) (bool, error) {
	if user.Owner || user.Login == "" {
		return user.Owner, nil
	}
	owner, name := repo.Split()
	level, err := unlessRefused(h, string(repo)+" @"+user.Login, func() (string, error) {
		found, _, err := h.rest.Repositories.GetPermissionLevel(ctx, owner, name, url.PathEscape(user.Login))
		return found.GetPermission(), failure(err)
	}, http.StatusForbidden, http.StatusNotFound)
	if unavailable(err) {
		return false, nil
	}
	// A maintainer's permission is "write" here, and a triager's "read".
	return level == "admin" || level == "write", err
}

// badArgument is a refusal that needs no request.
func badArgument(format string, args ...any) error {
	return &forge.Error{Status: http.StatusBadRequest, Err: fmt.Errorf(format, args...)}
}
