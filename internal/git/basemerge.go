package git

import (
	"context"
	"errors"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Sides is a merge of a base into a branch that is yet to be resolved. Ours and Theirs have all
// that merged cleanly, and the branch's or the base's side of each conflict. Marked stands on Ours.
type Sides struct {
	Ours, Theirs, Marked task.Commit
	Conflicts            []string
}

// MergeSides merges base into tip. It moves no branch, and keeps its commits under the task's refs.
func (r *Repo) MergeSides(ctx context.Context, id task.ID, tip, base task.Commit) (s Sides, err error) {
	tree, conflicts, err := r.mergeTrees(ctx, base, tip)
	if err != nil {
		return s, err
	}
	name, message := "merge-"+tip.Short()+"-"+base.Short(), commitMessage("Merge the base")
	merged, err := r.store(ctx, id, name, draft{tree: tree, parent: tip, merged: base, message: message})
	if err != nil || conflicts == nil {
		return Sides{Ours: merged}, err
	}
	files, err := r.ReadRegular(ctx, merged, conflicts)
	if err != nil {
		return s, err
	}
	var whole []string // such as a file that one side has deleted
	ours, theirs := map[string]string{}, map[string]string{}
	for _, file := range conflicts {
		if first, second, marked := splitConflicts(string(files[file]), base, tip); marked {
			theirs[file], ours[file] = first, second
		} else if file != "." {
			whole = append(whole, file)
		}
	}
	side := func(label string, from task.Commit, contents map[string]string) (task.Commit, error) {
		commit, err := r.Rewrite(ctx, merged, contents)
		if err == nil {
			commit, err = r.Compose(ctx, commit, from, whole)
		}
		if err != nil {
			return "", err
		}
		return commit, r.Mark(ctx, id, name+label, commit)
	}
	var errTheirs error
	s.Conflicts = conflicts
	s.Ours, err = side("-ours", tip, ours)
	s.Theirs, errTheirs = side("-theirs", base, theirs)
	if err := errors.Join(err, errTheirs); err != nil {
		return s, err
	}
	s.Marked, err = r.store(ctx, id, name+"-marked", draft{tree: tree, parent: s.Ours, message: message})
	return s, err
}

// splitConflicts returns a text with the first side of each conflict between two commits, and with the second.
func splitConflicts(text string, a, b task.Commit) (first, second string, marked bool) {
	var one, two strings.Builder
	inOne, inTwo := true, true
	for line := range strings.Lines(text) {
		switch inside := !inOne || !inTwo; {
		case strings.HasPrefix(line, "<<<<<<<") && strings.Contains(line, string(a)):
			inOne, inTwo, marked = true, false, true
		case inside && strings.HasPrefix(line, ">>>>>>>") && strings.Contains(line, string(b)):
			inOne, inTwo = true, true
		case !inTwo && strings.HasPrefix(line, "|||||||"):
			inOne = false
		case !inTwo && strings.HasPrefix(line, "=======") && strings.Trim(line, "=\r\n") == "":
			inOne, inTwo = false, true
		default:
			if inOne {
				one.WriteString(line)
			}
			if inTwo {
				two.WriteString(line)
			}
		}
	}
	return one.String(), two.String(), marked
}

// Carry makes a checkpoint of what work has changed since from, applied to the files of to.
// Those that conflict get markers.
func (r *Repo) Carry(ctx context.Context, work, from, to task.Commit, point Checkpoint) (moved task.Commit, conflicts []string, err error) {
	d, err := r.draftOf(ctx, work)
	if err != nil {
		return "", nil, err
	}
	change, err := r.commit(ctx, draft{tree: d.tree, parent: from, message: commitMessage(d.message)})
	if err != nil {
		return "", nil, err
	}
	tree, conflicts, err := r.applyChange(ctx, to, change)
	if err != nil {
		return "", nil, err
	}
	point.Message = d.message
	moved, err = r.record(ctx, point, tree)
	return moved, conflicts, err
}

// CommitMerge returns an unsigned merge of base into tip that has the files of work.
func (r *Repo) CommitMerge(ctx context.Context, id task.ID, work, tip, base task.Commit, message string) (task.Commit, error) {
	tree, err := r.TreeID(ctx, work)
	if err != nil {
		return "", err
	}
	return r.store(ctx, id, "merged-"+work.Short(), draft{tree: tree, parent: tip, merged: base, message: commitMessage(message)})
}

// Follow points a branch at what was pushed for it, and touches no checkout. It leaves the branch
// alone, and reports false, if that is checked out or has commits which are neither there nor in was.
func (r *Repo) Follow(ctx context.Context, branch string, was, pushed task.Commit) (bool, error) {
	tip, _, err := r.Branch(ctx, branch)
	if err != nil || tip == pushed {
		return err == nil, err
	}
	checkout, errCheckout := r.checkoutOf(ctx, branch)
	behind, errBehind := r.Contains(ctx, pushed, tip)
	if err := errors.Join(errCheckout, errBehind); err != nil || checkout != "" || r.rebasing(branch) || !behind && tip != was {
		return false, err
	}
	err = r.swap(ctx, refs{branchPrefix + branch: tip}, refs{branchPrefix + branch: pushed})
	return err == nil, err
}

// BeforeWork returns what to compare a commit with, to see the work that was done on top of base.
// If the commit merges something into base, that is the tree of git's own merge, with any markers.
func (r *Repo) BeforeWork(ctx context.Context, base, commit task.Commit) (task.Commit, error) {
	d, err := r.draftOf(ctx, commit)
	if err != nil || d.merged == "" || d.parent != base {
		return base, err
	}
	tree, _, err := r.mergeTrees(ctx, base, d.merged)
	return task.Commit(tree), err
}
