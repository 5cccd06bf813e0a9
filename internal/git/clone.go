package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/sys/disk"
)

const lockInterval = 50 * time.Millisecond

// Clone is a task's private checkout. It has two git directories. The .git in
// the worktree is the agents': they may do anything to it, and Belay never
// reads it. Belay's own lies beside the worktree. That one has its own index,
// and shares the objects and settings of the user's repository as a linked
// worktree would, without being registered there.
//
// Hold the Lock around every other method that takes a context.
type Clone struct {
	repo *Repo
	// dir holds all the rest.
	dir, worktree, gitDir string
	// place is the worktree's path from dir, in all but the clones of an earlier version.
	place  string
	copied []string
	// spare is set during a ResetStrict. It alone then says which untracked paths stay.
	spare func(path string) bool
	// lastScan is that of Preserve, kept for a Reset that follows before anything else writes.
	lastScan *scan
}

// Clone returns a handle on the clone in dir, which Reset makes. The files
// named by copied come from the user's checkout and are never committed.
func (r *Repo) Clone(dir string, copied []string) *Clone {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	c := &Clone{repo: r, dir: dir, worktree: filepath.Join(dir, shortcut), gitDir: filepath.Join(dir, "git"), copied: copied}
	if isDir(c.worktree) {
		return c // An earlier version made it.
	}
	c.place = notedPlace(dir)
	if c.place == "" {
		c.place = filepath.Join(worktreeParent, strings.ReplaceAll(filepath.Base(r.Root()), "/", "root"))
	}
	c.worktree = filepath.Join(dir, c.place)
	return c
}

// A worktree has the name of the user's checkout, and three folders above it that are the
// clone's own, for what lies around that checkout. Their names are short for sockets' sake.
const (
	surroundings   = "in"
	worktreeParent = surroundings + "/_/_"
)

const (
	// shortcut is a link to the worktree, for people. In an earlier version's clone it is the worktree.
	shortcut = "work"
	// placeFile says where the worktree is, whatever has become of the shortcut.
	placeFile = "place"
)

// notedPlace is "" for a clone that has no placeFile.
func notedPlace(dir string) string {
	if place, _ := readSmall(filepath.Join(dir, placeFile)); filepath.Dir(string(place)) == worktreeParent {
		return string(place)
	}
	return ""
}

// Surroundings is the outermost of the folders above the worktree, or "" for a clone that has none.
func (c *Clone) Surroundings() string {
	if c.place == "" {
		return ""
	}
	return filepath.Join(c.dir, surroundings)
}

// WorktreeIn is the worktree of the clone in dir. It is the folder itself and no link to it,
// so a person who moves or deletes that path moves or deletes the files.
func WorktreeIn(dir string) string {
	return filepath.Join(dir, cmp.Or(notedPlace(dir), shortcut))
}

// Dir is the worktree.
func (c *Clone) Dir() string { return c.worktree }

// Lock waits until no other goroutine or process holds the clone.
func (c *Clone) Lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(c.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return nil, fmt.Errorf("lock %s: %w", c.dir, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Remove deletes the clone. Its checkpoints stay in the user's repository.
func (c *Clone) Remove() error { return removeLarge(c.dir) }

// git works on the worktree through Belay's git directory. Whatever suits the
// user's checkout, this one is complete and has the bytes and modes committed.
func (c *Clone) git() git {
	g := newGit(c.worktree, c.repo.git.env).with("--git-dir="+c.gitDir, "--work-tree="+c.worktree).configured(
		"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false",
		"core.ignoreStat=false", "core.trustCtime=true", "core.checkStat=default",
		"core.fileMode=true", "core.symlinks=true", "core.autocrlf=false", "core.safecrlf=false",
		"index.version=2", "checkout.workers=0", "checkout.thresholdForParallelism=2000",
	).configured(c.repo.filters...)
	g.objects = c.repo.git.objects
	if c.repo.excludesFile != "" {
		g = g.configured("core.excludesFile=" + c.repo.excludesFile)
	}
	return g
}

// gitPath is the path of a file in Belay's git directory.
func (c *Clone) gitPath(name string) string { return filepath.Join(c.gitDir, name) }

// create makes the worktree and Belay's git directory, where they are missing.
func (c *Clone) create() error {
	if !isDir(c.worktree) {
		if err := c.wipe(); err != nil {
			return err
		}
	}
	return errors.Join(
		os.MkdirAll(c.dir, 0o700),
		os.MkdirAll(c.worktree, 0o755),
		c.linkWorktree(),
		writeFiles(c.gitDir, map[string]string{"HEAD": headFile, "commondir": c.repo.common + "\n"}),
		disk.RemoveAll(c.gitPath("index.lock")),
	)
}

func (c *Clone) linkWorktree() error {
	link := filepath.Join(c.dir, shortcut)
	if target, _ := os.Readlink(link); c.place == "" || target == c.place && notedPlace(c.dir) == c.place {
		return nil
	}
	return errors.Join(writeFiles(c.dir, map[string]string{placeFile: c.place}), unlessMissing(os.Remove(link)), os.Symlink(c.place, link))
}

// wipe deletes the git directory first, so that no record outlives its files.
func (c *Clone) wipe() error {
	c.lastScan = nil
	return errors.Join(disk.RemoveAll(c.gitDir), disk.RemoveAll(c.worktree))
}

// resume readies a clone that an earlier Reset made.
func (c *Clone) resume() error {
	if _, err := os.Stat(c.gitPath("index")); err != nil || !isDir(c.worktree) {
		return fmt.Errorf("%w: %s", ErrNoWorktree, c.worktree)
	}
	return c.create()
}

// ErrNoWorktree means that the clone was deleted or never made. Reset makes it.
var ErrNoWorktree = errors.New("the task's worktree is gone")

// probeRepo returns a handle on a folder, with a repository of Belay's own that reads the
// objects of the user's and those of a git folder in the worktree. It reads no settings
// or hooks from there.
func (c *Clone) probeRepo(worktree, gitDir string) (*Clone, error) {
	probe := &Clone{repo: c.repo, dir: c.dir, worktree: worktree, gitDir: c.gitPath("borrowing")}
	files, err := c.repo.sharedCloneFiles()
	if objects := gitDir + "/objects"; filepath.IsLocal(objects) && isDir(filepath.Join(c.worktree, objects)) && !behindLink(c.worktree, objects) {
		files[alternatesFile] += filepath.Join(c.worktree, objects) + "\n"
	}
	return probe, errors.Join(err, disk.RemoveAll(probe.gitDir), writeFiles(probe.gitDir, files), os.MkdirAll(probe.gitPath("refs"), 0o755))
}

// maxHead is how much of a file is read to tell what it is.
const maxHead = 1 << 20

func (c *Clone) head(name string) []byte { return readHead(c.worktree, name) }

// readHead returns the start of a plain file below root, and follows no link.
func readHead(root, name string) []byte {
	path := filepath.Join(root, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || behindLink(root, name) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxHead))
	return content
}

// isSmallFile is false for a dump or a download, which nobody wrote by hand.
func (c *Clone) isSmallFile(name string) bool {
	info, err := os.Lstat(filepath.Join(c.worktree, name))
	return err == nil && info.Size() <= maxOriginal && isFileIn(c.worktree, name)
}
