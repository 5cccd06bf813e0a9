package gitea

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
)

func issue(i *sdk.Issue) forge.Issue {
	return forge.Issue{
		Number: int(i.Index), URL: i.HTMLURL, Title: i.Title, Body: i.Body, Author: author(i.Poster, i.OriginalAuthor),
		Closed: i.State == sdk.StateClosed, IsPullRequest: i.PullRequest != nil, Comments: i.Comments, Updated: i.Updated,
	}
}

func (s *server) Issue(ctx context.Context, repo forge.Repo, number int) (forge.Issue, error) {
	owner, name := repo.Split()
	i, err := answer(s.api(ctx).GetIssue(owner, name, int64(number)))
	if err != nil {
		return forge.Issue{}, err
	}
	return issue(i), nil
}

func (s *server) LabelledIssues(ctx context.Context, repo forge.Repo, label string) ([]forge.Issue, error) {
	owner, name := repo.Split()
	options := sdk.ListIssueOption{State: sdk.StateOpen, Type: sdk.IssueTypeIssue}
	if !strings.Contains(label, ",") {
		options.Labels = []string{label}
	}
	listed, err := list(func(page sdk.ListOptions) ([]*sdk.Issue, error) {
		options.ListOptions = page
		return answer(s.api(ctx).ListRepoIssues(owner, name, options))
	})
	var issues []forge.Issue
	for _, i := range listed {
		// Given a label that it does not know, Gitea lists every issue.
		if slices.ContainsFunc(i.Labels, func(l *sdk.Label) bool { return strings.EqualFold(l.Name, label) }) {
			issues = append(issues, issue(i))
		}
	}
	slices.SortFunc(issues, func(a, b forge.Issue) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(issues, func(a, b forge.Issue) bool { return a.Number == b.Number }), err
}

// IssueComments asks once, since Gitea does not page this list.
func (s *server) IssueComments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	owner, name := repo.Split()
	listed, err := answer(s.api(ctx).ListIssueComments(owner, name, int64(number), sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: -1}}))
	if err != nil {
		return nil, err
	}
	var comments []forge.Comment
	for _, c := range capped(listed) {
		comments = append(comments, forge.Comment{ID: strconv.FormatInt(c.ID, 10), URL: c.HTMLURL, Body: c.Body, Author: author(c.Poster, c.OriginalAuthor), Created: c.Created})
	}
	return comments, nil
}

func (s *server) CommentOnIssue(ctx context.Context, repo forge.Repo, number int, body string) error {
	owner, name := repo.Split()
	_, err := answer(s.api(ctx).CreateIssueComment(owner, name, int64(number), sdk.CreateIssueCommentOption{Body: body}))
	return err
}
