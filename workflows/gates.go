package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// The gates are the critics that ask a person. One that asks stops the pipeline, and
// answerGate applies the answer.
func init() {
	critics[task.PlanGate] = planGate
	critics[task.ExceptionsGate] = exceptionsGate
	critics[task.LandGate] = landGate
}

// gateCritics has the critic that asks on each topic.
var gateCritics = map[task.Topic]task.Critic{
	task.GatePlan: task.PlanGate, task.GateExceptions: task.ExceptionsGate, task.GateLand: task.LandGate,
}

// gate stops for a person if --approve names the topic.
func (r *run) gate(topic task.Topic, why string, evidence []string) error {
	if !slices.Contains(r.spec.Approve, topic) {
		return nil
	}
	return needsPerson{task.Question{Topic: topic, Why: why, Evidence: strings.Join(evidence, "\n")}}
}

// askAboutPlan is gate for a plan. The question has it whole, as the plan or as the tasks,
// since its evidence is cut to one screen.
func (r *run) askAboutPlan(c *candidate, q task.Question) error {
	if !slices.Contains(r.spec.Approve, task.GatePlan) {
		return nil
	}
	q.Topic, q.Why = task.GatePlan, cmp.Or(q.Why, "the validated plan waits for your approval")
	q.Evidence = strings.Join(append(c.Submission.Lines(), c.Submission.Body), "\n")
	return needsPerson{q}
}

func planGate(_ workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	q := task.Question{Plan: c.Submission.Body}
	switch {
	case t.approvedAlready(c):
		c.Approvals = append(c.Approvals, t.Reopened.Approvals...)
		return nil, nil
	case t.Reopened != nil:
		q.Why = "the plan that you approved had to change, since it no longer fitted the tasks before it"
	}
	return nil, t.askAboutPlan(c, q)
}

func exceptionsGate(_ workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	asked := c.Submission.Beyond(t.Allowed)
	if asked.Empty() || t.approvedAlready(c) {
		return nil, nil
	}
	return nil, t.gate(task.GateExceptions, fmt.Sprintf("the %s asks for exceptions, and the plan validator agrees", c.Producer), asked.Lines())
}

// landGate is the last critic. It first asks for all the grants that the work needs, at
// once and after the judges, so that nothing but the answer is missing. Files that a person
// lets in that way join the commit, which is checked again.
func landGate(ctx workflow.Context, t *taskRun, c *candidate) (*rejection, error) {
	if err := t.awaitProof(ctx, c); err != nil {
		return nil, err
	}
	if err := t.commitApprovedFiles(ctx, c); err != nil {
		return nil, err
	}
	if c.Unchecked {
		if red, err := t.recheck(ctx, c); red != nil || err != nil {
			return red, err
		}
	}
	if grants := t.grantsNeeded(c); len(grants) > 0 {
		asks := grantQuestion(grants, "the work is finished, and needs what only you may grant", c.Checks.Outcomes()+"; "+c.Snapshot.Stat.String())
		if slices.ContainsFunc(grants, func(g task.Grant) bool { return g.NoWork }) {
			asks.Evidence += "\nthe worker says: " + c.Submission.Summary
		}
		return nil, asks
	}
	earlier := t.Work.History()
	evidence := append(slices.Concat(t.proofEvidence(c), t.Allowed.Lines()), c.Snapshot.Stat.String()+"; "+c.Checks.Line(), task.Summarise(c.Submission, earlier))
	evidence = append(evidence, prefixed("caveat: ", task.Caveats(c.Submission, earlier))...)
	if r := t.status.Rescoped; r != nil {
		evidence = slices.Insert(evidence, 0, "rescoped, leaving out: "+strings.Join(r.Dropped, "; "))
	}
	return nil, t.gate(task.GateLand, "the verified work waits for your approval", evidence)
}

// answerGate lets the pending work through, or sends it back with all its
// rounds ahead of it: a person's rejection is never what exhausts a loop.
func (t *taskRun) answerGate(ctx workflow.Context, gate task.Topic, i task.Intervention, plan *string) {
	c := t.Pending
	var grants []task.Grant
	if gate == task.GateExceptions {
		grants = t.grantsNeeded(c)
	}
	approved := i.Action == task.Approve
	if len(grants) > 0 && c.Checks.Green() {
		t.settleFiles(c, approved)
	}
	if !approved {
		t.Reopened = nil
		t.loops.reject(ctx, c, personRejects(i, t.withdraw(grants)...))
		t.user.direct(i)
		t.reopen(c.Producer)
		return
	}
	// After a grant, the critic that asked has yet to give its own word.
	if len(grants) == 0 {
		c.Passed = append(c.Passed, gateCritics[gate])
	}
	for _, g := range grants {
		t.Granted = append(t.Granted, g.What) // so that no later round asks again
	}
	t.personApproves(ctx, c, gate, i)
	if plan != nil {
		t.personEdits(ctx, c, *plan)
	}
}

// personEdits puts their version in the place of the plan that they have just approved. Its
// exceptions stay those that the plan validator saw.
func (r *run) personEdits(ctx workflow.Context, c *candidate, plan string) {
	plan = strings.TrimSpace(plan)
	if plan == strings.TrimSpace(c.Submission.Body) {
		return
	}
	c.Submission.Body = plan
	approval := &c.Approvals[len(c.Approvals)-1]
	approval.Edited, approval.Summary = true, approval.Summary+", as they edited it"
	r.status.record(ctx, task.Entry{Event: task.Event{Kind: task.EventEdited, Actor: task.Person, Round: c.Round, Text: "the plan"}, Body: plan})
}

func personRejects(i task.Intervention, more ...task.Finding) *rejection {
	findings := append([]task.Finding{{Where: "the user's review", Problem: i.Instructions}}, more...)
	return &rejection{by: task.ByPerson, summary: i.Instructions, findings: task.CapFindings(findings)}
}

func (r *run) personApproves(ctx workflow.Context, c *candidate, gate task.Topic, i task.Intervention) {
	c.Approvals = append(c.Approvals, task.Approval{By: task.Person, Round: c.Round, Summary: fmt.Sprintf("at the %s gate", gate)})
	if i.Instructions != "" && since(ctx, "approval-message") {
		r.user.passOn(ctx, i)
	}
}

// grantsNeeded returns what the checked work rests on and no person has allowed yet.
func (t *taskRun) grantsNeeded(c *candidate) []task.Grant {
	if c.Checks == nil {
		return nil
	}
	grants := task.Ungranted(c.Checks.Grants, t.Granted)
	if !c.Checks.Green() {
		return grants
	}
	return append(grants, t.openFiles(c).Grants()...)
}

// askAboutSetup stops red work that passes only on what a requested set-up makes of its
// files. A worker that has made a change is first told so, if it has a round to spare.
func (t *taskRun) askAboutSetup(c *candidate) error {
	grants := t.grantsNeeded(c)
	firstOfSeveral := len(t.Work.Attempts) == 0 && t.spec.Limits.MaxRounds > 1
	if len(grants) == 0 || firstOfSeveral && c.Commit != t.spec.Base {
		return nil
	}
	return grantQuestion(grants, "the checks pass only on files that the requested set-up patches; whatever you answer, the worker must put the change in the commit",
		"the checks pass, but on other files than the commit has")
}

func grantQuestion(grants []task.Grant, why, with string) needsPerson {
	q := task.Question{Topic: task.GateExceptions, Why: why}
	var evidence []string
	for _, g := range grants {
		q.Asks = append(q.Asks, "May it "+g.What+"?")
		evidence = append(evidence, prefixed("without that: ", g.Without)...)
	}
	evidence = append(evidence, "with it: "+with)
	evidence = append(evidence, prefixed("asked for: ", task.Requests(grants).Lines())...)
	q.Evidence = strings.Join(evidence, "\n")
	return needsPerson{q}
}

// withdraw takes back the exceptions that a person did not grant, and words that for the
// worker. What the worker had replaced of the plan's holds again.
func (t *taskRun) withdraw(grants []task.Grant) (findings []task.Finding) {
	if len(grants) == 0 {
		return nil
	}
	refused := task.Requests(grants)
	if plan := t.Plan.Passed; plan != nil {
		plan.Exceptions = plan.Beyond(refused)
	}
	t.Allowed = t.plannedExceptions().Plus(t.Allowed.Beyond(refused))
	for _, g := range grants {
		f := task.Finding{
			Where: "exceptions", Problem: "The user did not allow the work to " + g.What + ".",
			Expected: "That exception is withdrawn. Do without it, or ask for it again if the user's words allow that.",
		}
		if g.NoWork {
			f.Where, f.Expected = "the change", "Make the change that the task asks for."
		}
		findings = append(findings, f)
	}
	return findings
}

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}
