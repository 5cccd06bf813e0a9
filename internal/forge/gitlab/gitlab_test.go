package gitlab_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitlab"
	"github.com/belay/belay/internal/forge/gitlab/gitlabmock"
	"github.com/belay/belay/internal/task"
)

func TestConformance(t *testing.T) { forgetest.Conform(t, gitlabmock.New(t)) }

// scene is a project in a subgroup, with one commit.
type scene struct {
	*testing.T
	server *gitlabmock.Server
	forge  forge.Forge
	repo   forge.Repo
	clone  *forgetest.Clone
	base   task.Commit
}

func newScene(t *testing.T) scene {
	server := gitlabmock.New(t)
	s := scene{T: t, server: server, forge: forgetest.Connect(t, server, server.Token(forgetest.Agent)), repo: server.NewRepo("sub.group/app"), clone: forgetest.NewClone(t)}
	s.base = s.clone.Commit("a.txt", "one\n")
	s.clone.Push(server.Remote(s.repo, forgetest.Owner), "main")
	return s
}

func (s scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scene) push(head forge.Repo, content string) task.Commit {
	commit := s.clone.Commit("a.txt", content)
	s.clone.Push(s.server.Remote(head, forgetest.Agent), "belay/a#b")
	return commit
}

func (s scene) open(head forge.Repo, body string) forge.PullRequest {
	s.push(head, "two\n")
	p, err := s.forge.Open(s.Context(), s.repo, forge.NewPullRequest{Head: head, Branch: "belay/a#b", Base: "main", Title: "Title", Body: body})
	s.must(err)
	return p
}

func (s scene) wantOutcomes(want map[string]forge.Outcome) []forge.Status {
	s.Helper()
	statuses, err := s.forge.Statuses(s.Context(), s.repo, s.base)
	s.must(err)
	got := map[string]forge.Outcome{}
	for _, status := range statuses {
		got[status.Name] = status.Outcome
	}
	if !maps.Equal(got, want) {
		s.Fatalf("got %v, want %v", got, want)
	}
	return statuses
}

func TestNoTextRunsAQuickAction(t *testing.T) {
	s := newScene(t)
	issue, p := s.server.NewIssue(s.repo, forgetest.Writer, "Title", ""), s.open(s.repo, "/merge")
	s.server.Review(s.repo, p.Number, forgetest.Writer, "", forgetest.LineComment{Path: "a.txt", Line: 1, Body: "Why?"})
	comments, err := s.forge.Comments(t.Context(), s.repo, p.Number)
	s.must(err)
	for _, text := range []string{"/merge", "Done.\n\n/close", "\n  /MERGE now", "a\r\n/mer\rge\r\n", "```\n/close\n```"} {
		s.must(s.forge.SetBody(t.Context(), s.repo, p.Number, text))
		s.must(s.forge.Reply(t.Context(), s.repo, p.Number, forge.Comment{}, text))
		s.must(s.forge.Reply(t.Context(), s.repo, p.Number, comments[0], text))
		s.must(s.forge.CommentOnIssue(t.Context(), s.repo, issue, text))
	}
	if ran := s.server.QuickActions(); len(ran) > 0 {
		t.Errorf("GitLab has run %v", ran)
	}
	s.server.CommentOnPullRequest(s.repo, p.Number, forgetest.Writer, "/merge")
	if p, err = s.forge.PullRequest(t.Context(), s.repo, p.Number); err != nil || p.State != forge.Merged {
		t.Errorf("after a person's /merge: %+v, %v", p, err)
	}
}

func TestStatusesAreFoundWhereThePipelineRan(t *testing.T) {
	s := newScene(t)
	fork := s.server.Fork(s.repo, forgetest.Agent)
	p := s.open(fork, "")
	want := func(when string, ci forge.Repo, commit task.Commit) {
		t.Helper()
		got, err := s.forge.PullRequest(t.Context(), s.repo, p.Number)
		if err != nil || got.CI != ci || got.CICommit != commit {
			t.Errorf("%s: got %+v, %v; want %s at %s", when, got, err, ci, commit)
		}
	}
	job := gitlabmock.Job{Name: "test", Status: "failed"}
	s.server.RunPipeline(fork, p.Head, job)
	want("a fork's pipeline", fork, p.Head)
	want("merged results", s.repo, s.server.RunMergedResults(s.repo, p.Number, job))
	want("a push after them", fork, s.push(fork, "three\n"))
}

func TestJobs(t *testing.T) {
	s := newScene(t)
	s.server.RejectPipeline(s.repo, s.base, "jobs config should contain at least one visible job")
	if got := s.wantOutcomes(map[string]forge.Outcome{"pipeline": forge.Failed}); !strings.Contains(got[0].Description, "visible job") {
		t.Errorf("the rejected pipeline is %+v", got[0])
	}
	s.server.RunPipeline(s.repo, s.base, gitlabmock.Job{Name: "superseded", Status: "canceled"})
	s.server.SetStatus(s.repo, s.base, forge.Status{Name: "external", Outcome: forge.Failed, URL: "https://ci.example.com"}, "")
	failing := []gitlabmock.Job{{Name: "test", Status: "failed", FailureReason: "script_failure"}}
	s.server.RunPipeline(s.repo, s.base, []gitlabmock.Job{
		{Name: "retried", Status: "failed"},
		{Name: "retried", Status: "success"},
		{Name: "allowed", Status: "failed", AllowFailure: true},
		{Name: "optional", Status: "manual", AllowFailure: true},
		{Name: "blocking", Status: "manual"},
		{Name: "runner", Status: "failed", FailureReason: "runner_system_failure"},
		{Name: "hangs", Status: "failed", FailureReason: "job_execution_timeout"},
		{Name: "child", Status: "success", Child: failing},
		{Name: "allowed child", Status: "failed", AllowFailure: true, Child: failing},
	}...)
	s.wantOutcomes(map[string]forge.Outcome{
		"external": forge.Failed, "retried": forge.Passed, "allowed": forge.Passed, "optional": forge.Passed, "blocking": forge.Pending,
		"runner": forge.Broken, "hangs": forge.Failed, "child / test": forge.Failed, "allowed child / test": forge.Passed,
	})
	s.server.DisableCI(s.repo)
	s.wantOutcomes(nil)
}

func TestLogIsTheEndOfTheTrace(t *testing.T) {
	s := newScene(t)
	trace := strings.Repeat("0123456\n", forge.MaxLog/3) + "FAIL\n"
	s.server.RunPipeline(s.repo, s.base, gitlabmock.Job{Name: "test", Status: "failed", Trace: trace})
	log, err := s.forge.Log(t.Context(), s.repo, s.wantOutcomes(map[string]forge.Outcome{"test": forge.Failed})[0])
	if err != nil || log != trace[len(trace)-forge.MaxLog:] {
		t.Errorf("got %d bytes, %v", len(log), err)
	}
}

func TestComments(t *testing.T) {
	s := newScene(t)
	const bot = "project_7_bot_4ffca233"
	number := s.open(s.repo, "").Number
	s.server.SetMember(s.repo, bot, gitlabmock.Developer)
	s.server.Review(s.repo, number, forgetest.Writer, "Summary", forgetest.LineComment{Path: "a.txt", Line: 1, Body: "Line"})
	s.server.CommentInternally(s.repo, number, forgetest.Owner, "Internal")
	s.server.CommentOnPullRequest(s.repo, number, bot, "Coverage")
	s.server.Approve(s.repo, number, forgetest.Writer, "Good")
	all, err := s.forge.Comments(t.Context(), s.repo, number)
	s.must(err)
	s.server.Resolve(s.repo, number, all[0])
	all, err = s.forge.Comments(t.Context(), s.repo, number)
	s.must(err)
	var got []string
	for _, c := range all {
		got = append(got, fmt.Sprintf("%s review=%t resolved=%t approves=%t bot=%t", c.Body, c.Review == all[0].ID, c.Resolved, c.Approves, c.Author.Bot))
	}
	want := []string{
		"Line review=true resolved=true approves=false bot=false",
		"Summary review=true resolved=false approves=false bot=false",
		"Coverage review=false resolved=false approves=false bot=true",
		"Good review=false resolved=false approves=true bot=false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if want := s.server.URL() + "/owner/sub.group/app/-/merge_requests/1#note_" + all[0].ID; all[0].URL != want {
		t.Errorf("got the link %s, want %s", all[0].URL, want)
	}
}

func TestAReporterMayNotWrite(t *testing.T) {
	s := newScene(t)
	s.server.SetMember(s.repo, "reporter", gitlabmock.Reporter)
	for login, want := range map[string]bool{"reporter": false, "nobody": false, forgetest.Writer: true} {
		if got, err := s.forge.MayWrite(t.Context(), s.repo, forge.User{Login: login}); err != nil || got != want {
			t.Errorf("%s: got %t, %v", login, got, err)
		}
	}
}

func TestLabelledIssuesHaveTheVeryLabelAndAreNotConfidential(t *testing.T) {
	s := newScene(t)
	for _, label := range []string{"bug", "any", "any"} {
		s.server.Label(s.repo, s.server.NewIssue(s.repo, forgetest.Writer, "Title", ""), forgetest.Writer, label)
	}
	s.server.MakeConfidential(s.repo, 3)
	if got, err := s.forge.LabelledIssues(t.Context(), s.repo, "any"); err != nil || len(got) != 1 || got[0].Number != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLabellingMissesNoEdit(t *testing.T) {
	s := newScene(t)
	for name, c := range map[string]struct {
		comments int
		body     string
		editor   string
	}{
		"behind a ticked box":      {0, "- [x] item\n\nAnd more.", forgetest.Stranger},
		"behind too many comments": {forge.MaxItems, "New.", ""},
	} {
		number := s.server.NewIssue(s.repo, forgetest.Stranger, "Title", "- [ ] item")
		s.server.Label(s.repo, number, forgetest.Writer, "belay")
		for range c.comments {
			s.server.CommentOnIssue(s.repo, number, forgetest.Stranger, "Ping")
		}
		s.server.EditIssue(s.repo, number, forgetest.Stranger, "Title", c.body)
		if got, err := s.forge.Labelling(t.Context(), s.repo, number, "belay"); err != nil || len(got.Editors) != 1 || got.Editors[0].Login != c.editor {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFailureIsReportedAndNotRetried(t *testing.T) {
	for _, answer := range []struct {
		status int
		body   string
	}{{http.StatusBadGateway, ""}, {http.StatusOK, "null"}, {http.StatusOK, "<html>Sign in"}} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			if got := r.URL.EscapedPath(); got != "/gitlab/api/v4/projects/a%2Fb%2Fc" {
				t.Errorf("got a request for %s", got)
			}
			w.WriteHeader(answer.status)
			fmt.Fprint(w, answer.body)
		}))
		t.Cleanup(server.Close)
		home, _ := url.Parse(server.URL + "/gitlab")
		f, err := gitlab.Driver.New(gitlab.Driver.API(home), server.Client())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := f.Repository(t.Context(), "a/b/c"); !forge.HasStatus(err, answer.status) || calls.Load() != 1 {
			t.Errorf("%v: got %v after %d calls", answer, err, calls.Load())
		}
	}
}
