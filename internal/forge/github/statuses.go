package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// result is a status, with what tells a later run of it from a namesake.
type result struct {
	forge.Status
	id int64
	// suite is the check suite, which Actions makes for each run of a workflow. A commit status has none.
	suite int64
}

// Statuses gives checks that share a name the worst of their outcomes.
func (h *hub) Statuses(ctx context.Context, repo forge.Repo, commit task.Commit) ([]forge.Status, error) {
	statuses, err := h.commitStatuses(ctx, repo, commit)
	if statuses, err = orUnread("commit statuses", statuses, err); err != nil {
		return nil, err
	}
	checks, err := h.checkRuns(ctx, repo, commit)
	if forge.HasStatus(err, http.StatusForbidden) {
		if jobs, jobsErr := h.jobs(ctx, repo, commit); !unavailable(jobsErr) {
			checks, err = jobs, jobsErr
		}
	}
	if forge.HasStatus(err, http.StatusNotFound) { // the server has no checks
		err = nil
	}
	if checks, err = orUnread("check runs", checks, err); err != nil {
		return nil, err
	}
	if checks, err = h.withoutSuperseded(ctx, repo, commit, checks); err != nil {
		return nil, err
	}
	severity := []forge.Outcome{forge.Passed, forge.Broken, forge.Pending, forge.Failed}
	var merged []forge.Status
	for _, r := range append(statuses, checks...) {
		i := slices.IndexFunc(merged, func(s forge.Status) bool { return s.Name == r.Name })
		switch {
		case i < 0:
			merged = append(merged, r.Status)
		case slices.Index(severity, r.Outcome) > slices.Index(severity, merged[i].Outcome):
			merged[i] = r.Status
		}
	}
	return merged, nil
}

// orUnread sorts results, oldest first. One that is broken stands in for those that the token may not
// read, so that the rest is not taken for green.
func orUnread(what string, results []result, err error) ([]result, error) {
	if forge.HasStatus(err, http.StatusForbidden) {
		return []result{{Status: forge.Status{
			Name: what, ID: "unread " + what, Outcome: forge.Broken, Unread: true,
			Description: "the token may not read them; let it read commit statuses, and checks or actions",
		}}}, nil
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.id, b.id) })
	return results, err
}

// optionalPages is allPages for a list that the token may have no right to.
func optionalPages[T any](h *hub, repo forge.Repo, list string, read func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	return unlessRefused(h, string(repo)+" "+list, func() ([]T, error) { return allPages(read) }, http.StatusForbidden)
}

func (h *hub) commitStatuses(ctx context.Context, repo forge.Repo, commit task.Commit) ([]result, error) {
	owner, name := repo.Split()
	found, err := optionalPages(h, repo, "statuses", func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
		combined, response, err := h.rest.Repositories.GetCombinedStatus(ctx, owner, name, string(commit), &page)
		return cmp.Or(combined, &rest.CombinedStatus{}).Statuses, response, err
	})
	var results []result
	for _, s := range found {
		results = append(results, result{id: s.GetID(), Status: forge.Status{
			Name: s.GetContext(), ID: fmt.Sprint("status-", s.GetID()), Outcome: outcomeOf(s.GetState()), Description: s.GetDescription(), URL: s.GetTargetURL(),
		}})
	}
	return results, err
}

func (h *hub) checkRuns(ctx context.Context, repo forge.Repo, commit task.Commit) ([]result, error) {
	owner, name := repo.Split()
	found, err := optionalPages(h, repo, "checks", func(page rest.ListOptions) ([]*rest.CheckRun, *rest.Response, error) {
		list, response, err := h.rest.Checks.ListCheckRunsForRef(ctx, owner, name, string(commit), &rest.ListCheckRunsOptions{Filter: new("latest"), ListOptions: page})
		return cmp.Or(list, &rest.ListCheckRunsResults{}).CheckRuns, response, err
	})
	var results []result
	for _, run := range found {
		s := forge.Status{
			Name: run.GetName(), ID: fmt.Sprint("check-", run.GetID()), Outcome: outcomeOf(run.GetConclusion()),
			Description: run.GetOutput().GetTitle(), URL: run.GetHTMLURL(), Job: fmt.Sprint(checkPrefix, run.GetID()),
		}
		if run.GetApp().GetSlug() == "github-actions" { // a job has its check run's id
			s.Job = fmt.Sprint(jobPrefix, run.GetID())
		}
		results = append(results, result{Status: s, id: run.GetID(), suite: run.GetCheckSuite().GetID()})
	}
	return results, err
}

func (h *hub) workflowRuns(ctx context.Context, repo forge.Repo, commit task.Commit) ([]*rest.WorkflowRun, error) {
	owner, name := repo.Split()
	return optionalPages(h, repo, "actions", func(page rest.ListOptions) ([]*rest.WorkflowRun, *rest.Response, error) {
		list, response, err := h.rest.Actions.ListRepositoryWorkflowRuns(ctx, owner, name, &rest.ListWorkflowRunsOptions{HeadSHA: string(commit), ListOptions: page})
		return cmp.Or(list, &rest.WorkflowRuns{}).WorkflowRuns, response, err
	})
}

// jobs returns the check runs of Actions, to a token that may read actions but not checks.
func (h *hub) jobs(ctx context.Context, repo forge.Repo, commit task.Commit) ([]result, error) {
	runs, err := h.workflowRuns(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	owner, name := repo.Split()
	var results []result
	for _, run := range runs {
		jobs, err := allPages(func(page rest.ListOptions) ([]*rest.WorkflowJob, *rest.Response, error) {
			list, response, err := h.rest.Actions.ListWorkflowJobs(ctx, owner, name, run.GetID(), &rest.ListWorkflowJobsOptions{Filter: "latest", ListOptions: page})
			return cmp.Or(list, &rest.Jobs{}).Jobs, response, err
		})
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			results = append(results, result{id: job.GetID(), suite: run.GetCheckSuiteID(), Status: forge.Status{
				Name: job.GetName(), ID: fmt.Sprint("check-", job.GetID()), Outcome: outcomeOf(job.GetConclusion()),
				URL: job.GetHTMLURL(), Job: fmt.Sprint(jobPrefix, job.GetID()),
			}})
		}
	}
	return results, nil
}

// withoutSuperseded drops the jobs that a later run of their workflow has repeated for the same
// event. GitHub lists both, as it does namesakes in different workflows. checks are oldest first.
func (h *hub) withoutSuperseded(ctx context.Context, repo forge.Repo, commit task.Commit, checks []result) ([]result, error) {
	names := map[string]bool{}
	for _, c := range checks {
		names[c.Name] = true
	}
	if len(names) == len(checks) {
		return checks, nil
	}
	runs, err := h.workflowRuns(ctx, repo, commit)
	if err != nil && !unavailable(err) {
		return nil, err
	}
	workflows := map[int64]string{}
	for _, run := range runs {
		workflows[run.GetCheckSuiteID()] = fmt.Sprint(run.GetWorkflowID(), " ", run.GetEvent())
	}
	key := func(c result) [2]string { return [2]string{cmp.Or(workflows[c.suite], fmt.Sprint(c.suite)), c.Name} }
	latest := map[[2]string]int64{}
	for _, c := range checks {
		latest[key(c)] = c.suite
	}
	return slices.DeleteFunc(checks, func(c result) bool { return latest[key(c)] != c.suite }), nil
}

// outcomeOf reads a commit status's state or a check run's conclusion.
func outcomeOf(word string) forge.Outcome {
	switch word {
	case "", "pending":
		return forge.Pending
	case "success", "neutral", "skipped":
		return forge.Passed
	case "failure", "error", "timed_out":
		return forge.Failed
	default: // cancelled, stale, startup_failure, action_required
		return forge.Broken
	}
}
