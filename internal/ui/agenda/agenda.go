// Package agenda decides which tasks call for a person, and what they should do next. It
// is given what git has said, and leaves the looks to whoever shows it.
package agenda

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
)

// Agenda is what a person has to do. No task is on it twice.
type Agenda struct {
	// NeedsYou has the unfinished tasks before the failures. Ready has the latest to end first.
	NeedsYou, Ready []Item
	// Unchecked counts the tasks that may be ready too, but about which git has given no answer.
	Unchecked int
}

// Action is the kind of thing to do.
type Action string

// The actions.
const (
	Answer   Action = "answer"
	HandBack Action = "hand_back"
	Resume   Action = "resume"
	Retry    Action = "retry"
	Land     Action = "land"
	Merge    Action = "merge"
	Apply    Action = "apply"
	Review   Action = "review"
)

// Item is one task's next step.
type Item struct {
	ID    task.ID `json:"-"`
	Title string  `json:"-"`

	Action Action `json:"action"`
	Why    string `json:"why"`
	// Command runs in any folder, and has capitals where the person fills something in. A
	// Review has a URL instead.
	Command string `json:"command,omitempty"`
	URL     string `json:"url,omitempty"`
	// Stat measures the work so far, if there is any.
	Stat task.DiffStat `json:"stat,omitzero"`
	// Proof is the first line of the proof of work that is ready, and Flags are those that remain on it.
	Proof string      `json:"proof,omitempty"`
	Flags []task.Flag `json:"flags,omitempty"`
	// Checkout is a folder of the task's repository, if one was found.
	Checkout string `json:"checkout,omitempty"`
}

func newItem(s *task.Status, action Action, why, command string) Item {
	return Item{ID: s.ID, Title: s.Title, Action: action, Why: why, Command: command}
}

// Stalled returns the unfinished tasks that go no further without a person, oldest first.
// The statuses are newest first.
func Stalled(statuses []task.Status) (items []Item) {
	paused, hasOpenTask := map[task.ID]bool{}, map[task.ID]bool{}
	var unfinished []*task.Status
	for i := range statuses {
		if s := &statuses[i]; !s.State.Ended() && s.OtherServer == "" {
			unfinished, paused[s.ID] = append(unfinished, s), s.State == task.Paused
			hasOpenTask[s.Project] = hasOpenTask[s.Project] || s.Open
		}
	}
	// One resume does for a project's tasks, unless it would pass one by that is open.
	resumes := func(id task.ID) bool { return paused[id] && !hasOpenTask[id] }
	for _, s := range slices.Backward(unfinished) {
		switch id := string(s.ID); {
		case s.Open:
			items = append(items, newItem(s, HandBack, "you have its worktree open", "belay resume "+id))
		case s.Question != nil:
			items = append(items, newItem(s, Answer, "asks: "+s.Question.Why, "belay wait "+id))
		case resumes(s.ID) && !resumes(s.Project):
			items = append(items, newItem(s, Resume, "paused", "belay resume "+id))
		}
	}
	for i := range statuses {
		if s := &statuses[i]; s.State.Ended() && s.Watch.Active() && s.Watch.Question != nil {
			items = append(items, newItem(s, Answer, "its pull request: "+s.Watch.Question.Why, "belay inbox"))
		}
	}
	return items
}

// recent is how long a failure stays on the agenda.
const recent = 7 * 24 * time.Hour

// FailedRecently needs no more of a task than a list has.
func FailedRecently(s *task.Status, now time.Time) bool {
	return s.State == task.Failed && !s.Watch.Active() && now.Sub(s.Ended) < recent
}

// Failed offers to retry a task, unless its project has to do that or the user gave it up.
func Failed(s *task.Status) (Item, bool) {
	if s.Failure == nil || task.Retry.Check(*s) != nil || s.GivenUp() {
		return Item{}, false
	}
	command, left := "belay retry "+string(s.ID), s.Budget.Less(s.Spent)
	if (task.Budget{USD: left.USD, Tokens: 1}).Empty() {
		command += " --budget USD"
	}
	if left.Tokens <= 0 {
		command += " --budget-tokens N"
	}
	return newItem(s, Retry, "failed: "+task.OneLine(s.Failure.Reason), command), true
}

// Target is the branch that a task's work is meant for.
type Target struct {
	// Name is empty if there is no telling.
	Name string
	// Implied means that belay land picks it without being told.
	Implied bool
}

// TargetOf is the task's own target while that exists, and otherwise the branch that is checked out.
func TargetOf(spec task.Spec, exists func(branch string) bool, current string) Target {
	unnamed := spec.Into == "" || spec.Into == spec.ID.Branch()
	switch {
	case spec.PullRequest != nil:
		return Target{Name: spec.PullRequest.Base}
	case !unnamed && spec.Project == "" && exists(spec.Into):
		return Target{Name: spec.Into, Implied: true}
	case exists(spec.From):
		return Target{Name: spec.From, Implied: unnamed}
	case task.IsOwnBranch(current):
		return Target{}
	default:
		return Target{Name: current}
	}
}

// Branch is what git says of work that the user has yet to take.
type Branch struct {
	Target Target
	Stat   task.DiffStat
	// Checkout is where the repository was found. Moved means that the folder in which
	// the task began is gone, so that Belay cannot land it.
	Checkout string
	Moved    bool
}

// Ready says how to take the work of a task that AwaitsLanding.
func Ready(s *task.Status, b Branch) Item {
	work := s.AwaitsLanding()
	why := "on " + work.Branch
	if b.Target.Name != "" {
		why = "for " + b.Target.Name
	}
	if s.Rescoped != nil {
		why = "rescoped, " + why
	}
	if s.Reopened.Kind == task.Land && s.Result == nil {
		why += "; its last landing did not succeed"
	}
	item := newItem(s, Land, why, "belay land "+string(s.ID))
	item.Stat, item.Checkout, item.Flags = b.Stat, b.Checkout, work.Result.Flags
	if lines := work.Result.ProofLines(); len(lines) > 0 {
		item.Proof = lines[0]
	}
	for i := range s.Tasks {
		if r := s.Tasks[i].Result; r != nil {
			item.Flags = task.CapFlags(slices.Concat(item.Flags, r.Flags))
		}
	}
	switch {
	case work.Result.PullRequest != "":
		item.Action, item.Command, item.URL = Review, "", work.Result.PullRequest
	case s.Snapshot != nil:
		item.Action, item.Command = Apply, fmt.Sprintf("cd %s && belay diff %s --checkout | git apply", shell.Word(b.Checkout), s.ID)
	case b.Moved:
		item.Action, item.Command = Merge, "git -C "+shell.Word(b.Checkout)+" merge "+shell.Word(work.Branch)
	case !b.Target.Implied:
		item.Command += " --into " + shell.Word(cmp.Or(b.Target.Name, "BRANCH"))
	}
	return item
}
