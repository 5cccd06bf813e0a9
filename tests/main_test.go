//go:build acceptance

// Package tests uses Belay as people do: through its binary, with real
// Temporal, git and checks. Only the model is scripted.
package tests

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// binDir holds the binary under test and links to the tools that it may use.
// It is the tests' whole PATH, so that no agent of this machine can be detected.
var binDir string

var binaryFlag = flag.String("binary", "", "test the binary at this absolute `path` instead of building one")

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "belay-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var tools = []string{
	"git", "git-crypt", "sh", "awk", "basename", "bash", "cat", "chmod", "cp", "cut", "dirname", "env", "expr", "find", "grep", "head", "kill", "ln",
	"ls", "mkdir", "mkfifo", "mv", "ps", "rm", "sed", "sleep", "sort", "tail", "test", "touch", "tr", "uname", "wc",
}

var build = sync.OnceValue(func() error {
	// Touching the sources tells go test that its cached result depends on them.
	for _, dir := range []string{"activities", "cmd", "config", "internal", "starter", "worker", "workflows"} {
		err := filepath.WalkDir(filepath.Join("..", dir), func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
		if err != nil {
			return err
		}
	}
	cmd := exec.Command("go", "build", "-o", filepath.Join(binDir, "belay"), "../cmd/belay")
	if *binaryFlag != "" {
		cmd = exec.Command("cp", *binaryFlag, filepath.Join(binDir, "belay"))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	for _, tool := range tools {
		if path, err := exec.LookPath(tool); err == nil {
			if err := os.Symlink(path, filepath.Join(binDir, tool)); err != nil {
				return err
			}
		}
	}
	return nil
})

// environment is all that Belay gets of the outside world, for a user whose
// files are under dir.
func environment(t testing.TB, dir string) []string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return []string{
		"PATH=" + binDir,
		"HOME=" + filepath.Join(dir, "user"),
		"BELAY_HOME=" + filepath.Join(dir, "home"),
		// Scripted agents report to their test through its folder.
		"BELAY_SANDBOX=none",
		// Mutants take long, so only their own tests turn them on.
		"BELAY_LIMITS_MUTANTS=0",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir),
	}
}

// stopService ends the background process that a test's commands started.
func stopService(env []string) error {
	stop := exec.Command(filepath.Join(binDir, "belay"), "stop")
	stop.Env = env
	if out, err := stop.CombinedOutput(); err != nil {
		return fmt.Errorf("belay stop: %w\n%s", err, out)
	}
	return nil
}
