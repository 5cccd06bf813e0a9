package forge

import (
	"context"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Belay's part of a description lies between these. The rest is people's.
const (
	openingMark = "<!-- belay:begin -->"
	closingMark = "<!-- belay:end -->"
)

// Proposal is a pull request as it should be.
type Proposal struct {
	task.PullRequest
	Branch string
	Commit task.Commit
	Description
}

// Propose calls push, leaves the branch with one pull request, and returns its URL.
// It can be cut off anywhere and called again. A pull request for this commit that
// has been merged or closed meanwhile stays so, and nothing is pushed.
func (c *Client) Propose(ctx context.Context, p Proposal, push func() error) (string, error) {
	existing, err := c.find(ctx, p)
	if err != nil || existing.State == Merged || existing.State == Closed {
		return existing.URL, err
	}
	if err := push(); err != nil {
		// People may have built on an earlier attempt's push.
		if there, _ := c.Contains(ctx, Repo(p.Head), p.Branch, p.Commit); !there {
			return "", err
		}
	}
	body := splice(existing.Body, p.Body)
	if existing.State == Open {
		if body != existing.Body {
			err = c.SetBody(ctx, Repo(p.Repo), existing.Number, body)
		}
		return existing.URL, c.Explain("update the pull request", err)
	}
	created, err := c.Open(ctx, Repo(p.Repo), NewPullRequest{Head: Repo(p.Head), Branch: p.Branch, Base: p.Base, Title: p.Title, Body: body})
	return created.URL, c.Explain("open the pull request", err)
}

// find returns the branch's open pull request, whatever base a person has given
// it, or else an ended one for this very commit, or the zero PullRequest.
func (c *Client) find(ctx context.Context, p Proposal) (found PullRequest, err error) {
	pulls, err := c.PullRequests(ctx, Repo(p.Repo), Repo(p.Head), p.Branch)
	for _, pull := range pulls {
		switch {
		case pull.State == Open:
			return pull, nil
		case pull.Head == p.Commit:
			found = pull
		}
	}
	return found, c.Explain("look for the pull request", err)
}

// splice puts Belay's part into a description.
func splice(description, part string) string {
	before, rest, opened := strings.Cut(description, openingMark)
	_, after, closed := strings.Cut(rest, closingMark)
	switch {
	case !opened && before != "":
		before += "\n\n"
	case opened && !closed:
		after = rest
	}
	return before + openingMark + "\n" + part + closingMark + after
}
