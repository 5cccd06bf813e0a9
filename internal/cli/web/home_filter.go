package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
)

// homeOption is a choice of a filter.
type homeOption struct{ Value, Label string }

// The groups that the state filter offers beside a task's own states.
const (
	groupNeedsYou = "needs-you"
	groupReady    = "ready"
	groupActive   = "active"
	groupWatched  = "watched"
)

var homeStates = []homeOption{
	{groupNeedsYou, "Needs you"}, {groupReady, "Ready to merge"}, {groupActive, "Under way"}, {groupWatched, "Watched pull requests"},
	{string(task.Waiting), "Waiting"}, {string(task.Running), "Running"}, {string(task.Queued), "Queued"}, {string(task.Paused), "Paused"},
	{string(task.Done), "Done"}, {string(task.Failed), "Failed"}, {string(task.Cancelled), "Cancelled"},
}

// homeFilter is the query of the home page's address.
type homeFilter struct {
	Search, State, Repo string
	Page                int // from 1
}

func parseHomeFilter(query url.Values) (f homeFilter, err error) {
	f = homeFilter{Search: strings.TrimSpace(query.Get("q")), State: query.Get("state"), Repo: query.Get("repo"), Page: 1}
	if f.State != "" && f.stateLabel() == "" {
		return f, preflight.Refuse("there is no state %q; pick one on the home page", f.State)
	}
	if page := query.Get("page"); page != "" {
		if f.Page, err = strconv.Atoi(page); err != nil || f.Page < 1 {
			return f, preflight.Refuse("the page %q is not a number from 1; start at the home page", page)
		}
	}
	return f, nil
}

func (f homeFilter) stateLabel() string {
	if at := slices.IndexFunc(homeStates, func(o homeOption) bool { return o.Value == f.State }); at >= 0 {
		return homeStates[at].Label
	}
	return ""
}

// Set reports whether the filter may leave a task out.
func (f homeFilter) Set() bool { return f.Search != "" || f.State != "" || f.Repo != "" }

// link is the address of the same search with another state and page.
func (f homeFilter) link(state string, page int) string {
	query := url.Values{}
	for name, value := range map[string]string{"q": f.Search, "state": state, "repo": f.Repo} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if page > 1 {
		query.Set("page", strconv.Itoa(page))
	}
	return (&url.URL{Path: "/", RawQuery: query.Encode()}).String()
}

// matcher tests all but the state. Each word must be in the id, title, project or repository's name.
func (f homeFilter) matcher(repoNames map[task.RepoID]string) func(*task.Status) bool {
	words := strings.Fields(strings.ToLower(f.Search))
	return func(s *task.Status) bool {
		if f.Repo != "" && f.Repo != string(s.Repo) {
			return false
		}
		if len(words) == 0 {
			return true
		}
		text := strings.ToLower(string(s.ID) + " " + s.Title + " " + string(s.Project) + " " + repoNames[s.Repo])
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
}
