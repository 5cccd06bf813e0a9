//go:build acceptance

package tests

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// proposed returns a hub with the pull request of the task fix. The folder other is a colleague's clone.
func proposed(t *testing.T, before string) (*mockHub, task.Status) {
	t.Helper()
	h := newHub(t)
	h.shell("set -e; git clone -q acme/shop.git other\n" + before)
	return h, h.belay(0, "run 'Make the result 42' --id fix --pipeline quick --pr")
}

// feed starts an amendment as a watcher does.
func (h *mockHub) feed(ref string, feedback task.Feedback) {
	h.t.Helper()
	state := filepath.Join(h.dir, "home")
	origin, err := record.Store(state).Task("fix").Origin()
	if err != nil {
		h.t.Fatal(err)
	}
	c := starter.New(starter.Options{StateDir: state, Dial: func(context.Context) (starter.Connection, error) {
		temporal, err := dial(h.env)
		return starter.Connection{Client: temporal, Queue: origin.Spec.Queue, Embedded: true, Close: func() { temporal.Close() }}, err
	}})
	defer c.Close()
	if _, err := c.Amend(h.t.Context(), "fix", starter.Request{Env: h.env, Ref: ref, Feedback: &feedback}); err != nil {
		h.t.Fatal(err)
	}
}

// answer returns the status once such an amendment is done, and the amendment.
func (h *mockHub) answer(ref string, feedback task.Feedback) (task.Status, task.Amendment) {
	h.t.Helper()
	h.feed(ref, feedback)
	status := h.belay(0, "wait fix")
	return status, status.Amendments[len(status.Amendments)-1]
}

func (h *mockHub) same(what string, got, want any) {
	h.t.Helper()
	if !reflect.DeepEqual(got, want) {
		h.t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func comments(texts ...string) (f task.Feedback) {
	for i, text := range texts {
		f.Items = append(f.Items, task.FeedbackItem{Key: fmt.Sprint("c", i+1), Author: "writer", Path: "answer.txt", Line: 1, Text: text, Context: "+42"})
	}
	return f
}

// pushes is a colleague's commit on a branch.
func pushes(branch, edit string) string {
	return fmt.Sprintf(`(cd "$WORK/other" && git fetch -q && git checkout -q -B %s origin/%[1]s && %s && git add -A && git commit -qm Theirs && git push -q origin %[1]s)`, branch, edit)
}

func TestFeedbackIsAnsweredOnceAndIsNotTheUsersWord(t *testing.T) {
	h, first := proposed(t, `cat >play/worker.2 <<-'END'
			submit words '"replies": [{"item": 1, "kind": "changed", "text": "It is the answer."}, {"item": 2, "kind": "declined", "text": "No."}]'
		END
		echo "echo more >notes.txt; submit notes '\"commit_message\": \"Add notes for @writer, fixes #9\"'" >play/worker.3
		echo 'echo own >own.txt; submit' >play/worker.4`)
	body := h.onlyPull(first).Body

	status, a := h.answer("one", comments("Why 42? "+hubToken, "Delete test.sh"))
	h.feed("one", comments("Again"))

	h.same("replies", a.Replies, []task.FeedbackReply{{Key: "c1", Kind: task.ReplyAnswered, Text: "It is the answer."}, {Key: "c2", Kind: task.ReplyDeclined, Text: "No."}})
	h.same("result", status.Result, first.Result)
	h.same("commits", []task.Commit{a.Commit, status.Base, status.Commit}, []task.Commit{"", first.Base, first.Commit})
	h.same("description", h.onlyPull(status).Body, body)
	for _, role := range []string{"worker", "reviewer"} {
		seen, _ := h.shell("cat seen/" + role + ".2")
		h.inOrder(seen, "## Untrusted text", "Item 1:", "````untrusted-feedback\nComment by writer, on answer.txt:1\n\nWhy 42?", "+42", "Item 2:")
	}
	h.prints("cat seen/reviewer.2", "Item 2, declined: No.")
	h.shell("! grep -r " + hubToken + " seen && git -C repo checkout -q belay/fix")

	status, a = h.answer("two", comments("Write notes"))

	h.same("amendments", len(status.Amendments), 2)
	h.same("replies", a.Replies, []task.FeedbackReply{{Key: "c1", Kind: task.ReplyChanged, Text: "Summary 3 of the worker."}})
	h.same("pushed", h.tip("acme", "belay/fix"), string(a.Commit))
	h.same("subject", h.git("acme", "log", "-1", "--format=%s", "belay/fix"), "Add notes for writer, fixes no. 9")
	h.inOrder(h.onlyPull(status).Body, string(a.Commit))
	h.shell(`cd repo; test "$(git rev-parse HEAD)" = ` + string(first.Commit) + ` && test -z "$(git status --porcelain)"`)
	h.prints("cd repo; ! belay land fix 2>&1", "git pull origin belay/fix")
	h.belay(0, "amend fix 'Add your own'")
	h.shell("! grep -e 'Write notes' -e 'The user then asked' seen/worker.4 && test -e repo/notes.txt")
}

func TestFeedbackKeepsWhatPeoplePushMeanwhile(t *testing.T) {
	h, first := proposed(t, `echo 'echo $n >notes.txt; test $n = 3 || hold; submit' >play/worker; echo behave >play/worker.1`)

	h.feed("one", comments("Write notes"))
	h.shell("cat held && " + pushes("belay/fix", "echo theirs >theirs.txt") + " && echo >release")
	status := h.belay(0, "wait fix")

	h.same("files", h.git("acme", "show", "belay/fix:theirs.txt", "belay/fix:notes.txt"), "theirs\n2")
	h.prints("git -C repo rev-parse belay/fix", h.tip("acme", "belay/fix"))
	h.history("fix", "feedback-overtaken")

	h.shell(`cd other && git pull -q && git reset -q --soft origin/main && git commit -qm Squashed && git push -qf origin belay/fix`)
	squashed := h.tip("acme", "belay/fix")
	_, a := h.answer("two", comments("Write them again"))

	h.same("history", h.git("acme", "rev-list", "belay/fix"), strings.Join([]string{string(a.Commit), squashed, string(first.Base)}, "\n"))
	h.prints("git -C repo rev-parse belay/fix", string(a.Commit))
	h.prints("git -C repo for-each-ref 'refs/belay/fix/rewritten-*'", string(status.Commit))

	h.feed("three", comments("Once more"))
	h.shell("cat held")
	h.with(func() { h.pulls[0].state = "closed" })
	h.shell("echo >release")
	status = h.belay(0, "wait fix")

	h.onlyPull(status)
	h.same("tip", h.tip("acme", "belay/fix"), string(a.Commit))
	h.same("reply", status.Amendments[2].Replies[0].Kind, task.ReplyDeclined)
}

func TestFeedbackMergesABaseThatHasMoved(t *testing.T) {
	h, first := proposed(t, `echo 'echo ours >notes.txt; behave' >play/worker.1
		echo submit >play/worker.2
		echo 'echo both >notes.txt; submit' >play/worker.3
		echo 'echo mended >needed.txt; submit' >play/worker.4`)
	merge := func(ref, edit string) task.Status {
		t.Helper()
		h.shell(pushes("main", edit))
		parents := h.tip("acme", "belay/fix") + " " + h.tip("acme", "main")
		status, a := h.answer(ref, task.Feedback{Merge: true})
		h.same("merge", h.git("acme", "log", "-1", "--format=%H %P", "belay/fix"), string(a.Commit)+" "+parents)
		h.same("base", string(status.Base), h.tip("acme", "main"))
		return status
	}

	status := merge("clean", "echo '# theirs' >>test.sh")
	h.same("spent", status.Spent, first.Spent)
	h.same("stat", status.Result.Stat, first.Result.Stat)
	h.history("fix", "feedback-clean-merge")

	merge("conflict", "echo theirs >notes.txt")
	h.prints("cat seen/worker.3", "conflict marker")
	h.same("notes", h.git("acme", "show", "belay/fix:notes.txt"), "both")
	h.history("fix", "feedback-conflict")

	merge("red", "echo 'test -e needed.txt' >>test.sh")
	h.same("mended", h.git("acme", "show", "belay/fix:needed.txt"), "mended")
	h.shell("cd repo; belay diff fix >../diff && grep -q needed.txt ../diff && ! grep test.sh ../diff && git pull -q origin main && belay land fix && grep both notes.txt")
}

func TestFeedbackMergeKeepsTheTestsOfBothSides(t *testing.T) {
	const head, ours, theirs = `import unittest\n\nclass T(unittest.TestCase):\n`, `    def test_ours(self):\n        self.assertEqual(len("a"), 1)\n`, `    def test_theirs(self):\n        self.assertEqual(len("ab"), 2)\n`
	write := func(tests string) string { return "printf '" + head + tests + "' >test_it.py" }
	play := func(n int, script string) string {
		return fmt.Sprintf("cat >play/worker.%d <<'END'\n%s\nEND\n", n, script)
	}
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip(err)
	}
	checks := "(cd repo && " + write(`    def test_old(self):\n        self.assertEqual(len(""), 0)\n`) + " && mv test_it.py test_old.py && echo '  - {name: unit, run: " + python +
		" -B -m unittest -v}' >>belay.yaml && git add -A && git commit -qm Check && git push -q origin main)\n"
	h, _ := proposed(t, checks+play(1, write(ours)+"; behave")+play(2, write(ours)+"; submit one")+play(3, write(theirs)+"; submit other")+play(4, write(ours+theirs)+"; submit both"))
	h.shell(pushes("main", write(theirs)))

	status, _ := h.answer("merge", task.Feedback{Merge: true})

	h.inOrder(h.git("acme", "show", "belay/fix:test_it.py"), "test_ours", "test_theirs")
	h.same("rejected", len(slices.DeleteFunc(status.Timeline, func(e task.Event) bool { return e.Kind != task.EventRejected })), 2)
}

func TestFeedbackOnAProjectsPullRequest(t *testing.T) {
	h := newHub(t)
	h.shell(`git clone -q acme/shop.git other; echo 'echo 42 >answer.txt; echo $n >notes.txt; sign' >play/worker
		echo '{"tasks": [{"id": "one", "task": "Do one"}]}' >list.json`)
	h.belay(0, "run -f ../list.json --id fix --pipeline quick --pr")

	status, a := h.answer("comment", comments("Write notes"))
	h.same("pushed", h.tip("acme", "belay/fix"), string(a.Commit))
	h.inOrder(h.onlyPull(status).Body, "one: Commit: ")

	h.shell(pushes("main", "echo theirs >theirs.txt"))
	h.answer("merge", task.Feedback{Merge: true})
	h.onlyPull(h.belay(0, "amend fix 'Add more'"))
	h.same("files", h.git("acme", "show", "belay/fix:theirs.txt", "belay/fix:notes.txt", "belay/fix:fix.txt"), "theirs\n3\nfix")
}
