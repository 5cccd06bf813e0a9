// Package gitea is the driver for Gitea.
package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
)

const (
	apiPath = "/api/v1"
	// pageSize is the most that a server allows by default. It may send fewer.
	pageSize = 50
)

// Driver is Gitea's.
var Driver = forge.Driver{
	Kind: "gitea",
	Name: "Gitea",
	API:  func(home *url.URL) *url.URL { return home.JoinPath(apiPath) },
	New: func(api *url.URL, client *http.Client) (forge.Forge, error) {
		home, ok := strings.CutSuffix(strings.TrimSuffix(api.String(), "/"), apiPath)
		if !ok {
			return nil, fmt.Errorf("%s is not the address of Gitea's API, which ends in %s", api.Redacted(), apiPath)
		}
		return &server{home: home, http: client}, nil
	},
}

type server struct {
	home string
	http *http.Client
}

// api returns a client for one call, since the SDK keeps the context in its client.
func (s *server) api(ctx context.Context) *sdk.Client {
	// Only the check of the server's version can fail, and the empty version turns that off.
	client, _ := sdk.NewClient(s.home, sdk.SetHTTPClient(s.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return client
}

// answer takes the results of an SDK call, and makes its error a *forge.Error.
func answer[T any](value T, resp *sdk.Response, err error) (T, error) {
	if _, wrapped := errors.AsType[*forge.Error](err); err == nil || wrapped {
		return value, err
	}
	if resp != nil {
		return value, refusal(resp.Response, err.Error())
	}
	if _, sent := errors.AsType[*url.Error](err); sent {
		return value, &forge.Error{Err: err}
	}
	return value, &forge.Error{Status: http.StatusBadRequest, Err: err}
}

func refusal(resp *http.Response, message string) error {
	return &forge.Error{Status: resp.StatusCode, Err: fmt.Errorf("%s %s: %s: %.300s", resp.Request.Method, resp.Request.URL.Path, resp.Status, message)}
}

// isClosedToUs reports whether a call was refused for who asks. Gitea also says that with a 404.
func isClosedToUs(err error) bool {
	return forge.HasStatus(err, http.StatusForbidden, http.StatusNotFound)
}

// open gets what the SDK cannot: it lacks some calls and some paging, misreads a timeline's
// labels, and keeps a whole log in memory.
func (s *server) open(ctx context.Context, path string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.home+path, nil)
	if err != nil {
		return nil, &forge.Error{Status: http.StatusBadRequest, Err: err}
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return answer(resp, nil, err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		message, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
		return nil, refusal(resp, string(message))
	}
	return resp, nil
}

func get[T any](ctx context.Context, s *server, path string) (value T, err error) {
	resp, err := s.open(ctx, path)
	if err != nil {
		return value, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&value)
	return answer(value, &sdk.Response{Response: resp}, err)
}

// pagePath is the path of a repository's pages, and repoPath that of its API.
func pagePath(repo forge.Repo) string {
	owner, name := repo.Split()
	return "/" + url.PathEscape(owner) + "/" + url.PathEscape(name)
}

func repoPath(repo forge.Repo) string { return apiPath + "/repos" + pagePath(repo) }

// list reads until a page is empty. A short page proves nothing, since Gitea caps and filters
// pages, and not every list has a link to its next page or a true count.
func list[T any](page func(sdk.ListOptions) ([]T, error)) ([]T, error) {
	var all []T
	for n := 1; len(all) < forge.MaxItems; n++ {
		items, err := page(sdk.ListOptions{Page: n, PageSize: pageSize})
		if err != nil {
			return nil, err
		}
		if len(items) == 0 {
			break
		}
		all = append(all, items...)
	}
	return capped(all), nil
}

func capped[T any](items []T) []T { return items[:min(len(items), forge.MaxItems)] }
