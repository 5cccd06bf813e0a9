package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

const (
	// ticketCheckInterval is how often a task makes sure that the queue still has its ticket,
	// which it would not after being terminated.
	ticketCheckInterval = 15 * time.Minute
	// maxRebases is how often verified work follows its target before a person is asked.
	maxRebases = 10
)

// land takes the delivered commit through the target's merge queue. The task has
// its result only once the target contains that commit.
func (t *taskRun) land(ctx workflow.Context, c *candidate, result *task.Result) error {
	t.status.begin(ctx, task.Reviewer, c.Round, "landing on "+t.spec.Into)
	landing, err := t.awaitLanding(ctx, c)
	switch {
	case err != nil:
		return err
	case landing.Outcome == task.Landed:
		result.Landed, result.Tip = t.spec.Into, landing.Tip
		t.status.setResult(result)
		t.status.note(ctx, task.EventLanded, fmt.Sprintf("on %s, which is now at %s", t.spec.Into, landing.Tip.Short()))
	case landing.Outcome == task.Conflicted:
		t.Behind = true
		t.rejectByMerge(ctx, c, landing)
		// Tasks that conflict in the same files take turns, or all but one would do so again.
		t.claimFiles(landing.Conflicts)
	case landing.Outcome == task.Outdated:
		return t.followTarget(ctx, c, landing.Why)
	case landing.Outcome == task.Withdrawn:
		return ctx.Err()
	case landing.Outcome == task.NeedsPerson, t.inProject():
		// In a project, failing would also fail every task that comes after this one.
		return fault("the verified work cannot land on "+t.spec.Into, landing.Why)
	default:
		t.status.setResult(result)
		return fmt.Errorf("the verified work is on %s, but did not land on %s: %s", t.status.Branch, t.spec.Into, landing.Why)
	}
	return nil
}

// awaitLanding waits for the queue's answer. A task that is paused or cancelled asks for
// its ticket back, and still waits, since the commit may be landing just then.
func (t *taskRun) awaitLanding(ctx workflow.Context, c *candidate) (task.Landing, error) {
	t.Tickets, t.landing = t.Tickets+1, nil
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	if err := t.enqueue(disconnected, t.ticket(c)); err != nil {
		return task.Landing{}, err
	}
	check := TicketCheck{Task: t.spec.ID, Number: t.Tickets}
	for {
		timer, stop := workflow.WithCancel(disconnected)
		_, _ = workflow.AwaitWithTimeout(timer, ticketCheckInterval, func() bool { return t.landing != nil || ctx.Err() != nil && !check.Withdraw })
		stop()
		if t.landing != nil {
			return *t.landing, nil
		}
		check.Withdraw = ctx.Err() != nil || workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		t.mail.send(outgoing{to: t.spec.MergeQueueID(), signal: ticketCheckSignal, payload: check, bounced: func() {
			_ = t.takeLanding(disconnected, task.Landing{Number: check.Number, Outcome: task.Withdrawn})
		}})
	}
}

func (t *taskRun) ticket(c *candidate) *Ticket {
	in := t.checkInput(c.Commit)
	in.Task, in.Earlier, in.Conflicts = task.Clip(in.Task, task.MaxEvidence), nil, nil
	return &Ticket{
		Number: t.Tickets, Title: t.status.Title, Placement: t.workspace.lend(),
		Check: in, Verification: t.verification(), Key: task.VerificationKey(t.spec, in.Allowed),
	}
}

func (t *taskRun) verification() *task.Verification {
	return &task.Verification{
		Rules: task.Rules{Suite: t.spec.Suite, Protect: t.spec.Protect}, Overruled: t.spec.Overruled,
		Planned: t.Allowed.Checks, PlannedSetup: t.Allowed.Setup, Project: t.spec.Project, NoChecks: t.spec.NoChecks,
	}
}

// enqueue starts the queue with the ticket, or else hands it to the one that runs.
// That may end in between.
func (t *taskRun) enqueue(ctx workflow.Context, ticket *Ticket) (err error) {
	const tries = 20
	id := t.spec.MergeQueueID()
	for range tries {
		_, err = startDetached(ctx, id, "merge queue of "+t.spec.Into, enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
			MergeQueueType, QueueInput{Branch: t.spec.Into, Tickets: []*Ticket{ticket}})
		if err == nil || workflow.SignalExternalWorkflow(ctx, id, "", ticketSignal, ticket).Get(ctx, nil) == nil {
			return nil
		}
	}
	return fault("the merge queue cannot be reached", err.Error())
}

// startDetached starts a child workflow that outlives this run.
func startDetached(ctx workflow.Context, id, summary string, reuse enumspb.WorkflowIdReusePolicy, workflowType string, input any) (workflow.Future, error) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            id,
		WorkflowIDReusePolicy: reuse,
		WorkflowTaskTimeout:   workflow.GetInfo(ctx).WorkflowTaskTimeout,
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
		StaticSummary:         label(summary),
	}), workflowType, input)
	return child, child.GetChildWorkflowExecution().Get(ctx, nil)
}

func (t *taskRun) takeLanding(_ workflow.Context, landing task.Landing) error {
	switch {
	case t.Tickets == 0:
		return errors.New("the task is in no merge queue")
	case landing.Number == t.Tickets && t.landing == nil:
		t.landing = &landing
	}
	return nil
}

// rejectByMerge sends verified work that conflicts with its target back to the worker.
func (t *taskRun) rejectByMerge(ctx workflow.Context, c *candidate, landing task.Landing) {
	findings := landing.Findings
	for _, name := range landing.Conflicts {
		findings = append(findings, task.Finding{
			Where: name, Problem: "It conflicts with what has landed on " + t.upstream() + ".", Expected: "Both changes hold.",
		})
	}
	t.sendBack(ctx, c, &rejection{by: task.ByMerge, summary: landing.Why, findings: task.CapFindings(findings)})
}

func textConflict(files []string) task.Landing {
	return task.Landing{Outcome: task.Conflicted, Conflicts: files, Why: "the text conflicts in " + strings.Join(files, ", ")}
}

// followTarget has the verified change made again on the target's tip, and checked there.
// As with a merge, no agent is needed unless that conflicts or is red.
func (t *taskRun) followTarget(ctx workflow.Context, c *candidate, why string) error {
	t.Delivery.Rebases++
	if t.Delivery.Rebases > maxRebases {
		t.Delivery.Rebases = 0
		return fault("the verified work cannot land on "+t.upstream(), fmt.Sprintf("It has followed %s %d times, and again %s.", t.upstream(), maxRebases, why))
	}
	t.Behind, c.Unchecked = true, true
	t.status.note(ctx, task.EventMoved, "to be verified again, since "+why)
	return nil
}

// upstream names what the task's work has to stand on.
func (t *taskRun) upstream() string {
	switch {
	case t.extending():
		return t.status.Branch
	case t.Onto != "" || t.spec.Into == "":
		return "the new base"
	default:
		return t.spec.Into
	}
}

// catchUp moves a task that is behind, and its work so far, to the tip of its target or to the
// base that a person gave. The rules there hold for it from then on.
func (t *taskRun) catchUp(ctx workflow.Context) error {
	if !t.Behind && t.Onto == "" {
		return nil
	}
	t.dropSideWork(ctx)
	if t.spec.Feedback() != nil {
		return t.pull(ctx)
	}
	upstream := t.upstream()
	doing := "catching up with " + upstream
	t.status.do(ctx, doing)
	in := activities.CatchUpInput{
		Scope: t.workspace.scope(), Branch: upstream, Onto: t.Onto, Interrupted: t.agents.Runs + 1, Commit: t.latest(), Verification: t.verification(),
	}
	moved, err := perform(ctx, t.run, doing, activities.CatchUp, in)
	if err != nil {
		return err
	}
	t.Behind, t.Onto = false, ""
	if t.extending() {
		t.Extension.Tip = moved.Base
	}
	t.adoptRules(moved.Rules)
	if in.Onto != "" { // a person named it
		t.spec.Trusted.Base = moved.Base
	}
	if moved.Base == t.spec.Base {
		return nil
	}
	conflicts := moved.Conflicts
	if t.Collision != nil && in.Onto != "" && t.workerCandidate() == nil { // the markers of an earlier move may still be there
		conflicts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(conflicts, t.Collision.Conflicts))))
	}
	if t.Extension.Work() != "" {
		t.Extension.Moved = cmp.Or(moved.Commit, moved.Base)
	}
	t.Collision = &task.Collision{From: t.spec.Base, Conflicts: conflicts}
	t.spec.Base, t.Baseline = moved.Base, nil
	t.status.rebase(ctx, upstream, moved.Base, moved.Commit)
	if in.Onto != "" {
		t.spec.Unseen = nil                              // the new base may have them
		t.agents.Runs = max(t.agents.Runs+1, moved.Runs) // a run that was interrupted saw the old files
	}
	t.moveCandidate(ctx, moved, in.Onto != "")
	t.Work.ForgetCheckpoints()
	return nil
}

// adoptRules takes those of a new base, which are nil if they are the same.
func (t *taskRun) adoptRules(rules *task.Rules) {
	if rules != nil {
		t.Allowed = t.Allowed.Under(t.spec.Suite, rules.Suite)
		t.spec.Suite, t.spec.Protect, t.Baseline = rules.Suite, rules.Protect, nil
	}
}

// moveCandidate has the work that was handed in follow its base. It is checked again there,
// and a conflict goes to the worker.
func (t *taskRun) moveCandidate(ctx workflow.Context, moved activities.CatchUpResult, byPerson bool) {
	switch c := cmp.Or(t.Verified, t.Pending); {
	case c == nil || !byPerson && c == t.Verified && !c.Unchecked:
	case c.Producer != task.Worker:
		c.Commit = moved.Base
	case moved.Conflicts != nil:
		t.rejectByMerge(ctx, c, textConflict(moved.Conflicts))
	default:
		c.Commit, c.Snapshot.Commit, c.Snapshot.Stat, c.Unchecked = moved.Commit, moved.Commit, moved.Stat, c.Checks != nil
		if moved.Stat.Files == 0 {
			c.Commit = moved.Base
		}
		t.status.setCommit("")
	}
}

// recheckOnTip checks verified work that has moved. Red there is a conflict in behaviour.
func (t *taskRun) recheckOnTip(ctx workflow.Context, c *candidate) error {
	switch red, err := t.recheck(ctx, c); {
	case err != nil:
		return err
	case red != nil:
		t.rejectByMerge(ctx, c, task.Landing{Findings: red.findings, Why: "on " + t.upstream() + ", " + red.summary})
	case len(t.grantsNeeded(c)) > 0:
		t.unverify()
		c.Passed = slices.DeleteFunc(c.Passed, func(name task.Critic) bool { return name == task.LandGate }) // which asks for them
		t.Pending = c
	}
	return nil
}
