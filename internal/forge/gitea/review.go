package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/belay/belay/internal/forge"
)

func (s *server) reviews(ctx context.Context, repo forge.Repo, number int) ([]*sdk.PullReview, error) {
	owner, name := repo.Split()
	return list(func(page sdk.ListOptions) ([]*sdk.PullReview, error) {
		return answer(s.api(ctx).ListPullReviews(owner, name, int64(number), sdk.ListPullReviewsOptions{ListOptions: page}))
	})
}

func isDraft(r *sdk.PullReview) bool { return r.State == sdk.ReviewStatePending }

func (s *server) Comments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	comments, err := s.IssueComments(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	reviews, err := s.reviews(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	owner, name := repo.Split()
	for _, r := range slices.DeleteFunc(reviews, isDraft) {
		var lines []*sdk.PullReviewComment
		if r.CodeCommentsCount > 0 {
			if lines, err = answer(s.api(ctx).ListPullReviewComments(owner, name, int64(number), r.ID)); err != nil {
				return nil, err
			}
		}
		comments = append(comments, reviewComments(r, lines)...)
	}
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return a.Created.Compare(b.Created) })
	return capped(comments), nil
}

// reviewComments returns a review's text and its comments on lines, among which are the replies that people wrote on the page.
func reviewComments(r *sdk.PullReview, lines []*sdk.PullReviewComment) []forge.Comment {
	id := fmt.Sprint("review-", r.ID)
	var comments []forge.Comment
	if r.Body != "" {
		comments = append(comments, forge.Comment{
			ID: id, URL: cmp.Or(r.HTMLURL, r.HTMLPullURL), Body: r.Body, Author: user(r.Reviewer), Created: r.Submitted,
			Review: id, Approves: r.State == sdk.ReviewStateApproved, Resolved: r.Dismissed,
		})
	}
	slices.SortFunc(lines, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	// Only a thread's first comment says that it is resolved.
	resolved := map[string]bool{}
	for _, line := range lines {
		thread := threadOf(line)
		resolved[thread] = resolved[thread] || line.Resolver != nil
		c := forge.Comment{
			ID: strconv.FormatInt(line.ID, 10), URL: line.HTMLURL, Body: line.Body, Author: user(line.Reviewer), Created: line.Created,
			Thread: thread, Path: line.Path, Line: int(cmp.Or(line.LineNum, line.OldLineNum)), Diff: line.DiffHunk, Resolved: resolved[thread],
		}
		if c.Author == user(r.Reviewer) {
			c.Review, c.Resolved = id, c.Resolved || r.Dismissed
		}
		comments = append(comments, c)
	}
	return comments
}

// threadOf names a thread by its place, which is all that holds one together on Gitea. Lines of the old version are negative.
func threadOf(c *sdk.PullReviewComment) string {
	return fmt.Sprintf("%d:%s", int64(c.LineNum)-int64(c.OldLineNum), c.Path)
}

// Reply sends a review with one comment in the thread's place, since the API has no replies.
func (s *server) Reply(ctx context.Context, repo forge.Repo, number int, to forge.Comment, body string) error {
	position, path, _ := strings.Cut(to.Thread, ":")
	line, err := strconv.ParseInt(position, 10, 64)
	if err != nil {
		return s.CommentOnIssue(ctx, repo, number, body)
	}
	reviews, err := s.reviews(ctx, repo, number)
	if err != nil {
		return err
	}
	// A review would publish the draft that a person has begun on the same account.
	if slices.ContainsFunc(reviews, isDraft) {
		return s.CommentOnIssue(ctx, repo, number, body)
	}
	owner, name := repo.Split()
	_, err = answer(s.api(ctx).CreatePullReview(owner, name, int64(number), sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: path, Body: body, NewLineNum: max(line, 0), OldLineNum: max(-line, 0)}},
	}))
	return err
}
