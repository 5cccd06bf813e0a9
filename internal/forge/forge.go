// Package forge is what Belay needs of GitHub, GitLab and Gitea, and what it does alike on all
// of them. It also keeps their tokens from all but Belay's own pushes and calls.
package forge

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
)

// Forge is one server, with one token. Lists are whole, oldest first, up to MaxItems. Texts are raw
// Markdown. Errors wrap an *Error. It has no way to merge.
type Forge interface {
	// Me is the token's account. A token that may not ask gets the zero User.
	Me(ctx context.Context) (User, error)
	Repository(ctx context.Context, repo Repo) (Repository, error)
	// Contains reports whether a repository has the branch, and the commit on it.
	Contains(ctx context.Context, repo Repo, branch string, commit task.Commit) (bool, error)
	// Tip is where a branch stands.
	Tip(ctx context.Context, repo Repo, branch string) (task.Commit, error)
	// MayWrite is false where the token may not ask.
	MayWrite(ctx context.Context, repo Repo, user User) (bool, error)

	Issue(ctx context.Context, repo Repo, number int) (Issue, error)
	// LabelledIssues returns the open ones, and no pull request. A label that does not exist has none.
	LabelledIssues(ctx context.Context, repo Repo, label string) ([]Issue, error)
	Labelling(ctx context.Context, repo Repo, number int, label string) (Labelling, error)
	IssueComments(ctx context.Context, repo Repo, number int) ([]Comment, error)
	CommentOnIssue(ctx context.Context, repo Repo, number int, body string) error

	// PullRequests returns those of any state from a branch of head, which is repo or a fork of it.
	PullRequests(ctx context.Context, repo, head Repo, branch string) ([]PullRequest, error)
	PullRequest(ctx context.Context, repo Repo, number int) (PullRequest, error)
	Open(ctx context.Context, repo Repo, p NewPullRequest) (PullRequest, error)
	SetBody(ctx context.Context, repo Repo, number int, body string) error
	// Comments returns all that people have published on a pull request: its conversation, the
	// texts of its reviews, and comments on lines. Drafts and the forge's own notes are left out.
	Comments(ctx context.Context, repo Repo, number int) ([]Comment, error)
	// Reply answers in a comment's thread. If to is the zero Comment or has no Thread, it adds to the conversation.
	Reply(ctx context.Context, repo Repo, number int, to Comment, body string) error

	// Statuses returns the latest result of each of a commit's checks and jobs.
	Statuses(ctx context.Context, repo Repo, commit task.Commit) ([]Status, error)
	// Log returns the last MaxLog bytes of a job's log, or "" if the forge has none.
	Log(ctx context.Context, repo Repo, s Status) (string, error)
}

// The most that is read of a list, and of a log.
const (
	MaxItems = 2000
	MaxLog   = 4 << 20
)

// Driver is a kind of forge.
type Driver struct {
	// Kind is its name in config.yaml, and Name the one for people.
	Kind, Name string
	// API returns the address of the API of the server whose pages are at home.
	API func(home *url.URL) *url.URL
	// New sends nothing. The client adds the token, as a bearer's, to each request for the API's
	// host, makes requests conditional, and turns outages and rate limits into an *Error.
	New func(api *url.URL, client *http.Client) (Forge, error)
}

// Repo names a repository as "owner/name". On GitLab the owner may have slashes.
type Repo string

// Split returns the owner and the name.
func (r Repo) Split() (owner, name string) {
	i := strings.LastIndex(string(r), "/")
	return string(r[:max(i, 0)]), string(r[i+1:])
}

// Is compares as the forges do, without regard to case.
func (r Repo) Is(other Repo) bool { return strings.EqualFold(string(r), string(other)) }

// Repository is what a forge says of a Repo.
type Repository struct {
	// Name is the present one, which a remote may predate.
	Name          Repo
	DefaultBranch string
	Archived      bool
}

// User is an account.
type User struct {
	Login string
	ID    int64
	// Bot is set where the forge says so.
	Bot bool
	// Owner means that the forge has called it the repository's owner, which needs no look-up.
	Owner bool
}

// Issue is an issue, or a pull request that was asked for as one.
type Issue struct {
	Number           int
	URL, Title, Body string
	Author           User
	Closed           bool
	IsPullRequest    bool
	Comments         int
	Updated          time.Time
}

// Labelling says who last gave an issue a label, and what has become of its text since.
type Labelling struct {
	// By is the zero User if the forge does not tell.
	By User
	At time.Time
	// Editors have changed the title or the body at or after that time. One whom the forge does
	// not name is the zero User.
	Editors []User
}

// State is where a pull request stands.
type State string

// The states.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// PullRequest is also GitLab's merge request.
type PullRequest struct {
	Number    int
	URL, Body string
	State     State
	// Base is the branch that is to get the work, and Head the commit that is proposed.
	Base string
	Head task.Commit
	// Conflicts is false while the forge has yet to find out.
	Conflicts bool
	// CI is the repository and CICommit the commit that have the head's statuses.
	CI       Repo
	CICommit task.Commit
}

// NewPullRequest proposes a branch of Head for the branch Base.
type NewPullRequest struct {
	Head                      Repo
	Branch, Base, Title, Body string
}

// Comment is something that a person or a bot has written.
type Comment struct {
	// ID is unique within its issue or pull request, and outlasts an edit.
	ID        string
	URL, Body string
	Author    User
	Created   time.Time
	// Editor last changed it, where the forge says that someone other than its author did.
	Editor User
	// Review is the same for the comments that were sent together, and empty for one by itself.
	Review string
	// Approves marks the text of a review that approves.
	Approves bool
	// Thread is what Reply needs to answer beside it, and is the same for all of a thread's comments.
	Thread string
	// Path and Line say where in the change it stands, and Diff has the lines around that.
	Path string
	Line int
	Diff string
	// Resolved and Hidden are set where someone has closed its thread or dismissed its review, or has folded it away.
	Resolved, Hidden bool
}

// Outcome is what a check or a job has come to.
type Outcome string

// The outcomes.
const (
	Pending Outcome = "pending"
	// Passed includes what was skipped, or is allowed to fail.
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// Broken is a run that the forge says was cancelled, never started or lost its runner.
	Broken Outcome = "broken"
)

// Status is a commit's status, a check run or a CI job.
type Status struct {
	// Name is the same from commit to commit, and ID differs from run to run.
	Name, ID         string
	Outcome          Outcome
	Description, URL string
	// Job is what Log needs, and is empty where there is no log.
	Job string
	// Unread marks a Broken one that stands in for those that the token may not read.
	Unread bool
}
