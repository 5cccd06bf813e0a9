package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/belay/belay/internal/task"
)

// maxAuthors bounds the look-ups of who may write to the repository.
const maxAuthors = 40

// IssueText is an issue as a task.
type IssueText struct {
	Text   string
	Closed bool
	// Omitted counts the comments that the forge displays and Text lacks.
	Omitted int
	Dropped Dropped
}

// IssueText looks an issue up and returns its TextOf. eventFile is GITHUB_EVENT_PATH, or empty.
func (c *Client) IssueText(ctx context.Context, repo Repo, number int, eventFile string) (IssueText, error) {
	issue, err := c.Issue(ctx, repo, number)
	isIn := func(folder string) bool {
		return strings.Contains(strings.ToLower(issue.URL), strings.ToLower("/"+string(repo)+folder))
	}
	switch {
	case HasStatus(err, http.StatusNotFound, http.StatusGone):
		return IssueText{}, fmt.Errorf("%s has no issue %d; check the number, and that the token may read issues", repo, number)
	case err != nil:
		return IssueText{}, c.Explain(fmt.Sprintf("read issue %d", number), err)
	case issue.IsPullRequest:
		return IssueText{}, fmt.Errorf("#%d of %s is a pull request; give the number of an issue", number, repo)
	case issue.Number != number || !isIn("/issues/") && !isIn("/-/"):
		return IssueText{}, fmt.Errorf("issue %d has moved to %s; run it in a clone of that repository", number, task.OneLine(issue.URL))
	}
	return c.TextOf(ctx, repo, asInEvent(issue, eventFile))
}

// asInEvent returns the issue as it was when it started this run of GitHub Actions, if it did.
// That is what someone approved with a label, and its author can edit it afterwards.
func asInEvent(issue Issue, file string) Issue {
	var event struct {
		Issue struct {
			URL         string `json:"html_url"`
			Title, Body string
		}
	}
	if content, err := os.ReadFile(file); err == nil && json.Unmarshal(content, &event) == nil && event.Issue.URL == issue.URL {
		issue.Title, issue.Body = event.Issue.Title, event.Issue.Body
	}
	return issue
}

// TextOf returns what the forge displays of an issue's title and body, and of as many comments
// as fit. Anyone can comment, and agents follow what they read, so only those count who
// may write to the repository.
func (c *Client) TextOf(ctx context.Context, repo Repo, issue Issue) (IssueText, error) {
	t := IssueText{Closed: issue.Closed, Omitted: issue.Comments}
	body, err := t.Dropped.displayed(issue.Body, c.drawn()...)
	if err != nil {
		return IssueText{}, fmt.Errorf("issue %d: %w", issue.Number, err)
	}
	t.Text = strings.TrimSpace(t.Dropped.plain(issue.Title) + "\n\n" + body)
	if issue.Comments == 0 {
		return t, nil
	}
	err = c.addComments(ctx, repo, issue.Number, &t)
	return t, c.Explain(fmt.Sprintf("read the comments of issue %d", issue.Number), err)
}

func (c *Client) addComments(ctx context.Context, repo Repo, number int, t *IssueText) error {
	comments, err := c.IssueComments(ctx, repo, number)
	if err != nil {
		return err
	}
	t.Omitted = max(t.Omitted, len(comments))
	writers := map[string]bool{}
	for _, comment := range comments {
		author := comment.Author
		if _, known := writers[author.Login]; !known && !author.Owner && len(writers) < maxAuthors {
			writers[author.Login], err = c.MayWrite(ctx, repo, author)
			if err != nil {
				return err
			}
		}
		switch {
		case !writers[author.Login] && !author.Owner:
		case comment.Hidden:
			t.Dropped.Replies++
			t.Omitted--
		default:
			body, err := t.Dropped.displayed(comment.Body, c.drawn()...)
			text := fmt.Sprintf("\n\n## Reply by %s\n\n%s", author.Login, body)
			if err == nil && len(t.Text)+len(text) <= task.MaxText {
				t.Text += strings.TrimRight(text, "\n")
				t.Omitted--
			}
		}
	}
	return nil
}
