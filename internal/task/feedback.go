package task

// Feedback is what a forge's people and its CI have asked of a pull request, as an amendment's
// request. Its text comes from outside, so agents are told that it gives no permission.
type Feedback struct {
	Items []FeedbackItem `json:"items"`
	// Merge asks that the pull request's base be merged into the branch first.
	Merge bool `json:"merge,omitempty"`
}

// FeedbackItem is one comment, or one failing job.
type FeedbackItem struct {
	// Key is the watcher's name for it.
	Key string `json:"key"`
	// Author is empty for a job, which has a name in Job.
	Author string `json:"author,omitempty"`
	Job    string `json:"job,omitempty"`
	Path   string `json:"path,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Text is the comment, or the failure from the job's log.
	Text string `json:"text"`
	// Context has the lines of the diff, and what was said earlier in the thread.
	Context string `json:"context,omitempty"`
}

// ReplyKind says what became of a FeedbackItem.
type ReplyKind string

// The kinds of reply.
const (
	ReplyChanged  ReplyKind = "changed"
	ReplyAnswered ReplyKind = "answered"
	ReplyDeclined ReplyKind = "declined"
)

// FeedbackReply is what the worker says to one item.
type FeedbackReply struct {
	Key  string    `json:"key"`
	Kind ReplyKind `json:"kind"`
	Text string    `json:"text"`
}
