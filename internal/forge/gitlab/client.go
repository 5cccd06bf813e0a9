// Package gitlab is the forge.Forge of GitLab's REST API.
package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
)

// Driver is for gitlab.com and self-managed servers alike.
var Driver = forge.Driver{Kind: "gitlab", Name: "GitLab", API: apiAt, New: newClient}

type client struct{ api *gl.Client }

func apiAt(home *url.URL) *url.URL { return home.JoinPath("api/v4/") }

// newClient leaves the token, retries and rate limits to the HTTP client and to the caller.
func newClient(api *url.URL, httpClient *http.Client) (forge.Forge, error) {
	c, err := gl.NewAuthSourceClient(gl.Unauthenticated{},
		gl.WithBaseURL(api.String()), gl.WithHTTPClient(httpClient), gl.WithoutRetries(), gl.WithCustomLimiter(noLimit{}))
	if err != nil {
		return nil, err
	}
	return &client{c}, nil
}

type noLimit struct{}

func (noLimit) Wait(context.Context) error { return nil }

// failure makes any error of a call wrap a *forge.Error.
func failure(resp *gl.Response, err error) error {
	if _, ok := errors.AsType[*forge.Error](err); ok || err == nil {
		return err
	}
	if resp == nil {
		return &forge.Error{Err: err}
	}
	if _, refused := errors.AsType[*gl.ErrorResponse](err); !refused || errors.Is(err, gl.ErrNotFound) {
		// These do not say what was asked for.
		err = fmt.Errorf("%s %s: %w", resp.Request.Method, resp.Request.URL.EscapedPath(), err)
	}
	return &forge.Error{Status: resp.StatusCode, Err: err}
}

// one takes the results of a call that answers with an object.
func one[T any](v *T, resp *gl.Response, err error) (*T, error) {
	if err == nil && v == nil {
		err = errors.New("the answer is empty")
	}
	return v, failure(resp, err)
}

const pageSize = 100

// list reads up to forge.MaxItems, and reports whether those are all. Only the headers tell the
// last page: GitLab drops what the token may not see after it has cut the pages.
func list[T any](fetch func(gl.ListOptions) ([]*T, *gl.Response, error)) (items []*T, whole bool, err error) {
	for page := range int64(forge.MaxItems / pageSize) {
		got, resp, err := fetch(gl.ListOptions{Page: page + 1, PerPage: pageSize})
		if err != nil {
			return nil, false, failure(resp, err)
		}
		for _, item := range got {
			if item != nil {
				items = append(items, item)
			}
		}
		if resp.NextPage == 0 && resp.NextLink == "" {
			return items, true, nil
		}
	}
	return items, false, nil
}

// user tells a bot by the name that GitLab gives the accounts of access tokens and
// services, since a note's author has no field for it.
func user(id int64, login string) forge.User {
	bot := strings.HasPrefix(login, "service_account_")
	if words := strings.Split(login, "_"); len(words) > 2 && (words[0] == "project" || words[0] == "group") {
		_, err := strconv.Atoi(words[1])
		bot = err == nil && strings.HasPrefix(words[2], "bot")
	}
	return forge.User{ID: id, Login: login, Bot: bot}
}

func when(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}
