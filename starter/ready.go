package starter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/agenda"
)

// Which tasks are ready to merge. Two processes for each repository rule out the branches that
// are deleted or merged. Only a comparison with the target finds a squash or a rebase, so
// those are bounded, and remembered.

// taskRepo is a repository in which tasks have left branches.
type taskRepo struct {
	id    task.RepoID
	tasks []*Status
	// dirs are checkouts that it may be found in.
	dirs []string

	// The rest is set by survey.
	git      *git.Repo
	tips     git.BranchTips
	compared map[task.Commit]record.Comparison
	err      error
}

// taskBranch is one that may be ready.
type taskBranch struct {
	repo   *taskRepo
	status *Status
	tip    task.Commit
	agenda.Branch
	// comparison has only its Base and Targets until it is known.
	comparison record.Comparison
	known      bool
}

func (a *agendaSearch) ready(ctx context.Context, statuses []Status) (items []agenda.Item, unchecked int) {
	repos := a.findRepos(ctx, statuses)
	surveyed := atMost(repos, a.limits.repos)
	inParallel(len(surveyed), gitProcesses, func(i int) { surveyed[i].err = a.survey(ctx, surveyed[i]) })
	var branches []*taskBranch
	for i, r := range repos {
		if i >= len(surveyed) || r.err != nil {
			unchecked += len(r.tasks)
			continue
		}
		for _, s := range r.tasks {
			branches = append(branches, &taskBranch{repo: r, status: s, tip: r.tips.Local[unlandedBranch(s)]})
		}
	}
	slices.SortStableFunc(branches, func(a, b *taskBranch) int { return lastEndedFirst(a.status, b.status) })
	unchecked += max(len(branches)-a.limits.records, 0)
	branches = slices.DeleteFunc(atMost(branches, a.limits.records), func(b *taskBranch) bool { return !a.readBranch(ctx, b) })

	fresh := atMost(slices.DeleteFunc(slices.Clone(branches), func(b *taskBranch) bool { return b.known }), a.limits.diffs)
	inParallel(len(fresh), gitProcesses, func(i int) { fresh[i].known = fresh[i].compare(ctx) == nil })
	a.remember(fresh)
	for _, b := range branches {
		b.Stat = b.comparison.Stat
		switch {
		case !b.known:
			unchecked++
		case b.comparison.MergedIn == "" && b.Stat.Files > 0:
			// The watcher hears of a merge before the checkout does.
			item, w := agenda.Ready(b.status, b.Branch), a.watchOf(b.status.ID)
			if w == nil || w.State != task.WatchMerged || w.URL != item.URL {
				items = append(items, item)
			}
		}
	}
	return items, unchecked
}

// unlandedBranch names the branch that an ended task may have left for the user. An Overview
// has no results, and names no other.
func unlandedBranch(s *Status) string {
	if s.Result == nil && s.Previous == nil {
		return s.Branch
	}
	if work := s.AwaitsLanding(); work != nil {
		return work.Branch
	}
	return ""
}

// findRepos groups the tasks, and leaves out the repositories that are gone. Tasks may have
// begun in worktrees that have since been removed, so it tries a few, and the caller's.
func (a *agendaSearch) findRepos(ctx context.Context, statuses []Status) (repos []*taskRepo) {
	const tries = 5
	byID := map[task.RepoID]*taskRepo{}
	for i := range statuses {
		s := &statuses[i]
		if !s.State.Ended() || unlandedBranch(s) == "" {
			continue
		}
		r := byID[s.Repo]
		if r == nil {
			r = &taskRepo{id: s.Repo}
			byID[s.Repo], repos = r, append(repos, r)
		}
		r.tasks = append(r.tasks, s)
	}
	here := sync.OnceValues(func() (*git.Repo, error) { return a.git.Open(ctx, a.caller.Dir, a.caller.Env) })
	return slices.DeleteFunc(repos, func(r *taskRepo) bool {
		for _, s := range atMost(r.tasks, tries) {
			origin, _ := a.store.Task(s.ID).Origin() // another home's task has none
			if isDir(origin.RepoPath) && !slices.Contains(r.dirs, origin.RepoPath) {
				r.dirs = append(r.dirs, origin.RepoPath)
			}
		}
		if r.dirs != nil {
			return false
		}
		if repo, err := here(); err == nil && repo.ID() == r.id {
			r.dirs = []string{repo.Root()}
		}
		return r.dirs == nil
	})
}

// survey opens a repository, and keeps of its tasks those whose branch is not known to be merged.
func (a *agendaSearch) survey(ctx context.Context, r *taskRepo) (err error) {
	for _, dir := range r.dirs {
		r.git, err = a.git.Open(ctx, dir, a.caller.Env)
		if err == nil {
			break
		}
	}
	if errors.Is(err, git.ErrNoRepository) {
		r.tasks = nil
		return nil
	}
	if err == nil {
		r.tips, err = r.git.BranchTips(ctx)
	}
	if err != nil {
		return err
	}
	r.compared = a.store.Comparisons(r.id)
	var commits []task.Commit
	r.tasks = slices.DeleteFunc(r.tasks, func(s *Status) bool {
		tip := r.tips.Local[unlandedBranch(s)]
		if tip != "" {
			commits = append(commits, tip, cmp.Or(r.compared[tip].MergedIn, tip))
		}
		return tip == ""
	})
	outside, err := r.git.OutsideUserBranches(ctx, commits)
	if err != nil {
		return err
	}
	// A squash stays merged for as long as a branch has the commit in which it was found.
	r.tasks = slices.DeleteFunc(r.tasks, func(s *Status) bool {
		tip := r.tips.Local[unlandedBranch(s)]
		return !outside[tip] || !outside[cmp.Or(r.compared[tip].MergedIn, tip)]
	})
	return nil
}

// readBranch adds what the task's record says, and reports whether its branch may still be ready.
func (a *agendaSearch) readBranch(ctx context.Context, b *taskBranch) bool {
	rec, tips := a.store.Task(b.status.ID), b.repo.tips
	status, _ := rec.Status()
	origin, err := rec.Origin()
	work := status.AwaitsLanding()
	if err != nil || work == nil || work.Branch != unlandedBranch(b.status) {
		return false
	}
	b.status, b.Checkout = &status, origin.RepoPath
	if !isDir(b.Checkout) {
		b.Checkout, b.Moved = b.repo.git.Root(), true
	}
	b.Target = agenda.TargetOf(origin.Spec, func(name string) bool { return tips.Local[name] != "" }, tips.Current)
	b.comparison = record.Comparison{Base: work.Base, Targets: b.repo.targets(ctx, b.tip, b.Target.Name, origin.Spec.From)}
	if saved, ok := b.repo.compared[b.tip]; ok && saved.Base == work.Base && slices.Equal(saved.Targets, b.comparison.Targets) {
		b.comparison, b.known = saved, true
	}
	return true
}

// targets are the commits into which work for those branches may have been merged: their tips,
// here and as last fetched, and what is checked out, unless that is the work's own tip.
func (r *taskRepo) targets(ctx context.Context, tip task.Commit, branches ...string) (targets []task.Commit) {
	for _, name := range branches {
		targets = append(append(targets, r.tips.Local[name]), r.tips.Fetched[name]...)
	}
	switch current := r.tips.Current; {
	case current == "":
		head, _ := r.git.Resolve(ctx, "") // it is no target if it cannot be read
		if head != tip {
			targets = append(targets, head)
		}
	case !task.IsOwnBranch(current):
		targets = append(targets, r.tips.Local[current])
	}
	slices.Sort(targets)
	return slices.DeleteFunc(slices.Compact(targets), func(target task.Commit) bool { return target == "" })
}

// compare measures the branch as it now stands, unless a target has its changes.
func (b *taskBranch) compare(ctx context.Context) (err error) {
	repo, c := b.repo.git, &b.comparison
	fork := c.Base
	for _, target := range c.Targets {
		fork, err = repo.Fork(ctx, target, fork, b.tip)
		if err != nil {
			return err
		}
	}
	for _, target := range c.Targets {
		if target == fork {
			continue
		}
		merged, err := repo.Mentions(ctx, target, b.tip, b.status.ID)
		if err == nil && !merged {
			merged, err = repo.HasChanges(ctx, target, fork, b.tip)
		}
		if err != nil {
			return err
		}
		if merged {
			c.MergedIn = target
			return nil
		}
	}
	c.Stat, err = repo.Stat(ctx, fork, b.tip)
	return err
}

// remember saves new comparisons, and forgets those of commits that no branch points to.
func (a *agendaSearch) remember(branches []*taskBranch) {
	changed := map[*taskRepo]bool{}
	for _, b := range branches {
		if b.known {
			b.repo.compared[b.tip], changed[b.repo] = b.comparison, true
		}
	}
	for r := range changed {
		kept := map[task.Commit]record.Comparison{}
		for tip := range maps.Values(r.tips.Local) {
			if comparison, ok := r.compared[tip]; ok {
				kept[tip] = comparison
			}
		}
		_ = a.store.SaveComparisons(r.id, kept) // the next agenda is merely slower
	}
}
