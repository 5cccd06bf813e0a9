package github

import (
	"context"
	"slices"
	"strings"
	"time"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
)

func issueOf(i *rest.Issue) forge.Issue {
	return forge.Issue{
		Number: i.GetNumber(), URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody(),
		Author: userOf(i.GetUser(), i.GetAuthorAssociation()), Closed: i.GetState() == "closed",
		IsPullRequest: i.IsPullRequest(), Comments: i.GetComments(), Updated: i.GetUpdatedAt().Time,
	}
}

func (h *hub) Issue(ctx context.Context, repo forge.Repo, number int) (forge.Issue, error) {
	owner, name := repo.Split()
	found, _, err := h.rest.Issues.Get(ctx, owner, name, number)
	if err != nil {
		return forge.Issue{}, failure(err)
	}
	return issueOf(found), nil
}

func (h *hub) LabelledIssues(ctx context.Context, repo forge.Repo, label string) ([]forge.Issue, error) {
	owner, name := repo.Split()
	options := rest.IssueListByRepoOptions{State: "open", Sort: "created", Direction: "asc"}
	// GitHub would take a name with a comma for two.
	if !strings.Contains(label, ",") {
		options.Labels = []string{label}
	}
	found, err := allPages(func(page rest.ListOptions) ([]*rest.Issue, *rest.Response, error) {
		options.ListOptions = page
		return h.rest.Issues.ListByRepo(ctx, owner, name, &options)
	})
	var issues []forge.Issue
	for _, issue := range found {
		labelled := slices.ContainsFunc(issue.Labels, func(l *rest.Label) bool { return strings.EqualFold(l.GetName(), label) })
		if labelled && !issue.IsPullRequest() {
			issues = append(issues, issueOf(issue))
		}
	}
	return issues, err
}

func (h *hub) Labelling(ctx context.Context, repo forge.Repo, number int, label string) (forge.Labelling, error) {
	owner, name := repo.Split()
	events, err := allPages(func(page rest.ListOptions) ([]*rest.IssueEvent, *rest.Response, error) {
		return h.rest.Issues.ListIssueEvents(ctx, owner, name, number, &page)
	})
	if err != nil {
		return forge.Labelling{}, err
	}
	if len(events) >= forge.MaxItems {
		return forge.Labelling{Editors: []forge.User{{}}}, nil
	}
	var l forge.Labelling
	for _, e := range events {
		if e.GetEvent() == "labeled" && strings.EqualFold(e.GetLabel().GetName(), label) && !e.GetCreatedAt().Before(l.At) {
			l.By, l.At = userOf(e.GetActor(), ""), e.GetCreatedAt().Time
		}
	}
	editors, err := h.bodyEditors(ctx, repo, number, l.At)
	if err != nil {
		return forge.Labelling{}, err
	}
	for _, e := range events {
		if e.GetEvent() == "renamed" && !e.GetCreatedAt().Before(l.At) {
			editors = append(editors, userOf(e.GetActor(), ""))
		}
	}
	for _, editor := range editors {
		if !slices.Contains(l.Editors, editor) {
			l.Editors = append(l.Editors, editor)
		}
	}
	return l, nil
}

// keptEdits is how many of the latest edits GitHub keeps, besides the first text.
const keptEdits = 99

// bodyEditors returns who has changed an issue's body since a time, with the zero User for whatever it cannot tell.
func (h *hub) bodyEditors(ctx context.Context, repo forge.Repo, number int, since time.Time) ([]forge.User, error) {
	var data struct {
		Repository struct {
			Issue *struct {
				LastEditedAt     time.Time
				UserContentEdits struct {
					PageInfo pageInfo
					Nodes    []struct {
						EditedAt time.Time
						Editor   actor
					}
				}
			}
		}
	}
	owner, name := repo.Split()
	err := h.query(ctx, editsQuery, map[string]any{"owner": owner, "name": name, "number": number}, &data)
	if err != nil && !unavailable(err) {
		return nil, err
	}
	issue := data.Repository.Issue
	if issue == nil {
		return []forge.User{{}}, nil
	}
	var editors []forge.User
	for _, edit := range issue.UserContentEdits.Nodes {
		if edit.EditedAt.IsZero() || !edit.EditedAt.Before(since) {
			editors = append(editors, edit.Editor.user())
		}
	}
	edited := !issue.LastEditedAt.IsZero() && !issue.LastEditedAt.Before(since)
	if edited && (len(editors) == 0 || len(editors) >= keptEdits || issue.UserContentEdits.PageInfo.HasNextPage) {
		editors = append(editors, forge.User{})
	}
	return editors, nil
}
