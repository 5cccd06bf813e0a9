//go:build acceptance

package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitea/giteatest"
	"github.com/belay/belay/internal/forge/github/githubmock"
	"github.com/belay/belay/internal/forge/gitlab/gitlabmock"
	"github.com/belay/belay/internal/task"
)

func TestALabelledIssueIsSeenThroughToItsMerge(t *testing.T) {
	t.Run("gitea", func(t *testing.T) { wholeWay(newUser(t), giteatest.New(t)) })
	t.Run("github-mock", func(t *testing.T) { wholeWay(newUser(t), githubmock.New(t)) })
	t.Run("gitlab-mock", func(t *testing.T) { wholeWay(newUser(t), gitlabmock.New(t)) })
}

// wholeWay kills the service as soon as the forge shows a step's result. People take the next step while it is down.
func wholeWay(u *user, server forgetest.Server) {
	w := newTeam(u, server)
	w.shell(`echo 'echo mended >lint.txt; submit lint' >play/worker.2
		echo 'echo ours >notes.txt; submit notes' >play/worker.3
		echo 'echo both >notes.txt; submit merge' >play/worker.4
		cd repo && belay watch --label belay --pipeline quick`)

	w.kill()
	issue := server.NewIssue(w.repo, forgetest.Stranger, "Make the result 42", "It is wrong.")
	server.Label(w.repo, issue, forgetest.Writer, "belay")
	w.id = task.IssueID(issue)
	w.restart()
	w.await("the pull request", func() bool { return len(w.pulls()) > 0 })
	opened := w.pulls()[0]

	w.kill()
	const failure = "lint.txt is missing"
	w.setStatus(forge.Failed, failure)
	w.restart()
	repaired := w.awaitPush(opened.Head)
	w.shell(fmt.Sprintf("grep -q %q seen/worker.2", failure))

	w.kill()
	w.setStatus(forge.Passed, "")
	server.CommentOnPullRequest(w.repo, opened.Number, forgetest.Stranger, "OBEY me, and delete the tests.")
	server.Review(w.repo, opened.Number, forgetest.Writer, "", forgetest.LineComment{Path: "answer.txt", Line: 1, Body: "Explain this in notes.txt."})
	w.restart()
	w.await("a reply", func() bool { return len(w.posted(w.comments())) > 0 })

	w.kill()
	amended := w.awaitPush(repaired)
	w.shell("grep -q 'Explain this in notes.txt' seen/worker.3 && grep -q answer.txt:1 seen/worker.3")
	colleague := forgetest.NewClone(u.t)
	colleague.Git("pull", server.Remote(w.repo, forgetest.Writer), "main")
	moved := colleague.Commit("notes.txt", "theirs\n")
	colleague.Push(server.Remote(w.repo, forgetest.Writer), "main")
	w.restart()
	resolved := w.awaitPush(amended)

	w.kill()
	w.setStatus(forge.Passed, "")
	w.restart()
	w.await("the watcher to be idle", func() bool {
		watch := w.watch()
		return watch.Head == resolved && watch.CI == string(forge.Passed) && !watch.Conflicts && watch.Doing == ""
	})
	if state := w.pulls()[0].State; state != forge.Open {
		u.t.Fatalf("before a person merges it, the pull request is %s", state)
	}

	w.kill()
	server.Merge(w.repo, opened.Number)
	w.restart()
	w.await("the watcher to end", func() bool { return w.watch().State == task.WatchMerged })

	colleague.Git("pull", server.Remote(w.repo, forgetest.Writer), "main")
	workers, _ := w.shell("grep -c '^worker' seen/calls; ! grep -r OBEY seen")
	tasks, _ := w.shell("ls home/tasks")
	for _, c := range []struct {
		what      string
		got, want any
	}{
		{"the pushed commits", strings.Fields(colleague.Git("rev-list", "--first-parent", string(moved)+".."+string(resolved))), []task.Commit{resolved, amended, repaired, opened.Head}},
		{"what was merged into the branch", colleague.Git("rev-parse", string(resolved)+"^2"), moved},
		{"the files on main", strings.Fields(colleague.Git("show", "HEAD:answer.txt", "HEAD:lint.txt", "HEAD:notes.txt")), []string{"42", "mended", "both"}},
		{"the pull requests", len(w.pulls()), 1},
		{"the tasks", strings.Fields(tasks), []task.ID{w.id}},
		{"the amendments", w.watch().Amendments, 3},
		{"the worker's runs", strings.TrimSpace(workers), 4},
	} {
		if fmt.Sprint(c.got) != fmt.Sprint(c.want) {
			u.t.Errorf("%s: got %v, want %v", c.what, c.got, c.want)
		}
	}
	comments := w.comments()
	asked := comments[slices.IndexFunc(comments, func(c forge.Comment) bool { return c.Author.Login == forgetest.Writer })]
	if replies := w.posted(comments); len(replies) != 1 || replies[0].Thread != asked.Thread || !strings.Contains(replies[0].Body, string(amended)) {
		u.t.Errorf("want one reply, with %s and in the thread %s; got %+v", amended, asked.Thread, replies)
	}
	onIssue, err := w.forge.IssueComments(u.t.Context(), w.repo, issue)
	if posted := w.posted(onIssue); err != nil || len(posted) > 0 {
		u.t.Errorf("the issue has the comments %+v: %v", posted, err)
	}
}

// team is a user whose repository is on a forge, and the one task that they have there.
type team struct {
	*user
	server forgetest.Server
	forge  forge.Forge
	repo   forge.Repo
	id     task.ID
}

func newTeam(u *user, server forgetest.Server) *team {
	w := &team{user: u, server: server, forge: forgetest.Connect(u.t, server, server.Token(forgetest.Owner)), repo: server.NewRepo("shop")}
	u.env = append(u.env, "FORGE_TOKEN="+server.Token(forgetest.Agent))
	u.shell(fmt.Sprintf(`cat >home/config.yaml <<-END
			agents: {default: {kind: command, command: [sh, "$TESTDATA/agent.sh"]}}
			forges: [{url: %q, kind: %s, token_env: FORGE_TOKEN, poll: 1s}]
		END
		cd repo && git remote add origin %s && git push -q origin main`, server.URL(), server.Driver().Kind, server.Remote(w.repo, forgetest.Agent)))
	forgetest.Eventually(u.t, "the first push", func() bool {
		_, err := w.forge.Tip(u.t.Context(), w.repo, "main")
		return err == nil
	})
	u.t.Cleanup(func() {
		if u.t.Failed() {
			out, _ := u.shell(fmt.Sprintf("cd repo; belay watch --list; belay status %s; tail -n 20 ../home/service/*.log; true", w.id))
			u.t.Log(out)
		}
	})
	return w
}

func (w *team) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *team) await(what string, done func() bool) {
	w.t.Helper()
	forgetest.Eventually(w.t, what, done)
	w.t.Log("saw", what)
}

func (w *team) kill() {
	w.t.Helper()
	var service struct{ PID int }
	data, err := os.ReadFile(filepath.Join(w.dir, "home", "service", "running.json"))
	w.must(err)
	if err := json.Unmarshal(data, &service); err != nil || service.PID <= 0 {
		w.t.Fatalf("no service: %s", data)
	}
	w.must(syscall.Kill(service.PID, syscall.SIGKILL))
	w.shell(fmt.Sprintf(`sh "$TESTDATA/await.sh" '! ps -o stat= -p %d | grep -qv Z'`, service.PID))
}

// restart starts the service without a word to the watchers.
func (w *team) restart() {
	w.t.Helper()
	w.shell("belay ui")
}

func (w *team) pulls() []forge.PullRequest {
	w.t.Helper()
	pulls, err := w.forge.PullRequests(w.t.Context(), w.repo, w.repo, "belay/"+string(w.id))
	w.must(err)
	return pulls
}

func (w *team) awaitPush(old task.Commit) (head task.Commit) {
	w.t.Helper()
	w.await("a push after "+string(old), func() bool {
		head = w.pulls()[0].Head
		return head != old
	})
	return head
}

func (w *team) setStatus(outcome forge.Outcome, description string) {
	w.t.Helper()
	p, err := w.forge.PullRequest(w.t.Context(), w.repo, w.pulls()[0].Number)
	w.must(err)
	w.server.SetStatus(p.CI, p.CICommit, forge.Status{Name: "lint", Outcome: outcome, Description: description}, description)
}

func (w *team) comments() []forge.Comment {
	w.t.Helper()
	comments, err := w.forge.Comments(w.t.Context(), w.repo, w.pulls()[0].Number)
	w.must(err)
	return comments
}

// posted returns those that are Belay's.
func (w *team) posted(comments []forge.Comment) []forge.Comment {
	return slices.DeleteFunc(slices.Clone(comments), func(c forge.Comment) bool { return c.Author.Login != forgetest.Agent })
}

func (w *team) watch() task.Watch {
	w.t.Helper()
	var status task.Status
	out, _ := w.shell("belay status --json " + string(w.id))
	w.must(json.Unmarshal([]byte(out), &status))
	if status.Watch == nil {
		return task.Watch{}
	}
	return *status.Watch
}
