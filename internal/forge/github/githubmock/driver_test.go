package githubmock_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/github"
	"github.com/belay/belay/internal/forge/github/githubmock"
)

const (
	agent    = forgetest.Agent
	writer   = forgetest.Writer
	stranger = forgetest.Stranger
)

// scene has a pull request, and a clock that stands still.
type scene struct {
	*testing.T
	server  *githubmock.Server
	clone   *forgetest.Clone
	repo    forge.Repo
	pull    forge.PullRequest
	seconds atomic.Int64
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, server: newServer(t), clone: forgetest.NewClone(t)}
	s.server.SetClock(func() time.Time { return time.Unix(1_700_000_000+s.seconds.Load(), 0) })
	s.repo = s.server.NewRepo("shop")
	for _, branch := range []string{"main", "topic"} {
		s.clone.Commit("a.txt", branch)
		s.clone.Push(s.server.Remote(s.repo, agent), branch)
	}
	s.pull = must(s.forge().Open(t.Context(), s.repo, forge.NewPullRequest{Head: s.repo, Branch: "topic", Base: "main", Title: "Topic"}))
	return s
}

// forge connects anew, as each poll does.
func (s *scene) forge() forge.Forge { return forgetest.Connect(s, s.server, s.server.Token(agent)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *scene) comments() map[string]forge.Comment {
	byBody := map[string]forge.Comment{}
	for _, c := range must(s.forge().Comments(s.Context(), s.repo, s.pull.Number)) {
		byBody[c.Body] = c
	}
	return byBody
}

func (s *scene) outcomes() map[string]forge.Outcome {
	outcomes := map[string]forge.Outcome{}
	for _, status := range must(s.forge().Statuses(s.Context(), s.repo, s.pull.Head)) {
		outcomes[status.Name] = status.Outcome
	}
	return outcomes
}

func (s *scene) check(name, conclusion string, workflow int) {
	s.server.AddCheck(s.repo, s.pull.Head, githubmock.Check{Name: name, Conclusion: conclusion, Workflow: workflow})
}

func (s *scene) spent() [2]int {
	return [2]int{s.server.Usage(agent, githubmock.REST).Spent, s.server.Usage(agent, githubmock.GraphQL).Spent}
}

func line(body string) forgetest.LineComment {
	return forgetest.LineComment{Path: "a.txt", Line: 1, Body: body}
}

func refusal(err error) forge.Error {
	if e, ok := errors.AsType[*forge.Error](err); ok {
		return *e
	}
	return forge.Error{Status: -1}
}

func TestAPIAddress(t *testing.T) {
	for home, want := range map[string]string{
		"https://github.com":           "https://api.github.com/",
		"https://acme.ghe.com/":        "https://api.acme.ghe.com/",
		"https://git.example.com:8443": "https://git.example.com:8443/api/v3/",
	} {
		if got := github.Driver.API(must(url.Parse(home))).String(); got != want {
			t.Errorf("%s: got %s, want %s", home, got, want)
		}
	}
}

func TestIdlePollsAreFree(t *testing.T) {
	for _, forbidden := range []string{"/nothing", "/check-runs", "/status", "/graphql", "/user", "/permission"} {
		t.Run(forbidden[1:], func(t *testing.T) {
			s := newScene(t)
			s.server.Refuse(forbidden, http.StatusForbidden)
			issue := s.server.NewIssue(s.repo, writer, "Title", "Body")
			s.server.Label(s.repo, issue, writer, "belay")
			s.server.CommentOnIssue(s.repo, issue, writer, "Soon")
			s.server.Review(s.repo, s.pull.Number, writer, "Summary", line("Line"))
			s.check("test", "failure", 1)
			s.check("test", "success", 2)
			poll := func() {
				must(s.forge().PullRequest(t.Context(), s.repo, s.pull.Number))
				must(s.forge().Tip(t.Context(), s.repo, "main"))
				must(s.forge().LabelledIssues(t.Context(), s.repo, "belay"))
				must(s.forge().IssueComments(t.Context(), s.repo, issue))
				must(s.forge().Me(t.Context()))
				must(s.forge().MayWrite(t.Context(), s.repo, forge.User{Login: writer}))
				s.comments()
				s.outcomes()
			}
			poll()
			before := s.spent()
			poll()
			poll()
			s.equal("what has been spent", s.spent(), before)
			s.server.CommentOnPullRequest(s.repo, s.pull.Number, writer, "New")
			s.equal("the author of a new comment", s.comments()["New"].Author.Login, writer)
			s.equal("what that has cost", s.spent(), [2]int{before[0] + 1, before[1] + 2})
		})
	}
}

func TestCommentAfterFullPage(t *testing.T) {
	s := newScene(t)
	for i := range 100 {
		s.server.CommentOnPullRequest(s.repo, s.pull.Number, writer, fmt.Sprint(i))
	}
	s.equal("a full page", len(s.comments()), 100)
	s.server.CommentOnPullRequest(s.repo, s.pull.Number, writer, "More")
	s.equal("one more", len(s.comments()), 101)
}

func TestMarks(t *testing.T) {
	s := newScene(t)
	for _, body := range []string{"hidden", "own edit", "other's edit"} {
		s.server.CommentOnPullRequest(s.repo, s.pull.Number, writer, body)
	}
	s.server.ReviewAs("PENDING", s.repo, s.pull.Number, agent, "draft", line("draft's line"))
	s.server.ReviewAs("DISMISSED", s.repo, s.pull.Number, writer, "dismissed", line("dismissed line"))
	s.server.ReviewAs("APPROVED", s.repo, s.pull.Number, writer, "approval", line("open"))
	var lines []forgetest.LineComment
	for range 100 {
		lines = append(lines, line("open"))
	}
	s.server.Review(s.repo, s.pull.Number, writer, "", append(lines, line("resolved"))...)
	before := s.comments()
	s.seconds.Add(1)
	s.server.Hide(before["hidden"])
	s.server.Resolve(before["resolved"])
	s.server.EditCommentAs(writer, before["own edit"], "own edit")
	s.server.EditCommentAs("tidy[bot]", before["other's edit"], "other's edit")
	s.equal("a reply", s.forge().Reply(t.Context(), s.repo, s.pull.Number, before["resolved"], "reply"), nil)
	s.equal("a reply to a deleted thread", s.forge().Reply(t.Context(), s.repo, s.pull.Number, forge.Comment{Thread: "999999"}, "orphan"), nil)

	type marks struct {
		Hidden, Resolved, Approves bool
		Editor                     string
	}
	got := map[string]marks{}
	for body, c := range s.comments() {
		got[body] = marks{c.Hidden, c.Resolved, c.Approves, c.Editor.Login}
	}
	s.equal("the marks", got, map[string]marks{
		"hidden": {Hidden: true}, "own edit": {}, "other's edit": {Editor: "tidy[bot]"}, "approval": {Approves: true}, "open": {}, "orphan": {},
		"dismissed": {Resolved: true}, "dismissed line": {Resolved: true}, "resolved": {Resolved: true}, "reply": {Resolved: true},
	})
}

func TestLabellingAdmitsWhatItCannotTell(t *testing.T) {
	s := newScene(t)
	issue := s.server.NewIssue(s.repo, stranger, "Title", "Body")
	s.server.Label(s.repo, issue, forgetest.Owner, "belay")
	s.server.EditIssue(s.repo, issue, stranger, "New", "New")
	s.seconds.Add(1)
	s.server.Label(s.repo, issue, writer, "belay")
	editors := func() (logins []string) {
		l := must(s.forge().Labelling(t.Context(), s.repo, issue, "Belay"))
		s.equal("who last set the label", l.By.Login, writer)
		for _, editor := range l.Editors {
			logins = append(logins, editor.Login)
		}
		return logins
	}
	s.equal("no editors", editors(), []string{})
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		s.server.Refuse("/graphql", status)
		s.equal("without GraphQL", editors(), []string{""})
	}
	s.server.Refuse("/graphql", 0)
	s.server.EditIssue(s.repo, issue, stranger, "New", "In the label's second")
	s.equal("an edit in the same second", editors(), []string{stranger})
	for i := range 100 {
		s.server.EditIssue(s.repo, issue, writer, "New", fmt.Sprint(i))
	}
	s.equal("an edit behind too many", editors(), []string{writer, ""})

	reset := s.server.Exhaust(agent, githubmock.GraphQL)
	_, err := s.forge().Labelling(t.Context(), s.repo, issue, "belay")
	s.equal("when to try again", refusal(err).RetryAt, reset)
}

func TestLabelWithComma(t *testing.T) {
	s := newScene(t)
	issue := s.server.NewIssue(s.repo, writer, "Title", "")
	s.server.NewIssue(s.repo, writer, "Other", "")
	for _, number := range []int{issue, s.pull.Number} {
		s.server.Label(s.repo, number, writer, "go, belay")
	}
	if got := must(s.forge().LabelledIssues(t.Context(), s.repo, "go, belay")); len(got) != 1 || got[0].Number != issue {
		t.Errorf("got %+v", got)
	}
}

func TestStatuses(t *testing.T) {
	type outcomes = map[string]forge.Outcome
	for name, c := range map[string]struct {
		refused map[string]int
		want    outcomes
	}{
		"all rights":  {nil, outcomes{"plain": forge.Passed, "rerun": forge.Passed, "namesake": forge.Failed, "app": forge.Broken}},
		"no actions":  {map[string]int{"/runs": 403}, outcomes{"plain": forge.Passed, "rerun": forge.Failed, "namesake": forge.Failed, "app": forge.Broken}},
		"no checks":   {map[string]int{"/check-runs": 403}, outcomes{"plain": forge.Passed, "rerun": forge.Passed, "namesake": forge.Failed}},
		"neither":     {map[string]int{"/check-runs": 403, "/runs": 403}, outcomes{"plain": forge.Passed, "check runs": forge.Broken}},
		"no statuses": {map[string]int{"/status": 403}, outcomes{"commit statuses": forge.Broken, "rerun": forge.Passed, "namesake": forge.Failed, "app": forge.Broken}},
		"no endpoint": {map[string]int{"/check-runs": 404}, outcomes{"plain": forge.Passed}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			for suffix, status := range c.refused {
				s.server.Refuse(suffix, status)
			}
			s.server.SetStatus(s.repo, s.pull.Head, forge.Status{Name: "plain", Outcome: forge.Passed}, "")
			s.check("rerun", "failure", 1)
			s.check("rerun", "skipped", 1)
			s.check("namesake", "timed_out", 1)
			s.check("namesake", "success", 2)
			s.check("app", "cancelled", 0)
			s.equal("the outcomes", s.outcomes(), c.want)
		})
	}
}

func TestLog(t *testing.T) {
	s := newScene(t)
	const report = "1 failed\na.txt:1: failure: wrong\n"
	long := strings.Repeat("ok\n", forge.MaxLog) + "FAIL\n"
	want := map[string]string{"long": long[len(long)-forge.MaxLog:], "expired": report, "app": report}
	for _, c := range []githubmock.Check{{Name: "long", Workflow: 1, Log: long}, {Name: "expired", Workflow: 1}, {Name: "app"}} {
		c.Conclusion, c.Summary, c.Annotations = "failure", "1 failed", []forgetest.LineComment{line("wrong")}
		s.server.AddCheck(s.repo, s.pull.Head, c)
	}
	statuses := must(s.forge().Statuses(t.Context(), s.repo, s.pull.Head))
	s.equal("the number of statuses", len(statuses), len(want))
	for _, status := range statuses {
		if got := must(s.forge().Log(t.Context(), s.repo, status)); got != want[status.Name] {
			t.Errorf("%s: got %d bytes: %.80q", status.Name, len(got), got)
		}
	}
}

func TestForkOfSameOwner(t *testing.T) {
	s := newScene(t)
	fork := s.server.Fork(s.repo, forgetest.Owner)
	commit := s.clone.Commit("a.txt", "forked")
	s.clone.Push(s.server.Remote(fork, agent), "topic")
	opened := must(s.forge().Open(t.Context(), s.repo, forge.NewPullRequest{Head: fork, Branch: "topic", Base: "main", Title: "Forked"}))
	s.equal("its head", opened.Head, commit)
	s.equal("the fork's pull requests", must(s.forge().PullRequests(t.Context(), s.repo, fork, "topic")), []forge.PullRequest{opened})
}

func TestAppToken(t *testing.T) {
	s := newScene(t)
	app := forgetest.Connect(t, s.server, s.server.Token("github-actions[bot]"))
	s.equal("a comment", app.CommentOnIssue(t.Context(), s.repo, s.pull.Number, "Mine"), nil)
	s.equal("its account", must(app.Me(t.Context())), s.comments()["Mine"].Author)
	s.equal("a look-up that is forbidden", must(app.MayWrite(t.Context(), s.repo, forge.User{Login: writer})), false)
	s.server.Refuse("/graphql", http.StatusNotFound)
	s.equal("its account without GraphQL", must(forgetest.Connect(t, s.server, s.server.Token("other[bot]")).Me(t.Context())), forge.User{})
}

func TestFailures(t *testing.T) {
	s := newScene(t)
	// None of these may pass for a writer's lack of rights.
	ask := func() *forge.Error {
		_, err := s.forge().MayWrite(t.Context(), s.repo, forge.User{Login: writer})
		return new(refusal(err))
	}
	s.server.SetOutage(true)
	s.equal("an outage", ask().Status, http.StatusServiceUnavailable)
	s.server.SetOutage(false)
	s.server.SetExpired(agent, true)
	s.equal("an expired token", ask().Status, http.StatusUnauthorized)
	s.server.SetExpired(agent, false)

	s.server.DropNextWrite()
	s.equal("a lost answer", refusal(s.forge().CommentOnIssue(t.Context(), s.repo, s.pull.Number, "Once")).Status, 0)
	s.server.Refuse("/graphql", http.StatusBadGateway)
	_, err := s.forge().Comments(t.Context(), s.repo, s.pull.Number)
	s.equal("an outage of GraphQL", refusal(err).Status, http.StatusBadGateway)
	s.server.Refuse("/graphql", 0)
	s.equal("the comments that were written", len(must(s.forge().Comments(t.Context(), s.repo, s.pull.Number))), 1)

	s.server.Exhaust(agent, githubmock.REST)
	s.equal("whether a spent quota names a time", ask().RetryAt.IsZero(), false)
}
