package gitlab

import (
	"context"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
)

func issue(i *gl.Issue) forge.Issue {
	out := forge.Issue{
		Number: int(i.IID), URL: i.WebURL, Title: i.Title, Body: i.Description,
		Closed: i.State == "closed", Comments: int(i.UserNotesCount), Updated: when(i.UpdatedAt),
	}
	if i.Author != nil {
		out.Author = user(i.Author.ID, i.Author.Username)
	}
	return out
}

func (c *client) Issue(ctx context.Context, repo forge.Repo, number int) (forge.Issue, error) {
	i, err := one(c.api.Issues.GetIssue(string(repo), int64(number), gl.WithContext(ctx)))
	if err != nil {
		return forge.Issue{}, err
	}
	return issue(i), nil
}

// LabelledIssues leaves out confidential issues, whose text a merge request would publish.
func (c *client) LabelledIssues(ctx context.Context, repo forge.Repo, label string) ([]forge.Issue, error) {
	found, _, err := list(func(page gl.ListOptions) ([]*gl.Issue, *gl.Response, error) {
		return c.api.Issues.ListProjectIssues(string(repo), &gl.ListProjectIssuesOptions{
			ListOptions: page, State: new("opened"), Labels: &gl.LabelOptions{label}, OrderBy: new("created_at"), Sort: new("asc"),
		}, gl.WithContext(ctx))
	})
	var issues []forge.Issue
	for _, i := range found {
		// The filter reads "Any", "None" and commas as more than a name.
		if slices.Contains(i.Labels, label) && !i.Confidential {
			issues = append(issues, issue(i))
		}
	}
	return issues, err
}

func (c *client) Labelling(ctx context.Context, repo forge.Repo, number int, label string) (forge.Labelling, error) {
	events, whole, err := list(func(page gl.ListOptions) ([]*gl.LabelEvent, *gl.Response, error) {
		return c.api.ResourceLabelEvents.ListIssueLabelEvents(string(repo), int64(number), &gl.ListLabelEventsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return forge.Labelling{}, err
	}
	var last *gl.LabelEvent
	for _, e := range events {
		if e.Action == "add" && e.Label.Name == label && (last == nil || e.ID > last.ID) {
			last = e
		}
	}
	if !whole || last == nil {
		return forge.Labelling{Editors: []forge.User{{}}}, nil
	}
	l := forge.Labelling{By: user(last.User.ID, last.User.Username), At: when(last.CreatedAt)}

	notes, whole, err := list(func(page gl.ListOptions) ([]*gl.Note, *gl.Response, error) {
		return c.api.Notes.ListIssueNotes(string(repo), int64(number),
			&gl.ListIssueNotesOptions{ListOptions: page, OrderBy: new("created_at"), Sort: new("asc")}, gl.WithContext(ctx))
	})
	if err != nil {
		return forge.Labelling{}, err
	}
	for _, n := range notes {
		editor := user(n.Author.ID, n.Author.Username)
		earlier := n.CreatedAt != nil && n.CreatedAt.Before(l.At)
		if isEdit(n) && !earlier && !slices.Contains(l.Editors, editor) {
			l.Editors = append(l.Editors, editor)
		}
	}
	if !whole {
		l.Editors = append(l.Editors, forge.User{})
	}
	return l, nil
}

// isEdit reports whether GitLab has noted a change of the title or the description. An edit that
// also ticks a box is noted only as the tick, whatever else it changes.
func isEdit(n *gl.Note) bool {
	body := strings.TrimPrefix(n.Body, "<p>")
	return n.System && slices.ContainsFunc(
		[]string{"changed title", "changed the title", "changed the description", "marked the checklist item", "marked the task"},
		func(start string) bool { return strings.HasPrefix(body, start) })
}

func (c *client) IssueComments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	threads, _, err := list(func(page gl.ListOptions) ([]*gl.Discussion, *gl.Response, error) {
		return c.api.Discussions.ListIssueDiscussions(string(repo), int64(number), &gl.ListIssueDiscussionsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	return comments(threads, c.page(repo, "issues", number)), nil
}

func (c *client) CommentOnIssue(ctx context.Context, repo forge.Repo, number int, body string) error {
	_, err := one(c.api.Notes.CreateIssueNote(string(repo), int64(number), &gl.CreateIssueNoteOptions{Body: new(withoutQuickActions(body))}, gl.WithContext(ctx)))
	return err
}
