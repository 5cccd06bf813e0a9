package activities

import (
	"encoding/json"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// Name is the activity type that Temporal stores, for an activity that takes In and
// returns Out. Histories hold these strings, so they never change.
type Name[In, Out any] string

// None is the result of an activity that has none.
type None = struct{}

// The activities.
const (
	Prepare     Name[Scope, None]                               = "Prepare"
	Baseline    Name[BaselineInput, task.CheckReport]           = "Baseline"
	TryChecks   Name[TryChecksInput, task.Trial]                = "TryChecks"
	Produce     Name[RunInput, ProduceResult]                   = "Produce"
	Judge       Name[RunInput, taskenv.JudgeResult]             = "Judge"
	Manage      Name[RunInput, taskenv.ManageResult]            = "Manage"
	Learn       Name[RunInput, RunReport]                       = "Learn"
	Check       Name[CheckInput, task.CheckReport]              = "Check"
	Prove       Name[ProveInput, task.ProofReport]              = "Prove"
	Touches     Name[TouchesInput, bool]                        = "Touches"
	CommitHeld  Name[CommitHeldInput, taskenv.CommitHeldResult] = "CommitHeld"
	Deliver     Name[DeliverInput, taskenv.DeliverResult]       = "Deliver"
	Finalize    Name[FinalizeInput, FinalizeResult]             = "Finalize"
	Merge       Name[MergeInput, MergeResult]                   = "Merge"
	Advance     Name[AdvanceInput, bool]                        = "Advance"
	CatchUp     Name[CatchUpInput, CatchUpResult]               = "CatchUp"
	Pull        Name[PullInput, taskenv.PullResult]             = "Pull"
	CommitMerge Name[CommitMergeInput, task.Commit]             = "CommitMerge"
	Push        Name[PushInput, taskenv.PushResult]             = "Push"
	Publish     Name[PublishInput, taskenv.PublishResult]       = "Publish"
	Admit       Name[AdmitInput, AdmitResult]                   = "Admit"
	Readmit     Name[AdmitInput, taskenv.ReadmitResult]         = "Readmit"
	Lend        Name[LendInput, taskenv.LendResult]             = "Lend"
	TakeBack    Name[TakeBackInput, TakeBackResult]             = "TakeBack"
	Ask         Name[AskInput, json.RawMessage]                 = "Ask"
	Close       Name[Scope, CloseResult]                        = "Close"
	Release     Name[Scope, CloseResult]                        = "Release"
	Record      Name[RecordInput, None]                         = "Record"
	Notify      Name[NotifyInput, None]                         = "Notify"
	Adopt       Name[AdoptInput, string]                        = "Adopt"
)

// Call is an activity's name with an input of the right type.
type Call struct {
	Name  string
	Input any
}

// With returns the call of the activity on in.
func (n Name[In, Out]) With(in In) Call { return Call{Name: string(n), Input: in} }

// SharedQueue reaches any of the workers that take over a repository's tasks.
func SharedQueue(repo task.RepoID) string { return "belay-shared-" + string(repo) }

// The inputs and results that workflows name. They must not import the code that acts.
//
//nolint:revive // each is documented beside its operation
type (
	Scope            = taskenv.Scope
	BaselineInput    = taskenv.BaselineInput
	TryChecksInput   = taskenv.TryChecksInput
	RunInput         = taskenv.RunInput
	RunReport        = taskenv.RunReport
	ProduceResult    = taskenv.ProduceResult
	CheckInput       = taskenv.CheckInput
	ProveInput       = taskenv.ProveInput
	BranchWork       = taskenv.BranchWork
	TouchesInput     = taskenv.TouchesInput
	CommitHeldInput  = taskenv.CommitHeldInput
	DeliverInput     = taskenv.DeliverInput
	FinalizeInput    = taskenv.FinalizeInput
	FinalizeResult   = taskenv.FinalizeResult
	MergeInput       = taskenv.MergeInput
	MergeItem        = taskenv.MergeItem
	MergeResult      = taskenv.MergeResult
	AdvanceInput     = taskenv.AdvanceInput
	CatchUpInput     = taskenv.CatchUpInput
	CatchUpResult    = taskenv.CatchUpResult
	ProposedBranch   = taskenv.ProposedBranch
	PullInput        = taskenv.PullInput
	CommitMergeInput = taskenv.CommitMergeInput
	PushInput        = taskenv.PushInput
	PublishInput     = taskenv.PublishInput
	AdmitInput       = taskenv.AdmitInput
	AdmitResult      = taskenv.AdmitResult
	LendInput        = taskenv.LendInput
	TakeBackInput    = taskenv.TakeBackInput
	TakeBackResult   = taskenv.TakeBackResult
	CloseResult      = taskenv.CloseResult
	RecordInput      = taskenv.RecordInput
	NotifyInput      = taskenv.NotifyInput
	AdoptInput       = taskenv.AdoptInput
)
