package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// run is what Task and Project have in common: a few parts with one job each, and the
// start and the end of a run, which take them all.
type run struct {
	spec      task.Spec
	status    *tracker    // the status, the events and the record
	mail      *mailbox    // signals, in and out
	workspace *workspace  // the worktree, and the worker that holds it
	agents    *agentCalls // which agent runs, and what it may spend
	user      *steering   // questions, decisions, guidance and pauses
}

// Progress is what those parts carry over continue-as-new.
type Progress struct {
	Status task.Status `json:"status"`
	// Troubled means that something happened from which other tasks could learn.
	Troubled bool `json:"troubled,omitempty"`
	AgentState
	SteeringState
}

func newProgress(ctx workflow.Context, spec task.Spec, guidance []string) Progress {
	return Progress{
		Status:        newStatus(ctx, spec, len(guidance)),
		AgentState:    AgentState{Agents: spec.FirstAgents()},
		SteeringState: SteeringState{Guidance: guidance},
	}
}

func newRun(spec task.Spec, searchable bool, p Progress) *run {
	r := &run{spec: spec, mail: new(mailbox)}
	r.status = newTracker(&r.spec, searchable, p)
	r.workspace = &workspace{Placement: r.status.placement, spec: &r.spec, status: r.status, files: new(task.FileChoices)}
	r.agents = &agentCalls{AgentState: p.AgentState, spec: &r.spec, status: r.status, workspace: r.workspace}
	r.user = &steering{SteeringState: p.SteeringState, status: r.status, mail: r.mail, workspace: r.workspace, interrupt: func() {}}
	// A signal gets no answer, so one that is refused becomes an event.
	r.mail.refuse = func(ctx workflow.Context, why string) { r.status.note(ctx, task.EventIgnored, why) }
	return r
}

func (r *run) progress() Progress {
	return Progress{r.status.Status, r.status.troubled, r.agents.AgentState, r.user.SteeringState}
}

// startBackground starts what goes on beside the run, and returns the context in which
// it does, which no cancellation reaches.
func (r *run) startBackground(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	r.status.publish(ctx)
	workflow.Go(ctx, r.status.keepRecord)
	workflow.Go(ctx, r.mail.keepSending)
	return ctx
}

func (r *run) prepareWorktree(ctx workflow.Context, stage task.Role) error {
	const doing = "preparing the worktree"
	r.status.begin(ctx, stage, 0, doing)
	if r.spec.Project != "" && r.agents.Runs == 0 && len(r.spec.Attachments) == 0 {
		r.workspace.Failover.offer(ctx) // which spreads a project over the workers, where no attachment follows
	}
	if _, err := perform(ctx, r, doing, activities.Prepare, r.workspace.scope()); err != nil {
		return err
	}
	r.status.note(ctx, task.EventStarted, fmt.Sprintf("generation %d, in a clean worktree", r.status.Generation))
	return nil
}

// baseBrief is what every agent of a task or a goal is told, while the given loop is under way.
func (r *run) baseBrief(role task.Role, round int, loop *task.Loop) task.Brief {
	return task.Brief{
		Role:       role,
		Task:       r.spec.Text,
		Round:      round,
		MaxRounds:  loop.Start + r.spec.Limits.MaxRounds,
		Directions: r.user.Directions,
		Guidance:   r.user.Guidance,
		Suite:      r.spec.Suite,
		NoChecks:   r.spec.NoChecks,
		Protect:    r.spec.Protect,
	}
}

// runStage runs the agent of a stage on a commit, and charges that to the run.
func runStage[Out reporter](ctx workflow.Context, r *run, activity activities.Name[activities.RunInput, Out], brief task.Brief, commit task.Commit) (Out, error) {
	actor := brief.Actor()
	r.status.begin(ctx, brief.Role, brief.Round, task.InRound(actor.Label(), brief.Round))
	runner := r.agents.runner()
	result, err := runAgent(ctx, &runner, activity, brief, commit)
	r.agents.account(ctx, runner.Usage, runner.Events)
	return result, r.route("running the "+actor.Label(), actor, err)
}

func (r *run) runJudge(ctx workflow.Context, brief task.Brief, commit task.Commit) (task.Verdict, error) {
	result, err := runStage(ctx, r, activities.Judge, brief, commit)
	return result.Verdict, err
}

func (r *run) record(ctx workflow.Context, e task.Entry) { r.status.record(ctx, e) }

// perform runs an activity that needs no agent, and routes its error.
func perform[In, Out any](ctx workflow.Context, r *run, doing string, activity activities.Name[In, Out], in In) (Out, error) {
	result, err := call(ctx, r.workspace.Placement, doing, activity, in)
	return result, r.route(doing, "", err)
}

// The ways in which a run stops short without failing. They are errors only so that
// they unwind to its advance method; none leaves a workflow.
type (
	// stuck goes up the ladder.
	stuck struct{ task.Escalation }
	// needsPerson goes straight to the top of it.
	needsPerson struct{ task.Question }
)

func (s stuck) Error() string       { return s.Reason }
func (n needsPerson) Error() string { return n.Why }

func fault(why, evidence string) needsPerson {
	return needsPerson{task.Question{Topic: task.TopicFault, Why: why, Evidence: evidence}}
}

var (
	errInterrupted = errors.New("the step was paused or cancelled")
	errContinue    = errors.New("the task goes on in a new run")
	errSplit       = errors.New("other tasks have taken the work over")
)

// proceed runs work once no question, pause or outage is in its way. A pause or a cancellation
// cuts it short, with errInterrupted. It returns nil for an outage, which the next call waits out.
func (r *run) proceed(ctx workflow.Context, work func(workflow.Context) error) error {
	if err := r.user.awaitGoAhead(ctx); err != nil {
		return err
	}
	if r.agents.Outage != nil {
		work = r.waitOutOutage
	}
	ctx, r.user.interrupt = workflow.WithCancel(ctx)
	err := work(ctx)
	r.agents.Outage = outageOf(err)
	switch {
	case temporal.IsCanceledError(err):
		return errInterrupted
	case r.agents.Outage != nil:
		return nil
	default:
		return err
	}
}

// route picks the layer for an activity's error. Role is "" unless it ran an agent.
func (r *run) route(doing string, role task.Role, err error) error {
	f, ok := errors.AsType[activities.Failure](err)
	switch {
	case !ok, f.Type == activities.OverBudget, f.Outage != nil && (!f.Outage.Disk || !r.status.IsProject):
		return err
	case f.Type == activities.AgentFailed:
		return stuck{task.Escalation{
			Cause: task.Faulty, Role: role, Reason: fmt.Sprintf("the %s's agent keeps failing", role.Label()), Evidence: f.Message,
		}}
	case !f.Refusals.BySandbox():
		return needsPerson{f.Refusals.Question("set-up fails, and may work in your checkout", f.Message)}
	case len(f.Refusals) > 0:
		return needsPerson{f.Refusals.Question("the sandbox keeps set-up from running", f.Message)}
	case f.Type == activities.EnvironmentFault && r.agents.Runs == 0 && r.spec.Project == "" && !r.status.IsProject:
		// Nothing is lost by failing, and running the task again picks up any fix.
		return fmt.Errorf("%s failed: %w", doing, f)
	default:
		return fault(doing+" failed", f.Message)
	}
}

// wait lets time pass on a timer, where the user can see it. It runs nothing.
func (r *run) wait(ctx workflow.Context, d time.Duration, why string) error {
	until := "until " + workflow.Now(ctx).Add(d).UTC().Format("Jan 2 15:04:05 MST")
	r.status.do(ctx, "waiting "+until)
	r.status.note(ctx, task.EventWaiting, until+": "+why)
	return workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: label(why)}).Get(ctx, nil)
}

// waitOutOutage sits out a usage limit or a provider's outage, or pauses for a full disk.
// The agent run that it stopped keeps its number, and so goes on afterwards.
func (r *run) waitOutOutage(ctx workflow.Context) error {
	outage := *r.agents.Outage
	if outage.Disk {
		r.user.Paused = true
		r.status.setState(task.Paused, outage.Line())
		r.status.note(ctx, task.EventPaused, outage.Line()+"; then: belay resume "+string(r.spec.ID))
		r.workspace.notify(ctx, r.status.Status)
		return nil
	}
	if !r.agents.OutageWait.Extend(outage) {
		r.agents.OutageWait = task.OutageWait{}
		return fault("a provider is out for too long to wait", outage.Line())
	}
	return r.wait(ctx, time.Duration(outage.Wait), outage.Line())
}

// nextGeneration begins a re-creation, which ends this run. The old work stays under its refs.
func (r *run) nextGeneration(ctx workflow.Context, i task.Intervention, attempts []task.Attempt) {
	r.user.recreate(i, attempts)
	r.agents.Runs++ // an agent run that was interrupted is never continued
	r.status.nextGeneration(ctx)
}

// drain returns once every message is handled and recorded. The caller must not
// block again before it ends the run, or one could be lost.
func (r *run) drain(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return r.mail.idle() && r.status.written() && workflow.AllHandlersFinished(ctx) })
}

// drainToContinue drains a run that is to continue as new. A cancellation does not carry
// over to the next run, so it takes the place of that outcome.
func (r *run) drainToContinue(ctx workflow.Context, outcome error) error {
	if !errors.Is(outcome, errContinue) {
		return outcome
	}
	r.drain(ctx)
	return cmp.Or(ctx.Err(), outcome)
}

// finish ends the run as the task ended, so that Temporal shows a failed task as failed.
func (r *run) finish(ctx workflow.Context, outcome error) (task.Status, error) {
	r.status.dropQuestion()
	if r.user.Takeover != "" { // it was asked for too late, or the task was cancelled meanwhile
		r.user.Takeover, r.user.Paused = "", false
	}
	if outcome == nil && r.publishes() {
		outcome = r.openPullRequest(ctx)
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	r.workspace.remove(ctx)

	var state task.State
	var last task.Event
	var err error
	switch {
	case outcome == nil:
		state, last = task.Done, task.Event{Kind: task.EventDone, Text: r.status.delivered()}
	case errors.Is(outcome, errSplit):
		state, last = task.Cancelled, task.Event{Kind: task.EventSplit, Text: "into " + task.JoinIDs(r.status.Parts, ", ")}
	case temporal.IsCanceledError(outcome):
		state, last = task.Cancelled, task.Event{Kind: task.EventCancelled}
		err = temporal.NewCanceledError()
	default:
		state, last = task.Failed, task.Event{Kind: task.EventFailed, Text: outcome.Error()}
		err = temporal.NewNonRetryableApplicationError(outcome.Error(), "TaskFailed", nil)
		r.status.setFailure(cmp.Or(r.user.Abandoned, &task.Failure{Reason: outcome.Error()}))
	}
	r.status.end(ctx, state, last, r.workspace.notify)
	r.drain(ctx)
	r.status.settled()
	return r.status.Status, err
}

// openPullRequest publishes the result. When that fails a person can have it tried
// again, as often as they like; whatever they choose, the result stands.
func (r *run) openPullRequest(ctx workflow.Context) error {
	const doing = "opening the pull request"
	in := activities.PublishInput{Scope: r.workspace.scope(), To: *r.spec.PullRequest, Status: r.status.Status, Pushed: r.spec.Feedback() != nil}
	in.Status.Tasks = nil
	for _, member := range r.status.Tasks {
		if member.State == task.Done {
			in.Landed = append(in.Landed, member.ID)
		}
	}
	// A cancellation must not leave it open whether there is a pull request.
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	for {
		err := r.user.awaitGoAhead(ctx)
		if errors.Is(err, errContinue) { // the run is too near its end for that
			err = workflow.Await(ctx, func() bool { return r.status.Question == nil })
		}
		r.status.dropQuestion()
		if r.user.Abandoned != nil && !temporal.IsCanceledError(err) {
			r.user.Abandoned = nil // only the pull request was given up
			return fmt.Errorf("the verified work is on %s, but you gave up its pull request", r.status.Branch)
		}
		if err != nil {
			return err
		}
		r.status.do(ctx, doing)
		opened, err := call(disconnected, r.workspace.Placement, doing, activities.Publish, in)
		if err == nil {
			r.status.setPullRequest(ctx, opened.URL)
			return nil
		}
		r.user.ask(disconnected, task.Question{
			Topic: task.TopicFault, Why: fmt.Sprintf("the verified work is on %s, but %s failed", r.status.Branch, doing), Evidence: err.Error(),
			Options: []task.Action{task.Approve, task.Abandon}, // any other would redo the verified work
		})
	}
}
