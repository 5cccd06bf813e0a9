//go:build acceptance

package tests

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheReadmeOpensWithTheDemo(t *testing.T) {
	opening := codeBlocks(t, readme, "sh")[0]
	u := newUser(t)
	output, _ := u.shell(`TMPDIR="$WORK" ` + strings.Replace(opening[0], "go run ./cmd/belay", "belay", 1) + " 2>&1")
	requireInOrder(t, output, codeBlocks(t, readme, "text")[0])
}

// requireInOrder finds the lines that a page shows in a command's output, whatever their times and commits.
func requireInOrder(t *testing.T, output string, shown []string) {
	t.Helper()
	varying := regexp.MustCompile(`\b\d+:\d\d\b|\b[0-9a-f]{10}\b`)
	rest := strings.Split(varying.ReplaceAllString(output, "_"), "\n")
	for _, line := range shown {
		if strings.Trim(line, " …") == "" {
			continue
		}
		i := slices.Index(rest, varying.ReplaceAllString(line, "_"))
		if i < 0 {
			t.Fatalf("the output does not go on with %q:\n%s", line, output)
		}
		rest = rest[i+1:]
	}
}

func TestTheReadmesFirstTaskWorks(t *testing.T) {
	steps := codeBlocks(t, readme, "sh")[1]
	if steps[0] != "go install ./cmd/belay" {
		t.Fatalf("these tests build ./cmd/belay, and the README says %q", steps[0])
	}
	// The test repository has a belay.yaml, which belay init would not replace.
	steps = slices.Concat([]string{"set -ex", `ln -s "$WORK/repo" ~/my-project`}, steps[1:], []string{"rm belay.yaml"})
	_, section, _ := strings.Cut(textOf(t, readme), "## Use it")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, mention := range regexp.MustCompile("`(belay [^`]+)`").FindAllStringSubmatch(section, -1) {
		steps = append(steps, mention[1])
	}

	u := newUser(t)
	u.configure(agents{"default": {Kind: "command", Command: []string{"sh", "-c", `. "$TESTDATA/agent.sh"`}}})
	u.shell("echo sign >play/worker.2")
	u.shell(strings.Join(steps, "\n"))
	if got, _ := u.shell("cat repo/answer.txt"); got != "42\n" {
		t.Errorf("after the merge, the answer is %q", got)
	}
}
