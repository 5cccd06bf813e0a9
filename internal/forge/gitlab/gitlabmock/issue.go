package gitlabmock

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/forge"
)

// item is an issue or a merge request. Each kind has its own numbers.
type item struct {
	project                           *project
	id                                int64
	iid                               int
	author, title, description, state string
	updated                           time.Time
	confidential                      bool
	labels                            []string
	labelEvents                       []object
	threads                           []*thread
	// change is nil for an issue.
	change *change
}

func (s *Server) numbered(items []*item, number int) *item {
	if number < 1 || number > len(items) {
		s.t.Fatalf("nothing has the number %d", number)
	}
	return items[number-1]
}

// onIssue acts on an issue for a test.
func (s *Server) onIssue(repo forge.Repo, number int, act func(*item)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.numbered(s.project(repo).issues, number)
	act(i)
	i.updated = s.now()
}

// NewIssue returns its number.
func (s *Server) NewIssue(repo forge.Repo, by, title, body string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.project(repo)
	i := &item{project: p, id: s.nextID(), iid: len(p.issues) + 1, author: by, title: title, state: "opened", updated: s.now()}
	i.description = s.runQuickActions(i, by, body)
	p.issues = append(p.issues, i)
	return i.iid
}

// EditIssue leaves GitLab's notes. One that ticks a box hides any other change of the description.
func (s *Server) EditIssue(repo forge.Repo, number int, by, title, body string) {
	s.onIssue(repo, number, func(i *item) {
		if title != i.title {
			s.addSystemNote(i, by, fmt.Sprintf(`<p>changed title from <code class="idiff">%s</code> to <code class="idiff">%s</code></p>`, html.EscapeString(i.title), html.EscapeString(title)))
		}
		body = s.runQuickActions(i, by, body)
		switch {
		case strings.Contains(i.description, "- [ ]") && strings.Count(body, "- [x]") > strings.Count(i.description, "- [x]"):
			s.addSystemNote(i, by, "marked the checklist item **item** as completed")
		case body != i.description:
			s.addSystemNote(i, by, "changed the description")
		}
		i.title, i.description = title, body
	})
}

// Label does nothing if the issue has the label.
func (s *Server) Label(repo forge.Repo, number int, by, label string) {
	s.onIssue(repo, number, func(i *item) {
		if slices.Contains(i.labels, label) {
			return
		}
		i.labels = append(i.labels, label)
		i.labelEvents = append(i.labelEvents, object{
			"id": s.nextID(), "user": s.user(by), "created_at": s.now(), "action": "add",
			"resource_type": "Issue", "resource_id": i.id, "label": object{"name": label},
		})
	})
}

// CommentOnIssue adds a plain comment.
func (s *Server) CommentOnIssue(repo forge.Repo, number int, by, body string) {
	s.onIssue(repo, number, func(i *item) { s.addNote(i, nil, &note{author: by, body: body}) })
}

// MakeConfidential hides an issue from all but the project's members.
func (s *Server) MakeConfidential(repo forge.Repo, number int) {
	s.onIssue(repo, number, func(i *item) { i.confidential = true })
}

// common has the fields that both kinds have.
func (s *Server) common(i *item, kind string) object {
	comments := 0
	for _, n := range i.notes() {
		if !n.system {
			comments++
		}
	}
	o := object{
		"id": i.id, "iid": i.iid, "project_id": i.project.id, "title": i.title, "description": nil, "state": i.state,
		"author": s.user(i.author), "updated_at": i.updated, "labels": append([]string{}, i.labels...), "user_notes_count": comments,
		"web_url": fmt.Sprintf("%s/%s/-/%s/%d", s.url, i.project.path, kind, i.iid),
	}
	if i.description != "" {
		o["description"] = i.description
	}
	return o
}

func (s *Server) issue(i *item) object {
	return with(s.common(i, "issues"), object{"confidential": i.confidential})
}

func (s *Server) listIssues(r *request) any {
	var issues []object
	for _, i := range r.project.issues {
		if i.hasState(r) && i.hasLabels(r.params.Get("labels")) {
			issues = append(issues, s.issue(i))
		}
	}
	return sorted(r, issues)
}

func (i *item) hasState(r *request) bool {
	return slices.Contains([]string{"", "all", i.state}, r.params.Get("state"))
}

func (i *item) hasLabels(filter string) bool {
	switch strings.ToLower(filter) {
	case "":
		return true
	case "none":
		return len(i.labels) == 0
	case "any":
		return len(i.labels) > 0
	}
	return !slices.ContainsFunc(strings.Split(filter, ","), func(label string) bool { return !slices.Contains(i.labels, label) })
}
