package gitlabmock

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// Job is a job of a pipeline, in GitLab's words.
type Job struct {
	Name, Status, FailureReason, Trace string
	AllowFailure                       bool
	// Child makes it the trigger of a child pipeline with these jobs.
	Child []Job
}

type job struct {
	Job
	id                int64
	downstream        *pipeline
	retried, external bool
	description, url  string
}

type pipeline struct {
	project         *project
	id              int64
	sha             task.Commit
	ref, yamlErrors string
	child           bool
	// forMerge is set for a merged results pipeline.
	forMerge *item
	jobs     []*job
}

func (s *Server) newPipeline(p *project, commit task.Commit, jobs []Job) *pipeline {
	pl := &pipeline{project: p, id: s.nextID(), sha: commit, ref: "branch"}
	p.pipelines = append(p.pipelines, pl)
	for _, j := range jobs {
		s.addJob(pl, &job{Job: j})
	}
	return pl
}

// addJob retries a job of the same name.
func (s *Server) addJob(p *pipeline, j *job) {
	for _, earlier := range p.jobs {
		earlier.retried = earlier.retried || earlier.Name == j.Name
	}
	j.id, p.jobs = s.nextID(), append(p.jobs, j)
	if j.Child != nil {
		j.downstream = s.newPipeline(p.project, p.sha, j.Child)
		j.downstream.child = true
	}
}

// RunPipeline adds a pipeline.
func (s *Server) RunPipeline(repo forge.Repo, commit task.Commit, jobs ...Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newPipeline(s.project(repo), commit, jobs)
}

// RejectPipeline adds one that has failed without a job.
func (s *Server) RejectPipeline(repo forge.Repo, commit task.Commit, yamlErrors string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newPipeline(s.project(repo), commit, nil).yamlErrors = yamlErrors
}

// RunMergedResults adds a pipeline for the merge of a merge request, in its target, and returns that commit.
func (s *Server) RunMergedResults(repo forge.Repo, number int, jobs ...Job) (merge task.Commit) {
	s.onMergeRequest(repo, number, func(i *item) {
		s.follow(i)
		merge = s.repos.TryMerge(repo, i.change.base, i.change.head)
		p := s.newPipeline(i.project, merge, jobs)
		p.ref, p.forMerge = fmt.Sprintf("refs/merge-requests/%d/merge", number), i
	})
	return merge
}

// DisableCI turns the project's pipelines off.
func (s *Server) DisableCI(repo forge.Repo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.project(repo).noCI = true
}

// SetStatus adds a job to the commit's latest pipeline if there is a log, and else an external status.
func (s *Server) SetStatus(repo forge.Repo, commit task.Commit, status forge.Status, log string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.project(repo)
	var latest *pipeline
	for _, pl := range p.pipelines {
		if pl.sha == commit && !pl.child {
			latest = pl
		}
	}
	if latest == nil {
		latest = s.newPipeline(p, commit, nil)
	}
	states := map[forge.Outcome]string{forge.Pending: "running", forge.Passed: "success", forge.Failed: "failed", forge.Broken: "canceled"}
	j := &job{Job: Job{Name: status.Name, Status: states[status.Outcome], Trace: log}}
	if log == "" {
		j.external, j.description, j.url = true, status.Description, status.URL
	} else if status.Outcome == forge.Failed {
		j.FailureReason = "script_failure"
	}
	s.addJob(latest, j)
	return log != ""
}

func (p *pipeline) status() string {
	if p.yamlErrors != "" {
		return "failed"
	}
	for _, status := range []string{"running", "pending", "created", "manual", "failed", "canceled"} {
		if slices.ContainsFunc(p.jobs, func(j *job) bool { return !j.retried && !j.AllowFailure && j.Status == status }) {
			return status
		}
	}
	return "success"
}

func (s *Server) pipeline(p *pipeline) object {
	source := "push"
	switch {
	case p.child:
		source = "parent_pipeline"
	case p.forMerge != nil:
		source = "merge_request_event"
	}
	return object{
		"id": p.id, "project_id": p.project.id, "sha": p.sha, "ref": p.ref, "source": source, "status": p.status(),
		"web_url": fmt.Sprintf("%s/%s/-/pipelines/%d", s.url, p.project.path, p.id),
	}
}

// ci refuses where pipelines are turned off.
func (s *Server) ci(answer func(*request) any) func(*request) any {
	return func(r *request) any {
		if r.project.noCI {
			return forbidden
		}
		return answer(r)
	}
}

func (r *request) pipeline() *pipeline {
	for _, p := range r.project.pipelines {
		if strconv.FormatInt(p.id, 10) == r.PathValue("pipeline") {
			return p
		}
	}
	return nil
}

func (s *Server) listPipelines(r *request) any {
	var found []object
	for _, p := range r.project.pipelines {
		if !p.child && (!r.params.Has("sha") || string(p.sha) == r.params.Get("sha")) {
			found = append(found, s.pipeline(p))
		}
	}
	return sorted(r, found)
}

func (s *Server) getPipeline(r *request) any {
	p := r.pipeline()
	if p == nil {
		return notFound("Pipeline")
	}
	return with(s.pipeline(p), object{"yaml_errors": p.yamlErrors})
}

func (j *job) common() object {
	return object{"id": j.id, "name": j.Name, "status": j.Status, "allow_failure": j.AllowFailure}
}

func (s *Server) listJobs(triggers bool) func(*request) any {
	return func(r *request) any {
		p := r.pipeline()
		if p == nil {
			return notFound("Pipeline")
		}
		var found []object
		for _, j := range p.jobs {
			if j.retried || j.external || triggers != (j.downstream != nil) {
				continue
			}
			o := with(j.common(), object{"web_url": fmt.Sprintf("%s/%s/-/jobs/%d", s.url, p.project.path, j.id)})
			if j.FailureReason != "" {
				o["failure_reason"] = j.FailureReason
			}
			if triggers {
				o["downstream_pipeline"] = s.pipeline(j.downstream)
			}
			found = append(found, o)
		}
		return sorted(r, found)
	}
}

// listStatuses has the jobs too, of all of the commit's pipelines.
func (s *Server) listStatuses(r *request) any {
	commit := s.repos.Resolve(r.project.path, r.PathValue("sha"))
	if commit == "" {
		return notFound("Commit")
	}
	var found []object
	for _, p := range r.project.pipelines {
		for _, j := range p.jobs {
			if p.sha == commit && !j.retried {
				found = append(found, with(j.common(), object{"sha": commit, "ref": p.ref, "pipeline_id": p.id, "description": j.description, "target_url": j.url}))
			}
		}
	}
	return found
}

func (s *Server) getTrace(r *request) any {
	for _, p := range r.project.pipelines {
		for _, j := range p.jobs {
			if strconv.FormatInt(j.id, 10) == r.PathValue("job") && j.Trace != "" {
				return j.Trace
			}
		}
	}
	return notFound("Job")
}
