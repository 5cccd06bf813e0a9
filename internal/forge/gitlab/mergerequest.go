package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

func pullRequest(m *gl.BasicMergeRequest, ci forge.Repo) forge.PullRequest {
	p := forge.PullRequest{
		Number: int(m.IID), URL: m.WebURL, Body: m.Description, Base: m.TargetBranch,
		Head: task.Commit(m.SHA), CI: ci, CICommit: task.Commit(m.SHA),
	}
	switch m.State {
	case "merged":
		p.State = forge.Merged
	case "closed":
		p.State = forge.Closed
	default:
		// That includes "locked", which it is while it is being merged.
		p.State, p.Conflicts = forge.Open, conflicts(m)
	}
	return p
}

// conflicts needs both fields: the detailed status names only the first obstacle, and
// has_conflicts is also set for a branch that is missing or has no commits.
func conflicts(m *gl.BasicMergeRequest) bool {
	switch m.DetailedMergeStatus {
	case "conflict":
		return true
	case "unchecked", "checking", "preparing", "commits_status":
		return false
	default:
		return m.HasConflicts
	}
}

func (c *client) PullRequests(ctx context.Context, repo, head forge.Repo, branch string) ([]forge.PullRequest, error) {
	source, err := c.project(ctx, string(head))
	if err != nil {
		return nil, err
	}
	found, _, err := list(func(page gl.ListOptions) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		return c.api.MergeRequests.ListProjectMergeRequests(string(repo), &gl.ListProjectMergeRequestsOptions{
			ListOptions: page, State: new("all"), SourceBranch: &branch, OrderBy: new("created_at"), Sort: new("asc"),
		}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	var pulls []forge.PullRequest
	for _, m := range found {
		if m.SourceProjectID != source.ID || m.SourceBranch != branch {
			continue
		}
		// A list has no pipelines.
		p, err := c.PullRequest(ctx, repo, int(m.IID))
		if err != nil {
			return nil, err
		}
		pulls = append(pulls, p)
	}
	return pulls, nil
}

func (c *client) PullRequest(ctx context.Context, repo forge.Repo, number int) (forge.PullRequest, error) {
	m, err := one(c.api.MergeRequests.GetMergeRequest(string(repo), int64(number), nil, gl.WithContext(ctx)))
	if err != nil {
		return forge.PullRequest{}, err
	}
	p := pullRequest(&m.BasicMergeRequest, repo)
	current, err := c.testsHead(ctx, m)
	if err != nil {
		return forge.PullRequest{}, err
	}
	// A fork's pipelines run in the fork, unless a member starts one in the target.
	ci := m.SourceProjectID
	if current {
		ci, p.CICommit = m.HeadPipeline.ProjectID, task.Commit(m.HeadPipeline.SHA)
	}
	if ci == 0 || ci == m.TargetProjectID {
		return p, nil
	}
	fork, err := c.project(ctx, ci)
	if forge.HasStatus(err, http.StatusNotFound) {
		// The fork is gone, which must not hide how its merge request ended.
		return pullRequest(&m.BasicMergeRequest, repo), nil
	}
	if err != nil {
		return forge.PullRequest{}, err
	}
	p.CI = forge.Repo(fork.PathWithNamespace)
	return p, nil
}

// testsHead reports whether the head pipeline is for the present head, or for its merge with
// the target. After a push, it is the earlier commit's until GitLab has made a new one.
func (c *client) testsHead(ctx context.Context, m *gl.MergeRequest) (bool, error) {
	pipeline := m.HeadPipeline
	if pipeline == nil {
		return false, nil
	}
	if pipeline.Ref != fmt.Sprintf("refs/merge-requests/%d/merge", m.IID) {
		return pipeline.SHA == m.SHA, nil
	}
	merge, err := one(c.api.Commits.GetCommit(pipeline.ProjectID, pipeline.SHA, nil, gl.WithContext(ctx)))
	if forge.HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil && slices.Contains(merge.ParentIDs, m.SHA), err
}

// Open asks the project that has the branch, as GitLab wants it.
func (c *client) Open(ctx context.Context, repo forge.Repo, p forge.NewPullRequest) (forge.PullRequest, error) {
	target, err := c.project(ctx, string(repo))
	if err != nil {
		return forge.PullRequest{}, err
	}
	m, err := one(c.api.MergeRequests.CreateMergeRequest(string(p.Head), &gl.CreateMergeRequestOptions{
		SourceBranch: &p.Branch, TargetProjectID: &target.ID, TargetBranch: &p.Base,
		Title: &p.Title, Description: new(withoutQuickActions(p.Body)),
	}, gl.WithContext(ctx)))
	if err != nil {
		return forge.PullRequest{}, err
	}
	return pullRequest(&m.BasicMergeRequest, p.Head), nil
}

func (c *client) SetBody(ctx context.Context, repo forge.Repo, number int, body string) error {
	_, err := one(c.api.MergeRequests.UpdateMergeRequest(string(repo), int64(number),
		&gl.UpdateMergeRequestOptions{Description: new(withoutQuickActions(body))}, gl.WithContext(ctx)))
	return err
}

func (c *client) Comments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	threads, _, err := list(func(page gl.ListOptions) ([]*gl.Discussion, *gl.Response, error) {
		return c.api.Discussions.ListMergeRequestDiscussions(string(repo), int64(number), &gl.ListMergeRequestDiscussionsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	all := comments(threads, c.page(repo, "merge_requests", number))
	markReviews(all)
	markApprovals(all, threads)
	return all, nil
}

func (c *client) Reply(ctx context.Context, repo forge.Repo, number int, to forge.Comment, body string) error {
	body = withoutQuickActions(body)
	if to.Thread != "" {
		_, err := one(c.api.Discussions.AddMergeRequestDiscussionNote(string(repo), int64(number), to.Thread,
			&gl.AddMergeRequestDiscussionNoteOptions{Body: &body}, gl.WithContext(ctx)))
		return err
	}
	_, err := one(c.api.Notes.CreateMergeRequestNote(string(repo), int64(number), &gl.CreateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx)))
	return err
}
