package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// maskSecrets takes the secrets out of a request's text, which enters a history. It refuses
// those that stand where nothing else could.
func (d *Draft) maskSecrets(ctx context.Context, cfg config.Config) error {
	req := &d.Request
	d.secrets = secret.Gather(req.Env, cfg.SecretVariables(), d.Repo.Root(), cfg.Copy).WithoutWords(func(word string) bool {
		head, err := d.Repo.Resolve(ctx, "")
		used, _ := d.Repo.ContainsText(ctx, head, word)
		return err == nil && used
	})
	holds := func(text string) bool { return d.secrets.Mask(text) != text }
	if slices.ContainsFunc(req.Checks, holds) {
		return errors.New("--check holds a secret, which would be stored; have the command read it from a variable or a file")
	}
	if holds(req.ID) || holds(req.Into) || holds(task.JoinIDs(task.IDs(req.Tasks), " ")) {
		return errors.New("the name of a task or a branch holds a secret, which would be stored; choose another")
	}
	masked := false
	mask := func(text string) string {
		clean := d.secrets.MaskMessage(text)
		masked = masked || clean != text
		return clean
	}
	if req.Tasks == nil {
		req.Text = mask(req.Text)
	} else {
		req.Tasks = slices.Clone(req.Tasks)
		for i, item := range req.Tasks {
			req.Tasks[i].Task = mask(item.Task)
		}
		req.Text = listText(req.Tasks)
	}
	if masked {
		d.Notice("What looks like a secret was taken out of the text. To keep a made-up one, write %s on its line.", secret.AllowMark)
	}
	return nil
}

// Secrets are those that a message to a task must lose: the task's own, and those of env,
// since the shell that sends it may have others than the one that started it.
func Secrets(ctx context.Context, store record.Store, id task.ID, env []string) secret.Set {
	// A task of another home has no record here, and broken settings must not keep a person from answering.
	cfg, _ := config.Load(env, "")
	origin, _ := store.Task(id).Origin()
	launch, _ := store.Task(id).Launch()
	set := secret.Gather(launch.Env, launch.SecretVariables(), origin.RepoPath, origin.Spec.Copy).
		Plus(secret.Gather(env, cfg.SecretVariables(), "", nil))
	return set.WithoutWords(func(word string) bool {
		repo, err := git.Open(ctx, origin.RepoPath, env)
		if err != nil || origin.RepoPath == "" {
			return false
		}
		used, _ := repo.ContainsText(ctx, origin.Spec.Base, word)
		return used
	})
}
