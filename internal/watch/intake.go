package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/belay/belay/internal/task"
)

// What the watcher of a label does next. It remembers only what saves requests: that an issue has
// one task rests on the tasks' records, and that a comment is posted once on its mark.

// Intake is the state of a label's watcher.
type Intake struct {
	// Issues are in the order of their numbers.
	Issues []LabelledIssue `json:"issues"`
	// Problem says why the forge could not be read, the last time that it was tried.
	Problem string `json:"problem,omitempty"`
}

// IssueState is what has become of a labelled issue.
type IssueState string

// The states of an issue.
const (
	// IssueHeld has no task yet, for a reason that may pass.
	IssueHeld IssueState = "held"
	// IssueRefused gets no task until a writer labels it again.
	IssueRefused IssueState = "refused"
	// IssueStarted has a task that the watcher follows.
	IssueStarted IssueState = "started"
	// IssueHandled has a task that has ended, or that is someone else's.
	IssueHandled IssueState = "handled"
)

// LabelledIssue is an open issue with the label, or one whose task is still followed.
type LabelledIssue struct {
	Number int        `json:"number"`
	State  IssueState `json:"state"`
	Task   task.ID    `json:"task,omitempty"`
	Why    string     `json:"why,omitempty"`
	// Tried is when the forge was last asked about it, and Version how it stood then.
	Tried   time.Time    `json:"tried,omitzero"`
	Version IssueVersion `json:"version,omitzero"`
	// Asked is the number of the last question that was put on the issue.
	Asked int `json:"asked,omitempty"`
	// OverCap means that the daily cap had no room for it.
	OverCap bool `json:"over_cap,omitempty"`
}

// IssueVersion changes with an issue's text, labels and comments.
type IssueVersion struct {
	Updated  int64 `json:"updated,omitempty"`
	Comments int   `json:"comments,omitempty"`
}

// Sighting is an issue as one poll has found it.
type Sighting struct {
	Number  int          `json:"number"`
	Version IssueVersion `json:"version,omitzero"`
	// The rest is set for one whose task the watcher follows. Question is the one that is open,
	// and Ended means that the run which the watcher started is over.
	Task     task.ID `json:"task,omitempty"`
	Closed   bool    `json:"closed,omitempty"`
	Working  bool    `json:"working,omitempty"`
	Question int     `json:"question,omitempty"`
	Ended    bool    `json:"ended,omitempty"`
}

// IntakePoll is all that one poll has found.
type IntakePoll struct {
	// Stopped means that the user has stopped the watcher.
	Stopped bool       `json:"stopped,omitempty"`
	Issues  []Sighting `json:"issues,omitempty"`
	// Problem takes the place of the Issues, and RetryAt is set for a rate limit.
	Problem  string        `json:"problem,omitempty"`
	RetryAt  time.Time     `json:"retry_at,omitzero"`
	Interval time.Duration `json:"interval"`
	// Parallel is how many of the label's tasks may work at once.
	Parallel int `json:"parallel"`
}

// IssueAction is something to do about an issue. Each is safe to repeat.
type IssueAction string

// The actions.
const (
	// TakeIssue checks who labelled it, reserves a budget and starts its task.
	TakeIssue IssueAction = "take"
	// RelayQuestion puts the task's question on the issue, and gives the task a writer's reply.
	RelayQuestion IssueAction = "relay"
	// CancelTask stops the task of a closed issue.
	CancelTask IssueAction = "cancel"
	// ConcludeIssue settles the task's spending, and says so if it has brought no pull request.
	ConcludeIssue IssueAction = "conclude"
)

// IssueStep asks for an action.
type IssueStep struct {
	Action IssueAction `json:"action"`
	Sighting
}

// IssueOutcome is what a step has come to.
type IssueOutcome struct {
	// State is empty for a step that failed, and Why then has the error.
	State   IssueState `json:"state,omitempty"`
	Task    task.ID    `json:"task,omitempty"`
	Why     string     `json:"why,omitempty"`
	OverCap bool       `json:"over_cap,omitempty"`
}

const (
	// maxTakes bounds the requests of one poll, since an issue template lets anyone set a label.
	maxTakes = 10
	// heldPolls is how many polls pass between two tries at a held issue.
	heldPolls = 10
	// recheckAfter catches what changes no issue, such as someone's access.
	recheckAfter = 24 * time.Hour
	// sameVersionFor is how long after a change another may go unseen, since forges count whole seconds.
	sameVersionFor = 5 * time.Second
)

// Why an issue is held.
const (
	WhyOverCap  = "limits.daily_budget_usd is spent or reserved; it starts when there is room"
	whyParallel = "as many tasks work as limits.parallel allows"
	whyInLine   = "it waits its turn"
)

// Followed returns the issues whose tasks a poll must report on, labelled or not.
func (in *Intake) Followed() (followed []Sighting) {
	for _, issue := range in.Issues {
		if issue.State == IssueStarted {
			followed = append(followed, Sighting{Number: issue.Number, Task: issue.Task})
		}
	}
	return followed
}

// TryAgain has the next poll look afresh at every issue, as after the settings were renewed.
func (in *Intake) TryAgain() {
	for i := range in.Issues {
		in.Issues[i].Tried = time.Time{}
	}
}

// Advance takes in a poll, and calls do for each step that is due.
func (in *Intake) Advance(poll IntakePoll, now time.Time, do func(IssueStep) IssueOutcome) {
	in.Problem = poll.Problem
	if poll.Problem != "" {
		return
	}
	seen := in.align(poll.Issues)
	working, freed := 0, false
	for i, s := range seen {
		issue := &in.Issues[i]
		if action := issue.followUp(s, now); action != "" {
			issue.apply(s, now, do(IssueStep{action, s}))
			freed = freed || issue.State == IssueHandled
		}
		if issue.State == IssueStarted && (s.Working || s.Question != 0 && issue.Why == "") {
			working++
		}
	}

	takes, overCap := 0, false
	for i, s := range seen {
		issue := &in.Issues[i]
		pausing := issue.State == IssueHeld && now.Sub(issue.Tried) < heldPolls*poll.Interval && (!issue.OverCap || !freed)
		switch {
		case issue.State == IssueStarted, issue.State == IssueHandled:
		case issue.State == IssueRefused && !issue.mayHaveChanged(s, now):
		case overCap:
			issue.hold(WhyOverCap)
		case pausing:
			overCap = issue.OverCap
		case working >= poll.Parallel:
			issue.hold(whyParallel)
		case takes == maxTakes:
			issue.hold(whyInLine)
		default:
			takes++
			issue.apply(s, now, do(IssueStep{TakeIssue, s}))
			overCap = issue.OverCap
			if issue.State == IssueStarted {
				working++
			}
		}
	}
}

// align keeps the issues that were seen, and returns their sightings in the same order.
func (in *Intake) align(seen []Sighting) []Sighting {
	known := map[int]LabelledIssue{}
	for _, issue := range in.Issues {
		known[issue.Number] = issue
	}
	seen = slices.SortedFunc(slices.Values(seen), func(a, b Sighting) int { return a.Number - b.Number })
	in.Issues = make([]LabelledIssue, len(seen))
	for i, s := range seen {
		issue := known[s.Number]
		issue.Number, issue.State = s.Number, cmp.Or(issue.State, IssueHeld)
		if s.Task != "" && issue.State != IssueStarted {
			issue = LabelledIssue{Number: s.Number, State: IssueStarted, Task: s.Task}
		}
		if s.Working {
			issue.Why = ""
		}
		in.Issues[i] = issue
	}
	return seen
}

func (issue *LabelledIssue) followUp(s Sighting, now time.Time) IssueAction {
	switch {
	case issue.State != IssueStarted:
		return ""
	case s.Ended:
		return ConcludeIssue
	case s.Closed:
		return CancelTask
	case s.Question != 0 && (s.Question != issue.Asked || issue.mayHaveChanged(s, now)):
		return RelayQuestion
	default:
		return ""
	}
}

func (issue *LabelledIssue) mayHaveChanged(s Sighting, now time.Time) bool {
	return s.Version != issue.Version || now.Sub(issue.Tried) >= recheckAfter ||
		issue.Tried.Before(time.Unix(s.Version.Updated, 0).Add(sameVersionFor))
}

// hold leaves a refusal standing until the issue has been looked at again.
func (issue *LabelledIssue) hold(why string) {
	if issue.State == IssueHeld {
		issue.Why, issue.OverCap = why, false
	}
}

func (issue *LabelledIssue) apply(s Sighting, now time.Time, o IssueOutcome) {
	issue.Why, issue.OverCap, issue.Task = o.Why, o.OverCap, cmp.Or(o.Task, issue.Task)
	issue.Tried, issue.Version, issue.Asked = now, s.Version, s.Question
	if o.State == "" && issue.State == IssueStarted {
		issue.Asked = 0 // so that the next poll tries again
		return
	}
	issue.State = cmp.Or(o.State, IssueHeld)
}

// IssueStanding is what `watch --list` shows of an issue.
type IssueStanding struct {
	Number int        `json:"number"`
	State  IssueState `json:"state"`
	Task   task.ID    `json:"task,omitempty"`
	Why    string     `json:"why,omitempty"`
}

// IntakeStanding is what it shows of the watcher.
type IntakeStanding struct {
	Issues  []IssueStanding `json:"issues"`
	Problem string          `json:"problem,omitempty"`
}

// Standing leaves out what only the watcher needs.
func (in *Intake) Standing() IntakeStanding {
	standing := IntakeStanding{Problem: in.Problem, Issues: []IssueStanding{}}
	for _, issue := range in.Issues {
		standing.Issues = append(standing.Issues, IssueStanding{issue.Number, issue.State, issue.Task, issue.Why})
	}
	return standing
}

// Equal reports whether both show the same.
func (s IntakeStanding) Equal(o IntakeStanding) bool {
	return s.Problem == o.Problem && slices.Equal(s.Issues, o.Issues)
}

// TakesReply reports whether a reply on the forge may answer a question. To instruct past a
// refusal or a remedy would waive it, and the other topics are grants, approvals, budgets and
// the state of the user's machine.
func TakesReply(q task.Question) bool {
	return (q.Topic == task.TopicStuck || q.Topic == task.TopicLost) && len(q.Refusals) == 0 && len(q.Remedy) == 0 &&
		slices.Contains(q.Options, task.Instruct)
}

// FirstRunCost returns what the run that the watcher started counts against the daily cap. Where
// calls had no price, that is its whole budget, so that the cap bounds such tasks too.
func FirstRunCost(s task.Status, budgetUSD float64) (usd float64) {
	spent := s.Spent
	if len(s.Amendments) > 0 {
		spent = s.Amendments[0].SpentBefore
	}
	if spent.Unpriced {
		return max(spent.USD, budgetUSD)
	}
	return spent.USD
}
