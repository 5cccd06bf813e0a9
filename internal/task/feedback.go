package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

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

const (
	// MaxFeedbackItems is the most that one amendment takes.
	MaxFeedbackItems = 100
	// The items share maxFeedback bytes of text, and their replies maxReplies.
	maxFeedback = 48 << 10
	maxReplies  = 24 << 10
	// keptReplies is how many earlier amendments keep their replies.
	keptReplies = 2
)

// Check refuses what cannot be an amendment's request.
func (f *Feedback) Check() error {
	switch {
	case len(f.Items) == 0 && !f.Merge:
		return errors.New("the feedback is empty")
	case len(f.Items) > MaxFeedbackItems:
		return fmt.Errorf("the feedback has more than %d items; divide it", MaxFeedbackItems)
	default:
		return nil
	}
}

// Request is the amendment's text. It has no word from outside, since that text counts as the user's.
func (f *Feedback) Request() string {
	const merge = "Merge the pull request's base into its branch"
	items := Count(len(f.Items), "item") + " of feedback"
	switch {
	case len(f.Items) == 0:
		return merge
	case f.Merge:
		return merge + ", and see to " + items
	default:
		return "See to " + items + " on the pull request"
	}
}

// Bounded returns a copy that is fit for a history. Mask comes first, as a cut could split a secret.
func (f *Feedback) Bounded(mask func(string) string) *Feedback {
	share := maxFeedback / max(len(f.Items), 1)
	return &Feedback{Merge: f.Merge, Items: mapped(f.Items, func(i FeedbackItem) FeedbackItem {
		i.Author, i.Job, i.Path = OneLine(mask(i.Author)), OneLine(mask(i.Job)), OneLine(mask(i.Path))
		i.Context = ClipMiddle(printable(mask(i.Context)), min(share/3, MaxEvidence))
		i.Text = ClipMiddle(printable(mask(i.Text)), min(share-len(i.Context), MaxDocument))
		return i
	})}
}

// Quotes words each item for a prompt. All of that is from outside, the names too.
func (f *Feedback) Quotes() []string {
	return mapped(f.Items, func(i FeedbackItem) string {
		head := "Comment by " + i.Author
		if i.Job != "" {
			head = "Failing CI job " + i.Job
		}
		if i.Path != "" {
			head += ", on " + i.Path
		}
		if i.Line > 0 {
			head += fmt.Sprintf(":%d", i.Line)
		}
		if i.Context != "" {
			return head + "\n\n" + i.Text + "\n\nIts context:\n\n" + i.Context
		}
		return head + "\n\n" + i.Text
	})
}

// ItemReply is a FeedbackReply as a worker gives it, with the item's number from 1.
type ItemReply struct {
	Item int       `json:"item"`
	Kind ReplyKind `json:"kind"`
	Text string    `json:"text"`
}

func boundedReplies(replies []ItemReply) []ItemReply {
	replies = first(replies, MaxFeedbackItems)
	return mapped(replies, func(r ItemReply) ItemReply {
		return ItemReply{r.Item, fold(ReplyKind(OneLine(string(r.Kind)))), Clip(strings.TrimSpace(r.Text), min(MaxSummary, maxReplies/len(replies)))}
	})
}

// Replies has one for each item: the worker's, or else its summary. None says changed without a commit.
func (f *Feedback) Replies(s Submission, committed bool) (replies []FeedbackReply) {
	for n, item := range f.Items {
		reply := FeedbackReply{Key: item.Key, Kind: ReplyChanged, Text: Clip(s.Summary, maxReplies/len(f.Items))}
		if i := slices.IndexFunc(s.Replies, func(r ItemReply) bool { return r.Item == n+1 }); i >= 0 {
			reply.Kind, reply.Text = s.Replies[i].Kind, cmp.Or(s.Replies[i].Text, reply.Text)
		}
		if reply.Kind != ReplyDeclined && (reply.Kind != ReplyChanged || !committed) {
			reply.Kind = ReplyAnswered
		}
		replies = append(replies, reply)
	}
	return replies
}

// Declined gives every item the same refusal.
func (f *Feedback) Declined(why string) []FeedbackReply {
	return mapped(f.Items, func(i FeedbackItem) FeedbackReply { return FeedbackReply{i.Key, ReplyDeclined, why} })
}

// BaseMerge is a pull request's base on its way into the branch. The amendment then stands on a commit
// that is never pushed: the merge, with the branch's side of each conflict.
type BaseMerge struct {
	// Commit is the base's tip, and so the second parent.
	Commit    Commit   `json:"commit"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Marked has the conflicts' markers, and Theirs the base's side of each.
	Marked Commit `json:"marked,omitempty"`
	Theirs Commit `json:"theirs,omitempty"`
}

// UpstreamRemote leads to the parent of a fork.
const UpstreamRemote = "upstream"

// BaseRemote leads to the repository that gets the pull request.
func (p PullRequest) BaseRemote() string {
	if p.Repo != p.Head {
		return UpstreamRemote
	}
	return p.Remote
}

// Feedback is that which the run answers, or nil.
func (s Spec) Feedback() *Feedback {
	if s.Amends == nil {
		return nil
	}
	return s.Amends.Feedback
}

// BaseMerge is the one that the run makes, or the zero one.
func (s Spec) BaseMerge() BaseMerge {
	if s.Amends == nil {
		return BaseMerge{}
	}
	return s.Amends.Merge
}

// Feedback is that which the run answers, or nil.
func (b Brief) Feedback() *Feedback { return Spec{Amends: b.Amends}.Feedback() }

var (
	mention   = lazy.Compile(`@+`)
	reference = lazy.Compile(`(?i)(?:[#!]+|\bGH-|/(?:issues|pulls?|merge_requests|work_items)/)(\d)`)
	closing   = lazy.Compile(`(?i)\b((?:clos|fix|resolv|implement|reopen)\w*):?\s+((?:issues?\s+)?[A-Z][A-Z0-9_]*-\d)`)
	skipsCI   = lazy.Compile(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]|\b(skip-checks):`)
)

// Inert returns the submission with a commit message on which no forge acts: it mentions
// nobody, closes nothing and skips no CI. The worker may have taken its words from a comment.
func (s Submission) Inert() Submission {
	for _, text := range []*string{&s.CommitMessage, &s.Summary} {
		*text = mention.ReplaceAllString(printable(*text), "")
		*text = reference.ReplaceAllString(*text, " no. $1")
		*text = closing.ReplaceAllString(*text, "$1 (see) $2")
		*text = skipsCI.ReplaceAllString(*text, "($1$2)")
	}
	return s
}
