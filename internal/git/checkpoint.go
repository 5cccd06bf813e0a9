package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/task"
)

// Checkpoint says how to record a clone's files.
type Checkpoint struct {
	Task task.ID
	// Name is the ref below refs/belay/ID, such as "g1/r2".
	Name string
	// Base is the commit's parent.
	Base    task.Commit
	Message string

	// Kept takes what the commit cannot hold. Without one, the commit has what git add
	// would take, and the rest is not looked at.
	Kept *KeptStore
	// Text is the task's. With the message, it helps to tell source from output.
	Text    string
	Choices task.FileChoices
	// Delegated means that a calling agent wrote Text.
	Delegated bool
}

// Checkpoint stores the worktree's files in the user's repository as one
// unsigned commit on the base, whatever agents did to their own git state.
// Repeating it with the same files and message returns the same commit. Edits
// inside a submodule are set aside, and the message says so. With a KeptStore, a
// secret that the base lacks is first replaced, in the worktree, by a placeholder.
func (c *Clone) Checkpoint(ctx context.Context, point Checkpoint) (task.Snapshot, error) {
	snapshot, err := c.checkpoint(ctx, point)
	if err != nil {
		return snapshot, err
	}
	return snapshot, c.noteCommit(snapshot.Commit)
}

func (c *Clone) checkpoint(ctx context.Context, point Checkpoint) (task.Snapshot, error) {
	files, err := c.stageWork(ctx, point)
	if err != nil {
		return task.Snapshot{}, fmt.Errorf("read the files in %s: %w", c.worktree, err)
	}
	tree, err := c.git().text(ctx, "write-tree")
	if err != nil {
		return task.Snapshot{}, fmt.Errorf("store the files in %s: %w", c.worktree, err)
	}
	note, err := c.setAsideSubmoduleEdits(ctx, point, files.Submodules)
	if err != nil {
		return task.Snapshot{}, fmt.Errorf("keep the edits inside submodules: %w", err)
	}
	point.Message = strings.TrimSpace(point.Message) + "\n\n" + note
	if point.Kept != nil {
		point.Message = point.Kept.Secrets.Mask(point.Message)
	}
	snapshot := task.Snapshot{Tree: tree, Files: files}
	var measuring sync.WaitGroup
	var errStat error
	measuring.Go(func() { snapshot.Stat, errStat = c.repo.Stat(ctx, point.Base, task.Commit(tree)) })
	commit, err := c.repo.record(ctx, point, tree)
	measuring.Wait()
	if err != nil {
		return task.Snapshot{}, fmt.Errorf("store checkpoint %q: %w", point.Name, err)
	}
	// The checks and the judges ask for these next.
	c.repo.cache.trees.put(c.repo.cacheKey(commit), tree)
	if tracked, err := c.tracked(ctx); err == nil {
		c.repo.cache.listings.put(c.repo.cacheKey(commit), tracked)
	}
	snapshot.Commit, snapshot.Files.Submodules = commit, listed(files.Submodules)
	return snapshot, errStat
}

// stageWork brings Belay's index up to the worktree.
func (c *Clone) stageWork(ctx context.Context, point Checkpoint) (none task.SpecialFiles, err error) {
	c.lastScan = nil
	if err := c.resume(); err != nil {
		return none, err
	}
	if err := c.smudgeStored(ctx); err != nil {
		return none, err
	}
	began := c.agentStart()
	found, err := c.scan(ctx)
	if err != nil {
		return none, err
	}
	clean := &removal{Clone: c, point: point}
	if err := c.stageKnown(ctx, clean, found); err != nil {
		return none, err
	}
	added, submodules, err := c.newFiles(ctx, point, found)
	if err != nil {
		return none, err
	}
	if point.Kept == nil {
		return none, c.updateIndex(ctx, added, "--add", "--replace")
	}
	added, private, err := c.withoutPrivate(ctx, point, added)
	if err != nil {
		return none, err
	}
	added, err = clean.from(ctx, added)
	if err != nil {
		return none, err
	}
	if err := c.updateIndex(ctx, added, "--add", "--replace"); err != nil {
		return none, err
	}
	tracked, err := c.tracked(ctx)
	if err != nil {
		return none, err
	}
	recent := found.touchedAfter(began, c.foldersAt(workMark)).files
	if seen := setOf(recent); slices.ContainsFunc(added, func(name string) bool { return !seen[name] }) {
		// A cache or an installation now has tracked files, so the rest of it counts too.
		recent = sorted(append(recent, c.scanAgainst(index{entries: tracked}).touchedAfter(began, nil).files...))
	}
	written := slices.DeleteFunc(recent, func(name string) bool {
		return slices.ContainsFunc(submodules, func(dir string) bool { return strings.HasPrefix(name, dir) })
	})
	files, errIgnored := c.stageIgnored(ctx, clean, tracked, written, added, private)
	edits, errEdits := c.submoduleEdits(ctx, point, tracked, written)
	files.Submodules, files.MadeUp = slices.Concat(edits, c.withoutOutput(submodules)), listed(sorted(clean.madeUp))
	return files, errors.Join(errIgnored, errEdits)
}

// stageKnown stages the files that the index or the base tracks, ignored or
// not. It leaves submodules at the commits they had.
func (c *Clone) stageKnown(ctx context.Context, clean *removal, found *scan) error {
	old, errOld := c.repo.entries(ctx, clean.point.Base)
	copied, errCopied := c.readSet(copiedList)
	if err := errors.Join(errOld, errCopied); err != nil {
		return err
	}
	// What earlier rounds changed is searched again, since a value may have become known since.
	changed := slices.DeleteFunc(sorted(slices.Concat(found.modified, differences(old, found.tracked))), func(name string) bool {
		e, _ := find(found.tracked, name)
		return e.isSubmodule()
	})
	cleaned, err := clean.from(ctx, changed)
	if err != nil {
		return err
	}
	return c.stage(ctx, sorted(slices.Concat(changed, cleaned)), copied)
}

// newFiles lists the files that agents added, and apart from them the submodules. Any other
// repository, as scaffolding tools make, loses its .git so that its files count as files.
func (c *Clone) newFiles(ctx context.Context, point Checkpoint, found *scan) (files, submodules []string, err error) {
	if err := c.writeList(heldList, nil); err != nil || !found.untracked {
		return nil, nil, err
	}
	tracked, err := c.tracked(ctx)
	if err != nil {
		return nil, nil, err
	}
	for range maxPasses {
		extra, err := c.newPaths(ctx, tracked)
		if err != nil {
			return nil, nil, err
		}
		files, submodules = nil, nil
		for _, name := range extra {
			switch {
			case !strings.HasSuffix(name, "/"):
				files = append(files, name)
			case c.isNewSubmodule(name):
				submodules = append(submodules, name)
			default:
				err = errors.Join(err, c.flatten(point, name))
			}
		}
		if err != nil || len(files)+len(submodules) == len(extra) {
			return c.withoutBuilds(files, tracked), submodules, err
		}
	}
	return nil, nil, errUnstableWorktree
}

// flatten takes the .git out of a nested repository.
func (c *Clone) flatten(point Checkpoint, dir string) error {
	if err := c.keepHistory(point.Kept, task.KeptHistory, folderName(point.Name), dir); err != nil {
		return err
	}
	return disk.RemoveAll(filepath.Join(c.worktree, dir, ".git"))
}

// The most that a round may add, and the most that it may edit. Past them it is
// a build or a download, which would stay in the user's repository for good.
const (
	maxChangedFiles = 100_000
	maxChangedBytes = 2 << 30
)

// checkSize refuses files before git has stored any of them.
func (c *Clone) checkSize(paths []string) error {
	const fix = "delete what does not belong to the change, or list it in .gitignore"
	if len(paths) > maxChangedFiles {
		return fmt.Errorf("the change has more than %d files, such as %q; %s", maxChangedFiles, paths[len(paths)/2], fix)
	}
	if total, largest := measure(c.worktree, paths); total > maxChangedBytes {
		return fmt.Errorf("the change is larger than %d GiB, and its largest file is %q; %s", maxChangedBytes>>30, largest, fix)
	}
	return nil
}

// measure adds up the sizes of files below root.
func measure(root string, paths []string) (total int64, largest string) {
	var most int64
	for _, name := range paths {
		info, err := os.Lstat(filepath.Join(root, name))
		if err != nil {
			continue // Git will say what is wrong with it.
		}
		total += info.Size()
		if info.Size() > most {
			most, largest = info.Size(), name
		}
	}
	return total, largest
}
