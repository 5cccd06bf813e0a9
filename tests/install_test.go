//go:build acceptance

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sys/shell"
)

const installationPage = "../docs/installation.md"

// buildScript runs a script with this machine's toolchain and caches, in the checkout. $WORK is the user's folder.
func (u *user) buildScript(script string) {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = "..", append(os.Environ(), "WORK="+u.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// runsTheDemoFrom uses the binary in that folder of the user's, and nothing of the checkout.
func (u *user) runsTheDemoFrom(bin string) {
	u.t.Helper()
	output, _ := u.shell(`unset TESTDATA BELAY_HOME; cd ~ && TMPDIR="$WORK" ` + bin + "/belay demo 2>&1")
	requireInOrder(u.t, output, codeBlocks(u.t, readme, "text")[0])
}

// The archive is packed here, by GoReleaser's settings. GoReleaser itself builds with
// -trimpath, which would compile all of Temporal again.
func TestInstallFromAnArchive(t *testing.T) {
	setting := func(pattern string) string {
		found := regexp.MustCompile(pattern).FindStringSubmatch(textOf(t, "../.goreleaser.yaml"))
		if found == nil {
			t.Fatalf(".goreleaser.yaml has nothing like %s", pattern)
		}
		return strings.NewReplacer("{{ .Version }}", "9.8.7", "{{ .Os }}", runtime.GOOS, "{{ .Arch }}", runtime.GOARCH).Replace(found[1])
	}
	u := newUser(t)
	u.buildScript(`name=` + setting(`name_template: "(belay_.*)"`) + `; mkdir -p "$WORK/stage/$name" "$WORK/dist"
		go build -o "$WORK/stage/$name/belay" -ldflags ` + shell.Word(setting(`ldflags:\n +- (.*)`)) + " " + setting(`main: (.*)`) + `
		tar -cf - ` + strings.ReplaceAll(setting(`files: \[(.*)\]`), ",", "") + ` | tar -xf - -C "$WORK/stage/$name"
		tar -cf - -C "$WORK/stage" "$name" | gzip -1 >"$WORK/dist/$name.tar.gz"; rm -r "$WORK/stage"`)
	blocks := codeBlocks(t, installationPage, "sh")
	at := slices.IndexFunc(blocks, func(lines []string) bool { return strings.HasPrefix(lines[0], "goreleaser ") })
	if at < 0 {
		t.Fatal("the page no longer says how to install an archive")
	}
	steps := strings.ReplaceAll(strings.Join(blocks[at][1:], "\n"), "linux_amd64", runtime.GOOS+"_"+runtime.GOARCH)
	u.buildScript(`cd "$WORK"; HOME=$WORK/user; ` + steps + "\nrm -r dist belay_*")

	u.prints("~/.local/bin/belay version", "belay v9.8.7 ")
	u.runsTheDemoFrom("~/.local/bin")
}

// A clone has only what is committed, so this also finds an embedded file that git ignores.
func TestInstallFromAGitURL(t *testing.T) {
	if _, err := os.Stat(filepath.Join("..", ".git")); err != nil {
		t.Skip("this copy of the source is no git checkout")
	}
	if regexp.MustCompile(`(?m)^(replace|exclude)\b`).MatchString(textOf(t, "../go.mod")) {
		t.Error("go.mod has a directive with which go install refuses a module by its address")
	}
	u := newUser(t)
	u.buildScript(`git clone -q --depth 1 "file://$PWD" "$WORK/clone"; cd "$WORK/clone"; export GOBIN="$WORK/user/go/bin"
		` + codeBlocks(t, "../docs/tutorial.md", "sh")[0][0] + `
		cd ..; rm -rf clone`)
	u.runsTheDemoFrom("~/go/bin")
}
