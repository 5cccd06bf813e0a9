package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// FollowUpKind is a way to take up a task that has ended.
type FollowUpKind string

// The kinds, which are named as the commands are.
const (
	Amend FollowUpKind = "amend"
	Retry FollowUpKind = "retry"
	Land  FollowUpKind = "land"
)

// FollowUp opens an ended task again, as a new run of its workflow. The run's Spec says
// what is to be done, and this says where it starts.
type FollowUp struct {
	Kind FollowUpKind `json:"kind"`
	// Ref is any text by which the sender knows its run in Status.Reopened.
	Ref string    `json:"ref,omitempty"`
	At  time.Time `json:"at"`
	// Message is an amendment's request, or the guidance that comes with a retry.
	Message string `json:"message,omitempty"`
	// Budget is the cap on all that the task spends, its earlier runs included.
	Budget Budget `json:"budget"`
	// Runs is the number of the last agent run that has a folder in the record.
	Runs int `json:"runs,omitempty"`
	// Onto is the base that a retry moves to.
	Onto Commit `json:"onto,omitempty"`

	// Branch gets the work of an amendment, or has that of a landing. Its own commits
	// begin after Fork.
	Branch string `json:"branch,omitempty"`
	Fork   Commit `json:"fork,omitempty"`
	// Extension is nil for a Branch that is new.
	Extension *Extension `json:"extension,omitempty"`
}

// Extension is a branch that has delivered work already, and so only ever moves forward.
type Extension struct {
	// Tip is where it stands, and Before the result that it had.
	Tip    Commit `json:"tip"`
	Before Result `json:"before"`
	// ByHand are the files that a person's own commits on it have changed.
	ByHand []string `json:"by_hand,omitempty"`
	// Whole means that the work in hand is all of the branch, on its way to a target. If
	// that has to be made again, it goes on the branch Spare.
	Whole bool   `json:"whole,omitempty"`
	Spare string `json:"spare,omitempty"`
	// Moved is the whole branch as one commit on a newer base, once it has had to move.
	Moved Commit `json:"moved,omitempty"`
}

// Work is the whole branch on the task's base, or "" unless that is the work in hand. A worker
// that starts afresh starts there, or the branch would land without what people have added.
func (e *Extension) Work() Commit {
	if e == nil || !e.Whole {
		return ""
	}
	return cmp.Or(e.Moved, e.Tip)
}

// Exceptions let a whole branch keep what a person has done to tests and protected files.
func (e *Extension) Exceptions() Exceptions {
	if e == nil || !e.Whole {
		return Exceptions{}
	}
	return Exceptions{TestChanges: mapped(e.ByHand, func(file string) TestChange {
		return TestChange{Path: file, Reason: "a person's own commit changed it"}
	})}
}

// Facts tell a receipt that its commit holds a person's work too.
func (e *Extension) Facts() []Fact {
	if e == nil || !e.Whole || e.ByHand == nil {
		return nil
	}
	return []Fact{{"Person", fmt.Sprintf("%s, in commits up to %s", ListFiles(e.ByHand), e.Tip.Short())}}
}

// Reopening is the latest follow-up of a task.
type Reopening struct {
	// Number counts them from 1.
	Number int          `json:"number"`
	Kind   FollowUpKind `json:"kind"`
	Ref    string       `json:"ref,omitempty"`
	At     time.Time    `json:"at"`
	// After is the number of the last event before it.
	After int `json:"after"`
}

// Amendment is one request that followed up on a done task.
type Amendment struct {
	Number int `json:"number"`
	// Ref is its sender's name for it.
	Ref string `json:"ref,omitempty"`
	// FromFeedback means that a pull request's people or CI asked for it, and not the user. Replies
	// has one for each item once it is delivered, and only the latest amendments keep theirs.
	FromFeedback bool            `json:"from_feedback,omitempty"`
	Replies      []FeedbackReply `json:"replies,omitempty"`
	// Request is the start of the user's words. The record's event has them whole.
	Request string `json:"request"`
	// Base is the commit that it went on top of. Commit, Stat and Summary are set once it is delivered.
	Base    Commit   `json:"base"`
	Commit  Commit   `json:"commit,omitempty"`
	Stat    DiffStat `json:"stat,omitzero"`
	Summary string   `json:"summary,omitempty"`
	// Spent is its own share of the task's total, which was SpentBefore when it began.
	Spent       Spend `json:"spent"`
	SpentBefore Spend `json:"spent_before"`
}

// maxAmendments is how many a status keeps, and so a prompt repeats.
const maxAmendments = 30

// Background is what the agents of an amendment are told of the task that it follows.
type Background struct {
	Task string `json:"task"`
	Plan string `json:"plan,omitempty"`
	// Summary is that of the work so far, and Earlier the amendments that were delivered.
	Summary string      `json:"summary,omitempty"`
	Earlier []Amendment `json:"earlier,omitempty"`
	// Undone has that work, if it was reverted where the amendment starts.
	Undone Commit `json:"undone,omitempty"`
	// Said is what the user told the earlier runs.
	Said []string `json:"said,omitempty"`
	// Excused are the known failures that the task was granted, which still hold.
	Excused []KnownFailure `json:"excused,omitempty"`
	// Feedback is set when the amendment answers that, and Merge once it has begun to merge.
	Feedback *Feedback `json:"feedback,omitempty"`
	Merge    BaseMerge `json:"merge,omitzero"`
}

// Delivered is verified work on a branch.
type Delivered struct {
	Branch string `json:"branch"`
	Base   Commit `json:"base"`
	Commit Commit `json:"commit"`
	Result Result `json:"result"`
}

// Delivered returns the latest work that the task has delivered, or nil.
func (s *Status) Delivered() *Delivered {
	if s.Result == nil {
		return s.Previous
	}
	return &Delivered{Branch: s.Branch, Base: s.Base, Commit: s.Commit, Result: *s.Result}
}

// Check says why a task in that status cannot be followed up in this way.
func (k FollowUpKind) Check(s Status) error {
	const tell = `to add to it, use belay tell %s "TEXT", or wait for it with belay wait %[1]s`
	switch {
	case s.Unstarted:
		return fmt.Errorf("its project has not started it; turn to %s instead", s.Project)
	case !s.State.Ended() && s.Reopened.Kind == Amend:
		return fmt.Errorf("an amendment is under way; "+tell, s.ID)
	case !s.State.Ended():
		return fmt.Errorf("the task has not ended (it is %s); %w", s.State, fmt.Errorf(tell, s.ID))
	case s.Parts != nil:
		return fmt.Errorf("the task was split, and its work goes on as %s", JoinIDs(s.Parts, ", "))
	case k == Retry && s.State == Done:
		return fmt.Errorf(`the task is done, so there is nothing to retry; to change its work, use belay amend %s "TEXT"`, s.ID)
	case s.IsCollected() && s.Delivered() == nil:
		return errors.New("belay gc has removed its checkpoints, and it has no verified result; ask for the work again with belay run, under another id")
	case s.IsCollected() && k == Retry:
		return fmt.Errorf(`belay gc has removed its checkpoints; to go on from its verified work, use belay amend %s "TEXT"`, s.ID)
	case k == Retry && s.Project != "" && s.Previous == nil:
		return fmt.Errorf("the task belongs to a project; once that has ended, use belay retry %s", s.Project)
	case k != Retry && s.Delivered() == nil:
		return fmt.Errorf(`the task has no verified result (it is %s); take it up with belay retry %s -m "TEXT"`, s.State, s.ID)
	default:
		return nil
	}
}

// CheckMessage refuses what cannot be the message of a follow-up.
func (k FollowUpKind) CheckMessage(text string) error {
	switch {
	case k == Amend && blank(text):
		return errors.New("the request is empty; say what to change")
	case k == Amend && len(text) > MaxText:
		return fmt.Errorf("the request is longer than %d KiB; attach the details with --attach", MaxText>>10)
	case k != Amend && len(text) > MaxInstructions:
		return fmt.Errorf("the message is longer than %d KiB; shorten it", MaxInstructions>>10)
	default:
		return nil
	}
}

// Reopen returns the status with which a follow-up's run begins.
func (s Status) Reopen(f FollowUp, spec Spec) Status {
	s.Previous = s.Delivered()
	s.Reopened = Reopening{Number: s.Reopened.Number + 1, Kind: f.Kind, Ref: f.Ref, At: f.At, After: s.Seq()}
	s.State, s.Doing, s.Ended, s.Budget, s.Dir = Queued, "", time.Time{}, f.Budget, s.ID.RecordName()
	s.Result, s.Failure, s.Question, s.Answered, s.Settling, s.Open = nil, nil, nil, nil, false, false
	s.Collected = Collected{}
	s.Tasks = mapped(s.Tasks, func(member Status) Status {
		member.Dir = member.ID.RecordName() // a history holds no path
		return member
	})
	if f.Kind == Retry {
		return s
	}
	s.Branch, s.Base, s.Commit, s.Checkpoint = f.Branch, f.Fork, "", ""
	s.Attachments, s.Snapshot = spec.Attachments, spec.Snapshot
	if spec.ProjectSpec == nil {
		s.Generation++
		s.Pipeline, s.Stage, s.Round = PipelineQuick, Worker, 0
	}
	if f.Kind == Land {
		s.Checkpoint = f.Extension.Tip
		return s
	}
	next := Amendment{Number: s.NextAmendment(), Request: Clip(f.Message, MaxSummary), Base: spec.Base, SpentBefore: s.Spent}
	next.Ref, next.FromFeedback = f.Ref, spec.Feedback() != nil
	s.Amendments = slices.Clone(s.Amendments)
	for i := range len(s.Amendments) - keptReplies {
		s.Amendments[i].Replies = nil
	}
	s.Amendments, s.Guidance = Last(append(s.Amendments, next), maxAmendments), 0
	return s
}

// HasAmendment reports whether one of that name has begun.
func (s *Status) HasAmendment(ref string) bool {
	return ref != "" && slices.ContainsFunc(s.Amendments, func(a Amendment) bool { return a.Ref == ref })
}

// Seal makes the status that a workflow last had that of an ended task, as it is not if the
// workflow was terminated. Its record then has one more event, and perhaps more spending.
func (s *Status) Seal(spent Spend) {
	s.UpdateSpent(spent)
	if !s.State.Ended() {
		s.State = Failed
		s.Timeline = append(s.Timeline, Event{Seq: s.Seq() + 1, Generation: s.Generation, Kind: EventFailed})
	}
}

// NextAmendment is the number that the task's next amendment gets.
func (s *Status) NextAmendment() int {
	if len(s.Amendments) == 0 {
		return 1
	}
	return s.Amendments[len(s.Amendments)-1].Number + 1
}

// Since is when the task began, or was last taken up again.
func (s *Status) Since() time.Time {
	if s.Reopened.Number > 0 {
		return s.Reopened.At
	}
	return s.Started
}

// Entry tells of the follow-up, as the first event of its run.
func (f FollowUp) Entry(s Status, into string) Entry {
	e := Entry{Event: Event{Kind: EventRetried, Actor: Person}}
	switch f.Kind {
	case Amend:
		e.Kind, e.Text, e.Body = EventAmended, f.Message, f.Message
		if n := len(s.Amendments); n > 0 && s.Amendments[n-1].FromFeedback {
			e.Actor = ""
		}
	case Land:
		e.Kind, e.Text = EventSubmittedForLanding, s.Branch+" on "+into
	case Retry:
	}
	return e
}

// After returns the result of a whole branch, given that of the work on top of an earlier
// one. The label says what that work was.
func (r Result) After(before Result, label string) Result {
	r.Summary = ClipMiddle(before.Summary+"\n"+label+": "+r.Summary, MaxDocument)
	r.Caveats = Last(slices.Concat(without(before.Caveats, r.Caveats, itself), r.Caveats), maxListed)
	r.NoChange = r.NoChange && before.NoChange
	r.Exceptions = before.Exceptions.Plus(r.Exceptions)
	earlier := slices.DeleteFunc(slices.Clone(before.Checks.Grants), func(g Grant) bool { return g.NoWork })
	r.JudgedFlags = r.JudgedFlags.After(before.JudgedFlags)
	r.Checks.Grants = slices.Concat(without(earlier, r.Checks.Grants, Grant.name), r.Checks.Grants)
	r.ByPerson = Last(slices.Concat(before.ByPerson, r.ByPerson), maxListed)
	return r
}

// Granted lists what a person has allowed the work.
func (r Result) Granted() []string { return mapped(r.Checks.Grants, Grant.name) }

// StillGranted is the part of that which holds for an amendment: all but leave to change tests
// and protected files or to do nothing, which was given for another change.
func (r Result) StillGranted() []string {
	return mapped(slices.DeleteFunc(slices.Clone(r.Checks.Grants), func(g Grant) bool { return len(g.Exceptions.TestChanges) > 0 || g.NoWork }), Grant.name)
}

func (g Grant) name() string { return g.What }

// PersonEdit is a part of the work that a person did in the task's worktree.
type PersonEdit struct {
	Round int `json:"round"`
	// From is the checkpoint that they were given, and Commit the one that they handed back.
	From   Commit   `json:"from"`
	Commit Commit   `json:"commit"`
	Files  []string `json:"files"`
	Stat   DiffStat `json:"stat"`
}

// Line says what they changed, and how to see it.
func (e PersonEdit) Line() string {
	return fmt.Sprintf("%s (%s) in round %d; see git diff %s", ListFiles(e.Files), e.Stat, e.Round, strings.TrimSpace(e.From.Short()+" "+e.Commit.Short()))
}
