package taskenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// Scratch is a temporary state folder, for a command that runs checks with no task and no
// service. It holds the clone, its logs and its caches, so nothing of them reaches a task.
type Scratch string

// ScratchID is the task in whose name things run there.
const ScratchID = "scratch"

// InScratch gives use a folder that is named after the command, and then deletes it.
func InScratch(env proc.Env, command string, use func(Scratch) error) error {
	dir, err := os.MkdirTemp(env.Get("TMPDIR"), "belay-"+command+"-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return fmt.Errorf("make a folder for the clone: %w", err)
	}
	return errors.Join(use(Scratch(dir)), git.Discard(dir))
}

// CloneSpec is that of a clone in which only the suite, on base, is trusted. The sandbox's
// settings in cfg must be resolved.
func (s Scratch) CloneSpec(repo *git.Repo, cfg config.Config, env proc.Env, base task.Commit, suite task.Suite) CloneSpec {
	store := record.Store(s)
	cfg.Sandbox.Hide = slices.Concat(cfg.Sandbox.Hide, []string{cfg.Home.State})
	return CloneSpec{
		Repo: repo, Checkout: repo, Base: base, Copy: cfg.Copy, Limits: cfg.Limits, Trusted: task.Trust(base, suite),
		Commands: SuiteCommands(suite), Store: store, Record: store.Task(ScratchID),
		Launch: record.Launch{Env: env, Agents: cfg.Agents, Sandbox: cfg.Sandbox, Forges: cfg.Forges, ConfigDir: cfg.Home.Config},
	}
}

// LockScratch returns the checks' clone of a spec that a Scratch made.
func (s CloneSpec) LockScratch(ctx context.Context) (*Clone, error) {
	return s.Lock(ctx, filepath.Join(s.Store.WorkDir(ScratchID), record.ChecksClone), false)
}
