package gitea

import (
	"context"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

func (s *server) Repository(ctx context.Context, repo forge.Repo) (forge.Repository, error) {
	r, err := answer(s.api(ctx).GetRepo(repo.Split()))
	if err != nil {
		return forge.Repository{}, err
	}
	return forge.Repository{Name: forge.Repo(r.FullName), DefaultBranch: r.DefaultBranch, Archived: r.Archived}, nil
}

func (s *server) Tip(ctx context.Context, repo forge.Repo, branch string) (task.Commit, error) {
	owner, name := repo.Split()
	b, err := answer(s.api(ctx).GetRepoBranch(owner, name, branch))
	if err != nil || b.Commit == nil {
		return "", err
	}
	return task.Commit(b.Commit.ID), nil
}

func (s *server) Contains(ctx context.Context, repo forge.Repo, branch string, commit task.Commit) (bool, error) {
	tip, err := s.Tip(ctx, repo, branch)
	var lacking []*sdk.Commit
	if err == nil && tip != commit {
		lacking, err = s.commitsBeyond(ctx, repo, string(tip), string(commit))
	}
	if forge.HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil && len(lacking) == 0, err
}

// commitsBeyond returns those that head has and base lacks.
func (s *server) commitsBeyond(ctx context.Context, repo forge.Repo, base, head string) ([]*sdk.Commit, error) {
	owner, name := repo.Split()
	comparison, err := answer(s.api(ctx).CompareCommits(owner, name, base, head))
	if err != nil {
		return nil, err
	}
	return comparison.Commits, nil
}
