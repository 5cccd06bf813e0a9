package git

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git/ignored"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/task"
)

// maxSearched is how many files are read for what they say of the ignored ones.
const maxSearched = 2000

// withoutPrivate splits new files that git does not ignore into those to add, and those
// to hold back.
func (c *Clone) withoutPrivate(ctx context.Context, point Checkpoint, added []string) (public, private []string, err error) {
	if !slices.ContainsFunc(added, func(name string) bool { return ignored.IsPrivate(name, c.head, true) }) {
		return added, nil, nil
	}
	base, errBase := c.repo.entries(ctx, point.Base)
	unignored, errRules := c.ignoresLess(ctx, point.Base)
	if err := errors.Join(errBase, errRules); err != nil {
		return nil, nil, err
	}
	for _, name := range added {
		if !has(base, name) && ignored.IsPrivate(name, c.head, unignored) && !slices.Contains(point.Choices.Approved, name) && !c.secretFilter(point).encrypts(ctx, name) {
			private = append(private, name)
		} else {
			public = append(public, name)
		}
	}
	return public, private, nil
}

// ignoresLess reports whether a .gitignore has lost a rule since a commit, or gained an exception.
func (c *Clone) ignoresLess(ctx context.Context, commit task.Commit) (bool, error) {
	tree, err := c.repo.treeish(commit)
	if err != nil {
		return false, err
	}
	patch, err := c.git().text(ctx, "--no-literal-pathspecs", "diff-index", "--cached", "--text", "-U0", tree, "--", ":(glob)**/.gitignore")
	lines := strings.Split(patch, "\n")
	return slices.ContainsFunc(lines, func(line string) bool {
		rule, removed := strings.CutPrefix(line, "-")
		return strings.HasPrefix(line, "+!") || removed && !strings.HasPrefix(rule, "-- ") && !slices.Contains(lines, "+"+rule)
	}), err
}

// stageIgnored adds the source among the ignored files that the worker wrote, and holds
// back what may hold secrets. Each checkpoint judges them all anew.
func (c *Clone) stageIgnored(ctx context.Context, clean *removal, tracked []entry, written, added, private []string) (task.SpecialFiles, error) {
	point := clean.point
	names, err := c.ignoredWork(ctx, point.Base, tracked, written, added)
	if err != nil {
		return task.SpecialFiles{}, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(private, name) })
	kinds, err := c.classifyIgnored(ctx, point, tracked, names)
	if err != nil {
		return task.SpecialFiles{}, err
	}
	settings, err := c.editedSettings(written)
	if err != nil {
		return task.SpecialFiles{}, err
	}
	files, out := task.SpecialFiles{Held: private}, []string{}
	for _, name := range names {
		switch kind := kinds[name]; {
		case slices.Contains(point.Choices.Approved, name):
			files.Ignored = append(files.Ignored, name)
		case kind == ignored.Secret, slices.Contains(point.Choices.Declined, name):
			files.Held = append(files.Held, name)
		// A link, an empty file and one that cannot be read have nothing to keep.
		case kind == ignored.Output, kind == ignored.Aside && len(c.head(name)) == 0:
			out = append(out, name)
		case kind == ignored.Aside:
			files.Aside = append(files.Aside, name)
		case kind == ignored.Unclear:
			files.Ignored, files.Unclear = append(files.Ignored, name), append(files.Unclear, name)
		default:
			files.Ignored = append(files.Ignored, name)
		}
	}
	out = slices.DeleteFunc(slices.Concat(out, files.Aside, files.Held), func(name string) bool { return !has(tracked, name) })
	files.Ignored, err = clean.from(ctx, files.Ignored)
	if err != nil {
		return task.SpecialFiles{}, err
	}
	aside := files.Aside
	files.Aside = listed(aside)
	return files, errors.Join(
		c.keepAside(ctx, point, aside),
		c.writeList(sourceList, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return kinds[name] != ignored.Source })),
		c.writeList(writtenList, names),
		c.writeList(heldList, private),
		c.keepFiles(ctx, point, task.KeptIgnored, point.heldFolder(), slices.Concat(files.Held, settings)),
		c.updateIndex(ctx, out, "--force-remove"),
		c.updateIndex(ctx, files.Ignored, "--add", "--replace"),
	)
}

// keepAside replaces the copies that an earlier round made, since this one may deliver them.
func (c *Clone) keepAside(ctx context.Context, point Checkpoint, names []string) error {
	folder := point.folder(task.AsideFolder)
	if dir := filepath.Join(point.Kept.Dir, folder); isDir(dir) {
		if err := errors.Join(disk.RemoveAll(dir), point.Kept.Record(task.Kept{Kind: task.KeptAside, Dir: dir})); err != nil {
			return err
		}
	}
	return c.keepFiles(ctx, point, task.KeptAside, folder, names)
}

// undoIgnored deletes those of the written files that git ignores, but for the worker's and a tool's output.
func (c *Clone) undoIgnored(ctx context.Context, point Checkpoint, tracked []entry, written []string) error {
	workers, err := c.readSet(writtenList, heldList)
	written = slices.DeleteFunc(written, func(name string) bool { return has(tracked, name) || workers[name] })
	if err != nil || len(written) == 0 {
		return err
	}
	names, err := c.ignoredWork(ctx, point.Base, tracked, written, nil)
	if err != nil {
		return err
	}
	kinds, err := c.classifyIgnored(ctx, point, tracked, names)
	for _, name := range written {
		if kind, ok := kinds[name]; ok && kind != ignored.Output {
			err = errors.Join(err, os.Remove(filepath.Join(c.worktree, name)))
		}
	}
	return err
}

// editedSettings lists the files such as .env that came from set-up or the user's checkout,
// and that the worker has edited. They are never delivered, so nobody is asked.
func (c *Clone) editedSettings(written []string) ([]string, error) {
	copied, errCopied := c.readSet(copiedList)
	made, errMade := c.readSet(madeList)
	work, errWork := c.readSet(originalsList)
	return slices.DeleteFunc(slices.Clone(written), func(name string) bool {
		switch {
		case !ignored.HasSecretName(name) || work[name] || !isSource(filepath.Join(c.worktree, name)):
			return true
		case copied[name]:
			return c.isAsCopied(name)
		default:
			return !made[name] || c.isOriginal(name)
		}
	}), errors.Join(errCopied, errMade, errWork)
}

// ignoredWork lists the ignored files that the worker has written, in any round, and that
// neither the base, set-up nor the user's checkout gave it. Git is known not to ignore unignored.
func (c *Clone) ignoredWork(ctx context.Context, base task.Commit, tracked []entry, written, unignored []string) ([]string, error) {
	earlier, errEarlier := c.readSet(writtenList)
	given, errGiven := c.readSet(copiedList, keptList, madeList)
	old, errOld := c.repo.entries(ctx, base)
	if err := errors.Join(errEarlier, errGiven, errOld); err != nil {
		return nil, err
	}
	inside, known := inSubmodule(tracked), setOf(unignored)
	names := slices.DeleteFunc(slices.Concat(written, slices.Collect(maps.Keys(earlier))), func(name string) bool {
		return has(tracked, name) || given[name] || inside(name) || !c.isSmallFile(name)
	})
	if !slices.ContainsFunc(differences(old, tracked), func(name string) bool { return !has(old, name) && !known[name] }) {
		return sorted(names), nil
	}
	forced, err := c.git().records(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	forced = slices.DeleteFunc(forced, func(name string) bool { return has(old, name) })
	return sorted(append(names, forced...)), err
}

func (c *Clone) classifyIgnored(ctx context.Context, point Checkpoint, tracked []entry, names []string) (map[string]ignored.Kind, error) {
	if len(names) == 0 {
		return nil, nil
	}
	made, errMade := c.readSet(madeList)
	old, errOld := c.repo.entries(ctx, point.Base)
	sources, errSources := c.readSet(sourceList)
	judged, errJudged := c.readSet(writtenList)
	if err := errors.Join(errMade, errOld, errSources, errJudged); err != nil {
		return nil, err
	}
	isIgnored := setOf(names)
	others := slices.DeleteFunc(slices.Clone(tracked), func(e entry) bool { return isIgnored[e.path] })
	changed := slices.DeleteFunc(differences(old, tracked), func(name string) bool { return isIgnored[name] })

	theirs, folders := c.agentIndex(ctx), parentDirs(others)
	files := make([]ignored.File, len(names))
	for i, name := range names {
		top := name
		for parent(top) != "" && !folders[parent(top)] {
			top = parent(top)
		}
		// The agents' index also has what a checkpoint took, perhaps as unclear.
		forced, inherited := has(theirs, name) && !has(tracked, name), has(tracked, name) && !judged[name]
		files[i] = ignored.File{Path: name, Top: top, Staged: forced || inherited || sources[name], BySetup: made[top]}
	}
	var errSearch error
	kinds := ignored.Classify(ignored.Project{
		Tracked: pathsOf(others), Changed: changed, Read: c.head, Task: point.Text, Summary: point.Message, Secrets: point.Kept.Secrets,
		Delegated: point.Delegated,
		Search: func(words []string) (found []string) {
			found, errSearch = c.search(ctx, words)
			found = slices.DeleteFunc(found, func(name string) bool { return isIgnored[name] })
			return sorted(slices.Concat(changed[:min(len(changed), maxSearched)], found[:min(len(found), maxSearched)]))
		},
	}, files)
	return kinds, errSearch
}

// search lists the tracked text files that hold any of the words.
func (c *Clone) search(ctx context.Context, words []string) ([]string, error) {
	patterns := strings.FieldsFunc(strings.Join(words, "\n"), func(r rune) bool { return r == '\n' })
	found, err := c.git().withInput(strings.Join(patterns, "\n")+"\n").records(ctx, "grep", "-z", "-l", "-I", "--fixed-strings", "--no-textconv", "-f", "-")
	if isExitOne(err) {
		return nil, nil
	}
	return found, err
}
