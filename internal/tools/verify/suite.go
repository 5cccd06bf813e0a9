package verify

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
)

var errNoChecks = errors.New(`checks: none found in this repository; pass --check "make test", or add them to belay.yaml`)

// settingsAt reads the user's settings under a commit's belay.yaml, and never the checkout's.
func (v *verification) settingsAt(ctx context.Context, commit task.Commit) (config.Config, error) {
	content, err := v.repo.ReadSettings(ctx, commit, config.RepoFile)
	if err != nil {
		return config.Config{}, err
	}
	env := v.Env
	if _, err := config.FindHome(env); err != nil {
		env = env.With("BELAY_HOME=" + filepath.Join(string(v.scratch), "home")) // A user with no home has no settings.
	}
	return config.LoadForChecks(env, v.repo.Root(), settingsName(commit), content)
}

// settingsName is what errors call a commit's belay.yaml.
func settingsName(commit task.Commit) string { return commit.Short() + ":" + config.RepoFile }

// present returns those of the files to copy that the checkout has. One for CI has none.
func (v *verification) present(copied []string) []string {
	return slices.DeleteFunc(copied, func(name string) bool {
		_, err := os.Lstat(filepath.Join(v.repo.Root(), name))
		if err != nil {
			v.note("The checks ran without %s, which copy lists and this checkout lacks.", name)
		}
		return err != nil
	})
}

// chooseSuite returns the suite to run, and the base's. They differ only if the base has no
// checks, since a change must not pick its own judge.
func (v *verification) chooseSuite(ctx context.Context, c Change, cfg config.Config) (suite, trusted task.Suite, err error) {
	if err := v.repo.CheckCopy(cfg.Copy); err != nil {
		return suite, trusted, err
	}
	trusted, err = v.suiteAt(ctx, c.Base, cfg)
	if err != nil || len(trusted.Checks) > 0 {
		return trusted, trusted, err
	}
	theirs, err := v.settingsAt(ctx, c.Commit)
	if err != nil {
		return suite, trusted, err
	}
	theirs.KnownFailures = cfg.KnownFailures
	suite, err = v.suiteAt(ctx, c.Commit, theirs)
	if err == nil && len(suite.Checks) == 0 {
		err = errNoChecks
	}
	v.note("The base has no checks, so these are the change's own.")
	return suite, trusted, err
}

func (v *verification) suiteAt(ctx context.Context, commit task.Commit, cfg config.Config) (task.Suite, error) {
	req := preflight.Request{Env: v.Env, Checks: v.Checks}
	stated, err := req.Suite(cfg.Rules().Suite)
	if err != nil {
		return stated, err
	}
	tree, err := v.repo.Tree(ctx, commit)
	if err != nil {
		return stated, err
	}
	return preflight.CompleteSuite(stated, tree, req)
}
