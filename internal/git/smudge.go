package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// smudgeStored runs the user's filters on the files that the worktree has as git stores them. The
// worktree's own git has no filter, so it leaves them so when it checks out another version.
// Staged like that, an encrypted file would be encrypted twice.
func (c *Clone) smudgeStored(ctx context.Context) error {
	entries, err := c.inStoredForm(ctx)
	if err != nil || len(entries) == 0 {
		return err
	}
	scratch, err := c.scratch(ctx, c.worktree, entries)
	if err == nil {
		err = scratch.git().run(ctx, "checkout-index", "--force", "--all")
	}
	if err != nil {
		return fmt.Errorf("run git's filter on %q: %w", entries[0].path, err)
	}
	return nil
}

// inStoredForm lists the changed files whose bytes are what a filter once stored. It is not enough
// that git has such a blob, which may be a plain file's, or from before there was a filter.
func (c *Clone) inStoredForm(ctx context.Context) (entries []entry, err error) {
	g := c.git()
	changed, err := g.filtered(ctx, c.repo.converting, "--modified", "--others", "--exclude-standard")
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	tracked, errTracked := g.filtered(ctx, c.repo.converting)
	versions, errVersions := c.repo.versionsOf(ctx, slices.Concat(tracked, changed))
	if err := errors.Join(errTracked, errVersions); err != nil {
		return nil, err
	}
	filteredAt := map[string][]string{}
	for _, name := range sorted(changed) {
		info, err := os.Lstat(filepath.Join(c.worktree, name))
		if err != nil || !info.Mode().IsRegular() || behindLink(c.worktree, name) {
			continue
		}
		blob, _ := g.text(ctx, "hash-object", "--no-filters", "--", name) // Staging reports a file that cannot be read.
		for _, v := range versions[blob] {
			if _, known := filteredAt[v.commit]; !known {
				filteredAt[v.commit], err = c.filteredIn(ctx, v.commit)
			}
			if err != nil {
				return nil, err
			}
			if slices.Contains(filteredAt[v.commit], v.path) {
				entries = append(entries, entry{mode: fmt.Sprintf("100%o", 0o644|info.Mode().Perm()&0o111), object: blob, path: name})
				break
			}
		}
	}
	return entries, ctx.Err()
}

// fileVersion is a path in the commit that changed it.
type fileVersion struct{ commit, path string }

// versionsOf maps each blob that the paths have had, on any ref, to where they got it.
func (r *Repo) versionsOf(ctx context.Context, paths []string) (map[string][]fileVersion, error) {
	paths = slices.DeleteFunc(sorted(paths), func(name string) bool { return strings.Contains(name, "\n") })
	if len(paths) == 0 {
		return nil, nil
	}
	records, err := r.git.withInput("--\n"+strings.Join(paths, "\n")+"\n").records(ctx,
		"log", "--all", "--full-history", "--root", "--diff-merges=separate", "--no-follow", "--no-renames", "--no-show-signature",
		"--format=%H", "--raw", "--no-abbrev", "-z", "--stdin")
	versions := map[string][]fileVersion{}
	var commit string
	for i := 0; i < len(records); i++ {
		// A change is ":MODE MODE BLOB BLOB STATUS", and then its path.
		if fields := strings.Fields(records[i]); len(fields) == 5 && i+1 < len(records) {
			i++
			versions[fields[3]] = append(versions[fields[3]], fileVersion{commit, records[i]})
		} else {
			commit = strings.TrimSpace(records[i])
		}
	}
	return versions, err
}

// filteredIn lists the files of a commit that have a converting filter by its own attributes.
func (c *Clone) filteredIn(ctx context.Context, commit string) ([]string, error) {
	// Git reads attributes from the index where the work tree has none.
	g := newGit(c.gitDir, c.repo.git.env).with("--git-dir="+c.gitDir, "--work-tree="+c.gitDir).configured("core.sparseCheckout=false", "core.splitIndex=false")
	g.objects = c.repo.git.objects
	g.index = c.gitPath("earlier-index")
	if err := errors.Join(unlessMissing(os.Remove(g.index+".lock")), g.run(ctx, "read-tree", commit)); err != nil {
		return nil, err
	}
	return g.filtered(ctx, c.repo.converting)
}
