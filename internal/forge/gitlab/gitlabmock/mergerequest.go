package gitlabmock

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// change is what a merge request proposes.
type change struct {
	source       *project
	branch, base string
	head         task.Commit
	// checked has the base and the head of which conflicts is known.
	checked   [2]task.Commit
	conflicts bool
	pipeline  *pipeline
}

// onMergeRequest acts on a merge request for a test.
func (s *Server) onMergeRequest(repo forge.Repo, number int, act func(*item)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	act(s.numbered(s.project(repo).mergeRequests, number))
}

// Merge makes a merge commit.
func (s *Server) Merge(repo forge.Repo, number int) {
	s.onMergeRequest(repo, number, func(i *item) {
		if !s.merge(i) {
			s.t.Fatalf("!%d cannot be merged", number)
		}
	})
}

// Close closes it unmerged.
func (s *Server) Close(repo forge.Repo, number int) {
	s.onMergeRequest(repo, number, func(i *item) {
		s.follow(i)
		i.state = "closed"
	})
}

func (s *Server) merge(i *item) bool {
	s.follow(i)
	if i.state != "opened" || !s.repos.Merge(i.project.path, i.change.base, i.change.head) {
		return false
	}
	i.state = "merged"
	return true
}

// follow moves an open merge request's head to its branch's.
func (s *Server) follow(i *item) {
	if c := i.change; i.state == "opened" {
		c.head = s.repos.Publish(i.project.path, fmt.Sprintf("refs/merge-requests/%d/head", i.iid), c.source.path, c.branch)
	}
}

func (s *Server) mergeRequest(i *item, status string) object {
	c := i.change
	if i.state != "opened" {
		status = "not_open"
	}
	return with(s.common(i, "merge_requests"), object{
		"source_project_id": c.source.id, "source_branch": c.branch, "target_project_id": i.project.id, "target_branch": c.base,
		"sha": c.head, "detailed_merge_status": status, "has_conflicts": status == "conflict",
	})
}

// getMergeRequest starts the test for conflicts, whose result only the next answer has.
func (s *Server) getMergeRequest(r *request) any {
	i, c := r.item, r.item.change
	s.follow(i)
	status := "mergeable"
	switch now := [2]task.Commit{s.repos.Tip(i.project.path, c.base), c.head}; {
	case now != c.checked:
		status, c.checked, c.conflicts = "checking", now, s.repos.TryMerge(i.project.path, c.base, c.head) == ""
	case c.conflicts:
		status = "conflict"
	}
	// An earlier commit's pipeline stays until the head has one.
	for _, p := range slices.Concat(c.source.pipelines, i.project.pipelines) {
		mine := p.sha == c.head && p.project == c.source || p.forMerge == i
		if mine && !p.child && (c.pipeline == nil || p.id > c.pipeline.id) {
			c.pipeline = p
		}
	}
	o := with(s.mergeRequest(i, status), object{"head_pipeline": nil})
	if c.pipeline != nil {
		o["head_pipeline"] = s.pipeline(c.pipeline)
	}
	return o
}

func (s *Server) listMergeRequests(r *request) any {
	var found []object
	for _, i := range r.project.mergeRequests {
		if branch := r.params.Get("source_branch"); i.hasState(r) && (branch == "" || branch == i.change.branch) {
			s.follow(i)
			found = append(found, s.mergeRequest(i, "unchecked"))
		}
	}
	return sorted(r, found)
}

func (s *Server) createMergeRequest(r *request) any {
	source, target := r.project, r.project
	if r.params.Has("target_project_id") {
		target = s.find(r.params.Get("target_project_id"))
	}
	c := &change{source: source, branch: r.params.Get("source_branch"), base: r.params.Get("target_branch")}
	switch {
	case target == nil:
		return notFound("Project")
	case source.members[r.account] < Developer:
		return forbidden
	case target != source && target != source.upstream:
		return refusal{http.StatusUnprocessableEntity, "Source project is not a fork of the target project"}
	case s.repos.Tip(source.path, c.branch) == "" || s.repos.Tip(target.path, c.base) == "":
		return refusal{http.StatusBadRequest, "the branch does not exist"}
	case len([]rune(r.params.Get("title"))) > 255:
		return refusal{http.StatusBadRequest, "title is too long (maximum is 255 characters)"}
	}
	for _, other := range target.mergeRequests {
		if o := other.change; other.state == "opened" && o.source == source && o.branch == c.branch && o.base == c.base {
			return refusal{http.StatusConflict, fmt.Sprintf("Another open merge request already exists for this source branch: !%d", other.iid)}
		}
	}
	i := &item{
		project: target, id: s.nextID(), iid: len(target.mergeRequests) + 1, author: r.account,
		title: r.params.Get("title"), state: "opened", updated: s.now(), change: c,
	}
	target.mergeRequests = append(target.mergeRequests, i)
	s.follow(i)
	i.description = s.runQuickActions(i, r.account, r.params.Get("description"))
	return s.mergeRequest(i, "preparing")
}

func (s *Server) updateMergeRequest(r *request) any {
	i := r.item
	if r.account != i.author && i.project.members[r.account] < Developer {
		return forbidden
	}
	i.description = s.runQuickActions(i, r.account, r.params.Get("description"))
	s.addSystemNote(i, r.account, "changed the description")
	return s.mergeRequest(i, "unchecked")
}
