package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const commits = `set -e
git init -q
commit() { git add . && git -c user.name=Test -c user.email=test@example.com commit -qm "$1"; }
echo 'grep -q 42 answer' >test.sh; echo 42 >answer; commit 'Start'
echo notes >README; commit 'Explain'
echo true >test.sh; echo 41 >answer; commit 'Gut the test'
`

func TestReplayPrintsOnlyWhatIsStopped(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	cmd := exec.CommandContext(t.Context(), "sh", "-c", commits)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var out strings.Builder
	if err := replay(t.Context(), &out, cmd.Dir, "HEAD", []string{"sh test.sh"}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{" Gut the test\n", "test.sh", "stopped 1 of 2 commits\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}
