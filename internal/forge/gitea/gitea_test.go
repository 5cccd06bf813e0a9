//go:build acceptance

package gitea_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitea/giteatest"
)

const owner, agent, writer, stranger = forgetest.Owner, forgetest.Agent, forgetest.Writer, forgetest.Stranger

type object = giteatest.Object

func TestConform(t *testing.T) { forgetest.Conform(t, giteatest.New(t)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makePrivate(s *giteatest.Server, repo forge.Repo) {
	s.Call(owner, fmt.Sprintf("PATCH /repos/%s", repo), object{"private": true}, nil)
	s.Call(owner, fmt.Sprintf("PUT /repos/%s/collaborators/%s", repo, stranger), object{"permission": "read"}, nil)
}

func TestWritersOfAnOrganisation(t *testing.T) {
	s := giteatest.New(t)
	s.Call(owner, "POST /orgs", object{"username": "acme"}, nil)
	s.Call(owner, "POST /orgs/acme/repos", object{"name": "code", "private": true}, nil)
	addTeam := func(access string, members ...string) {
		var team struct{ ID int }
		s.Call(owner, "POST /orgs/acme/teams", object{"name": access, "permission": "read", "includes_all_repositories": true, "units_map": object{"repo.code": access, "repo.pulls": access, "repo.issues": "read"}}, &team)
		for _, member := range members {
			s.Call(owner, fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, member), nil, nil)
		}
	}
	expect := func(token string, want ...string) {
		t.Helper()
		var got []string
		for _, login := range []string{owner, agent, writer, stranger} {
			may, err := forgetest.Connect(t, s, token).MayWrite(t.Context(), "acme/code", forge.User{Login: login})
			check(t, err)
			if may {
				got = append(got, login)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the writers are %q, want %q", got, want)
		}
	}
	addTeam("write", agent, writer)
	expect(s.Token(agent), owner, agent, writer)

	addTeam("read", stranger)
	expect(s.NewToken(agent, "write:repository", "read:user", "read:organization"), owner, agent, writer)
	expect(s.Token(owner), owner, agent, writer)
	if may, err := forgetest.Connect(t, s, s.Token(agent)).MayWrite(t.Context(), "acme/code", forge.User{Login: stranger}); may || err != nil {
		t.Errorf("without read:organization, whether a reader may write = %t, %v", may, err)
	}

	if me, err := forgetest.Connect(t, s, s.NewToken(agent, "write:repository")).Me(t.Context()); me != (forge.User{}) || err != nil {
		t.Errorf("without read:user, Me = %+v, %v", me, err)
	}
}

func TestLabellingWithoutHistory(t *testing.T) {
	s := giteatest.New(t)
	repo := s.NewRepo("private")
	makePrivate(s, repo)
	edit := func(by string) func(int) { return func(n int) { s.EditIssue(repo, n, by, "Title", "New.") } }
	comment := func(by string) func(int) { return func(n int) { s.CommentOnIssue(repo, n, by, "Thanks.") } }
	cases := []struct {
		name, author string
		acts         []func(int)
		edited       bool
	}{
		{"nothing", stranger, nil, false},
		{"a writer's comment", stranger, []func(int){comment(writer)}, false},
		{"an edit", stranger, []func(int){edit(stranger)}, true},
		{"an edit behind a comment", stranger, []func(int){edit(stranger), comment(stranger)}, true},
		{"an edit that Belay has reported", stranger, []func(int){edit(stranger), comment(agent), comment(writer)}, true},
		{"an edit of a writer's issue", writer, []func(int){edit(writer), comment(stranger)}, false},
	}
	for _, c := range cases {
		s.Label(repo, s.NewIssue(repo, c.author, "Title", "Body."), writer, "belay")
	}
	later := time.Now().Add(2 * time.Second)
	forgetest.Eventually(t, "Gitea's clock to move on", func() bool { return time.Now().After(later) })
	for i, c := range cases {
		for _, act := range c.acts {
			act(i + 1)
		}
		got, err := forgetest.Connect(t, s, s.Token(agent)).Labelling(t.Context(), repo, i+1, "belay")
		check(t, err)
		if got.By.Login != writer || slices.Contains(got.Editors, forge.User{}) != c.edited {
			t.Errorf("after %s: %+v", c.name, got)
		}
	}
}

func TestJobLogs(t *testing.T) {
	s := giteatest.New(t)
	clone := forgetest.NewClone(t)
	check(t, os.MkdirAll(filepath.Join(clone.Dir, ".gitea/workflows"), 0o755))
	commit := clone.Commit(".gitea/workflows/ci.yml", "name: ci\non: push\njobs:\n  a: {runs-on: test, steps: [{run: x}]}\n  b: {runs-on: test, steps: [{run: x}]}\n")
	// Only in the server's first run are a link's numbers ids too.
	for _, c := range []struct {
		name, reader    string
		private, hasLog bool
	}{
		{"first", agent, true, true},
		{"public", agent, false, true},
		{"owned", owner, true, true},
		{"closed", agent, true, false},
	} {
		repo := s.NewRepo(c.name)
		if c.private {
			makePrivate(s, repo)
		}
		clone.Push(s.Remote(repo, owner), "main")
		s.RunJob(repo, "RESULT_CANCELLED", "stopped")
		s.RunJob(repo, "RESULT_FAILURE", "failed in "+c.name)

		f := forgetest.Connect(t, s, s.Token(c.reader))
		statuses, err := f.Statuses(t.Context(), repo, commit)
		check(t, err)
		if len(statuses) != 2 || statuses[0].Outcome != forge.Broken || statuses[1].Outcome != forge.Failed || statuses[1].URL != fmt.Sprintf("%s/%s/actions/runs/1/jobs/1", s.URL(), repo) {
			t.Fatalf("%s: the statuses are %+v", c.name, statuses)
		}
		log, err := f.Log(t.Context(), repo, statuses[1])
		check(t, err)
		if c.hasLog && !strings.Contains(log, "failed in "+c.name) || !c.hasLog && log != "" {
			t.Errorf("%s: the log is %q", c.name, log)
		}
	}
}

func TestReviewsAndAMovingBase(t *testing.T) {
	s := giteatest.New(t)
	repo, clone, ctx := s.NewRepo("code"), forgetest.NewClone(t), t.Context()
	f, remote := forgetest.Connect(t, s, s.Token(agent)), s.Remote(repo, agent)
	base := clone.Commit("a.txt", "one\ntwo\n")
	clone.Push(remote, "main")
	clone.Commit("a.txt", "one\n2\n3\n")
	clone.Push(remote, "topic")
	var p forge.PullRequest
	forgetest.Eventually(t, "a pull request", func() bool {
		var err error
		p, err = f.Open(ctx, repo, forge.NewPullRequest{Head: repo, Branch: "topic", Base: "main", Title: "Topic"})
		return err == nil
	})
	review := func(by string, r object) {
		s.Call(by, fmt.Sprintf("POST /repos/%s/pulls/%d/reviews", repo, p.Number), r, nil)
	}
	read := func() ([]forge.Comment, []string) {
		comments, err := f.Comments(ctx, repo, p.Number)
		check(t, err)
		var lines []string
		for _, c := range comments {
			lines = append(lines, fmt.Sprintf("%s|%s|%t|%t", c.Body, c.Thread, c.Approves, c.Resolved))
		}
		return comments, slices.Sorted(slices.Values(lines))
	}
	review(writer, object{"event": "REQUEST_CHANGES", "body": "No", "comments": []object{{"path": "a.txt", "old_position": 2, "body": "Old"}, {"path": "a.txt", "new_position": 3, "body": "New"}}})
	review(owner, object{"event": "APPROVED", "body": "Yes"})
	clone.Git("rm", "a.txt")
	clone.Commit("b.txt", "elsewhere\n")
	clone.Push(remote, "topic")
	comments, _ := read()
	for _, c := range comments {
		if c.Thread != "" {
			check(t, f.Reply(ctx, repo, p.Number, c, "Re "+c.Body))
		}
	}
	review(agent, object{"event": "PENDING", "body": "Draft", "comments": []object{{"path": "b.txt", "new_position": 1, "body": "Draft"}}})
	check(t, f.Reply(ctx, repo, p.Number, forge.Comment{Thread: "3:a.txt"}, "Beside a draft"))
	s.Call(owner, fmt.Sprintf("POST /repos/%s/pulls/%d/reviews/2/dismissals", repo, p.Number), object{}, nil)
	_, got := read()
	want := []string{
		"Beside a draft||false|false", "New|3:a.txt|false|false", "No||false|false", "Old|-2:a.txt|false|false",
		"Re New|3:a.txt|false|false", "Re Old|-2:a.txt|false|false", "Yes||true|true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("comments (-want +got):\n%s", diff)
	}

	// Each push has Gitea check again, and call it not mergeable meanwhile.
	clone.Git("checkout", "--detach", string(base))
	for i := range 3 {
		clone.Commit("c.txt", fmt.Sprintln(i))
		clone.Push(remote, "main")
		for range 5 {
			if p, err := f.PullRequest(ctx, repo, p.Number); p.Conflicts || err != nil {
				t.Fatalf("after a harmless push to the base: %+v, %v", p, err)
			}
		}
	}
}
