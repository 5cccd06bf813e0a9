package github

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
)

// A Status's Job is one of these and an id.
const (
	jobPrefix   = "job-"
	checkPrefix = "check-"
)

// Log returns what the check run reports where there is no log of Actions, or no longer.
func (h *hub) Log(ctx context.Context, repo forge.Repo, s forge.Status) (string, error) {
	if s.Job == "" {
		return "", nil
	}
	digits, isJob := strings.CutPrefix(s.Job, jobPrefix)
	id, err := strconv.ParseInt(strings.TrimPrefix(digits, checkPrefix), 10, 64)
	if err != nil {
		return "", badArgument("%q is not a job on GitHub", s.Job)
	}
	if isJob {
		if log, err := h.jobLog(ctx, repo, id); !unavailable(err) {
			return log, err
		}
	}
	report, err := h.checkReport(ctx, repo, id)
	if unavailable(err) {
		return "", nil
	}
	return report, err
}

// jobLog follows a redirect to a signed address on another host, which gets no token.
func (h *hub) jobLog(ctx context.Context, repo forge.Repo, id int64) (string, error) {
	request, err := h.rest.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", repo, id), nil)
	if err != nil {
		return "", failure(err)
	}
	var log forge.Tail
	if response, err := h.rest.Do(ctx, request, &log); err != nil {
		if response != nil {
			response.Request.URL.RawQuery = "" // the error would quote the signature
		}
		return "", failure(err)
	}
	return strings.TrimPrefix(log.String(), "\ufeff"), nil
}

func (h *hub) checkReport(ctx context.Context, repo forge.Repo, id int64) (string, error) {
	owner, name := repo.Split()
	run, _, err := h.rest.Checks.GetCheckRun(ctx, owner, name, id)
	if err != nil {
		return "", failure(err)
	}
	annotations, err := allPages(func(page rest.ListOptions) ([]*rest.CheckRunAnnotation, *rest.Response, error) {
		return h.rest.Checks.ListCheckRunAnnotations(ctx, owner, name, id, &page)
	})
	if err != nil && !unavailable(err) {
		return "", err
	}
	parts := []string{run.GetOutput().GetSummary(), run.GetOutput().GetText()}
	for _, a := range annotations {
		parts = append(parts, fmt.Sprintf("%s:%d: %s: %s", a.GetPath(), a.GetStartLine(), a.GetAnnotationLevel(), a.GetMessage()), a.GetRawDetails())
	}
	var report forge.Tail
	for _, part := range parts {
		if part != "" {
			fmt.Fprintln(&report, part)
		}
	}
	return report.String(), nil
}
