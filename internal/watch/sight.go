package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// Sight is the result of one poll.
type Sight struct {
	// Same stands for all the rest, when nothing has changed since the sight with the given Digest.
	Same   bool   `json:"same,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Activity changes only with the forge and the task.
	Activity string        `json:"activity,omitempty"`
	Poll     task.Duration `json:"poll,omitempty"`
	Problem  *Problem      `json:"problem,omitempty"`

	// Busy means that the task has not ended.
	Busy bool `json:"busy,omitempty"`
	// Outcome is that of the State's Repair.
	Outcome *Outcome `json:"outcome,omitempty"`

	URL   string        `json:"url,omitempty"`
	State forge.State   `json:"state,omitempty"`
	Head  task.Commit   `json:"head,omitempty"`
	CI    forge.Outcome `json:"ci,omitempty"`
	// Pending means that a job still runs on the head, or on the base while it has failed on the head.
	Pending   bool `json:"pending,omitempty"`
	Conflicts bool `json:"conflicts,omitempty"`
	// Items call for something, and have not been handled.
	Items []Item `json:"items,omitempty"`
	// Remarks are the keys of new comments that call for nothing.
	Remarks []string `json:"remarks,omitempty"`
	// Passed has the subjects of the jobs that are green on the head.
	Passed []string `json:"passed,omitempty"`
}

// Problem is why an operation could not be done.
type Problem struct {
	Why string `json:"why"`
	// Passing means that waiting may mend it, until RetryAt if that is set.
	Passing bool      `json:"passing,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Kind says what an Item is.
type Kind string

// The kinds.
const (
	Comment  Kind = "comment"
	Job      Kind = "job"
	Conflict Kind = "conflict"
)

// Excuse is why a failing job is not the pull request's to mend.
type Excuse string

// The excuses.
const (
	RedBase     Excuse = "base"
	RunnerFault Excuse = "runner"
	// Unfinished is a job that was cancelled or never started, perhaps because another has failed.
	Unfinished Excuse = "unfinished"
	// Unread stands for results that the token may not read.
	Unread Excuse = "unread"
)

// Item is a comment, one run of a failing job, or a conflict of two commits.
type Item struct {
	Kind Kind `json:"kind"`
	// Key names this occurrence, and Subject what tries are counted for.
	Key     string `json:"key"`
	Subject string `json:"subject"`
	// Label names it in a sentence of Markdown.
	Label string `json:"label"`
	// Comment and Thread say where a reply belongs.
	Comment string `json:"comment,omitempty"`
	Thread  string `json:"thread,omitempty"`
	Excuse  Excuse `json:"excuse,omitempty"`
	// Base is the tip with which the head conflicts.
	Base     task.Commit       `json:"base,omitempty"`
	Feedback task.FeedbackItem `json:"feedback,omitzero"`
}

// CommentItem has no text yet. A bot's tries are counted for its thread, or else for
// the bot, or it and Belay could answer each other for as long as the budget lasts.
func CommentItem(c forge.Comment, isBot bool) Item {
	item := Item{Kind: Comment, Key: "comment:" + c.ID, Comment: c.ID, Thread: c.Thread, Label: "the comment by " + code(c.Author.Login)}
	item.Subject = item.Key
	if isBot {
		item.Subject = "thread:" + cmp.Or(c.Thread, "@"+c.Author.Login)
	}
	if c.Path != "" {
		item.Label += " on " + code(c.Path)
	}
	item.Feedback = task.FeedbackItem{Author: c.Author.Login, Path: c.Path, Line: c.Line}
	return item
}

// JobItem has the status's description as its text.
func JobItem(s forge.Status) Item {
	name := task.Clip(s.Name, task.MaxLine)
	return Item{
		Kind: Job, Key: "run:" + task.Digest(s.Name, s.ID), Subject: "job:" + task.Digest(s.Name), Label: "the job " + code(name),
		Feedback: task.FeedbackItem{Job: name, Text: task.Clip(s.Description, task.MaxEvidence)},
	}
}

// ConflictItem is the head's conflict with the tip of its base.
func ConflictItem(tip task.Commit) Item {
	return Item{Kind: Conflict, Key: "conflict:" + string(tip), Subject: string(Conflict), Label: "the conflict with the base", Base: tip}
}

// code keeps an outside name from being more than text.
func code(name string) string {
	return "`" + strings.NewReplacer("`", "'", "<", "‹").Replace(task.OneLine(name)) + "`"
}

// ListedBot reports whether bots has an account. GitHub's suffix may be left out.
func ListedBot(bots []string, user forge.User) bool {
	return slices.ContainsFunc(bots, func(name string) bool {
		return strings.EqualFold(name, user.Login) || user.Bot && strings.EqualFold(name+"[bot]", user.Login)
	})
}

const (
	praise = `lgtm sgtm approved approve approving good great nice excellent perfect awesome thanks thank thx ty ship shipit
		+1 tada rocket thumbsup 👍 🎉 🚀 ✅ ❤`
	filler = `looks look looking to me it this that all now very much so you work job well done for the a lot i is`
)

// AsksNothing reports whether a comment is empty, mere praise, or a command for another tool.
func AsksNothing(text string) bool {
	var own []string
	for line := range strings.Lines(strings.ToLower(text)) {
		line = strings.TrimSpace(line)
		if isCommand := strings.HasPrefix(line, "/") && strings.TrimLeft(line[1:], "abcdefghijklmnopqrstuvwxyz-_") == ""; !isCommand && !strings.HasPrefix(line, ">") {
			own = append(own, line)
		}
	}
	words := strings.FieldsFunc(strings.Join(own, " "), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(".,!:*_\ufe0f", r)
	})
	praise, filler := strings.Fields(praise), strings.Fields(filler)
	praised := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(praise, word) })
	return len(words) == 0 || praised && !slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains(praise, word) && !slices.Contains(filler, word)
	})
}

// SameFailure reports whether a job fails on the head for no other reason than on the base.
// Without both logs, that it is the same job has to do.
func SameFailure(head, base string) bool {
	if head == "" || base == "" || head == base {
		return true
	}
	ours, theirs := task.SignaturesIn(head), task.SignaturesIn(base)
	return len(ours) > 0 && !slices.ContainsFunc(ours, func(s task.Signature) bool { return !slices.Contains(theirs, s) })
}

// OnBase finds a job among the base's, which are the latest commit's first. A failure stands
// while a later run is pending.
func OnBase(jobs []forge.Status, name string) (found forge.Status) {
	for _, job := range jobs {
		if job.Name == name && (found.Outcome == "" || found.Outcome == forge.Pending && job.Outcome == forge.Failed) {
			found = job
		}
	}
	return found
}

// Overall is what a commit's jobs have come to, or "" if it has none.
func Overall(statuses []forge.Status) forge.Outcome {
	has := func(o forge.Outcome) bool {
		return slices.ContainsFunc(statuses, func(s forge.Status) bool { return s.Outcome == o })
	}
	switch {
	case has(forge.Failed), has(forge.Broken):
		return forge.Failed
	case has(forge.Pending):
		return forge.Pending
	case has(forge.Passed):
		return forge.Passed
	default:
		return ""
	}
}
