//go:build acceptance

package tests

import (
	"archive/tar"
	"bytes"
	"compress/bzip2"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

// pinnedRoot is the folder in which testdata/releases/pin.sh makes a home.
const pinnedRoot = "/tmp/belay-pinned"

// unfinished is a task or project that pin.sh leaves, and the way to finish it.
type unfinished struct {
	id, repo string
	// topic is its question, or that of the project's task that asks. A paused task has none.
	topic  task.Topic
	answer string
	// excepted marks a task with exceptions, for which a later Belay may want a person's grant.
	excepted bool
	// branch ends up with files, which hold these lines in this order.
	branch, files, lines string
}

var unfinishedWork = []unfinished{
	{id: "plan", repo: "shop", topic: task.GatePlan, answer: "belay decide plan approve",
		branch: "main", files: "answer.txt plan.txt", lines: "42\nplan\n"},
	{id: "plan-exceptions", repo: "shop", topic: task.GateExceptions, answer: "belay decide plan-exceptions approve", excepted: true,
		branch: "belay/plan-exceptions", files: "answer.txt tests/range_test.sh", lines: "42\ntest \"$(cat answer.txt)\" -le 42\n"},
	{id: "worker-exceptions", repo: "legacy", topic: task.GateExceptions, answer: "belay decide worker-exceptions approve", excepted: true,
		branch: "belay/worker-exceptions", files: "answer.txt worker-exceptions.txt", lines: "42\nworker-exceptions\n"},
	{id: "land", repo: "shop", topic: task.GateLand, answer: "belay decide land approve",
		branch: "main", files: "answer.txt plan.txt land.txt", lines: "42\nplan\nland\n"},
	{id: "excused", repo: "legacy", topic: task.GateLand, answer: "belay decide excused approve", excepted: true,
		branch: "main", files: "answer.txt excused.txt", lines: "42\nexcused\n"},
	{id: "recreated", repo: "shop", topic: task.GateLand, answer: "belay decide recreated approve",
		branch: "stable", files: "answer.txt recreated.txt", lines: "42\nrecreated\n"},
	{id: "stuck", repo: "shop", topic: task.TopicStuck, answer: "belay decide stuck instruct -m 'Write the digits.'",
		branch: "belay/stuck", files: "answer.txt stuck.txt", lines: "42\nstuck\n"},
	{id: "lost", repo: "shop", topic: task.TopicLost, answer: "belay decide lost instruct -m 'The one in answer.txt.'",
		branch: "belay/lost", files: "answer.txt lost.txt", lines: "42\nlost\n"},
	{id: "fault", repo: "shop", topic: task.TopicFault, answer: "LICENCE=valid belay decide fault approve",
		branch: "belay/fault", files: "answer.txt fault.txt", lines: "42\nfault\n"},
	{id: "budget", repo: "shop", topic: task.TopicBudget, answer: "belay decide budget extend --budget 1",
		branch: "stable", files: "answer.txt recreated.txt budget.txt", lines: "42\nrecreated\nbudget\n"},
	{id: "paused", repo: "shop", answer: "belay resume paused",
		branch: "belay/paused", files: "answer.txt begun.txt paused.txt", lines: "42\nbegun\npaused\n"},
	{id: "night", repo: "notes", topic: task.TopicLost, answer: "belay decide second instruct -m 'Just sign.'",
		branch: "main", files: "first.txt second.txt third.txt", lines: "first\nsecond\nfirst\nsecond\n"},
	{id: "day", repo: "notes", topic: task.TopicBudget, answer: "belay decide day extend --budget 1",
		branch: "belay/day", files: "early.txt late.txt", lines: "early\nlate\n"},
}

// TestReleasedHomes opens the home that each release left, and finishes all that is in it.
func TestReleasedHomes(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/releases/*.tar.bz2")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no release is pinned: %v", err)
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.bz2"), func(t *testing.T) {
			u := releasedUser(t, archive)
			u.readsWhatWasDone()
			for _, work := range unfinishedWork {
				u.finishes(work)
			}
			u.prints("belay inbox", "Nothing waits for you")
			u.prints("cat shop/land.txt legacy/excused.txt notes/third.txt", "land\nexcused\nfirst\nsecond\n")
			u.followsUp()
			if changes, _ := u.shell("for repo in shop legacy notes; do git -C $repo status --porcelain; done"); changes != "" {
				t.Errorf("the checkouts have changes:\n%s", changes)
			}
		})
	}
}

// readsWhatWasDone needs no history, which Temporal deletes after ten years.
func (u *user) readsWhatWasDone() {
	u.t.Helper()
	commit, _ := u.shell("git -C shop rev-parse belay/finished")
	status := u.statusFrom("belay status finished --json")
	if status.State != task.Done || string(status.Commit)+"\n" != commit {
		u.t.Errorf("the done task is %s at %s, and its branch at %s", status.State, status.Commit, commit)
	}
	u.prints("belay status finished", "(1 passed, 0 failed, 0 skipped): sh test.sh")
	u.prints("git -C shop notes --ref belay show belay/finished", "Commit: "+commit)
	u.prints("belay diff finished", "-41\n+42\n")
	u.prints("belay report finished --json", `"recovered_by": "rejection"`)
	u.prints("belay kb list --repo shop", "The result is kept in answer.txt")
	u.prints("belay kb search --repo shop guessing", "The result is kept in answer.txt")
}

// followsUp amends and lands a task that the release finished.
func (u *user) followsUp() {
	u.t.Helper()
	before := u.statusFrom("belay status finished --json")
	u.shell(`mkdir -p play/finished && echo 'echo signed >>finished.txt && submit' >play/finished/worker && rm -f play/finished/*.[0-9] seen/calls`)
	after := u.statusFrom("belay amend finished 'Sign it' --json")
	if after.State != task.Done || after.CostUSD <= before.CostUSD || after.Started != before.Started {
		u.t.Errorf("the amended task is %s for $%v, and was done for $%v", after.State, after.CostUSD, before.CostUSD)
	}
	u.prints("cat seen/calls", "worker\nreviewer\n")
	u.prints("cat $(ls seen/finished/worker.* | tail -n 1)", "Its plan:")
	u.prints("belay land finished && cat shop/finished.txt", "finished\nsigned\n")
	u.history("finished", "upgraded-amended")
}

func (u *user) finishes(work unfinished) {
	u.t.Helper()
	before := u.statusFrom("belay status " + work.id + " --json")
	if topic := topicOf(before); topic != work.topic || before.State.Ended() {
		u.t.Fatalf("%s is %s at the question %q, want %q", work.id, before.State, topic, work.topic)
	}

	u.shell(work.answer)
	wait := "belay wait " + work.id + " --json"
	if work.excepted && topicOf(u.statusFrom(wait+" || test $? = 3")) == task.GateExceptions {
		u.shell("belay decide " + work.id + " approve")
	}
	after := u.statusFrom(wait)

	if after.State != task.Done || after.CostUSD < before.CostUSD || after.Generation != before.Generation {
		u.t.Errorf("%s is %s in generation %d for $%v, and was in %d for $%v",
			work.id, after.State, after.Generation, after.CostUSD, before.Generation, before.CostUSD)
	}
	show := fmt.Sprintf("for file in %s; do git -C %s show %s:$file; done", work.files, work.repo, work.branch)
	if got, _ := u.shell(show); got != work.lines {
		u.t.Errorf("after %s, %s on %s hold %q, want %q", work.id, work.files, work.branch, got, work.lines)
	}
	u.history(task.ID(work.id), "home-"+work.id)
	if work.id == "stuck" || work.id == "paused" || work.id == "budget" {
		// Runs that a release began, and that a later Belay steered by Update and finished.
		u.history(task.ID(work.id), "upgraded-"+work.id)
	}
}

// topicOf is the open question of a task, or of a project or one of its tasks.
func topicOf(status task.Status) task.Topic {
	for _, s := range append([]task.Status{status}, status.Tasks...) {
		if s.Question != nil {
			return s.Question.Topic
		}
	}
	return ""
}

func (u *user) statusFrom(script string) (status task.Status) {
	u.t.Helper()
	out, _ := u.shell(script)
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		u.t.Fatalf("%s: %v", script, err)
	}
	return status
}

// releasedUser has the home and the repositories of an archive.
func releasedUser(t *testing.T, archive string) *user {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	u := &user{t: t, dir: dir, env: append(environment(t, dir), "WORK="+dir, "TESTDATA="+filepath.Join(dir, "testdata"))}
	if err := unpackHome(archive, dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stopService(u.env); err != nil {
			t.Error(err)
		}
	})
	return u
}

// unpackHome changes nothing but the folder that the text files name.
func unpackHome(archive, dir string) error {
	packed, err := os.ReadFile(archive)
	if err != nil {
		return err
	}
	move := strings.NewReplacer(pinnedRoot+"/bin", binDir, pinnedRoot, dir)
	for files := tar.NewReader(bzip2.NewReader(bytes.NewReader(packed))); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		if !bytes.ContainsRune(data, 0) {
			data = []byte(move.Replace(string(data)))
		}
		path, info := filepath.Join(dir, header.Name), header.FileInfo()
		if info.IsDir() {
			err = os.Mkdir(path, info.Mode().Perm())
		} else {
			err = os.WriteFile(path, data, info.Mode().Perm())
		}
		if err != nil {
			return err
		}
	}
}
