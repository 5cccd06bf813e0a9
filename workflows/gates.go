package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/internal/task"
)

// The gates are critics that ask a person. Their answer arrives as a signal,
// and answerGate applies it.

func (t *taskRun) planGate(_ workflow.Context, c *candidate) (*rejection, error) {
	evidence := append(c.Submission.Lines(), c.Submission.Body)
	return nil, t.gate(task.GatePlan, "the validated plan waits for your approval", evidence)
}

func (t *taskRun) exceptionsGate(_ workflow.Context, c *candidate) (*rejection, error) {
	asked := c.Submission.Beyond(t.Allowed)
	if asked.Empty() {
		return nil, nil
	}
	return nil, t.gate(task.GateExceptions, fmt.Sprintf("the %s asks for exceptions, and the plan validator agrees", c.Producer), asked.Lines())
}

// landGate is the last critic. What needs a person's grant is asked here too, and first.
func (t *taskRun) landGate(_ workflow.Context, c *candidate) (*rejection, error) {
	if err := t.askForGrants(c); err != nil {
		return nil, err
	}
	earlier := t.Work.History()
	evidence := append(t.Allowed.Lines(), c.Snapshot.Stat.String()+"; "+c.Checks.Line(), task.Summarise(c.Submission, earlier))
	evidence = append(evidence, prefixed("caveat: ", task.Caveats(c.Submission, earlier))...)
	if r := t.Status.Rescoped; r != nil {
		evidence = slices.Insert(evidence, 0, "rescoped, leaving out: "+strings.Join(r.Dropped, "; "))
	}
	return nil, t.gate(task.GateLand, "the verified work waits for your approval", evidence)
}

func (t *taskRun) gate(gate task.Topic, why string, evidence []string) error {
	if !slices.Contains(t.Spec.Approve, gate) {
		return nil
	}
	return needsPerson{task.Question{Topic: gate, Why: why, Evidence: strings.Join(evidence, "\n")}}
}

// answerGate lets the pending work through, or sends it back with all its
// rounds ahead of it: a person's rejection is never what exhausts a loop.
func (t *taskRun) answerGate(ctx workflow.Context, gate task.Topic, i task.Intervention) {
	c := t.Pending
	var grants []task.Grant
	if gate == task.GateExceptions {
		grants = t.grantsNeeded(c)
	}
	if i.Action != task.Approve {
		findings := []task.Finding{{Where: "the user's review", Problem: i.Instructions}}
		if len(grants) > 0 {
			findings = append(findings, t.withdraw(grants)...)
		}
		t.reject(ctx, c, &rejection{by: task.ByPerson, summary: i.Instructions, findings: task.CapFindings(findings)})
		t.direct(i)
		t.reopen(c.Producer)
		return
	}
	// After a grant, the critic that asked has yet to give its own word.
	if len(grants) == 0 {
		c.Cleared++
	}
	t.grant(grants)
	c.Approvals = append(c.Approvals, task.Approval{By: task.Person, Round: c.Round, Summary: fmt.Sprintf("at the %s gate", gate)})
	if i.Instructions != "" && since(ctx, "approval-message") {
		t.passOn(ctx, i)
	}
}
