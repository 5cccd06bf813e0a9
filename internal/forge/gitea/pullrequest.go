package gitea

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// checkTime is how long Gitea is given to finish looking for conflicts.
const checkTime = 3 * time.Second

// pullRequest leaves out Conflicts. Gitea keeps the statuses of a fork's commits in the base repository.
func pullRequest(repo forge.Repo, p *sdk.PullRequest) forge.PullRequest {
	out := forge.PullRequest{Number: int(p.Index), URL: p.HTMLURL, Body: p.Body, State: forge.Open, CI: repo}
	switch {
	case p.HasMerged:
		out.State = forge.Merged
	case p.State == sdk.StateClosed:
		out.State = forge.Closed
	}
	if p.Base != nil && p.Head != nil {
		out.Base, out.Head, out.CICommit = p.Base.Ref, task.Commit(p.Head.Sha), task.Commit(p.Head.Sha)
	}
	return out
}

// PullRequests searches the newest MaxItems, since Gitea cannot list by head.
func (s *server) PullRequests(ctx context.Context, repo, head forge.Repo, branch string) ([]forge.PullRequest, error) {
	owner, name := repo.Split()
	listed, err := list(func(page sdk.ListOptions) ([]*sdk.PullRequest, error) {
		return answer(s.api(ctx).ListRepoPullRequests(owner, name, sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateAll}))
	})
	var found []forge.PullRequest
	for _, p := range listed {
		// Name outlasts the branch, and Ref does not.
		if p.Head != nil && p.Head.Name == branch && p.Head.Repository != nil && head.Is(forge.Repo(p.Head.Repository.FullName)) {
			found = append(found, pullRequest(repo, p))
		}
	}
	slices.SortFunc(found, func(a, b forge.PullRequest) int { return cmp.Compare(a.Number, b.Number) })
	return slices.Compact(found), err
}

// PullRequest has to tell a conflict from a check that is under way, since Gitea calls both not
// mergeable. It believes in one where both sides have changed a file, and the answer lasts.
func (s *server) PullRequest(ctx context.Context, repo forge.Repo, number int) (forge.PullRequest, error) {
	owner, name := repo.Split()
	first, err := answer(s.api(ctx).GetPullRequest(owner, name, int64(number)))
	if err != nil {
		return forge.PullRequest{}, err
	}
	if !isBlocked(first) {
		return pullRequest(repo, first), nil
	}
	if overlap, err := s.overlap(ctx, repo, first.Base.Sha, first.Head.Sha); !overlap {
		return pullRequest(repo, first), err
	}
	select {
	case <-time.After(checkTime):
	case <-ctx.Done():
	}
	second, err := answer(s.api(ctx).GetPullRequest(owner, name, int64(number)))
	if err != nil {
		return forge.PullRequest{}, err
	}
	p := pullRequest(repo, second)
	p.Conflicts = isBlocked(second) && second.Head.Sha == first.Head.Sha
	return p, nil
}

// isBlocked passes over a draft, which is never mergeable.
func isBlocked(p *sdk.PullRequest) bool {
	return p.State == sdk.StateOpen && !p.Mergeable && !p.Draft && p.Base != nil && p.Head != nil
}

// overlap reports whether two commits have, since they parted, changed the same file, or a file
// and something in a folder of that name.
func (s *server) overlap(ctx context.Context, repo forge.Repo, base, head string) (bool, error) {
	theirs, err := s.changedFiles(ctx, repo, head, base)
	if len(theirs) == 0 {
		return false, err
	}
	ours, err := s.changedFiles(ctx, repo, base, head)
	return anyWithin(ours, theirs) || anyWithin(theirs, ours), err
}

func (s *server) changedFiles(ctx context.Context, repo forge.Repo, base, head string) (map[string]bool, error) {
	commits, err := s.commitsBeyond(ctx, repo, base, head)
	if isClosedToUs(err) {
		// A fork's new commit has yet to reach the base repository.
		return nil, nil
	}
	files := map[string]bool{}
	for _, commit := range commits {
		for _, file := range commit.Files {
			files[file.Filename] = true
		}
	}
	return files, err
}

func anyWithin(files, others map[string]bool) bool {
	for file := range files {
		for ; file != path.Dir(file); file = path.Dir(file) {
			if others[file] {
				return true
			}
		}
	}
	return false
}

func (s *server) Open(ctx context.Context, repo forge.Repo, p forge.NewPullRequest) (forge.PullRequest, error) {
	head := p.Branch
	if !p.Head.Is(repo) {
		forker, _ := p.Head.Split()
		head = forker + ":" + head
	}
	owner, name := repo.Split()
	opened, err := answer(s.api(ctx).CreatePullRequest(owner, name, sdk.CreatePullRequestOption{Head: head, Base: p.Base, Title: p.Title, Body: p.Body}))
	if err != nil {
		return forge.PullRequest{}, err
	}
	return pullRequest(repo, opened), nil
}

func (s *server) SetBody(ctx context.Context, repo forge.Repo, number int, body string) error {
	owner, name := repo.Split()
	_, err := answer(s.api(ctx).EditPullRequest(owner, name, int64(number), sdk.EditPullRequestOption{Body: &body}))
	return err
}
