package task

// PullRequest is what the user asked for with --pr.
type PullRequest struct {
	// Host is the GitHub that has Repo, an "owner/name" whose branch Base is to get the work.
	Host string `json:"host"`
	Repo string `json:"repo"`
	Base string `json:"base"`
	// Remote is the git remote that is pushed to, and Head its "owner/name". That
	// differs from Repo for a fork.
	Remote string `json:"remote"`
	Head   string `json:"head"`
	// Issue is the one of Repo that the task came from, if any.
	Issue int `json:"issue,omitempty"`
}
