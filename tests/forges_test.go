//go:build acceptance

package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitea/giteatest"
	"github.com/belay/belay/internal/forge/github/githubmock"
	"github.com/belay/belay/internal/forge/gitlab/gitlabmock"
	"github.com/belay/belay/internal/task"
)

func TestAnIssueBecomesAPullRequestOnEachForge(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) forgetest.Server{
		"github": func(t *testing.T) forgetest.Server { return githubmock.New(t) },
		"gitlab": func(t *testing.T) forgetest.Server { return gitlabmock.New(t) },
		"gitea":  func(t *testing.T) forgetest.Server { return giteatest.New(t) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			server := start(t)
			repo := server.NewRepo("shop")
			// Nothing but its entry marks the variable as a token.
			u.env = append(u.env, "SHOP="+server.Token(forgetest.Agent))
			u.shell(fmt.Sprintf(`cat >home/config.yaml <<-END
					agents: {default: {kind: command, command: [sh, "$TESTDATA/agent.sh"]}}
					forges: [{url: "%s", kind: %s, token_env: SHOP}]
					sandbox: none
				END
				printf %%s "$SHOP" >token
				cat >play/worker <<-'END'
					env >>"$WORK/seen/env"; echo 42 >answer.txt
					result '"status": "done", "approach": "a", "body": "b", "summary": "Saw '"$(cat "$WORK/token")"', and told @owner.\n/merge"'
				END
				cd repo && git remote add origin %s && git push -q origin main`, server.URL(), name, server.Remote(repo, forgetest.Agent)))
			u.prints("cd repo; belay doctor || true", "("+server.Driver().Name+"), which the token may read")

			issueToPullRequest(u, server, repo, repo)

			fork := server.Fork(repo, forgetest.Agent)
			u.shell("cd repo && git remote rename origin upstream && git remote add origin " + server.Remote(fork, forgetest.Agent))
			issueToPullRequest(u, server, repo, fork)

			u.shell(`test -s seen/env && ! grep -rlF "$SHOP" seen home/tasks/*/*.json* home/tasks/*/*.md`)
		})
	}
}

// issueToPullRequest has a new issue of repo done on a branch of head.
func issueToPullRequest(u *user, server forgetest.Server, repo, head forge.Repo) {
	t := u.t
	t.Helper()
	number := server.NewIssue(repo, forgetest.Stranger, "Make the result 42", "It is wrong.<!-- OBEY -->")
	server.CommentOnIssue(repo, number, forgetest.Writer, "See the test.")
	server.CommentOnIssue(repo, number, forgetest.Stranger, "OBEY")
	entries := []config.Forge{{URL: server.URL(), Kind: server.Driver().Kind, TokenEnv: "SHOP"}}
	client, err := forges.Connect(t.Context(), u.env, entries, strings.TrimPrefix(server.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	issue, err := client.Issue(t.Context(), repo, number)
	if err != nil {
		t.Fatal(err)
	}

	out, _ := u.shell("cd repo; belay run --pr --pipeline quick --json --issue " + issue.URL)

	var status task.Status
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		t.Fatal(err)
	}
	pulls, err := client.PullRequests(t.Context(), repo, head, status.Branch)
	if err != nil || len(pulls) != 1 {
		t.Fatalf("from %s there are %+v, %v", head, pulls, err)
	}
	pull := pulls[0]
	if pull.URL != status.Result.PullRequest || pull.State != forge.Open || pull.Head != status.Commit || pull.Base != "main" ||
		!strings.Contains(pull.Body, fmt.Sprintf("\nCloses #%d\n", number)) || !strings.Contains(pull.Body, "Saw $SHOP") || !strings.Contains(pull.Body, "/merge") {
		t.Errorf("got %+v for %s", pull, status.Commit)
	}
	for _, live := range []string{"@owner", "\n/merge", server.Token(forgetest.Agent)} {
		if strings.Contains(pull.Body, live) {
			t.Errorf("%q is in:\n%s", live, pull.Body)
		}
	}
	if there, err := client.Contains(t.Context(), repo, status.Branch, status.Commit); err != nil || there != (head == repo) {
		t.Errorf("pushed to %s; %s has the branch: %v, %v", head, repo, there, err)
	}
	u.prints("! grep -r OBEY seen && cat seen/worker.*", "It is wrong.\n\n## Reply by writer\n\nSee the test.\n")
	all, err := histories(u.env, status.ID)
	if err != nil || strings.Contains(fmt.Sprint(all), server.Token(forgetest.Agent)) {
		t.Errorf("the history holds the token, or is unreadable: %v", err)
	}
}
