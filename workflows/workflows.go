// Package workflows holds Belay's policy as Temporal workflows. They decide
// and never act: whatever touches the world is an activity.
//
// Start with task.go, which shows a task from its start to its end. run.go lists
// the parts that a task shares with a project.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// Queue is the task queue on which any worker runs workflows. A task's activities
// run on the queue of the worker that holds its worktree. Where that is the only
// worker, the workflow may be started there too, which is quicker.
const Queue = "belay"

// The workflow types. Temporal stores these names, so they never change.
const (
	TaskType           = "Task"
	ProjectType        = "Project"
	MergeQueueType     = "MergeQueue"
	CoordinatorType    = "Coordinator"
	ProjectManagerType = "ProjectManager"
	OverseerType       = "Overseer"
	ResearchType       = "Research"
	WatchType          = "Watch"
)

// The queries and the signals of a task or a project.
const (
	// StatusQuery returns a task.Status.
	StatusQuery = "status"
	// ProgressQuery returns the TaskInput or ProjectInput from which a follow-up goes on.
	ProgressQuery = "progress"
	// DecisionSignal takes a task.Answer.
	DecisionSignal = "decision"
	// GuidanceSignal takes a task.Guidance.
	GuidanceSignal = "guidance"
	// ControlSignal takes a task.Control.
	ControlSignal = "control"
	// ReportSignal takes a project.Report to a project.
	ReportSignal = "report"
)

// The Updates of a task or a project. Each takes what the signal of its name takes, and
// returns the task.Status that follows. One that cannot be applied changes nothing, and fails
// with an ApplicationError of the type Refused, whose message is written for the user.
const (
	DecisionUpdate = DecisionSignal
	GuidanceUpdate = GuidanceSignal
	ControlUpdate  = ControlSignal

	Refused = "Refused"
)

// planQuery returns a task.EarlierTask, from a task to those that come after it.
const planQuery = "plan"

// The signals that only workflows send.
const (
	replySignal       = "reply"   // a project.Reply, from a project to a task
	ticketSignal      = "ticket"  // a Ticket, from a task to a merge queue
	ticketCheckSignal = "claim"   // a TicketCheck, likewise
	landingSignal     = "landing" // a task.Landing, from a merge queue to a task
)

// Registry is a worker, a replayer or a test environment.
type Registry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

// Register adds every workflow to r.
func Register(r Registry) {
	r.RegisterWorkflowWithOptions(Task, workflow.RegisterOptions{Name: TaskType})
	r.RegisterWorkflowWithOptions(Project, workflow.RegisterOptions{Name: ProjectType})
	r.RegisterWorkflowWithOptions(MergeQueue, workflow.RegisterOptions{Name: MergeQueueType})
	r.RegisterWorkflowWithOptions(Coordinator, workflow.RegisterOptions{Name: CoordinatorType})
	r.RegisterWorkflowWithOptions(ProjectManager, workflow.RegisterOptions{Name: ProjectManagerType})
	r.RegisterWorkflowWithOptions(Overseer, workflow.RegisterOptions{Name: OverseerType})
	r.RegisterWorkflowWithOptions(Research, workflow.RegisterOptions{Name: ResearchType})
	r.RegisterWorkflowWithOptions(Watch, workflow.RegisterOptions{Name: WatchType})
	r.RegisterWorkflowWithOptions(Intake, workflow.RegisterOptions{Name: IntakeType})
}

// since reports whether a run takes part in a change to a workflow's commands.
// One that had passed the place before the change does not.
func since(ctx workflow.Context, change string) bool {
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}

// sincePipelines is since for the changes that came with Spec.Pipeline. They are on every
// task's path, where a version marker would cost more than they save.
func sincePipelines(spec *task.Spec) bool { return spec.Pipeline.Full != nil }
