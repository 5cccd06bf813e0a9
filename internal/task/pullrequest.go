package task

// PullRequest is what the user asked for with --pr.
type PullRequest struct{}
