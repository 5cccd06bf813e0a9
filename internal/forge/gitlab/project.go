package gitlab

import (
	"context"
	"net/http"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

func (c *client) Me(ctx context.Context) (forge.User, error) {
	me, err := one(c.api.Users.CurrentUser(gl.WithContext(ctx)))
	if forge.HasStatus(err, http.StatusForbidden) {
		return forge.User{}, nil
	}
	if err != nil {
		return forge.User{}, err
	}
	return forge.User{ID: me.ID, Login: me.Username, Bot: me.Bot}, nil
}

// project takes a path or an ID.
func (c *client) project(ctx context.Context, id any) (*gl.Project, error) {
	return one(c.api.Projects.GetProject(id, nil, gl.WithContext(ctx)))
}

func (c *client) Repository(ctx context.Context, repo forge.Repo) (forge.Repository, error) {
	p, err := c.project(ctx, string(repo))
	if err != nil {
		return forge.Repository{}, err
	}
	return forge.Repository{Name: forge.Repo(p.PathWithNamespace), DefaultBranch: p.DefaultBranch, Archived: p.Archived}, nil
}

func (c *client) Tip(ctx context.Context, repo forge.Repo, branch string) (task.Commit, error) {
	b, resp, err := c.api.Branches.GetBranch(string(repo), branch, gl.WithContext(ctx))
	var tip *gl.Commit
	if b != nil {
		tip = b.Commit
	}
	if tip, err = one(tip, resp, err); err != nil {
		return "", err
	}
	return task.Commit(tip.ID), nil
}

func (c *client) Contains(ctx context.Context, repo forge.Repo, branch string, commit task.Commit) (bool, error) {
	tip, err := c.Tip(ctx, repo, branch)
	switch {
	case forge.HasStatus(err, http.StatusNotFound):
		return false, nil
	case err != nil:
		return false, err
	case tip == commit:
		return true, nil
	}
	refs := []string{string(tip), string(commit)}
	base, err := one(c.api.Repositories.MergeBase(string(repo), &gl.MergeBaseOptions{Ref: &refs}, gl.WithContext(ctx)))
	// An unknown commit is a bad request, and unrelated ones have no base to be found.
	if forge.HasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return false, nil
	}
	return err == nil && base.ID == string(commit), err
}

// MayWrite counts a Developer or more, also by way of a group.
func (c *client) MayWrite(ctx context.Context, repo forge.Repo, u forge.User) (bool, error) {
	member, err := c.member(ctx, repo, u)
	if forge.HasStatus(err, http.StatusForbidden, http.StatusNotFound) {
		return false, nil
	}
	if err != nil || member == nil {
		return false, err
	}
	return member.State == "active" && member.AccessLevel >= gl.DeveloperPermissions, nil
}

// member returns nil if there is no such account.
func (c *client) member(ctx context.Context, repo forge.Repo, u forge.User) (*gl.ProjectMember, error) {
	if u.ID == 0 && u.Login != "" {
		named, _, err := list(func(page gl.ListOptions) ([]*gl.User, *gl.Response, error) {
			return c.api.Users.ListUsers(&gl.ListUsersOptions{ListOptions: page, Username: &u.Login}, gl.WithContext(ctx))
		})
		if err != nil || len(named) != 1 {
			return nil, err
		}
		u.ID = named[0].ID
	}
	if u.ID == 0 {
		return nil, nil
	}
	return one(c.api.ProjectMembers.GetInheritedProjectMember(string(repo), u.ID, gl.WithContext(ctx)))
}
