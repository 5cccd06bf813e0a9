package starter

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/workspace"
)

// Initial is the belay.yaml that Init wrote.
type Initial struct {
	Path string `json:"path"`
	task.Suite
}

// Init writes a commented belay.yaml with the checks that the repository's HEAD calls
// for. It never replaces one.
func Init(ctx context.Context, dir string, env []string) (Initial, error) {
	repo, err := workspace.Open(ctx, dir, env)
	if err != nil {
		return Initial{}, &InputError{Err: err}
	}
	made := Initial{Path: filepath.Join(repo.Root(), config.RepoFile)}
	tree, err := headTree(ctx, repo)
	if err == nil {
		made.Suite, err = check.Detect(tree, env)
	}
	if err != nil {
		return made, &InputError{Err: err}
	}
	file, err := os.OpenFile(made.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return made, refuse("%s exists; edit it, or move it away to have a new one written", made.Path)
	}
	if err != nil {
		return made, err
	}
	return made, errors.Join(config.WriteRepoFile(file, made.Suite), file.Close())
}

func headTree(ctx context.Context, repo *workspace.Repo) (*workspace.Tree, error) {
	head, err := repo.Resolve(ctx, "")
	if err != nil {
		return nil, err
	}
	return repo.Tree(ctx, head)
}
