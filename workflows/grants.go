package workflows

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// grantsNeeded returns what the verified work rests on and no person has allowed yet.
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

// askForGrants puts all of them to a person at once. It comes after the judges, so
// that nothing but the answer is missing.
func (t *taskRun) askForGrants(c *candidate) error {
	grants := t.grantsNeeded(c)
	if len(grants) == 0 {
		return nil
	}
	return grantQuestion(grants, "the work is finished, and needs what only you may grant", c.Checks.Outcomes()+"; "+c.Snapshot.Stat.String())
}

// askAboutSetup stops red work that passes only on what a requested set-up makes of its
// files. A worker that has made a change is first told so, if it has a round to spare.
func (t *taskRun) askAboutSetup(c *candidate) error {
	grants := t.grantsNeeded(c)
	firstOfSeveral := len(t.Work.Attempts) == 0 && t.Spec.Limits.MaxRounds > 1
	if len(grants) == 0 || firstOfSeveral && c.Commit != t.Spec.Base {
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
		for _, line := range g.Without {
			evidence = append(evidence, "without that: "+line)
		}
	}
	evidence = append(evidence, "with it: "+with)
	for _, line := range task.Requests(grants).Lines() {
		evidence = append(evidence, "asked for: "+line)
	}
	q.Evidence = strings.Join(evidence, "\n")
	return needsPerson{q}
}

// grant remembers a person's leave, so that a later round is not asked about it again.
func (t *taskRun) grant(grants []task.Grant) {
	if len(grants) > 0 && t.Pending.Checks.Green() {
		t.settleFiles(t.Pending, true)
	}
	for _, g := range grants {
		t.Granted = append(slices.Clone(t.Granted), g.What)
	}
}

// withdraw takes back the exceptions that a person did not grant, and words that for the
// worker. What the worker had replaced of the plan's holds again.
func (t *taskRun) withdraw(grants []task.Grant) []task.Finding {
	if t.Pending.Checks.Green() {
		t.settleFiles(t.Pending, false)
	}
	refused := task.Requests(grants)
	plan := *t.Plan.Passed
	plan.Exceptions = plan.Beyond(refused)
	t.Plan.Passed, t.Allowed = &plan, plan.Plus(t.Allowed.Beyond(refused))
	var findings []task.Finding
	for _, g := range grants {
		findings = append(findings, task.Finding{
			Where: "exceptions", Problem: "The user did not allow the work to " + g.What + ".",
			Expected: "That exception is withdrawn. Do without it, or ask for it again if the user's words allow that.",
		})
	}
	return findings
}

// requested says where the task's exceptions come from. Under --approve exceptions,
// a person has approved each when it was asked for.
func (t *taskRun) requested() *task.Requested {
	return &task.Requested{Plan: t.Plan.Passed.Exceptions, Approved: slices.Contains(t.Spec.Approve, task.GateExceptions)}
}
