package github

import (
	"cmp"
	"context"
	"strings"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

func pullRequestOf(repo forge.Repo, p *rest.PullRequest) forge.PullRequest {
	state := forge.Open
	switch {
	case p.GetMerged() || !p.GetMergedAt().IsZero(): // a list has only the time
		state = forge.Merged
	case p.GetState() == "closed":
		state = forge.Closed
	}
	head := task.Commit(p.GetHead().GetSHA())
	return forge.PullRequest{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), Body: p.GetBody(), State: state, Base: p.GetBase().GetRef(), Head: head,
		Conflicts: state == forge.Open && p.Mergeable != nil && !*p.Mergeable,
		CI:        repo, CICommit: head,
	}
}

func (h *hub) PullRequests(ctx context.Context, repo, head forge.Repo, branch string) ([]forge.PullRequest, error) {
	owner, name := repo.Split()
	headOwner, _ := head.Split()
	found, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequest, *rest.Response, error) {
		return h.rest.PullRequests.List(ctx, owner, name,
			&rest.PullRequestListOptions{State: "all", Head: headOwner + ":" + branch, Sort: "created", Direction: "asc", ListOptions: page})
	})
	var pulls []forge.PullRequest
	for _, p := range found {
		if p.GetHead().GetRef() == branch && head.Is(forge.Repo(p.GetHead().GetRepo().GetFullName())) {
			pulls = append(pulls, pullRequestOf(repo, p))
		}
	}
	return pulls, err
}

func (h *hub) PullRequest(ctx context.Context, repo forge.Repo, number int) (forge.PullRequest, error) {
	owner, name := repo.Split()
	found, _, err := h.rest.PullRequests.Get(ctx, owner, name, number)
	if err != nil {
		return forge.PullRequest{}, failure(err)
	}
	return pullRequestOf(repo, found), nil
}

func (h *hub) Open(ctx context.Context, repo forge.Repo, p forge.NewPullRequest) (forge.PullRequest, error) {
	owner, name := repo.Split()
	head := cmp.Or(p.Head, repo)
	headOwner, headName := head.Split()
	request := &rest.NewPullRequest{Title: &p.Title, Body: &p.Body, Base: &p.Base, Head: new(headOwner + ":" + p.Branch)}
	if !head.Is(repo) && strings.EqualFold(headOwner, owner) {
		request.HeadRepo = &headName // the owner alone does not tell this fork from its parent
	}
	created, _, err := h.rest.PullRequests.Create(ctx, owner, name, request)
	if err != nil {
		return forge.PullRequest{}, failure(err)
	}
	return pullRequestOf(repo, created), nil
}

func (h *hub) SetBody(ctx context.Context, repo forge.Repo, number int, body string) error {
	owner, name := repo.Split()
	_, _, err := h.rest.PullRequests.Edit(ctx, owner, name, number, &rest.PullRequest{Body: &body})
	return failure(err)
}
