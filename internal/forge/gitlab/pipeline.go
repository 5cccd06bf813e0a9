package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// maxChildDepth is how deeply GitLab lets child pipelines nest.
const maxChildDepth = 2

// run is a job or an external status. They are numbered in one sequence.
type run struct {
	id  int64
	ref string
	forge.Status
}

// Statuses reads the jobs of the commit's pipelines, since the list of statuses has
// neither the reason for a failure nor a pipeline that failed before it had a job.
func (c *client) Statuses(ctx context.Context, repo forge.Repo, commit task.Commit) ([]forge.Status, error) {
	runs, err := c.runs(ctx, repo, commit)
	if forge.HasStatus(err, http.StatusForbidden) && c.hasNoCI(ctx, repo) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return current(runs), nil
}

// current keeps a name's latest run for each ref, and the worst of those. A commit can have a
// pipeline for its branch and one for its merge request, and neither replaces the other.
func current(runs []run) []forge.Status {
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.id, b.id) })
	latest := map[[2]string]int{}
	for i, r := range runs {
		latest[[2]string{r.Name, r.ref}] = i
	}
	order := []forge.Outcome{forge.Passed, forge.Pending, forge.Broken, forge.Failed}
	var statuses []forge.Status
	for _, i := range slices.Sorted(maps.Values(latest)) {
		r := runs[i]
		switch at := slices.IndexFunc(statuses, func(s forge.Status) bool { return s.Name == r.Name }); {
		case at < 0:
			statuses = append(statuses, r.Status)
		case slices.Index(order, r.Outcome) >= slices.Index(order, statuses[at].Outcome):
			statuses[at] = r.Status
		}
	}
	return statuses
}

func (c *client) hasNoCI(ctx context.Context, repo forge.Repo) bool {
	p, err := c.project(ctx, string(repo))
	return err == nil && p.BuildsAccessLevel == gl.DisabledAccessControl
}

func (c *client) runs(ctx context.Context, repo forge.Repo, commit task.Commit) ([]run, error) {
	// These are read first, so that a job among them is also among the jobs, or has been retried since.
	reported, _, err := list(func(page gl.ListOptions) ([]*gl.CommitStatus, *gl.Response, error) {
		return c.api.Commits.GetCommitStatuses(string(repo), string(commit), &gl.GetCommitStatusesOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	pipelines, err := c.latestPipelines(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	walk := pipelineWalk{client: c, repo: repo, reported: reported, seen: map[int64]bool{}}
	var runs []run
	for _, p := range pipelines {
		found, err := walk.pipeline(ctx, p, 0)
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			r.ref = p.Ref
			runs = append(runs, r)
		}
	}
	for _, s := range reported {
		// What is left is of earlier pipelines, where only an external status, which has a link, still counts.
		if !walk.seen[s.ID] && (s.TargetURL != "" || s.PipelineID == 0) {
			runs = append(runs, external(s))
		}
	}
	return runs, nil
}

// latestPipelines leaves out those that were run again for the same ref and cause.
func (c *client) latestPipelines(ctx context.Context, repo forge.Repo, commit task.Commit) ([]*gl.PipelineInfo, error) {
	pipelines, _, err := list(func(page gl.ListOptions) ([]*gl.PipelineInfo, *gl.Response, error) {
		return c.api.Pipelines.ListProjectPipelines(string(repo), &gl.ListProjectPipelinesOptions{
			ListOptions: page, SHA: new(string(commit)), OrderBy: new("id"), Sort: new("desc"),
		}, gl.WithContext(ctx))
	})
	seen := map[[2]string]bool{}
	var latest []*gl.PipelineInfo
	for _, p := range pipelines {
		if key := [2]string{p.Ref, p.Source}; !seen[key] {
			seen[key] = true
			latest = append(latest, p)
		}
	}
	return latest, err
}

// pipelineWalk reads pipelines with their children.
type pipelineWalk struct {
	*client
	repo     forge.Repo
	reported []*gl.CommitStatus
	// seen has the IDs of the runs that have been accounted for.
	seen map[int64]bool
}

func (w pipelineWalk) pipeline(ctx context.Context, p *gl.PipelineInfo, depth int) ([]run, error) {
	jobs, _, err := list(func(page gl.ListOptions) ([]*gl.Job, *gl.Response, error) {
		return w.api.Jobs.ListPipelineJobs(string(w.repo), p.ID, &gl.ListJobsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	var runs []run
	for _, j := range jobs {
		w.seen[j.ID] = true
		r := newRun(j.ID, j.Name, j.WebURL, j.FailureReason, outcome(j.Status, j.FailureReason, j.AllowFailure))
		r.Job = r.ID
		runs = append(runs, r)
	}
	triggers, _, err := list(func(page gl.ListOptions) ([]*gl.Bridge, *gl.Response, error) {
		//nolint:staticcheck // No server before 19.2 has the route that succeeds this one.
		return w.api.Jobs.ListPipelineBridges(string(w.repo), p.ID, &gl.ListJobsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	for _, t := range triggers {
		w.seen[t.ID] = true
		found, err := w.trigger(ctx, p, t, depth)
		if err != nil {
			return nil, err
		}
		runs = append(runs, found...)
	}
	for _, s := range w.reported {
		if s.PipelineID == p.ID && !w.seen[s.ID] {
			w.seen[s.ID] = true
			runs = append(runs, external(s))
		}
	}
	return w.withOwnStatus(ctx, p, runs)
}

// trigger returns a child pipeline's jobs in place of the job that started it. Another project's pipeline is not read.
func (w pipelineWalk) trigger(ctx context.Context, parent *gl.PipelineInfo, t *gl.Bridge, depth int) ([]run, error) {
	child := t.DownstreamPipeline
	if child == nil || child.ProjectID != parent.ProjectID || child.SHA != parent.SHA || depth == maxChildDepth {
		return []run{newRun(t.ID, t.Name, t.WebURL, t.FailureReason, outcome(t.Status, t.FailureReason, t.AllowFailure))}, nil
	}
	runs, err := w.pipeline(ctx, child, depth+1)
	for i := range runs {
		runs[i].Name = t.Name + " / " + runs[i].Name
		if t.AllowFailure && runs[i].Outcome != forge.Pending {
			runs[i].Outcome = forge.Passed
		}
	}
	return runs, err
}

// withOwnStatus adds the pipeline itself if it has not passed and none of its runs shows that.
func (w pipelineWalk) withOwnStatus(ctx context.Context, p *gl.PipelineInfo, runs []run) ([]run, error) {
	own := forge.Status{Name: "pipeline", ID: fmt.Sprint("pipeline-", p.ID), Outcome: outcome(p.Status, "", false), URL: p.WebURL}
	if own.Outcome == forge.Passed || slices.ContainsFunc(runs, func(r run) bool { return r.Outcome != forge.Passed }) {
		return runs, nil
	}
	// It may have moved on while its jobs were read.
	now, err := one(w.api.Pipelines.GetPipeline(string(w.repo), p.ID, gl.WithContext(ctx)))
	if err != nil {
		return nil, err
	}
	own.Outcome, own.Description = outcome(now.Status, "", false), now.YamlErrors
	if own.Outcome == forge.Passed {
		return runs, nil
	}
	return append(runs, run{Status: own}), nil
}

func newRun(id int64, name, url, description string, o forge.Outcome) run {
	return run{id: id, Status: forge.Status{Name: name, ID: strconv.FormatInt(id, 10), Outcome: o, Description: description, URL: url}}
}

func external(s *gl.CommitStatus) run {
	r := newRun(s.ID, s.Name, s.TargetURL, s.Description, outcome(s.Status, "", s.AllowFailure))
	r.ref = s.Ref
	return r
}

// outcome takes a status that it does not know for pending, and a reason that it does not know for the code's.
func outcome(status, reason string, mayFail bool) forge.Outcome {
	switch {
	case status == "success", status == "skipped":
		return forge.Passed
	case mayFail && (status == "failed" || status == "canceled" || status == "manual"):
		return forge.Passed
	case status == "canceled", status == "failed" && isInfrastructure(reason):
		return forge.Broken
	case status == "failed":
		return forge.Failed
	default:
		return forge.Pending
	}
}

// isInfrastructure leaves out a job's own time limit and the size of its log, which the code can exceed.
func isInfrastructure(reason string) bool {
	switch reason {
	case "api_failure", "scheduler_failure", "data_integrity_failure", "job_router_failure", "archived_failure", "stale_schedule",
		"runner_system_failure", "runner_unsupported", "runner_configuration_error", "runner_external_dependency_failure",
		"runner_interrupted", "no_matching_runner", "unmet_prerequisites", "missing_dependency_failure",
		"stuck_or_timeout_failure", "stuck_pending_with_matching_runners", "stuck_pending_no_matching_runners",
		"no_updates_running", "no_updates_canceling", "ci_quota_exceeded", "builds_disabled", "user_blocked", "project_deleted",
		"forward_deployment_failure", "failed_outdated_deployment_job", "deployment_rejected", "protected_environment_failure",
		"insufficient_bridge_permissions", "insufficient_upstream_permissions", "reached_downstream_pipeline_trigger_rate_limit",
		"ip_restriction_failure", "secrets_provider_not_found", "secrets_manager_access_denied", "job_token_expired":
		return true
	default:
		return false
	}
}

// Log reads the whole trace, for which the API has no range, and keeps its end.
func (c *client) Log(ctx context.Context, repo forge.Repo, s forge.Status) (string, error) {
	if s.Job == "" {
		return "", nil
	}
	path := fmt.Sprintf("projects/%s/jobs/%s/trace", gl.PathEscape(string(repo)), gl.PathEscape(s.Job))
	req, err := c.api.NewRequest(http.MethodGet, path, nil, []gl.RequestOptionFunc{gl.WithContext(ctx)})
	if err != nil {
		return "", failure(nil, err)
	}
	var log forge.Tail
	err = failure(c.api.Do(req, &log))
	if forge.HasStatus(err, http.StatusNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return log.String(), nil
}
