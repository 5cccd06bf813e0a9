package githubmock

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/task"
)

// GitHub's description requires many fields that Belay does not read. They get a placeholder here.

func with(o object, more ...object) object {
	for _, m := range more {
		maps.Copy(o, m)
	}
	return o
}

// each gives a value to each of the names.
func each(names string, value any) object {
	o := object{}
	for name := range strings.FieldsSeq(names) {
		o[name] = value
	}
	return o
}

// linked adds "url", and NAME_url for each of the names, where they are missing.
func (s *Server) linked(names string, o object) object {
	links := object{"url": s.URL()}
	for name := range strings.FieldsSeq(names) {
		links[name+"_url"] = s.URL()
	}
	return with(links, o)
}

func identity(kind string, id int64) object {
	return object{"id": id, "node_id": fmt.Sprint(kind, "_", id)}
}

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func (s *Server) userJSON(a *account) object {
	kind := "User"
	if a.isBot() {
		kind = "Bot"
	}
	return s.linked("avatar events followers following gists html organizations received_events repos starred subscriptions",
		with(identity("U", a.id), object{"login": a.login, "type": kind, "site_admin": false, "gravatar_id": ""}))
}

func (s *Server) profileJSON(a *account) object {
	return with(s.userJSON(a), object{"user_view_type": "public"}, each("bio blog company email hireable location name", nil),
		each("followers following public_gists public_repos", 0), each("created_at updated_at", time.Unix(0, 0).UTC()))
}

func (c call) association(a *account) string {
	return map[string]string{"admin": "OWNER", "write": "COLLABORATOR", "read": "NONE"}[c.repo.permission(a.login)]
}

func (c call) repoJSON(r *repository) object {
	_, name := r.name.Split()
	return c.linked(`archive assignees blobs branches clone collaborators comments commits compare contents contributors deployments
		downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages merges
		milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams trees`,
		with(identity("R", r.id),
			object{"name": name, "full_name": r.name, "owner": c.userJSON(r.owner), "fork": r.parent != nil, "default_branch": "main", "html_url": c.URL() + "/" + string(r.name)},
			each("description homepage language license mirror_url", nil), each("created_at pushed_at updated_at", r.created),
			each("archived disabled private has_discussions has_downloads has_pages has_projects has_wiki", false), each("has_issues", true),
			each("forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers watchers_count", 0)))
}

// comparisonJSON counts and lists no commits.
func (c call) comparisonJSON(status string, base, common task.Commit) object {
	commit := func(sha task.Commit) object {
		inner := object{"author": nil, "committer": nil, "comment_count": 0, "message": "", "tree": c.linked("", object{"sha": sha})}
		return c.linked("html comments", object{"sha": sha, "node_id": "C", "commit": c.linked("", inner), "author": object{}, "committer": object{}, "parents": []object{}})
	}
	return c.linked("html permalink diff patch", with(each("ahead_by behind_by total_commits", 0),
		object{"status": status, "base_commit": commit(base), "merge_base_commit": commit(common), "commits": []object{}}))
}

func (i *issue) state() string {
	if i.closed.IsZero() {
		return "open"
	}
	return "closed"
}

func (c call) pageOf(i *issue) string {
	if i.pull != nil {
		return fmt.Sprintf("%s/%s/pull/%d", c.URL(), i.repo.name, i.number)
	}
	return fmt.Sprintf("%s/%s/issues/%d", c.URL(), i.repo.name, i.number)
}

// topicJSON is what issues and pull requests share.
func (c call) topicJSON(i *issue) object {
	labels := []object{}
	for _, name := range i.labels {
		labels = append(labels, c.linked("", with(identity("LA", 1), object{"name": name, "color": "ededed", "default": false, "description": nil})))
	}
	return with(identity("I", i.id), each("assignee milestone", nil), object{
		"number": i.number, "html_url": c.pageOf(i), "title": i.title, "body": orNull(i.body), "state": i.state(), "locked": false, "labels": labels,
		"user": c.userJSON(i.author), "author_association": c.association(i.author),
		"created_at": i.created, "updated_at": i.updated, "closed_at": orNull(i.closed),
	})
}

func (c call) issueJSON(i *issue) object {
	o := c.linked("comments events labels repository", with(c.topicJSON(i), object{"comments": len(i.comments)}))
	if i.pull != nil {
		o["pull_request"] = c.linked("diff html patch", nil)
	}
	return o
}

func (c call) eventJSON(e event) object {
	return c.linked("", with(identity("E", e.id), each("commit_id commit_url performed_via_github_app", nil),
		object{"event": e.kind, "actor": c.userJSON(e.actor), "created_at": e.at}, e.detail))
}

func (c call) pullJSON(i *issue) object {
	c.follow(i)
	p := i.pull
	side := func(r *repository, branch string, commit task.Commit) object {
		return object{"label": r.owner.login + ":" + branch, "ref": branch, "sha": commit, "repo": c.repoJSON(r), "user": c.userJSON(r.owner)}
	}
	o := with(c.topicJSON(i), each("auto_merge merge_commit_sha merged_at", nil), object{
		"head": side(p.head, p.branch, p.commit), "base": side(i.repo, p.base, p.judged[0]),
		"_links": each("comments commits html issue review_comment review_comments self statuses", object{"href": c.URL()}),
	})
	if p.merged {
		o["merged_at"] = i.closed
	}
	return c.linked("comments commits diff issue patch review_comment review_comments statuses", o)
}

func (c call) fullPullJSON(i *issue) object {
	c.follow(i)
	mergeable, state := c.mergeable(i, c.git.Tip(i.repo.name, i.pull.base)), "unknown"
	if mergeable != nil {
		state = map[bool]string{true: "clean", false: "dirty"}[*mergeable]
	}
	return with(c.pullJSON(i), each("additions changed_files commits deletions", 0), object{
		"mergeable": mergeable, "mergeable_state": state, "merged": i.pull.merged, "merged_by": nil, "maintainer_can_modify": false,
		"comments": len(i.comments), "review_comments": len(i.pull.lines),
	})
}

func (c *comment) anchor() string {
	return fmt.Sprint(map[string]string{issueComment: "issuecomment-", review: "pullrequestreview-", lineComment: "discussion_r"}[c.kind], c.id)
}

func (c call) commentJSON(m *comment) object {
	o := with(identity(m.kind, m.id), object{
		"body": m.body, "user": c.userJSON(m.author), "author_association": c.association(m.author), "html_url": c.pageOf(c.issue) + "#" + m.anchor(),
	})
	times := object{"created_at": m.created, "updated_at": m.updated}
	links := each("html pull_request self", object{"href": c.URL()})
	switch m.kind {
	case issueComment:
		return c.linked("issue", with(o, times))
	case review:
		if m.state != "PENDING" {
			o["submitted_at"] = m.created
		}
		return c.linked("pull_request", with(o, object{"state": m.state, "commit_id": m.commit, "_links": links}))
	default:
		if m.first != nil {
			o["in_reply_to_id"] = m.first.id
		}
		return c.linked("pull_request", with(o, times, each("commit_id original_commit_id", m.commit), each("line original_line", m.line), object{
			"pull_request_review_id": m.review.id, "path": m.path, "side": "RIGHT", "diff_hunk": fmt.Sprintf("@@ -%d +%[1]d @@", m.line), "_links": links,
		}))
	}
}

func (c call) statusJSON(s commitStatus) object {
	return c.linked("avatar", with(identity("SC", s.id), each("created_at updated_at", s.created), object{
		"context": s.Name, "state": cmp.Or(words[s.Outcome], "pending"), "description": orNull(s.Description), "target_url": orNull(s.URL),
	}))
}

// progressJSON is what a check run, its job and its workflow's run share, which here includes the id.
func (c call) progressJSON(k *check) object {
	o := with(identity("CR", k.id), object{
		"name": k.Name, "head_sha": k.commit, "html_url": fmt.Sprintf("%s/%s/runs/%d", c.URL(), c.repo.name, k.id),
		"status": "completed", "conclusion": orNull(k.Conclusion), "started_at": k.created, "completed_at": k.created,
	})
	if k.Conclusion == "" {
		o["status"], o["completed_at"] = "in_progress", nil
	}
	return o
}

func (c call) checkJSON(k *check) object {
	slug := "other-ci"
	if k.Workflow != 0 {
		slug = "github-actions"
	}
	app := c.linked("external html", with(identity("A", 1), each("name slug", slug), each("created_at updated_at", c.repo.created),
		object{"owner": c.userJSON(c.repo.owner), "description": nil, "permissions": object{}, "events": []string{}}))
	return c.linked("details", with(c.progressJSON(k), object{
		"app": app, "check_suite": object{"id": k.id}, "external_id": nil, "pull_requests": []object{},
		"output": object{"title": orNull(k.Title), "summary": orNull(k.Summary), "text": nil, "annotations_count": len(k.Annotations), "annotations_url": c.URL()},
	}))
}

func (c call) annotationJSON(a forgetest.LineComment) object {
	return with(each("start_column end_column title raw_details", nil), each("start_line end_line", a.Line),
		object{"path": a.Path, "blob_href": c.URL(), "annotation_level": "failure", "message": a.Body})
}

func (c call) runJSON(k *check) object {
	return c.linked("artifacts cancel check_suite jobs logs rerun workflow", with(c.progressJSON(k),
		each("head_branch head_commit", nil), each("created_at updated_at", k.created), each("repository head_repository", c.repoJSON(c.repo)), object{
			"workflow_id": k.Workflow, "check_suite_id": k.id, "event": "pull_request", "run_number": 1, "display_title": k.Name,
			"path": ".github/workflows/ci.yml", "pull_requests": []object{},
		}))
}

func (c call) jobJSON(k *check) object {
	return c.linked("check_run run", with(c.progressJSON(k), object{"run_id": k.id, "labels": []string{}, "created_at": k.created},
		each("head_branch runner_group_id runner_group_name runner_id runner_name workflow_name", nil)))
}
