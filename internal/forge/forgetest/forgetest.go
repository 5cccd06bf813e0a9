// Package forgetest holds every forge to the same behaviour, and lets tests play the people on one.
package forgetest

import (
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// The accounts that every Server has. Agent, whose token Belay gets, and Writer may write to each
// repository that NewRepo makes, and Owner owns it. Stranger may only read.
const (
	Owner    = "owner"
	Agent    = "agent"
	Writer   = "writer"
	Stranger = "stranger"
)

// Server is a forge on loopback, real or imitated, and what people do on it. Its methods fail the test that made it.
type Server interface {
	Driver() forge.Driver
	// URL is that of its pages, as config.yaml has it.
	URL() string
	Token(account string) string
	// Remote is an address from which git can fetch, and to which it can push, as the account.
	Remote(repo forge.Repo, account string) string

	// NewRepo makes an empty public one, whose default branch is main.
	NewRepo(name string) forge.Repo
	Fork(repo forge.Repo, by string) forge.Repo

	NewIssue(repo forge.Repo, by, title, body string) int
	EditIssue(repo forge.Repo, number int, by, title, body string)
	// Label makes the label too, if it is new.
	Label(repo forge.Repo, number int, by, label string)
	CommentOnIssue(repo forge.Repo, number int, by, body string)

	CommentOnPullRequest(repo forge.Repo, number int, by, body string)
	Review(repo forge.Repo, number int, by, body string, comments ...LineComment)
	EditComment(repo forge.Repo, number int, c forge.Comment, body string)
	// SetStatus reports a result. Where the server can hold no log for it, it returns false.
	SetStatus(repo forge.Repo, commit task.Commit, s forge.Status, log string) (hasLog bool)
	Merge(repo forge.Repo, number int)
	Close(repo forge.Repo, number int)
}

// LineComment is a review's comment on a line of the new version.
type LineComment struct {
	Path string
	Line int
	Body string
}
