//go:build acceptance

package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
		git notes add -m Seen; git push -q origin refs/notes/commits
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

// A company's proxy, on loopback, stands for the public hosts.
func TestVerifyLetsAChangeReachOnlyTheHostsOfItsBase(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, u *user, _ string) {
		var reached sync.Map
		proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { reached.Store(r.Host, true) }))
		t.Cleanup(proxy.Close)
		u.addToPath("curl")
		u.env = append(u.env, "http_proxy="+proxy.URL)
		u.project("setup: curl -sSf http://tools.belay.test/\n"+checksBoth,
			"curl -sSf http://data.belay.test/ && { test ! -e greedy || curl -sSf http://elsewhere.belay.test/; }", writes42)

		out, _ := u.shell("cd repo; echo 42 >answer.txt; belay verify; touch greedy; belay verify || true")
		if !strings.HasPrefix(out, "Green: ") || !strings.Contains(out, "\nRed: ") || !strings.Contains(out, "The sandbox refused") {
			t.Errorf("without and with a new host:\n%s", out)
		}
		if _, ok := reached.Load("elsewhere.belay.test"); ok {
			t.Error("the change has reached a host that the base never did")
		}
	})
}

func TestTheDocumentedRecipeJudgesAShallowCloneOfABranch(t *testing.T) {
	blocks := codeBlocks(t, "../docs/verify.md", "sh")
	recipe := blocks[slices.IndexFunc(blocks, func(lines []string) bool { return slices.Contains(lines, "git fetch origin main") })]
	out, _ := newUser(t).shell(`set -e; cd repo; git checkout -qb feature
		echo 42 >answer.txt; git commit -qam 'Make the result 42'; git checkout -q main
		git clone -q --depth 1 --branch feature "file://$PWD" ../ci; cd ../ci
		` + strings.Join(recipe, "\n"))
	if !strings.HasPrefix(out, "Green: test passed") || !strings.Contains(out, "1 file") {
		t.Errorf("the job printed:\n%s", out)
	}
}
