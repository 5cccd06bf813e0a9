//go:build acceptance

package tests

import (
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/task"
)

func TestATerminatedProjectAndItsTaskAreRetried(t *testing.T) {
	u := newUser(t)
	u.shell(scriptedAgent)
	u.shell(`echo 'tasks: [{id: first, task: A}, {id: second, task: B, after: [first]}]' >list.yaml
		echo hold >play/worker.1; mkdir play/second; echo sign >play/second/worker
		belay run -f list.yaml --repo repo --id night --detach && cat held`)
	c := u.temporal()
	u.terminate(c, "night")
	u.prints("belay retry night 2>&1; test $? = 2", "its task first has not ended")
	u.terminate(c, "first")
	u.shell(`sh "$TESTDATA/await.sh" 'grep -q terminated home/tasks/first/status.json' && rm seen/first/calls`)

	status := u.statusFrom("belay retry night --json")

	if status.State != task.Done {
		t.Errorf("the project is %s", status.State)
	}
	u.prints("echo :$(cat seen/first/calls):", ":worker work_validator reviewer :")
	u.prints("belay status first", "terminated in Temporal")
}

func TestASharedTaskIsAmendedAndLandedOnTheRemote(t *testing.T) {
	u := newFleet(t)
	first, second := u.machine("first", "origin"), u.machine("second", "$WORK/shop.git")
	first.background("Ready for tasks", filepath.Join(binDir, "belay"), "worker", "--repo", filepath.Join(u.dir, "repo"))
	u.shell(`echo sign >play/worker.2`)
	first.shell(`belay run 'Make the result 42' --repo repo --id fix --pipeline quick
		cd repo && git switch -q belay/fix && git commit -q --allow-empty -m Mine && git switch -q main`)

	second.prints("belay amend fix Sign 2>&1; test $? = 2", "run belay amend there")
	first.shell("belay amend fix Sign && belay land fix")

	u.prints("git -C shop.git log --format=%s main", "Sign\nMine\nMake the result 42\n")
	u.prints("git -C repo log --format=%s belay/fix", "Sign\nMine\nMake the result 42\n")
}

func TestOpenGivesATerminalAShellOrTheEditor(t *testing.T) {
	u := newUser(t)
	u.shell(scriptedAgent)
	u.shell(`belay run 'Make the result 42' --repo repo --id fix --approve plan; test $? = 3`)

	shell := u.terminal(200, 40, "PS1='prompt> ' SHELL=sh belay open fix")
	shell.shows(`prompt>`)
	shell.types("\x03")
	shell.shows(`(?s)prompt>.*prompt>`)
	shell.types("echo 42 >answer.txt; exit 7\n")
	shell.exits(0)
	shell.shows(`Hand it back +belay resume fix`)
	editor := u.terminal(200, 40, "VISUAL='cp answer.txt test.sh.copy; ls -d' belay open fix")
	editor.exits(0)

	u.prints("belay resume fix >/dev/null && belay wait fix", "answer.txt, test.sh.copy")
}
