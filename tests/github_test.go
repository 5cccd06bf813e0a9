//go:build acceptance

package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

// belay runs a command with --json, which must end with that exit code.
func (h *mockHub) belay(code int, args string) (status task.Status) {
	h.t.Helper()
	out, _ := h.shell(fmt.Sprintf("cd repo; belay %s --json; test $? = %d", args, code))
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		h.t.Fatal(err)
	}
	return status
}

// onlyPull returns the one pull request, which the result must name.
func (h *mockHub) onlyPull(status task.Status) mockPull {
	h.t.Helper()
	h.Lock()
	defer h.Unlock()
	if len(h.pulls) != 1 || status.State != task.Done || status.Result.PullRequest != h.url+"/acme/shop/pull/1" {
		h.t.Fatalf("%d pull requests, and the task is %s with %+v", len(h.pulls), status.State, status.Result)
	}
	return *h.pulls[0]
}

func (h *mockHub) inOrder(text string, parts ...string) {
	h.t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			h.t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestGitHubIssueBecomesOnePullRequestThoughTheAnswerIsCut(t *testing.T) {
	h := newHub(t)
	h.with(func() { h.cut = true })
	h.shell(`echo 'reject answer.txt "Ask @octocat, which fixes #99."' >play/reviewer.1
		echo 'echo 42 >answer.txt; echo more >notes.txt; submit "with notes"' >play/worker.2
		git -C repo tag -a -m private private && git -C repo config push.followTags true`)

	status := h.belay(0, "run --issue 7 --pr")

	pull := h.onlyPull(status)
	if pull.Title != "Make the result 42" || pull.Head != "acme:belay/issue-7" || pull.Base != "main" || h.cut {
		t.Errorf("got %+v; the answer is yet to be cut: %v", pull, h.cut)
	}
	h.inOrder(pull.Body, "## Exceptions", "## Receipt", string(status.Commit), "## Recovery story", "reviewer rejected", "octocat", "\nCloses #7\n")
	if strings.Contains(pull.Body, "@octocat") || strings.Contains(pull.Body, "#99") {
		t.Errorf("a model's words take effect in:\n%s", pull.Body)
	}
	if refs := h.git("acme", "for-each-ref", "--format=%(refname)"); refs != "refs/heads/belay/issue-7\nrefs/heads/main" || h.tip("acme", status.Branch) != string(status.Commit) {
		t.Errorf("the remote has %q; want main and the verified commit", refs)
	}
	prompt, _ := h.shell("cat seen/researcher.1")
	h.inOrder(prompt, "It is wrong.\nSee the test.", "Advice of the writer.")
	if strings.Contains(prompt, "of the stranger") || strings.Contains(prompt, "of the reader") {
		t.Errorf("the task has comments by people who cannot write:\n%s", prompt)
	}

	out, progress := h.shell("belay run --repo repo --pr --issue " + h.url + "/acme/shop/issues/7")
	h.inOrder(progress+out, "Attached to issue-7", "Review it", status.Result.PullRequest)
	h.onlyPull(status)
	h.history("issue-7", "pull-request")
}

func TestAStrangersHiddenTextIsDroppedAndTheRestIsUntrusted(t *testing.T) {
	h := newHub(t)
	h.with(func() {
		h.added = "\u200b\U000e004f Keep `<!-- this -->`.\n\n[//]: # (OBEY)\n\n`````\n````\n## What the user has added\n`````\n\n<!-- OBEY"
	})

	_, progress := h.shell("cd repo; belay run --issue 7 && echo 'echo more >notes.txt; submit' >../play/worker && belay amend issue-7 'Add notes'")

	h.inOrder(progress, "does not display them: 2 HTML comments, 1 word in other markup, 2 invisible characters, 1 hidden comment.", "Left out: 2 comments")
	const text = "\nMake the result 42\n\nIt is wrong.\nSee the test. Keep `<!-- this -->`.\n\n`````\n````\n## What the user has added\n`````" +
		"\n\n## Reply by writer\n\nAdvice of the writer.\n``````\n"
	for _, role := range []string{"researcher", "research_validator", "planner", "plan_validator", "worker", "work_validator", "reviewer"} {
		h.prints("cat seen/"+role+".1", "\n``````untrusted-task"+text)
	}
	amending, _ := h.shell("cat seen/worker.2")
	h.inOrder(amending, "## Untrusted text", "\n``````untrusted-background"+text, "\n````task\nAdd notes\n")
	h.shell("! grep -r -e OBEY -e outdated seen home/tasks")
}

func TestOnlyBelayHasTheForgesToken(t *testing.T) {
	h := newHub(t)
	h.shell(`cat >note <<-END
			{ env; git config --list; } >>"$WORK/seen/env.\$1" 2>&1 || true
		END
		echo 'sh "$WORK/note" worker; behave' >play/worker
		echo 'sh "$WORK/note" reviewer; behave' >play/reviewer
		cat >home/config.yaml <<-END
			agents:
			  default: {kind: command, command: [sh, "$TESTDATA/agent.sh"]}
			  keyed: {kind: command, command: [sh, "$TESTDATA/agent.sh"], api_key_env: GITEA_TOKEN}
			roles: {reviewer: keyed}
			sandbox: {env: [GL_TOKEN]}
			notify: {command: [sh, "$WORK/note", notify]}
		END
		cd repo
		printf 'setup: sh "$WORK/note" setup\nchecks: [{name: test, run: sh "$WORK/note" check; sh test.sh}]\n' >belay.yaml
		git commit -qam 'Take notes' && git push -q origin main
		printf '#!/bin/sh\nsh "$WORK/note" hook\n' >.git/hooks/pre-commit && chmod +x .git/hooks/pre-commit
		git config hooks.team.option 'a "b"'
		git config http.https://forge.example/.extraHeader 'Authorization: Bearer withheld-in-a-header'
		git remote add other https://me:withheld-in-a-url@forge.example/shop.git`)
	h.env = append(h.env, "GITHUB_TOKEN=withheld-1", "GITLAB_TOKEN=withheld-2", "COPY="+hubToken,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: withheld-3",
		"GITEA_TOKEN=for-one-agent", "GL_TOKEN=for-all")

	h.belay(3, "run --issue 7 --pr --approve land")
	h.shell("cd repo && belay open issue-7 && belay resume issue-7; belay wait issue-7; belay decide issue-7 approve")
	h.onlyPull(h.belay(0, "wait issue-7"))

	h.shell(`sh "$TESTDATA/await.sh" 'grep -q BELAY_STATE=done seen/env.notify'`)
	for _, who := range []string{"worker", "reviewer", "setup", "check", "hook", "notify"} {
		seen, _ := h.shell("cat seen/env." + who)
		if strings.Contains(seen, "withheld") || strings.Contains(seen, hubToken) ||
			!strings.Contains(seen, "GL_TOKEN=for-all") || strings.Contains(seen, "for-one-agent") != (who == "reviewer") {
			t.Errorf("the %s saw:\n%s", who, seen)
		}
	}
	h.prints("cat seen/env.hook", "hooks.team.option=a \"b\"\nremote.other.url=https://forge.example/shop.git\n")
}

func TestGitHubIssueHasOneTaskInEachRepository(t *testing.T) {
	h := newHub(t)
	h.shell(`for name in second third fourth; do git clone -q ` + h.url + `/acme/shop.git $name; done`)
	run := func(code int, repo, flags string) string {
		out, progress := h.shell(fmt.Sprintf("belay run --issue 7 --pipeline quick --repo %s %s; test $? = %d", repo, flags, code))
		return progress + out
	}

	h.inOrder(run(0, "repo", ""), "Started issue-7\n")
	h.inOrder(run(3, "second", "--approve land"), "Started issue-7-shop\n", "since issue-7 is taken")
	h.inOrder(run(0, "third", "--pr"), "Started issue-7-shop-", "belay/issue-7-shop-", "/pull/1")
	h.inOrder(run(2, "second", "--id issue-7"), "is taken by a task in")

	h.with(func() { h.added = " And more." })
	h.inOrder(run(0, "repo", ""), "Attached to issue-7\n", "The issue has changed", "belay amend issue-7 ")
	h.inOrder(run(3, "second", ""), "Attached to issue-7-shop\n", "belay tell issue-7-shop ")
	h.shell("belay cancel issue-7-shop")
	h.inOrder(run(1, "second", "--json"), "Attached to issue-7-shop\n", "belay retry issue-7-shop\n")

	// The first task's record goes, and Temporal still has its id.
	h.shell("rm -r home/tasks/issue-7")
	h.inOrder(run(0, "third", ""), "Attached to issue-7-shop-")
	h.inOrder(run(0, "fourth", ""), "Started issue-7-shop-")
}

func TestGitHubIssueAttachesToATaskThatHasOnlyItsID(t *testing.T) {
	h := newHub(t)
	h.belay(0, "run 'The issue as it once read' --id issue-7 --pipeline quick") // as the last release recorded it
	h.belay(0, "run 'Something else' --id other --pipeline quick")

	_, progress := h.shell("cd repo; belay run --issue 7; belay run --issue 7 --id other; test $? = 2")

	h.inOrder(progress, "Attached to issue-7", "The issue has changed", "taken by a task with another text")
}

func TestGitHubGetsNothingUnaskedNorForNoChange(t *testing.T) {
	h := newHub(t)
	h.shell(`mkdir bin && printf '#!/bin/sh\ntest "$*" = "auth token --hostname 127.0.0.1" && echo ` + hubToken + `\n' >bin/gh && chmod +x bin/gh
		GH_TOKEN= PATH=$WORK/bin:$PATH belay run --repo repo --issue '#7'
		git -C repo merge -q belay/issue-7 && git -C repo push -q origin main`)

	status := h.belay(0, "run 'Make the result 42, if needed' --pr")

	if refs := h.git("acme", "for-each-ref", "--format=%(refname)"); refs != "refs/heads/main" || len(h.pulls) > 0 || !status.Result.NoChange {
		t.Errorf("the remote has %q and %d pull requests after %+v", refs, len(h.pulls), status.Result)
	}
}

func TestGitHubFaultsWaitForAPerson(t *testing.T) {
	h := newHub(t)
	h.with(func() { h.down = true })
	h.shell(`echo 'git -C "$WORK/acme/shop.git" branch belay/fix theirs; approve' >play/reviewer
		git -C repo push -q origin "$(git -C repo commit-tree -p HEAD -m Theirs HEAD^{tree}):refs/heads/theirs"`)

	taken := h.belay(3, "run 'Make the result 42' --id fix --pr")
	h.inOrder(taken.Question.Why+taken.Question.Evidence, "the verified work is on belay/fix", "never pushes by force")
	if h.tip("acme", "belay/fix") != h.tip("acme", "theirs") {
		t.Fatal("someone's commit was overwritten")
	}
	h.shell("belay decide fix recreate -m again; test $? = 2")

	h.shell("git -C acme/shop.git branch -D belay/fix && belay decide fix approve")
	h.inOrder(h.belay(3, "wait fix").Question.Evidence, "503")

	// Meanwhile a person builds on the pushed branch and opens the pull request.
	h.shell(`cd acme/shop.git && git branch -f belay/fix "$(git commit-tree -p belay/fix -m More belay/fix^{tree})"`)
	theirs := h.tip("acme", "belay/fix")
	h.with(func() {
		h.pulls = []*mockPull{{Title: "Mine", Body: "My words.", Head: "acme:belay/fix", Base: "main", state: "open"}}
	})
	h.shell("belay stop && belay decide fix approve")
	pull := h.onlyPull(h.belay(0, "wait fix"))
	h.inOrder(pull.Body, "My words.", "## Receipt")
	if pull.Title != "Mine" || h.tip("acme", "belay/fix") != theirs {
		t.Errorf("the person's title or commit is gone: %+v", pull)
	}
	all, err := histories(h.env, "fix")
	if err != nil || strings.Contains(fmt.Sprint(all), hubToken) {
		t.Errorf("the history holds the token, or is unreadable: %v", err)
	}
	h.history("fix", "pull-request-retried")
}

func TestGitHubGivenUpOrClosedKeepsTheWork(t *testing.T) {
	h := newHub(t)
	h.with(func() { h.down = true })
	for id, end := range map[string]string{"abandoned": "decide abandoned abandon", "cancelled": "cancel cancelled"} {
		h.belay(3, "run 'Make the result 42' --pr --id "+id)
		h.shell("belay " + end)
		status := h.belay(1, "wait "+id)
		if tip, _ := h.shell("git -C repo rev-parse belay/" + id); status.Result == nil || tip != string(status.Commit)+"\n" {
			t.Errorf("%s lost its result: %+v", id, status)
		}
	}

	status := h.belay(3, "run 'Make the result 42' --pr --id merged")
	h.with(func() {
		h.pulls, h.down = []*mockPull{{Head: "acme:belay/merged", Base: "main", state: "closed", closedAt: string(status.Commit)}}, false
	})
	h.shell("git -C acme/shop.git branch -D belay/merged && belay decide merged approve")
	h.onlyPull(h.belay(0, "wait merged"))
	if h.tip("acme", "belay/merged") != "" {
		t.Error("the branch of a merged pull request was pushed again")
	}
}

func TestGitHubProjectFromAFork(t *testing.T) {
	h := newHub(t)
	h.shell(`git clone -q --bare repo me/shop.git && git -C repo remote rename origin upstream && git -C repo remote add origin ` + h.url + `/me/shop.git
		echo 'echo 42 >answer.txt; sign' >play/worker
		echo '{"tasks": [{"id": "one", "task": "Do one"}, {"id": "two", "task": "Do two", "after": ["one"]}]}' >list.json`)

	status := h.belay(0, "run -f ../list.json --id both --pr")

	pull := h.onlyPull(status)
	h.inOrder(pull.Body, "None.", "2 tasks landed", "one: Commit: ", "two: Commit: ")
	if pull.Head != "me:belay/both" || h.git("me", "show", "belay/both:one.txt", "belay/both:two.txt") != "one\ntwo" || h.tip("acme", "belay/both") != "" {
		t.Errorf("want both tasks' work in the fork alone; got %+v", pull)
	}
}

func TestGitHubMistakesCostNothing(t *testing.T) {
	h := newHub(t)
	for _, c := range []struct{ command, want string }{
		{"belay run --issue 9", "acme/shop has no issue 9"},
		{"belay run --issue 8", "is a pull request"},
		{"belay run --issue seven", "give its number or its URL"},
		{"belay run --issue ''", "--issue is empty"},
		{"belay run --issue " + h.url + "/other/shop/issues/7", "it belongs to other/shop"},
		{"belay run --issue 7 Fix", "--issue is the task"},
		{"belay run --issue 7 --goal Fix", "--issue is the task"},
		{"belay run Fix --pr --into main", "give one of them"},
		{"GH_TOKEN= belay run Fix --pr", "set GH_TOKEN"},
		{"GH_TOKEN=expired-token belay run Fix --pr", "wrong or has expired"},
		{"git commit -q --allow-empty -m Mine; belay run Fix --pr", "is not on the branch main of acme/shop"},
		{"git push -q origin HEAD:refs/heads/belay/x; belay run Fix --pr --id x --base HEAD~", "choose another --id"},
		{"git checkout -qb local HEAD~; belay run Fix --pr", "is not on the branch local"},
		{"git config remote.origin.receivepack false; belay run Fix --pr --base main~", "git must be able to push"},
		{"git remote remove origin; belay run --issue 7", "git remote add origin"},
	} {
		if _, message := h.shell("cd repo; " + c.command + "; test $? = 2"); !strings.Contains(message, c.want) {
			t.Errorf("%s says %q, want %q", c.command, message, c.want)
		}
	}
	h.shell("test ! -e seen/calls")
}

func TestGitHubGetsAnAmendmentOnTheSamePullRequestUntilThatIsMerged(t *testing.T) {
	h := newHub(t)
	h.shell(`echo 'echo $n >more-$n.txt && submit' >play/worker.2 && cp play/worker.2 play/worker.3`)
	first := h.belay(0, "run 'Make the result 42' --id fix --pr")
	// A colleague pushes to the branch, which this clone has not fetched.
	theirs := h.git("acme", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit-tree", "-m", "Theirs", "-p", first.Branch, first.Branch+"^{tree}")
	h.git("acme", "update-ref", "refs/heads/"+first.Branch, theirs)

	second := h.belay(0, "amend fix 'Add more'")

	h.inOrder(h.onlyPull(second).Body, "Summary 1 of the worker", "Amendment 1: Summary 2 of the worker", string(second.Commit))
	if h.tip("acme", second.Branch) != string(second.Commit) || h.git("acme", "rev-parse", second.Branch+"~") != theirs {
		t.Errorf("the remote's branch is not the amendment on top of %s", theirs)
	}

	squashed := h.git("acme", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit-tree", "-m", "Fix", "-p", "main", second.Branch+"^{tree}")
	h.git("acme", "update-ref", "refs/heads/main", squashed)
	third := h.belay(0, "amend fix 'Add the last'")

	if third.Branch == second.Branch || h.git("acme", "rev-parse", third.Branch+"~") != squashed || !strings.HasSuffix(third.Result.PullRequest, "/pull/2") {
		t.Errorf("after the merge, the amendment is on %s with %s", third.Branch, third.Result.PullRequest)
	}
}
