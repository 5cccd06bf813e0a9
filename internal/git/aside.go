package git

import (
	"cmp"
	"path/filepath"
)

// Aside returns the repository with its new objects going to dir, an absolute path, so that
// snapshots and composed commits add nothing to the user's. No ref may be pointed at them.
func (r *Repo) Aside(dir string) (*Repo, error) {
	aside := *r
	aside.git.objects, aside.cache = dir, new(Cache)
	return &aside, writeFiles(dir, map[string]string{"info/alternates": r.objectsDir() + "\n"})
}

// objectsDir has, or leads to, all of the repository's objects.
func (r *Repo) objectsDir() string {
	return cmp.Or(r.git.objects, filepath.Join(r.common, "objects"))
}
