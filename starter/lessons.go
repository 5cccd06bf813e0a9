package starter

import (
	"context"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/knowledge"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// OpenLessons returns the lessons of the caller's repository, and the checkout's commit, by
// which they are judged stale. It needs no service, and its errors are InputErrors.
func OpenLessons(ctx context.Context, caller Caller) (*knowledge.Base, task.Commit, error) {
	repo, err := git.Open(ctx, caller.Dir, caller.Env)
	if err != nil {
		return nil, "", &InputError{Err: err}
	}
	head, err := repo.Resolve(ctx, "")
	if err != nil {
		return nil, "", &InputError{Err: err}
	}
	cfg, err := config.Load(caller.Env, repo.Root())
	if err != nil {
		return nil, "", &InputError{Err: err}
	}
	secrets := repo.Secrets(ctx, secret.Gather(caller.Env, cfg.SecretVariables(), repo.Root(), cfg.Copy), head, "")
	return knowledge.Open(repo, record.Store(cfg.Home.State).IndexDir(repo.ID()), secrets), head, nil
}
