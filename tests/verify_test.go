//go:build acceptance

package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheDocumentedHookStopsARedPush(t *testing.T) {
	blocks := codeBlocks(t, "../docs/verify.md", "sh")
	hook := blocks[slices.IndexFunc(blocks, func(lines []string) bool { return lines[0] == "#!/bin/sh" })]
	u := newUser(t)
	if err := os.WriteFile(filepath.Join(u.dir, "pre-push"), []byte(strings.Join(hook, "\n")+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	out, _ := u.shell(`set -e; git clone -q --bare repo remote.git; git clone -q remote.git clone; cd clone
		mkdir -p .git/hooks; cp ../pre-push .git/hooks/
		echo 43 >answer.txt; git commit -qam 'Try another'
		git push -q origin main || echo refused
		echo 42 >answer.txt; git commit -qam 'Make the result 42'
		git push -q origin main main:spare
		git push -q origin :spare
		git -C ../remote.git show main:answer.txt`)
	if !strings.HasPrefix(out, "Red: ") || !strings.Contains(out, "\nrefused\nGreen: ") || !strings.HasSuffix(out, "\n42\n") {
		t.Errorf("the pushes went:\n%s", out)
	}
}

func TestAnInterruptedVerifyLeavesNothing(t *testing.T) {
	out, _ := newUser(t).shell(`mkdir scratch; echo 42 >repo/answer.txt
		TMPDIR=$WORK/scratch belay verify --repo repo --check 'echo >"$WORK/held"; cat "$WORK/release"' &
		cat held >/dev/null; kill $!; wait $!; echo $?; ls -A scratch`)
	if out != "130\n" {
		t.Errorf("the exit code, and what is left:\n%s", out)
	}
}
