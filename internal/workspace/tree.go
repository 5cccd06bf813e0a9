package workspace

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/belay/belay/internal/task"
)

const (
	modeSymlink   = "120000"
	modeSubmodule = "160000"

	maxSymlinkHops = 8
)

// entry is a file or submodule in a commit.
type entry struct{ mode, object, path string }

func (r *Repo) entries(ctx context.Context, commit task.Commit) ([]entry, error) {
	tree, err := r.treeish(commit)
	if err != nil {
		return nil, err
	}
	records, err := r.git.records(ctx, "ls-tree", "-r", "-z", tree)
	return parseEntries(records, 2), err
}

// parseEntries reads records of three fields, a tab and a path. The mode is
// the first field, and commands differ on which one is the object.
func parseEntries(records []string, objectField int) []entry {
	entries := make([]entry, 0, len(records))
	for _, record := range records {
		head, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			entries = append(entries, entry{mode: fields[0], object: fields[objectField], path: name})
		}
	}
	return entries
}

// Tree is the files of one commit, read without a checkout.
type Tree struct {
	paths []string
	files map[string]entry
	blob  func(object string) ([]byte, error)
}

// Tree lists the files of commit. The Tree can be read until ctx ends.
func (r *Repo) Tree(ctx context.Context, commit task.Commit) (*Tree, error) {
	entries, err := r.entries(ctx, commit)
	if err != nil {
		return nil, err
	}
	t := &Tree{files: map[string]entry{}, blob: func(object string) ([]byte, error) {
		var content bytes.Buffer
		err := r.git.stream(ctx, &content, "cat-file", "blob", object)
		return content.Bytes(), err
	}}
	for _, e := range entries {
		if e.mode != modeSubmodule {
			t.paths, t.files[e.path] = append(t.paths, e.path), e
		}
	}
	return t, nil
}

// Paths returns the path of every file from the root, in git's order.
func (t *Tree) Paths() []string { return t.paths }

// Read returns a file's content, following links to other files of the
// commit. The error for any other path wraps [fs.ErrNotExist].
func (t *Tree) Read(name string) ([]byte, error) {
	target := path.Clean(name)
	for range maxSymlinkHops {
		file, ok := t.files[target]
		if !ok {
			break
		}
		content, err := t.blob(file.object)
		if err != nil || file.mode != modeSymlink {
			return content, err
		}
		if path.IsAbs(string(content)) {
			break
		}
		target = path.Join(path.Dir(target), string(content))
	}
	return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
}
