package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Compose returns a commit that is onto, with the given files as from has them,
// or without them where from has none. Either commit may be empty. The same
// arguments give the same commit, to which no ref points.
func (r *Repo) Compose(ctx context.Context, onto, from task.Commit, paths []string) (task.Commit, error) {
	source, err := r.entries(ctx, from)
	if err != nil {
		return "", fmt.Errorf("compose a commit: %w", err)
	}
	wanted := make(map[string]bool, len(paths))
	var edits []string
	for _, name := range paths {
		wanted[name] = true
		edits = append(edits, removal+"\t"+name)
	}
	for _, e := range source {
		if wanted[e.path] {
			edits = append(edits, e.mode+" "+e.object+"\t"+e.path)
		}
	}
	commit, err := r.commitEdits(ctx, onto, edits)
	if err != nil {
		return "", fmt.Errorf("compose a commit: %w", err)
	}
	return commit, nil
}

// removal stands for the mode and object of a file that is to go.
const removal = "0"

// commitEdits applies records of a mode, an object, a tab and a path to a commit.
// It uses no index, so the user's cannot be touched. The author and date are fixed.
func (r *Repo) commitEdits(ctx context.Context, onto task.Commit, edits []string) (task.Commit, error) {
	// The importer needs a ref to build on, and never writes one that was reset.
	const scratch, message = "refs/belay/import.scratch/-", "Compose a commit to check\n"
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter Belay <belay@localhost> 946684800 +0000\ndata %d\n%s\n", scratch, len(message), message)
	if onto != "" {
		if err := checkCommit(onto); err != nil {
			return "", err
		}
		fmt.Fprintf(&script, "from %s\n", onto)
	}
	for _, edit := range edits {
		if content, name, _ := strings.Cut(edit, "\t"); content == removal {
			fmt.Fprintf(&script, "D \"%s\"\n", importPath.Replace(name))
		} else {
			fmt.Fprintf(&script, "M %s \"%s\"\n", content, importPath.Replace(name))
		}
	}
	fmt.Fprintf(&script, "\nget-mark :1\nreset %s\n\ndone\n", scratch)
	out, err := r.git.reading(script.String()).text(ctx, "fast-import", "--quiet", "--done")
	if err != nil {
		return "", err
	}
	return task.Commit(out), checkCommit(task.Commit(out))
}

// Read returns a file of a commit, or the target of a link. The error for a
// folder, a submodule or a path that is not there wraps [fs.ErrNotExist].
func (r *Repo) Read(ctx context.Context, commit task.Commit, name string) ([]byte, error) {
	tree, err := r.treeish(commit)
	if err != nil {
		return nil, err
	}
	absent, clean := &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}, path.Clean(name)
	if clean == "." || !filepath.IsLocal(clean) {
		return nil, absent
	}
	records, err := r.git.with("--literal-pathspecs").records(ctx, "ls-tree", "-z", tree, "--", clean)
	if err != nil {
		return nil, err
	}
	found := parseEntries(records, 2)
	if len(found) != 1 || found[0].mode == modeSubmodule || found[0].mode == modeFolder {
		return nil, absent
	}
	var content bytes.Buffer
	err = r.git.stream(ctx, &content, "cat-file", "blob", found[0].object)
	return content.Bytes(), err
}

// maxReadAll is how much of each file ReadAll returns.
const maxReadAll = 2 << 20

// ReadAll returns the start of those of the files and links that a commit has,
// with two processes for any number of them. No content is nil.
func (r *Repo) ReadAll(ctx context.Context, commit task.Commit, names []string) (map[string][]byte, error) {
	files := make(map[string][]byte, len(names))
	if commit == "" || len(names) == 0 {
		return files, nil
	}
	entries, err := r.entries(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("read the files of %.12s: %w", commit, err)
	}
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !wanted[e.path] || e.mode == modeSubmodule })
	objects := make([]string, len(entries))
	for i, e := range entries {
		objects[i] = e.object
	}
	blobs, err := r.blobs(ctx, objects, maxReadAll)
	for _, e := range entries {
		files[e.path] = blobs[e.object]
	}
	return files, err
}

const modeFolder = "040000"

// TreeID names a commit's files: it is the same for commits that have the same.
func (r *Repo) TreeID(ctx context.Context, commit task.Commit) (string, error) {
	tree, err := r.treeish(commit)
	if err != nil {
		return "", err
	}
	id, err := r.git.text(ctx, "rev-parse", "--verify", "--quiet", tree+"^{tree}")
	if saidNo(err) {
		return "", errors.New("the repository has no commit " + string(commit))
	}
	return id, err
}
