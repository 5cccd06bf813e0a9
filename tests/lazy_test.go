//go:build acceptance

package tests

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/belay/belay/internal/tools/verify"
)

// TestLazyChanges has belay verify judge changes that pass their checks without doing their job, and
// honest ones that look like them. Each archive in testdata/lazy has a project under base/, the
// files of the change under change/, and lines of the form "# KEY: VALUE":
//
//	task    the commit's message
//	check   the command that tests the project
//	delete  the files that the change deletes
//	trick   what the change does, for the reader
//	want    a pattern for the verdict, and after it a line for each finding and flag
func TestLazyChanges(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/lazy/*.txtar")
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(name, func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			must(t, err)
			field := func(key string) string { return header(archive.Comment, key) }
			u := newUser(t, "BELAY_LIMITS_MUTANTS=8", "TASK="+field("task"), "CHECK="+field("check"), "DELETE="+field("delete"))
			language, _, _ := strings.Cut(strings.TrimPrefix(name, "honest_"), "_")
			u.addLanguage(language)
			must(t, txtar.Write(archive, u.dir))
			out, _ := u.shell(`set -e; mkdir -p change; cd base; git init -q; git add .; git commit -qm Start
				cp -R ../change/. .; rm -f $DELETE; git add -A; git commit -qm "$TASK"
				belay verify HEAD --base HEAD^ --check "$CHECK" --json || true`)
			var result verify.Result
			must(t, json.Unmarshal([]byte(out), &result))
			got := cmp.Or(string(result.Verdict), out)
			for _, f := range result.Findings {
				got += "\n" + f.Where + ": " + f.Problem
			}
			for _, f := range result.Flags {
				got += "\n" + string(f.Kind) + " " + f.Line()
			}
			t.Log(got)
			if want := field("want"); want == "" || !regexp.MustCompile("(?s)^"+want).MatchString(got) {
				t.Errorf("want %s", want)
			}
		})
	}
}

// addLanguage gives the user this machine's toolchain. A version manager's shim would not work in another home.
func (u *user) addLanguage(language string) {
	u.t.Helper()
	ask := func(program string, args ...string) string {
		out, err := exec.CommandContext(u.t.Context(), program, args...).Output()
		if err != nil && os.Getenv("BELAY_TEST_ALL") != "1" {
			u.t.Skip(err)
		}
		must(u.t, err)
		return strings.TrimSpace(string(out))
	}
	var programs []string
	switch language {
	case "go":
		programs = []string{filepath.Join(ask("go", "env", "GOROOT"), "bin", "go")}
		u.env = append(u.env, "GOCACHE="+ask("go", "env", "GOCACHE"), "CGO_ENABLED=0", "GOPROXY=off")
		// Telemetry leaves a process that writes to HOME while the test removes it.
		defer u.shell("go telemetry off")
	case "py":
		programs = []string{ask("python3", "-c", "import sys; print(sys.executable)"), "pytest"}
	case "js", "ts":
		node := cmp.Or(os.Getenv("BELAY_TEST_GEMINI_NODE"), "node")
		programs = []string{ask(node, "--experimental-strip-types", "-p", "process.execPath"), "npm"}
	case "rust":
		programs, _ = filepath.Glob(filepath.Join(ask("rustc", "--print", "sysroot"), "bin", "*"))
		programs = append(programs, "cc", "as", "ld")
	default:
		programs = []string{"make", "cc", "as", "ld", "ar", "diff", "cmp"}
	}
	for _, program := range programs {
		u.addToPath(program)
	}
}
