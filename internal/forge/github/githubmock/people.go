package githubmock

import (
	"net/url"
	"slices"
	"strings"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/github"
	"github.com/belay/belay/internal/task"
)

func key(name forge.Repo) string { return strings.ToLower(string(name)) }

func (s *Server) mustRepo(name forge.Repo) *repository {
	r := s.repos[key(name)]
	if r == nil {
		s.t.Fatalf("there is no repository %s", name)
	}
	return r
}

func (s *Server) mustIssue(repo forge.Repo, number int) *issue {
	i := s.mustRepo(repo).issue(number)
	if i == nil {
		s.t.Fatalf("%s has no #%d", repo, number)
	}
	return i
}

func (s *Server) mustPull(repo forge.Repo, number int) *issue {
	i := s.mustIssue(repo, number)
	if i.pull == nil {
		s.t.Fatalf("#%d of %s is no pull request", number, repo)
	}
	s.follow(i)
	return i
}

// mustComment goes by the address, which is the server's own, where an ID is the driver's.
func (s *Server) mustComment(c forge.Comment) *comment {
	_, anchor, _ := strings.Cut(c.URL, "#")
	for _, found := range s.comments {
		if found.anchor() == anchor {
			return found
		}
	}
	s.t.Fatalf("there is no comment at %q", c.URL)
	return nil
}

// Driver implements forgetest.Server.
func (*Server) Driver() forge.Driver { return github.Driver }

// URL implements forgetest.Server.
func (s *Server) URL() string { return s.web.URL }

// Token implements forgetest.Server. Any other account than its four may only read.
func (s *Server) Token(login string) string {
	defer s.lock()()
	return s.account(login).token
}

// Remote implements forgetest.Server.
func (s *Server) Remote(repo forge.Repo, login string) string {
	remote := url.URL{Scheme: "http", User: url.UserPassword(login, s.Token(login)), Host: s.web.Listener.Addr().String(), Path: "/" + string(repo) + ".git"}
	return remote.String()
}

// NewRepo implements forgetest.Server.
func (s *Server) NewRepo(name string) forge.Repo {
	defer s.lock()()
	repo := forge.Repo(forgetest.Owner + "/" + name)
	s.git.Create(repo)
	s.newRepo(repo, nil)
	return repo
}

// Fork implements forgetest.Server. The owner's own fork gets another name.
func (s *Server) Fork(repo forge.Repo, by string) forge.Repo {
	defer s.lock()()
	_, name := repo.Split()
	fork := forge.Repo(by + "/" + name)
	if fork.Is(repo) {
		fork += "-1"
	}
	s.git.Fork(repo, fork)
	s.newRepo(fork, s.mustRepo(repo))
	return fork
}

// NewIssue implements forgetest.Server.
func (s *Server) NewIssue(repo forge.Repo, by, title, body string) int {
	defer s.lock()()
	return s.newIssue(s.mustRepo(repo), s.account(by), title, body).number
}

// EditIssue implements forgetest.Server.
func (s *Server) EditIssue(repo forge.Repo, number int, by, title, body string) {
	defer s.lock()()
	i := s.mustIssue(repo, number)
	if title != i.title {
		s.record(i, "renamed", s.account(by), object{"rename": object{"from": i.title, "to": title}})
	}
	if body != i.body {
		if i.edits == nil {
			i.edits = []event{{actor: i.author, at: i.created}}
		}
		i.edits, i.updated = append(i.edits, event{actor: s.account(by), at: s.time()}), s.time()
	}
	i.title, i.body = title, body
}

// Label implements forgetest.Server. A label that the issue has is taken off first.
func (s *Server) Label(repo forge.Repo, number int, by, label string) {
	defer s.lock()()
	i, detail := s.mustIssue(repo, number), object{"label": object{"name": label, "color": "ededed"}}
	if slices.Contains(i.labels, label) {
		s.record(i, "unlabeled", s.account(by), detail)
	} else {
		i.labels = append(i.labels, label)
	}
	s.record(i, "labeled", s.account(by), detail)
}

// CommentOnIssue implements forgetest.Server.
func (s *Server) CommentOnIssue(repo forge.Repo, number int, by, body string) {
	defer s.lock()()
	s.newComment(s.mustIssue(repo, number), issueComment, s.account(by), body)
}

// CommentOnPullRequest implements forgetest.Server.
func (s *Server) CommentOnPullRequest(repo forge.Repo, number int, by, body string) {
	s.CommentOnIssue(repo, number, by, body)
}

// Review implements forgetest.Server.
func (s *Server) Review(repo forge.Repo, number int, by, body string, comments ...forgetest.LineComment) {
	s.ReviewAs("COMMENTED", repo, number, by, body, comments...)
}

// ReviewAs adds a review in one of GitHub's states, such as APPROVED, DISMISSED or PENDING.
func (s *Server) ReviewAs(state string, repo forge.Repo, number int, by, body string, comments ...forgetest.LineComment) {
	defer s.lock()()
	i := s.mustPull(repo, number)
	r := s.newComment(i, review, s.account(by), body)
	r.state = state
	for _, c := range comments {
		line := s.newComment(i, lineComment, r.author, c.Body)
		line.review, line.path, line.line = r, c.Path, c.Line
	}
}

// EditComment implements forgetest.Server.
func (s *Server) EditComment(_ forge.Repo, _ int, c forge.Comment, body string) {
	s.EditCommentAs(c.Author.Login, c, body)
}

// EditCommentAs lets anyone edit it.
func (s *Server) EditCommentAs(by string, c forge.Comment, body string) {
	defer s.lock()()
	found := s.mustComment(c)
	found.body, found.editor, found.updated = body, s.account(by), s.time()
}

// Hide folds a comment away, which only GraphQL shows.
func (s *Server) Hide(c forge.Comment) {
	defer s.lock()()
	s.mustComment(c).hidden = true
}

// Resolve closes the thread that a comment begins, which only GraphQL shows.
func (s *Server) Resolve(c forge.Comment) {
	defer s.lock()()
	s.mustComment(c).resolved = true
}

// SetStatus implements forgetest.Server. What has a log or is broken is a job of Actions, and the
// rest a commit status. Either replaces all of that name.
func (s *Server) SetStatus(repo forge.Repo, commit task.Commit, status forge.Status, log string) bool {
	defer s.lock()()
	r := s.mustRepo(repo)
	r.statuses[commit] = slices.DeleteFunc(r.statuses[commit], func(old commitStatus) bool { return old.Name == status.Name })
	r.checks[commit] = slices.DeleteFunc(r.checks[commit], func(old *check) bool { return old.Name == status.Name })
	if log == "" && status.Outcome != forge.Broken {
		r.statuses[commit] = append(r.statuses[commit], commitStatus{status, s.nextID(), s.time()})
	} else {
		s.addCheck(r, commit, Check{Name: status.Name, Conclusion: words[status.Outcome], Title: status.Description, Workflow: 1, Log: log})
	}
	return log != ""
}

// words are GitHub's for the outcomes of what has ended.
var words = map[forge.Outcome]string{forge.Passed: "success", forge.Failed: "failure", forge.Broken: "cancelled"}

// AddCheck adds a check run, in a suite of its own.
func (s *Server) AddCheck(repo forge.Repo, commit task.Commit, c Check) {
	defer s.lock()()
	s.addCheck(s.mustRepo(repo), commit, c)
}

func (s *Server) addCheck(r *repository, commit task.Commit, c Check) {
	added := &check{c, s.nextID(), commit, s.time()}
	r.checks[commit], s.checks[added.id] = append(r.checks[commit], added), added
}

// Merge implements forgetest.Server.
func (s *Server) Merge(repo forge.Repo, number int) {
	defer s.lock()()
	i := s.mustPull(repo, number)
	if !s.git.Merge(repo, i.pull.base, i.pull.commit) {
		s.t.Fatalf("#%d of %s has conflicts", number, repo)
	}
	i.pull.merged, i.closed, i.updated = true, s.time(), s.time()
}

// Close implements forgetest.Server, and closes issues too.
func (s *Server) Close(repo forge.Repo, number int) {
	defer s.lock()()
	i := s.mustIssue(repo, number)
	if i.pull != nil {
		s.follow(i)
	}
	i.closed, i.updated = s.time(), s.time()
}
