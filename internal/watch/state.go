package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// State is all that the watcher of one pull request knows. Its workflow owns it, and the
// home has a copy, from which a later watcher goes on.
type State struct {
	task.Watch
	// MaxTries is for one subject. OwnBudget means that a person chose BudgetUSD.
	MaxTries  int  `json:"max_tries"`
	OwnBudget bool `json:"own_budget,omitempty"`
	// Orders has the refs of the latest ones.
	Orders []string `json:"orders,omitempty"`

	// Handled has the keys of comments and of what was said once. HandledAtHead has those of
	// jobs and conflicts, which a new head makes void.
	Handled       []string       `json:"handled,omitempty"`
	HandledAtHead []string       `json:"handled_at_head,omitempty"`
	Tries         map[string]int `json:"tries,omitempty"`
	Holds         []Hold         `json:"holds,omitempty"`
	// Replaced is a head that an amendment has moved on from, and the forge may still report.
	Replaced task.Commit `json:"replaced,omitempty"`
	// MergedBase is the tip that was last merged in. A conflict with another is a new one.
	MergedBase task.Commit `json:"merged_base,omitempty"`

	Repair *Repair `json:"repair,omitempty"`
	// Repairs, Questions and Approvals count, so that each has a name of its own.
	Repairs   int    `json:"repairs,omitempty"`
	Questions int    `json:"questions,omitempty"`
	Approvals int    `json:"approvals,omitempty"`
	Outbox    []Post `json:"outbox,omitempty"`

	// OverBudget means that there is work, and nothing left to pay for it.
	OverBudget bool `json:"over_budget,omitempty"`
	// The problems that the last poll, post and start have met.
	PollProblem  *Problem `json:"poll_problem,omitempty"`
	PostProblem  *Problem `json:"post_problem,omitempty"`
	StartProblem *Problem `json:"start_problem,omitempty"`

	Poll task.Duration `json:"poll,omitempty"`
	// Activity has been as it is since ActiveAt.
	Activity string    `json:"activity,omitempty"`
	ActiveAt time.Time `json:"active_at,omitzero"`
	// Unread names the new comments of the last poll, and RedAt is when the head was first seen red.
	Unread string    `json:"unread,omitempty"`
	RedAt  time.Time `json:"red_at,omitzero"`
}

// Hold is a subject that gets no more tries until a person says so.
type Hold struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	Why     string `json:"why"`
	// AtHead means that a new head ends it too.
	AtHead bool `json:"at_head,omitempty"`
}

// Times are in polls.
const (
	defaultPoll = time.Minute
	// patience is how long a red job waits for the others, and an amendment after a refusal.
	patience = 10
	// Polls are one further apart for each slowAfter of idleness, up to slowest.
	slowAfter = 30
	slowest   = 15
)

func (s *State) poll() time.Duration { return cmp.Or(time.Duration(s.Poll), defaultPoll) }

// Pause is the time until the next poll.
func (s *State) Pause(now time.Time) time.Duration {
	pause := min(max(now.Sub(s.ActiveAt)/slowAfter, s.poll()), slowest*s.poll())
	if s.URL == "" || s.Repair != nil && !s.Repair.Waits {
		pause = s.poll()
	}
	for _, p := range []*Problem{s.PollProblem, s.PostProblem} {
		if p != nil && p.RetryAt.After(now) {
			pause = max(pause, p.RetryAt.Sub(now))
		}
	}
	return pause
}

// IsHandled reports whether an item needs no further look.
func (s *State) IsHandled(item Item, head task.Commit) bool {
	if item.Kind == Comment {
		return slices.Contains(s.Handled, item.Key)
	}
	return head == s.Replaced || head == s.Head && slices.Contains(s.HandledAtHead, item.Key)
}

// IsHeld reports whether an item waits for a person.
func (s *State) IsHeld(item Item) bool {
	return slices.ContainsFunc(s.Holds, func(h Hold) bool { return h.Subject == item.Subject })
}

// See takes in a poll. It may fill the Outbox, plan a Repair, or end the watching.
func (s *State) See(sight Sight, now time.Time) {
	defer s.describe()
	s.Poll = cmp.Or(sight.Poll, s.Poll)
	s.PollProblem = sight.Problem.after(s.PollProblem)
	if sight.Problem != nil {
		if s.Repair != nil {
			s.Repair.CutOff = true
		}
		return
	}
	if sight.Activity != s.Activity {
		s.Activity, s.ActiveAt = sight.Activity, now
	}
	s.URL = sight.URL
	if sight.URL == "" {
		if !sight.Busy {
			s.State = task.WatchUnopened
		}
		return
	}
	repairing := s.Repair != nil
	if repairing && sight.Outcome != nil {
		s.Finish(*sight.Outcome)
	}
	s.seeHead(sight, now)
	switch {
	case sight.State == forge.Merged:
		s.State = task.WatchMerged
	case sight.State == forge.Closed:
		s.State = task.WatchClosed
	case !repairing && !sight.Busy: // or the sight is older than what the amendment has done
		s.plan(sight, now)
	}
}

// after keeps the words of a problem that lasts, so that it is one question.
func (p *Problem) after(last *Problem) *Problem {
	if p != nil && last != nil && p.Passing == last.Passing && p.RetryAt.Equal(last.RetryAt) {
		return last
	}
	return p
}

func (s *State) seeHead(sight Sight, now time.Time) {
	if sight.Head != s.Head {
		s.Head, s.HandledAtHead, s.RedAt = sight.Head, nil, time.Time{}
		s.Holds = slices.DeleteFunc(s.Holds, func(h Hold) bool { return h.AtHead })
	}
	if sight.Head == s.Replaced {
		s.CI, s.Conflicts = "", false
		return
	}
	s.Replaced, s.CI, s.Conflicts = "", string(sight.CI), sight.Conflicts
	if sight.CI != forge.Failed {
		s.RedAt = time.Time{}
	} else if s.RedAt.IsZero() {
		s.RedAt = now
	}
	for _, subject := range sight.Passed {
		delete(s.Tries, subject)
	}
	s.Holds = slices.DeleteFunc(s.Holds, func(h Hold) bool { return slices.Contains(sight.Passed, h.Subject) })
}

// plan chooses the next amendment's items, if it is time for one.
func (s *State) plan(sight Sight, now time.Time) {
	for _, key := range sight.Remarks {
		s.once(key)
	}
	items := slices.DeleteFunc(slices.Clone(sight.Items), func(item Item) bool { return s.IsHandled(item, sight.Head) })
	s.Holds = slices.DeleteFunc(s.Holds, func(h Hold) bool {
		resolved := h.Kind == Comment && !slices.ContainsFunc(items, func(item Item) bool { return item.Subject == h.Subject })
		return resolved || h.Kind == Conflict && !sight.Conflicts
	})
	var due []Item
	var unread []string
	jobsMayWait := sight.Pending && now.Sub(s.RedAt) < patience*s.poll()
	mendable := slices.ContainsFunc(items, func(item Item) bool { return item.Kind == Job && item.Excuse == "" })
	for _, item := range items {
		if item.Kind == Conflict && s.MergedBase != "" && s.MergedBase != item.Base {
			s.MergedBase = ""
			delete(s.Tries, item.Subject)
		}
		switch {
		case s.IsHeld(item), item.Kind == Job && jobsMayWait, item.Excuse == Unfinished && mendable:
		case item.Excuse == Unread:
			s.hold(item, "has no result, since "+item.Feedback.Text, "")
		case item.Excuse != "":
			s.excuse(item)
		case s.Tries[item.Subject] >= s.MaxTries:
			s.hold(item, fmt.Sprintf("has had %s", tries(s.Tries[item.Subject])), "")
		default:
			due = append(due, item)
			if item.Kind == Comment {
				unread = append(unread, item.Key)
			}
		}
	}
	// A forge may publish a review comment by comment, so it is whole once a poll adds nothing.
	last := s.Unread
	s.Unread = task.Digest(unread...)
	const cent = 0.01
	left := s.BudgetUSD - s.SpentUSD
	s.OverBudget = len(due) > 0 && left < cent
	switch {
	case len(due) == 0:
		s.StartProblem = nil
	case s.OverBudget:
		s.sayOnce(fmt.Sprintf("budget:%g", s.BudgetUSD), Paragraph{Text: fmt.Sprintf(
			"Belay has used up its budget for this pull request, and changes nothing more. Whoever runs it can raise that with `%s`.", ExtendCommand(s.Watch))})
	case len(unread) > 0 && s.Unread != last:
	case s.StartProblem != nil && now.Before(s.StartProblem.RetryAt):
	case s.PostProblem != nil: // nobody would hear what has become of it
	default:
		s.Repairs++
		s.Repair = newRepair(fmt.Sprintf("watch-%s-%d", task.Digest(s.URL)[:8], s.Repairs), due, s.Head, left)
	}
}

func tries(n int) string {
	if n == 1 {
		return "1 try"
	}
	return fmt.Sprintf("%d tries", n)
}

func (s *State) excuse(item Item) {
	s.HandledAtHead = append(s.HandledAtHead, item.Key)
	why := "the base branch is red in the same way"
	switch item.Excuse {
	case RunnerFault:
		why = "the fault is the runner's; run it again"
	case Unfinished:
		why = "it was cancelled or has not started, or the fault is the runner's; run it again"
	default:
	}
	s.sayOnce(string(item.Excuse)+":"+item.Subject, Paragraph{Text: fmt.Sprintf("Belay changes nothing for %s, since %s.", item.Label, why)})
}

// hold asks about an item, with what the worker has said of it.
func (s *State) hold(item Item, what, said string) {
	if s.IsHeld(item) {
		return
	}
	why := item.Label + " " + what
	s.Holds = append(s.Holds, Hold{Kind: item.Kind, Subject: item.Subject, Why: why})
	s.sayOnce(fmt.Sprintf("hold:%s:%d:%d", item.Subject, s.Approvals, s.lastRepairOf(item)), Paragraph{
		Text:   fmt.Sprintf("Belay needs a person: %s. Whoever runs it can have it try again with `belay decide %s approve`.", why, s.ID),
		Quoted: said,
	})
}

// lastRepairOf tells a job's holds apart. That of a conflict ends whenever the forge has yet
// to find out, and is no news when it comes back.
func (s *State) lastRepairOf(item Item) int {
	if item.Kind == Job {
		return s.Repairs
	}
	return 0
}

// once reports whether the key is new, and notes it.
func (s *State) once(key string) bool {
	if slices.Contains(s.Handled, key) {
		return false
	}
	s.Handled = append(s.Handled, key)
	return true
}

func (s *State) sayOnce(key string, text Paragraph) {
	if s.once(key) {
		s.Outbox = append(s.Outbox, Post{Key: key, Paragraphs: []Paragraph{text}})
	}
}

// Post is a comment that is due.
type Post struct {
	Key string `json:"key"`
	// Comment is the one that it answers, if any.
	Comment    string      `json:"comment,omitempty"`
	Paragraphs []Paragraph `json:"paragraphs"`
}

// Paragraph is Belay's own Markdown, and then a model's words, which have yet to be made inert.
type Paragraph struct {
	Text   string `json:"text"`
	Quoted string `json:"quoted,omitempty"`
}

// Sent takes in how the first Post of the Outbox has fared.
func (s *State) Sent(problem *Problem) {
	s.PostProblem = problem.after(s.PostProblem)
	if problem == nil {
		s.Outbox = s.Outbox[1:]
	}
	s.describe()
}
