package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	rest "github.com/google/go-github/v84/github"

	"github.com/belay/belay/internal/forge"
)

// posted is a comment as REST tells it.
type posted struct {
	forge.Comment
	// node is its id in GraphQL.
	node    string
	updated time.Time
}

func (h *hub) IssueComments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	comments, err := h.conversation(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	return h.withMarks(ctx, repo, number, comments)
}

func (h *hub) Comments(ctx context.Context, repo forge.Repo, number int) ([]forge.Comment, error) {
	comments, err := h.conversation(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	reviews, err := h.reviews(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	comments = append(comments, reviews...)
	slices.SortStableFunc(comments, func(a, b posted) int { return a.Created.Compare(b.Created) })
	return h.withMarks(ctx, repo, number, comments)
}

func (h *hub) conversation(ctx context.Context, repo forge.Repo, number int) ([]posted, error) {
	owner, name := repo.Split()
	found, err := allPages(func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return h.rest.Issues.ListComments(ctx, owner, name, number, &rest.IssueListCommentsOptions{ListOptions: page})
	})
	var comments []posted
	for _, c := range found {
		comments = append(comments, posted{node: c.GetNodeID(), updated: c.GetUpdatedAt().Time, Comment: forge.Comment{
			ID: fmt.Sprint("comment-", c.GetID()), URL: c.GetHTMLURL(), Body: c.GetBody(),
			Author: userOf(c.GetUser(), c.GetAuthorAssociation()), Created: c.GetCreatedAt().Time,
		}})
	}
	return comments, err
}

// reviews returns the texts of the published reviews, and then their comments on lines.
func (h *hub) reviews(ctx context.Context, repo forge.Repo, number int) ([]posted, error) {
	owner, name := repo.Split()
	reviews, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequestReview, *rest.Response, error) {
		return h.rest.PullRequests.ListReviews(ctx, owner, name, number, &page)
	})
	if err != nil {
		return nil, err
	}
	lines, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequestComment, *rest.Response, error) {
		return h.rest.PullRequests.ListComments(ctx, owner, name, number, &rest.PullRequestListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	var comments []posted
	published := map[int64]forge.Comment{}
	for _, r := range reviews {
		if r.GetState() == "PENDING" {
			continue
		}
		id := fmt.Sprint("review-", r.GetID())
		published[r.GetID()] = forge.Comment{
			ID: id, URL: r.GetHTMLURL(), Body: r.GetBody(), Author: userOf(r.GetUser(), r.GetAuthorAssociation()),
			Created: r.GetSubmittedAt().Time, Review: id, Approves: r.GetState() == "APPROVED", Resolved: r.GetState() == "DISMISSED",
		}
		if r.GetBody() != "" {
			comments = append(comments, posted{Comment: published[r.GetID()], node: r.GetNodeID()})
		}
	}
	for _, c := range lines {
		review, ok := published[c.GetPullRequestReviewID()]
		// This also keeps a review that arrived between the two lists whole, for the next call.
		if !ok && c.GetPullRequestReviewID() != 0 {
			continue
		}
		comments = append(comments, posted{node: c.GetNodeID(), updated: c.GetUpdatedAt().Time, Comment: forge.Comment{
			ID: fmt.Sprint("line-", c.GetID()), URL: c.GetHTMLURL(), Body: c.GetBody(), Author: userOf(c.GetUser(), c.GetAuthorAssociation()),
			// Its own time is that of the draft.
			Created: cmp.Or(review.Created, c.GetCreatedAt().Time), Review: review.ID, Resolved: review.Resolved,
			Thread: fmt.Sprint(cmp.Or(c.GetInReplyTo(), c.GetID())),
			Path:   c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), Diff: c.GetDiffHunk(),
		}})
	}
	return comments, nil
}

// knownMarks is what only GraphQL tells of a conversation.
type knownMarks struct {
	// digest is of the comments as REST then told them.
	digest [sha256.Size]byte
	// hidden and editors are by node, and resolved by thread.
	hidden, resolved map[string]bool
	editors          map[string]forge.User
}

// withMarks asks GraphQL only about a conversation that has changed. Where GraphQL is unavailable, nothing is marked.
func (h *hub) withMarks(ctx context.Context, repo forge.Repo, number int, comments []posted) ([]forge.Comment, error) {
	hash := sha256.New()
	for _, c := range comments {
		fmt.Fprintf(hash, "%s %d %q\n", c.ID, c.updated.Unix(), c.Body)
	}
	key, digest := memoKey{h.account, fmt.Sprintf("%s#%d", repo, number)}, [sha256.Size]byte(hash.Sum(nil))
	marks := lastMarks.get(key).value
	if marks.digest != digest {
		marks = knownMarks{digest: digest, hidden: map[string]bool{}, resolved: map[string]bool{}, editors: map[string]forge.User{}}
		if err := h.markComments(ctx, comments, marks); err != nil && !unavailable(err) {
			return nil, err
		}
		if err := h.markThreads(ctx, repo, number, comments, marks); err != nil && !unavailable(err) {
			return nil, err
		}
		lastMarks.put(key, marks)
	}
	var marked []forge.Comment
	for _, c := range comments {
		c.Hidden, c.Resolved = marks.hidden[c.node], c.Resolved || marks.resolved[c.Thread]
		if editor := marks.editors[c.node]; editor.Login != c.Author.Login {
			c.Editor = editor
		}
		marked = append(marked, c.Comment)
	}
	return marked, nil
}

func (h *hub) markComments(ctx context.Context, comments []posted, marks knownMarks) error {
	var nodes []string
	for _, c := range comments {
		if c.node != "" {
			nodes = append(nodes, c.node)
		}
	}
	for ids := range slices.Chunk(nodes, perPage) {
		var data struct {
			Nodes []struct {
				ID          string
				IsMinimized bool
				Editor      actor
			}
		}
		if err := h.query(ctx, commentsQuery, map[string]any{"ids": ids}, &data); err != nil {
			return err
		}
		for _, node := range data.Nodes {
			marks.hidden[node.ID], marks.editors[node.ID] = node.IsMinimized, node.Editor.user()
		}
	}
	return nil
}

func (h *hub) markThreads(ctx context.Context, repo forge.Repo, number int, comments []posted, marks knownMarks) error {
	threads := map[string]string{}
	for _, c := range comments {
		if c.Thread != "" {
			threads[c.node] = c.Thread
		}
	}
	if len(threads) == 0 {
		return nil
	}
	owner, name := repo.Split()
	variables := map[string]any{"owner": owner, "name": name, "number": number}
	for range forge.MaxItems / perPage {
		var data struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads struct {
						PageInfo pageInfo
						Nodes    []struct {
							IsResolved bool
							Comments   struct{ Nodes []struct{ ID string } }
						}
					}
				}
			}
		}
		if err := h.query(ctx, threadsQuery, variables, &data); err != nil {
			return err
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, first := range thread.Comments.Nodes {
				if id, ok := threads[first.ID]; ok {
					marks.resolved[id] = thread.IsResolved
				}
			}
		}
		if !page.PageInfo.HasNextPage {
			break
		}
		variables["after"] = page.PageInfo.EndCursor
	}
	return nil
}

func (h *hub) CommentOnIssue(ctx context.Context, repo forge.Repo, number int, body string) error {
	owner, name := repo.Split()
	_, _, err := h.rest.Issues.CreateComment(ctx, owner, name, number, &rest.IssueComment{Body: &body})
	return failure(err)
}

func (h *hub) Reply(ctx context.Context, repo forge.Repo, number int, to forge.Comment, body string) error {
	if to.Thread == "" {
		return h.CommentOnIssue(ctx, repo, number, body)
	}
	first, err := strconv.ParseUint(to.Thread, 10, 63)
	if err != nil {
		return badArgument("%q is not a thread on GitHub", to.Thread)
	}
	// The library's own way to reply leaves out fields that GitHub's description requires.
	request, err := h.rest.NewRequest(http.MethodPost, fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", repo, number, first), map[string]string{"body": body})
	if err == nil {
		_, err = h.rest.Do(ctx, request, nil)
	}
	if forge.HasStatus(failure(err), http.StatusNotFound) { // the thread has been deleted
		return h.CommentOnIssue(ctx, repo, number, body)
	}
	return failure(err)
}
