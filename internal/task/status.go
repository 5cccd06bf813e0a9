package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// State is where a task stands.
type State string

// The states.
const (
	Queued    State = "queued"
	Running   State = "running"
	Paused    State = "paused"
	Waiting   State = "waiting"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether the task has stopped for good, unless a person follows it up.
func (s State) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// Status is the answer to the status query, and what
// --json prints.
type Status struct {
	ID         ID    `json:"id"`
	State      State `json:"state"`
	Stage      Role  `json:"stage"`
	Generation int   `json:"generation"`
	// Branch exists, and Commit is set, once the work is delivered.
	Branch  string  `json:"branch"`
	Commit  Commit  `json:"commit"`
	CostUSD float64 `json:"cost_usd"`
	// Dir is the task's record. A workflow knows it only relative to the state
	// folder; the client makes it absolute.
	Dir string `json:"dir"`
	// OtherServer is set in a list, and names the Temporal server that has the task when
	// the settings lead to another. The rest is then as it was last recorded.
	OtherServer string `json:"other_server,omitempty"`

	// Pipeline is the one that runs now: auto becomes quick or full, and quick can become full.
	Pipeline PipelineName `json:"pipeline,omitempty"`

	Title string `json:"title"`
	Repo  RepoID `json:"repo"`
	Base  Commit `json:"base"`
	// Snapshot is set while the work stands on the user's uncommitted work.
	Snapshot *CheckoutSnapshot `json:"snapshot,omitempty"`
	// Project is the one that a task belongs to. Unstarted means that it has not let
	// the task start, and Parts are the tasks into which it was split.
	Project   ID   `json:"project,omitempty"`
	Unstarted bool `json:"unstarted,omitempty"`
	Parts     []ID `json:"parts,omitempty"`
	// After is set among a project's Tasks, and names those that must land first.
	After []ID `json:"after,omitempty"`
	// IsProject marks a project, whose Branch is where its Tasks land.
	IsProject bool     `json:"is_project,omitempty"`
	Tasks     []Status `json:"tasks,omitzero"`
	// Checkpoint is the worker's latest commit, verified or not.
	Checkpoint Commit `json:"checkpoint,omitempty"`
	Round      int    `json:"round"`
	// Doing is what is under way, such as "worker · round 2".
	Doing   string    `json:"doing,omitempty"`
	Spent   Spend     `json:"spent"`
	Budget  Budget    `json:"budget"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	// Question is what a waiting task asks, and Answered the last answer it took.
	Question *Question `json:"question,omitempty"`
	Answered *Answer   `json:"answered,omitempty"`
	// Guidance counts the messages that the task has taken.
	Guidance int `json:"guidance,omitempty"`
	// Settling is true for the moment in which a task that waits or has ended
	// still writes its record and sends its notification.
	Settling bool `json:"settling,omitempty"`

	// Open means that a person has the worktree, until they resume the task.
	Open bool `json:"open,omitempty"`

	// Reopened is the latest follow-up, if there was one. Previous is the work that had been
	// delivered before it, until it has a result of its own.
	Reopened   Reopening   `json:"reopened,omitzero"`
	Previous   *Delivered  `json:"previous,omitempty"`
	Amendments []Amendment `json:"amendments,omitempty"`

	Attachments []Attachment `json:"attachments,omitempty"`

	// Kept is work that is not on the branch, such as a person's edits in the worktree.
	Kept []Kept `json:"kept,omitempty"`

	// Collected is set once gc has removed the task's checkpoints and most of its record.
	Collected Collected `json:"collected,omitzero"`

	// Watch is set by a client, for a task whose pull request is or was watched.
	Watch *Watch `json:"watch,omitempty"`

	// Rescoped is set once the task differs from the request.
	Rescoped *Rescoping `json:"rescoped,omitempty"`
	Result   *Result    `json:"result,omitempty"`
	Failure  *Failure   `json:"failure,omitempty"`
	Timeline []Event    `json:"timeline,omitempty"`
}

// Result is what a task delivered, and how that was verified. After an amendment it covers
// the whole branch, but for the Notes, the Approvals and the Receipt, which are the last commit's.
type Result struct {
	Summary string `json:"summary"`
	// Caveats are what the worker wanted the user to know.
	Caveats []string `json:"caveats,omitempty"`
	Stat    DiffStat `json:"stat"`
	// NoChange means that the judges agreed that the base commit already does what
	// was asked, and so did a person if the task asked for a change.
	NoChange bool        `json:"no_change"`
	Checks   CheckReport `json:"checks"`
	// Flags are those that no judge cleared, and JudgedFlags what the judges said of any. Flags
	// and Proof are nil only for a project, and in a record from before there were any.
	Flags       []Flag      `json:"flags,omitzero"`
	Proof       *Proof      `json:"proof,omitempty"`
	JudgedFlags JudgedFlags `json:"judged_flags,omitempty"`
	// Sandbox begins with the name of the one that was in force, which may be "none".
	Sandbox string `json:"sandbox,omitempty"`
	// Exceptions are what the plan validator allowed. Checks lists those that a person granted too.
	Exceptions Exceptions `json:"exceptions,omitzero"`
	// Notes are the findings that did not block.
	Notes     []Finding  `json:"notes,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	// ByPerson is the part of the work that a person did, after belay open.
	ByPerson []PersonEdit `json:"by_person,omitempty"`
	// Receipt is the text of the commit's note.
	Receipt string `json:"receipt,omitempty"`
	// Landed is the branch that --into named, once it holds the commit.
	Landed string `json:"landed,omitempty"`
	// Tip is where that left the branch.
	Tip Commit `json:"tip,omitempty"`
	// Unlanded takes the place of both when a reader finds that the branch has since
	// lost the work, and says how.
	Unlanded string `json:"unlanded,omitempty"`
	// PullRequest is the URL of the one that --pr asked for.
	PullRequest string `json:"pull_request,omitempty"`
}

// Collected says when gc removed a task.
type Collected struct {
	At time.Time `json:"at"`
	// MergedIn is a commit of the user's that had all its work, if there was one. Git may
	// drop the task's own commits after a squash.
	MergedIn Commit `json:"merged_in,omitempty"`
}

// IsCollected reports whether gc has removed the task.
func (s *Status) IsCollected() bool { return !s.Collected.At.IsZero() }

// Failure is why a task failed, with the evidence.
type Failure struct {
	Reason   string    `json:"reason"`
	Attempts []Attempt `json:"attempts,omitempty"`
}

// NewStatus is the status of a task that nothing has worked on yet.
func NewStatus(spec Spec, now time.Time) Status {
	s := Status{
		ID:         spec.ID,
		State:      Queued,
		Stage:      Researcher,
		Generation: 1,
		Branch:     spec.ID.Branch(),
		Dir:        spec.ID.RecordName(),
		Title:      OneLine(FirstLine(spec.Text)),
		Repo:       spec.Repo,
		Base:       spec.Base,
		Snapshot:   spec.Snapshot,
		Budget:     spec.Budget(),
		Started:    now,
		Project:    spec.Project,
		Pipeline:   cmp.Or(spec.Pipeline.Name, PipelineFull),
	}
	s.Attachments = spec.Attachments
	if s.Pipeline == PipelineQuick {
		s.Stage = Worker
	}
	if spec.ProjectSpec != nil {
		s.IsProject, s.Stage, s.Branch = true, ProjectManager, spec.Into
	}
	return s
}

// Unlanded reports whether the work was found to be no longer on the branch that it landed on.
func (s *Status) Unlanded() bool { return s.Result != nil && s.Result.Unlanded != "" }

// PullRequestURL is that of the work that was last delivered, if it has one.
func (s *Status) PullRequestURL() string {
	if s.Result != nil && s.Result.PullRequest != "" {
		return s.Result.PullRequest
	}
	if s.Previous != nil {
		return s.Previous.Result.PullRequest
	}
	return ""
}

// GivenUp reports whether a person has cancelled or abandoned the task.
func (s *Status) GivenUp() bool {
	return s.State == Cancelled || s.Failure != nil && strings.HasPrefix(s.Failure.Reason, "abandoned by the "+Person.Label()+":")
}

// UpdateSpent takes in a reading of the task's total spend.
func (s *Status) UpdateSpent(total Spend) {
	s.Spent = s.Spent.Max(total)
	s.CostUSD = s.Spent.USD
}

// Seq is the number of the latest event, or 0.
func (s *Status) Seq() int {
	if len(s.Timeline) == 0 {
		return 0
	}
	return s.Timeline[len(s.Timeline)-1].Seq
}

// Markdown shows the task's state and timeline.
func (s *Status) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**", s.State)
	if s.Doing != "" {
		fmt.Fprintf(&b, " · %s", EscapeMarkdown(s.Doing))
	}
	fmt.Fprintf(&b, " · %s\n\n", EscapeMarkdown(s.Spent.String()))
	for _, e := range s.Timeline {
		fmt.Fprintf(&b, "- **%s** %s\n", EscapeMarkdown(e.Heading()), EscapeMarkdown(e.Text))
		for _, detail := range e.Details {
			fmt.Fprintf(&b, "  - %s\n", EscapeMarkdown(detail))
		}
	}
	return b.String()
}
