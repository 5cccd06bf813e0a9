package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// BranchCopies is one branch as the repository has it. Either commit may be empty.
type BranchCopies struct {
	Name          string
	Local, Remote task.Commit
	// RemoteName is that of the remote-tracking branch, as in origin/main.
	RemoteName string
}

// FindBranch returns the first of the branches that the repository has a copy of. With no names
// it looks for the default branch: a remote's HEAD, a usual name, or with no remote the only branch.
func (r *Repo) FindBranch(ctx context.Context, names ...string) (found BranchCopies, ok bool, err error) {
	const remotePrefix = "refs/remotes/"
	all, err := r.refs(ctx, "refs/heads", "refs/remotes")
	if err != nil {
		return found, false, err
	}
	remotes := slices.Concat([]string{"origin"}, r.remoteNames())
	if names == nil {
		for _, remote := range remotes {
			if head := remotePrefix + remote + "/HEAD"; all[head] != "" {
				target, _ := r.git.text(ctx, "symbolic-ref", "--quiet", head) // a plain ref names no branch
				names = append(names, strings.TrimPrefix(target, remotePrefix+remote+"/"))
			}
		}
		names = append(names, "main", "master", r.settings["init.defaultbranch"], "trunk", "develop")
		// A clone of one branch has only that, whichever it is.
		if own, _ := r.Branches(ctx); len(own) == 1 && len(r.remoteNames()) == 0 {
			names = append(names, own[0])
		}
	}
	for _, name := range names {
		found = BranchCopies{Name: name, Local: all[branchPrefix+name]}
		for _, remote := range remotes {
			if tip := all[remotePrefix+remote+"/"+name]; found.Remote == "" && checkCommit(tip) == nil {
				found.Remote, found.RemoteName = tip, remote+"/"+name
			}
		}
		if found.Local != "" || found.Remote != "" {
			return found, true, nil
		}
	}
	return BranchCopies{}, false, nil
}

// MergeBase returns the newest commit that tip shares with any of the others, or "" if the
// history here has none.
func (r *Repo) MergeBase(ctx context.Context, tip task.Commit, others ...task.Commit) (task.Commit, error) {
	args := []string{"merge-base"}
	for _, commit := range append([]task.Commit{tip}, others...) {
		if err := checkCommit(commit); err != nil {
			return "", err
		}
		args = append(args, string(commit))
	}
	out, err := r.git.text(ctx, args...)
	if isExitOne(err) {
		return "", nil
	}
	return task.Commit(out), err
}

// IsShallow reports whether the repository lacks its older history.
func (r *Repo) IsShallow() bool {
	_, err := os.Stat(filepath.Join(r.common, "shallow"))
	return err == nil
}

// RefNames lists the branches, remote-tracking branches and tags, as a person types them.
func (r *Repo) RefNames(ctx context.Context) ([]string, error) {
	out, err := r.git.text(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes", "refs/tags")
	return strings.Fields(out), err
}
