package gitea

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// jobLink is the end of the link that Gitea Actions give a status. Its numbers count within the
// repository and the run, and are not the ids that the API takes.
var jobLink = lazy.Compile(`/actions/runs/(\d+)/jobs/\d+$`)

func (s *server) Statuses(ctx context.Context, repo forge.Repo, commit task.Commit) ([]forge.Status, error) {
	latest, err := list(func(page sdk.ListOptions) ([]*sdk.Status, error) {
		combined, err := get[sdk.CombinedStatus](ctx, s, fmt.Sprintf("%s/commits/%s/status?page=%d&limit=%d", repoPath(repo), url.PathEscape(string(commit)), page.Page, page.PageSize))
		return combined.Statuses, err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(latest, func(a, b *sdk.Status) int { return cmp.Compare(a.ID, b.ID) })
	var statuses []forge.Status
	for _, l := range latest {
		status := forge.Status{Name: l.Context, ID: strconv.FormatInt(l.ID, 10), Outcome: outcome(l), Description: l.Description, URL: l.TargetURL}
		// Only Gitea's own links are relative.
		if job := jobLink.FindString(l.TargetURL); job != "" && strings.HasPrefix(l.TargetURL, "/") {
			status.Job, status.URL = string(commit)+job, s.home+pagePath(repo)+job
		}
		// A status that is set while the pages are read moves the others along.
		statuses = append(slices.DeleteFunc(statuses, func(old forge.Status) bool { return old.Name == status.Name }), status)
	}
	return statuses, nil
}

func outcome(s *sdk.Status) forge.Outcome {
	switch s.State {
	case sdk.StatusSuccess, sdk.StatusWarning, "skipped":
		return forge.Passed
	case sdk.StatusFailure, sdk.StatusError:
		if s.Description == "Has been cancelled" {
			return forge.Broken
		}
		return forge.Failed
	default:
		return forge.Pending
	}
}

func (s *server) Log(ctx context.Context, repo forge.Repo, status forge.Status) (string, error) {
	link := jobLink.FindStringSubmatch(status.Job)
	if link == nil {
		return "", nil
	}
	// The page's download serves where the API does not, if the repository is public.
	path := pagePath(repo) + link[0] + "/logs"
	id, err := s.jobID(ctx, repo, strings.TrimSuffix(status.Job, link[0]), link[1], link[0])
	if err != nil && !isClosedToUs(err) {
		return "", err
	}
	if id != 0 {
		path = fmt.Sprintf("%s/actions/jobs/%d/logs", repoPath(repo), id)
	}
	resp, err := s.open(ctx, path)
	if isClosedToUs(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		// It is the page for signing in.
		return "", nil
	}
	var log forge.Tail
	_, err = io.Copy(&log, resp.Body)
	return log.String(), err
}

// linked is a run or a job.
type linked struct {
	ID  int64
	URL string `json:"html_url"`
}

// jobID returns 0 if it finds none. Only a repository's owner may list its runs, so for others it tries the run's number as its id.
func (s *server) jobID(ctx context.Context, repo forge.Repo, commit, run, link string) (int64, error) {
	runs, err := list(func(page sdk.ListOptions) ([]linked, error) {
		listed, err := get[struct {
			Runs []linked `json:"workflow_runs"`
		}](ctx, s, fmt.Sprintf("%s/actions/runs?head_sha=%s&page=%d&limit=%d", repoPath(repo), url.QueryEscape(commit), page.Page, page.PageSize))
		return listed.Runs, err
	})
	if err != nil && !isClosedToUs(err) {
		return 0, err
	}
	if id := idOf(runs, "/actions/runs/"+run); id != 0 {
		run = strconv.FormatInt(id, 10)
	}
	jobs, err := list(func(page sdk.ListOptions) ([]linked, error) {
		listed, err := get[struct{ Jobs []linked }](ctx, s, fmt.Sprintf("%s/actions/runs/%s/jobs?page=%d&limit=%d", repoPath(repo), run, page.Page, page.PageSize))
		return listed.Jobs, err
	})
	return idOf(jobs, link), err
}

func idOf(all []linked, link string) int64 {
	for _, l := range all {
		if strings.HasSuffix(l.URL, link) {
			return l.ID
		}
	}
	return 0
}
