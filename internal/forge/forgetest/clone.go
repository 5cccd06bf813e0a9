package forgetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

// Clone is a person's own repository. It has none of the machine's git settings.
type Clone struct {
	t   testing.TB
	Dir string
}

// NewClone makes an empty one, on the branch main.
func NewClone(t testing.TB) *Clone {
	t.Helper()
	c := &Clone{t: t, Dir: t.TempDir()}
	c.Git("init", "--initial-branch", "main")
	return c
}

// Git runs git and returns what it has printed.
func (c *Clone) Git(args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = c.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes a file and commits it.
func (c *Clone) Commit(name, content string) task.Commit {
	c.t.Helper()
	if err := os.WriteFile(filepath.Join(c.Dir, name), []byte(content), 0o644); err != nil {
		c.t.Fatal(err)
	}
	c.Git("add", name)
	c.Git("commit", "--message", "Write "+name)
	return task.Commit(c.Git("rev-parse", "HEAD"))
}

// Push moves a remote's branch to HEAD.
func (c *Clone) Push(remote, branch string) {
	c.t.Helper()
	c.Git("push", remote, "HEAD:refs/heads/"+branch)
}
