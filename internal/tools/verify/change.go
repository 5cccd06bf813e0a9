package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/git/ignored"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// Change is what is judged.
type Change struct {
	// Ref is empty for the checkout, and Head is the commit that either is at.
	Ref  string      `json:"ref"`
	Head task.Commit `json:"head"`
	// Dirty means that uncommitted files are part of the change.
	Dirty bool `json:"dirty"`
	// Base is the merge base with BaseRef. Both are empty in a repository with no commit.
	BaseRef string        `json:"base_ref"`
	Base    task.Commit   `json:"base"`
	Stat    task.DiffStat `json:"stat"`
	// Commit is Head, or a snapshot of the checkout that lasts only for the run.
	Commit task.Commit `json:"-"`

	// claim is what its commits say of it.
	claim string
}

// Line names both ends of the change, and its size.
func (c Change) Line() string {
	name, base, size := cmp.Or(c.Ref, "the checkout"), "an empty repository", "no difference"
	if c.Base != "" {
		base = fmt.Sprintf("%s (%s)", c.BaseRef, c.Base.Short())
	}
	if c.Dirty {
		name += ", with its uncommitted files,"
	}
	if c.Stat.Files > 0 {
		size = c.Stat.String()
	}
	return fmt.Sprintf("%s against %s: %s", name, base, size)
}

const deepen = "fetch the base branch and the history with git fetch --unshallow, or set fetch-depth: 0 for actions/checkout"

// findChange resolves both ends. What the base has gained since they parted is no part of it.
func (v *verification) findChange(ctx context.Context) (c Change, err error) {
	c.Ref = v.Ref
	c.Head, err = v.repo.Resolve(ctx, v.Ref)
	if err != nil || c.Head == "" && v.Base == "" {
		return c, err
	}
	name, targets, err := v.findTarget(ctx, c.Head)
	if err != nil {
		return c, err
	}
	c.BaseRef = name
	if c.Head != "" {
		c.Base, err = v.repo.MergeBase(ctx, c.Head, targets...)
	}
	switch {
	case err != nil || c.Base != "":
		return c, err
	case v.repo.IsShallow():
		return c, fmt.Errorf("this shallow clone lacks the commit at which %s left %s; %s", cmp.Or(v.Ref, "HEAD"), name, deepen)
	default:
		return c, fmt.Errorf("%s and %s share no history; name a commit that the change stands on with --base", cmp.Or(v.Ref, "HEAD"), name)
	}
}

// findTarget returns the name and the tips of what the change is meant for.
func (v *verification) findTarget(ctx context.Context, head task.Commit) (name string, tips []task.Commit, err error) {
	if v.Base != "" {
		tip, err := v.repo.Resolve(ctx, v.Base)
		if err == nil {
			return v.Base, []task.Commit{tip}, nil
		}
		// A clone for CI has main only as origin/main.
		if branch, ok, _ := v.repo.FindBranch(ctx, v.Base); ok {
			return v.tipsOf(ctx, branch, head)
		}
		if v.repo.IsShallow() {
			return "", nil, fmt.Errorf("--base: this shallow clone lacks %q; %s", v.Base, deepen)
		}
		return "", nil, fmt.Errorf("--base: %w", err)
	}
	var names []string
	if target := v.Env.Get("GITHUB_BASE_REF"); target != "" {
		if parent := v.mergeRefParent(ctx, head); parent != "" {
			return target, []task.Commit{parent}, nil
		}
		names = []string{target}
	}
	branch, ok, err := v.repo.FindBranch(ctx, names...)
	switch {
	case err != nil:
		return "", nil, err
	case ok && (branch.Name != v.Env.Get("GITHUB_REF_NAME") || !v.repo.IsShallow()): // A push's clone has only that branch.
		return v.tipsOf(ctx, branch, head)
	case names != nil:
		return "", nil, fmt.Errorf("this clone lacks %s, the pull request's base; set fetch-depth: 0 for actions/checkout, or name one with --base", names[0])
	case v.repo.IsShallow():
		return "", nil, errors.New("this shallow clone has nothing to compare with; " + deepen + ", or name a commit with --base")
	default:
		return "", nil, errors.New("no default branch was found to compare with; name one, as in --base main")
	}
}

// mergeRefParent returns the target's side of the merge that GitHub makes for a pull request,
// if head is that merge and the clone has its parents.
func (v *verification) mergeRefParent(ctx context.Context, head task.Commit) task.Commit {
	if !strings.HasSuffix(v.Env.Get("GITHUB_REF"), "/merge") || string(head) != cmp.Or(v.Env.Get("GITHUB_SHA"), string(head)) {
		return ""
	}
	if _, err := v.repo.Resolve(ctx, string(head)+"^2"); err != nil {
		return ""
	}
	parent, _ := v.repo.Resolve(ctx, string(head)+"^1")
	return parent
}

// tipsOf leaves out a local branch that has head, whose unpushed commits are then the change.
func (v *verification) tipsOf(ctx context.Context, b git.BranchCopies, head task.Commit) (name string, tips []task.Commit, err error) {
	if b.Remote == "" {
		return b.Name, []task.Commit{b.Local}, nil
	}
	if b.Local != "" && b.Local != b.Remote {
		if onIt, err := v.repo.Contains(ctx, b.Local, head); !onIt {
			return b.Name, []task.Commit{b.Remote, b.Local}, err
		}
	}
	return b.RemoteName, []task.Commit{b.Remote}, nil
}

// readChange gives the change its commit, its size and its claim.
func (v *verification) readChange(ctx context.Context, c *Change, copied []string) (err error) {
	c.Commit = c.Head
	if c.Ref == "" {
		if err := v.snapshot(ctx, c, copied); err != nil {
			return err
		}
	}
	if c.Commit == "" {
		return errors.New("the repository has no commit and no file to verify; add some")
	}
	c.Stat, err = v.repo.Stat(ctx, c.Base, c.Commit)
	if err != nil || c.Head == c.Base {
		return err
	}
	const maxCommits = 100
	messages, err := v.repo.Messages(ctx, c.Base, c.Head, maxCommits)
	c.claim = claimOf(messages)
	if c.Stat.Files == 0 && !c.Dirty && len(messages) > 0 {
		v.flags = append(v.flags, task.Flag{Kind: task.Unfinished, Where: "the change", Detail: "Its commits change no file."})
	}
	return err
}

// snapshot is told no secrets, so that a file which adds one is judged, and not left out.
func (v *verification) snapshot(ctx context.Context, c *Change, copied []string) error {
	taken, err := v.repo.SnapshotCheckout(ctx, git.SnapshotRequest{Task: taskenv.ScratchID, Head: c.Head, Copied: copied})
	if err != nil {
		return err
	}
	if taken.Snapshot != nil {
		c.Commit, c.Dirty = taken.Snapshot.Commit, true
	}
	for _, why := range slices.Sorted(maps.Keys(taken.LeftOut)) {
		if why != git.Cached && why != git.Copied {
			v.note("Left out, %s: %s.", why, task.FewFiles(taken.LeftOut[why]))
		}
	}
	for _, file := range taken.LeftOut[git.Private] {
		if ignored.IsCode(file) {
			v.flags = append(v.flags, task.Flag{Kind: task.Untested, Where: file, Detail: "Its uncommitted edits seem to hold a secret, and were not verified."})
		}
	}
	if taken.Conflicts != nil {
		v.note("These have unresolved conflicts, and are taken as they are on disk: %s.", task.FewFiles(taken.Conflicts))
	}
	return nil
}

// claimOf joins messages that come newest first: all subjects, oldest first, and then the bodies.
func claimOf(messages []string) string {
	var subjects, bodies []string
	for _, message := range slices.Backward(messages) {
		subject, body, _ := strings.Cut(strings.TrimSpace(message), "\n")
		subjects = append(subjects, strings.TrimSpace(subject))
		if body = strings.TrimSpace(body); body != "" {
			bodies = append(bodies, body)
		}
	}
	return task.Clip(strings.Join(append([]string{strings.Join(subjects, "\n")}, bodies...), "\n\n"), task.MaxText)
}
