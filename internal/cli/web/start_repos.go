package web

import (
	"context"
	"os"
	"slices"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
)

// repoChoice is the repositories that the page may touch, by their folders, and one of them.
type repoChoice struct {
	Known  []string
	Chosen string
}

// chooseRepo refuses a folder that is not a known repository's. For "" it takes the first, if there is one.
func (s *Server) chooseRepo(ctx context.Context, dir string) (repoChoice, error) {
	known, err := s.knownRepos(ctx)
	switch {
	case err != nil:
		return repoChoice{}, err
	case dir == "" && len(known) > 0:
		dir = known[0]
	case dir != "" && !slices.Contains(known, dir):
		return repoChoice{}, preflight.Refuse("%q is not a repository that this page knows; run belay web in it, then try again", dir)
	}
	return repoChoice{Known: known, Chosen: dir}, nil
}

// knownRepos are the one in which belay web last ran, and then those of the home's tasks, the latest first.
func (s *Server) knownRepos(ctx context.Context) (dirs []string, err error) {
	if caller, err := s.Caller(); err == nil && caller.Dir != "" {
		if repo, err := git.Open(ctx, caller.Dir, caller.Env); err == nil {
			dirs = append(dirs, repo.Root())
		}
	}
	store := s.Client.Store()
	tasks, err := store.Summaries()
	slices.SortFunc(tasks, func(a, b task.Status) int { return b.Started.Compare(a.Started) })
	// A repository may have had several checkouts, of which some are gone.
	const triesPerRepo = 20
	tries := map[task.RepoID]int{}
	for i := range tasks {
		if tries[tasks[i].Repo]++; tries[tasks[i].Repo] > triesPerRepo {
			continue
		}
		origin, _ := store.Task(tasks[i].ID).Origin() // without one, the path is empty and no folder
		if info, err := os.Stat(origin.RepoPath); err == nil && info.IsDir() && !slices.Contains(dirs, origin.RepoPath) {
			dirs = append(dirs, origin.RepoPath)
		}
	}
	return dirs, err
}
