package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/task"
)

const (
	agentBranch = branchPrefix + "work"
	headFile    = "ref: " + agentBranch + "\n"

	// lfsFilter is for a user who set LFS up in the repository alone. Without it,
	// an agent's git would show each large file as changed.
	lfsFilter = `[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
`

	// maxAgentExcludes keeps an agent's git status quick. Paths beyond it show
	// there as untracked, and still stay out of checkpoints.
	maxAgentExcludes = 1000
)

// writeAgentGit makes the worktree's .git an ordinary repository at commit. It borrows
// the user's objects, and has their tags, branches and remotes, from which builds take
// a version or what has changed.
func (c *Clone) writeAgentGit(ctx context.Context, commit task.Commit) error {
	files, errShared := c.repo.sharedCloneFiles()
	refFiles, errRefs := c.repo.refFiles(ctx, commit)
	info, errExcludes := c.agentInfo()
	index, errIndex := c.agentsIndex(ctx)
	indexInfo, errInfo := os.Stat(c.gitPath("index"))
	if err := errors.Join(errShared, errRefs, errExcludes, errIndex, errInfo); err != nil {
		return err
	}
	maps.Copy(files, refFiles)
	maps.Copy(files, info)
	files["index"], files["config"] = string(index), files["config"]+c.repo.remoteConfig()
	folders := agentGitFolders
	for name := range refFiles {
		for dir := parent(name); dir != ""; dir = parent(dir) {
			folders = append(slices.Clip(folders), dir)
		}
	}
	folders = sorted(folders)

	dir := filepath.Join(c.worktree, ".git")
	if isExactly(dir, files, folders) {
		return nil
	}
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o755); err != nil {
			return err
		}
	}
	// Git judges by an index's time which of its entries to trust.
	return errors.Join(writeFiles(dir, files), os.Chtimes(filepath.Join(dir, "index"), indexInfo.ModTime(), indexInfo.ModTime()))
}

var agentGitFolders = []string{"", "hooks", "info", "objects", "objects/info", "refs", "refs/heads"}

const alternatesFile = "objects/info/alternates"

// Borrowed lists all that a clone's own git reads of the user's: the objects of the repository
// and its submodules, those that they borrow in their turn, and the list of files to ignore.
func (r *Repo) Borrowed() []string {
	const maxLenders = 1000
	paths := append([]string{r.objectsDir()}, submoduleObjects(r.Root(), 0)...)
	for i := 0; i < min(len(paths), maxLenders); i++ {
		lenders, _ := os.ReadFile(filepath.Join(paths[i], "info", "alternates")) // Most have none.
		for line := range strings.Lines(string(lenders)) {
			if dir := strings.TrimSpace(line); filepath.IsAbs(dir) {
				paths = append(paths, dir)
			} else if dir != "" && dir[0] != '#' {
				paths = append(paths, filepath.Join(paths[i], dir))
			}
		}
	}
	return append(paths, filepath.Join(r.common, "lfs", "objects"), r.excludesFile)
}

// sharedCloneFiles are those of a git directory that borrows the repository's objects,
// and nothing else of it.
func (r *Repo) sharedCloneFiles() (map[string]string, error) {
	files := map[string]string{"HEAD": headFile, "config": r.agentConfig(), alternatesFile: r.objectsDir() + "\n"}
	shallow, err := os.ReadFile(filepath.Join(r.common, "shallow"))
	if err == nil {
		files["shallow"] = string(shallow)
	}
	return files, unlessMissing(err)
}

// updateAgentExcludes is for a .git that set-up may have changed.
func (c *Clone) updateAgentExcludes() error {
	dir := filepath.Join(c.worktree, ".git")
	info, err := c.agentInfo()
	if err != nil || !isDir(dir) {
		return err
	}
	// There may be a link here, which must not be written through.
	if err := disk.RemoveAll(filepath.Join(dir, "info")); err != nil {
		return err
	}
	return writeFiles(dir, info)
}

// agentInfo returns the files of the folder info.
func (c *Clone) agentInfo() (map[string]string, error) {
	excludes, err := c.agentExcludes()
	files := map[string]string{"info/exclude": excludes}
	if attributes, ok := readSmall(filepath.Join(c.repo.common, "info", "attributes")); ok {
		files["info/attributes"] = string(attributes)
	}
	return files, err
}

// agentExcludes hides from an agent's git what no checkpoint would hold.
func (c *Clone) agentExcludes() (string, error) {
	patterns, errCaches := os.ReadFile(c.gitPath("caches"))
	theirs, errTheirs := os.ReadFile(filepath.Join(c.repo.common, "info", "exclude"))
	copied, errCopied := c.readSet(copiedList)
	kept, errKept := c.readSet(keptList)
	if err := errors.Join(errCaches, unlessMissing(errTheirs), errCopied, errKept); err != nil {
		return "", err
	}
	patterns = fmt.Appendf(patterns, "%s\n", theirs)
	spared := slices.Concat(slices.Sorted(maps.Keys(copied)), slices.Sorted(maps.Keys(kept)))
	for _, name := range spared[:min(len(spared), maxAgentExcludes)] {
		// An agent may add files to a folder that set-up made.
		if strings.HasSuffix(name, "/") || !isDir(filepath.Join(c.worktree, name)) {
			patterns = fmt.Appendln(patterns, literalPattern(name))
		}
	}
	return string(patterns), nil
}

// agentConfig overrides whatever in the user's global settings could block a commit.
func (r *Repo) agentConfig() string {
	config := fmt.Sprintf(`[user]
	name = "%s"
	email = "%s"
[commit]
	gpgSign = false
[tag]
	gpgSign = false
[sequence]
	editor = :
[gc]
	auto = 0
[core]
	bare = false
	editor = :
	autocrlf = false
	fsmonitor = ""
	hooksPath = .git/hooks
`, escape(r.name), escape(r.email))
	if r.lfs {
		config = lfsFilter + config
	}
	if r.excludesFile != "" {
		config += "\texcludesFile = \"" + escape(r.excludesFile) + "\"\n"
	}
	for _, name := range []string{"abbrev", "ignorecase", "precomposeunicode", "eol", "whitespace"} {
		if value := r.settings["core."+name]; value != "" {
			config += "\t" + name + " = \"" + escape(value) + "\"\n"
		}
	}
	if r.format == "sha1" {
		return config + "\trepositoryFormatVersion = 0\n"
	}
	return config + "\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = " + r.format + "\n"
}

// agentIndex reads a copy of the agents' index, which runs nothing of theirs. One that
// is missing or damaged says nothing.
func (c *Clone) agentIndex(ctx context.Context) []entry {
	const index = ".git/index"
	info, err := os.Lstat(filepath.Join(c.worktree, index))
	if err != nil || !info.Mode().IsRegular() || behindLink(c.worktree, index) {
		return nil
	}
	scratch, err := c.scratch(ctx, c.worktree, nil)
	if err != nil || copyFile(filepath.Join(c.worktree, index), scratch.gitPath("index")) != nil {
		return nil
	}
	records, _ := scratch.git().records(ctx, "ls-files", "-z", "--stage")
	return parseEntries(records, 1)
}
