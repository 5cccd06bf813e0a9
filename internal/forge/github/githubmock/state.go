package githubmock

import (
	"fmt"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/task"
)

type repository struct {
	id      int64
	name    forge.Repo
	owner   *account
	parent  *repository
	created time.Time
	// issues has the pull requests too, in the order of their numbers.
	issues   []*issue
	statuses map[task.Commit][]commitStatus
	checks   map[task.Commit][]*check
}

func (r *repository) permission(login string) string {
	switch login {
	case r.owner.login:
		return "admin"
	case forgetest.Agent, forgetest.Writer:
		return "write"
	default:
		return "read"
	}
}

func (r *repository) issue(number int) *issue {
	if number < 1 || number > len(r.issues) {
		return nil
	}
	return r.issues[number-1]
}

type issue struct {
	id                       int64
	repo                     *repository
	number                   int
	title, body              string
	author                   *account
	created, updated, closed time.Time
	labels                   []string
	events                   []event
	// edits are of the body. From the first on, they begin with the issue's creation.
	edits    []event
	comments []*comment
	// pull is nil for a plain issue.
	pull *pull
}

type event struct {
	id    int64
	kind  string
	actor *account
	at    time.Time
	// detail is what an event of the kind adds.
	detail object
}

type pull struct {
	head         *repository
	branch, base string
	commit       task.Commit
	merged       bool
	// judged has the base's and the head's commit that mergeable is for.
	judged         [2]task.Commit
	mergeable      bool
	reviews, lines []*comment
}

// The kinds of comment, as their node ids begin.
const (
	issueComment = "IC"
	review       = "PRR"
	lineComment  = "PRRC"
)

type comment struct {
	id               int64
	kind, body       string
	author, editor   *account
	created, updated time.Time
	hidden           bool
	// state is a review's.
	state string
	// The rest is for a comment on a line. first is nil for the one that begins a thread.
	review, first *comment
	commit        task.Commit
	path          string
	line          int
	resolved      bool
}

func (c *comment) node() string { return fmt.Sprint(c.kind, "_", c.id) }

type commitStatus struct {
	forge.Status
	id      int64
	created time.Time
}

// Check is a check run.
type Check struct {
	Name string
	// Conclusion is GitHub's word, or "" while it runs.
	Conclusion     string
	Title, Summary string
	// Annotations are failures at lines.
	Annotations []forgetest.LineComment
	// Workflow is the id of the workflow of Actions that has run it, or 0 for another app's check.
	// Each check is in a run of its own.
	Workflow int
	// Log is "" for one that has expired.
	Log string
}

type check struct {
	Check
	id      int64
	commit  task.Commit
	created time.Time
}

func (s *Server) newRepo(name forge.Repo, parent *repository) {
	owner, _ := name.Split()
	s.repos[key(name)] = &repository{
		id: s.nextID(), name: name, owner: s.account(owner), parent: parent, created: s.time(),
		statuses: map[task.Commit][]commitStatus{}, checks: map[task.Commit][]*check{},
	}
}

func (s *Server) newIssue(r *repository, by *account, title, body string) *issue {
	i := &issue{id: s.nextID(), repo: r, number: len(r.issues) + 1, title: title, body: body, author: by, created: s.time(), updated: s.time()}
	r.issues = append(r.issues, i)
	return i
}

func (s *Server) newComment(i *issue, kind string, by *account, body string) *comment {
	c := &comment{id: s.nextID(), kind: kind, body: body, author: by, created: s.time(), updated: s.time()}
	s.comments[c.node()], i.updated = c, s.time()
	switch kind {
	case issueComment:
		i.comments = append(i.comments, c)
	case review:
		c.state, c.commit = "COMMENTED", i.pull.commit
		i.pull.reviews = append(i.pull.reviews, c)
	default:
		c.commit = i.pull.commit
		i.pull.lines = append(i.pull.lines, c)
	}
	return c
}

func (s *Server) record(i *issue, kind string, by *account, detail object) {
	i.events, i.updated = append(i.events, event{s.nextID(), kind, by, s.time(), detail}), s.time()
}

// follow moves an open pull request to its branch's tip.
func (s *Server) follow(i *issue) {
	p := i.pull
	if i.closed.IsZero() && s.git.Tip(p.head.name, p.branch) != p.commit {
		p.commit = s.git.Publish(i.repo.name, fmt.Sprintf("refs/pull/%d/head", i.number), p.head.name, p.branch)
	}
}

// mergeable is nil the first time after either side has moved, as GitHub only then begins to find out.
func (s *Server) mergeable(i *issue, base task.Commit) *bool {
	p := i.pull
	if !i.closed.IsZero() {
		return nil
	}
	if commits := [2]task.Commit{base, p.commit}; p.judged != commits {
		p.judged, p.mergeable = commits, s.git.TryMerge(i.repo.name, p.base, p.commit) != ""
		return nil
	}
	return new(p.mergeable)
}
