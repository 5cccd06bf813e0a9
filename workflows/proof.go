package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// The mutants of green work run beside its first judge. Later judges and the land gate wait
// for them. Only their result is state, so whoever needs it starts them again if they were stopped.

const proving = "trying the tests on mutants"

// proofRun is one Prove activity.
type proofRun struct {
	of    *candidate
	stop  workflow.CancelFunc
	ended bool
}

// proofDue needs no version: a task from before the proof has a limit of no mutants.
func (t *taskRun) proofDue(c *candidate) bool {
	if t.spec.Limits.Mutants == 0 || c.Gain != nil || c.Inherited || c.Commit == t.spec.Base {
		return false
	}
	return c.Checks != nil && c.Checks.Green() && len(c.Checks.Results) > 0
}

func (t *taskRun) startProof(ctx workflow.Context, c *candidate) {
	if p := t.proof; !t.proofDue(c) || p != nil && p.of == c && !p.ended {
		return
	}
	t.dropProof(ctx)
	in := activities.ProveInput{CheckInput: t.candidateInput(c), Found: c.Checks.ProofReport}
	in.AffectedOnly = c.Checks.IsPartial()
	ctx, stop := workflow.WithCancel(ctx)
	run := &proofRun{of: c, stop: stop}
	t.proof = run
	running := t.workspace.start(ctx, task.InRound(proving, c.Round), activities.Prove.With(in))
	workflow.Go(ctx, func(ctx workflow.Context) {
		switch proved, err := await[task.ProofReport](ctx, running); {
		case ctx.Err() != nil:
		case err != nil:
			c.Gain = &task.ProofGain{Added: task.ProofReport{Proof: task.Proof{Incomplete: task.OneLine(err.Error())}}}
		default:
			c.Gain = new(proved.Since(in.Found))
		}
		run.ended = true
	})
}

// awaitProof fails only if it is interrupted.
func (t *taskRun) awaitProof(ctx workflow.Context, c *candidate) error {
	// A second turn is only for a run that had been stopped before the first.
	for t.proofDue(c) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		t.startProof(ctx, c)
		t.status.do(ctx, task.InRound(proving, c.Round))
		if err := workflow.Await(ctx, func() bool { return t.proof.ended }); err != nil {
			return err
		}
	}
	return nil
}

// stopProof does not wait, so the next round begins at once.
func (t *taskRun) stopProof() {
	if t.proof != nil {
		t.proof.stop()
	}
}

// dropProof returns once no mutant runs.
func (t *taskRun) dropProof(ctx workflow.Context) {
	if t.proof != nil {
		t.proof.stop()
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		_ = workflow.Await(ctx, func() bool { return t.proof.ended })
	}
}

// judgeWork has a judge rule on checked work, and answer its flags.
func (t *taskRun) judgeWork(ctx workflow.Context, brief task.Brief, c *candidate) (*rejection, error) {
	t.startProof(ctx, c)
	if slices.ContainsFunc(c.Approvals, task.Approval.IsOfWork) {
		if err := t.awaitProof(ctx, c); err != nil {
			return nil, err
		}
	}
	if c.Shown == nil {
		c.Shown = new(t.proofReport(c))
	}
	brief.Proof = c.Shown
	return t.loops.judge(ctx, brief, c, c.Submission)
}

// ownProof is all that is known of the candidate's change so far.
func (c *candidate) ownProof() task.ProofReport {
	switch {
	case c.Checks == nil:
		return task.ProofReport{}
	case c.Gain == nil:
		return c.Checks.ProofReport
	default:
		return c.Checks.ProofReport.With(*c.Gain)
	}
}

// proofReport adds the flags of the work under an amendment. No check of the amendment
// finds them, and they stand until a judge says that it has mended them.
func (t *taskRun) proofReport(c *candidate) task.ProofReport {
	report := c.ownProof()
	if t.extending() {
		report.Flags = task.CapFlags(slices.Concat(report.Flags, t.Extension.Before.Flags))
	}
	return report
}

// judgedFlags has what was said when the branch was first delivered too.
func (t *taskRun) judgedFlags(c *candidate) task.JudgedFlags {
	if t.Extension == nil || t.extending() {
		return c.Judged
	}
	return c.Judged.After(t.Extension.Before.JudgedFlags)
}

// flagNotes tell the next round of the flags that remain.
func (c *candidate) flagNotes() (notes []task.Finding) {
	for _, f := range c.Judged.Remaining(c.ownProof().Flags) {
		notes = append(notes, f.Note())
	}
	return notes
}

// proofEvidence opens the land gate's question.
func (t *taskRun) proofEvidence(c *candidate) []string {
	r := task.Result{NoChange: c.Commit == t.spec.Base}
	r.SetProof(t.proofReport(c), t.judgedFlags(c))
	flags := r.FlagLines()
	if shown := 3; len(flags) > shown { // the evidence is cut to one screen
		flags = append(flags[:shown], "and "+task.Count(len(flags)-shown, "other"))
	}
	return slices.Concat(prefixed("proof: ", r.ProofLines()), prefixed("flag: ", flags))
}

// wanted is the request that the candidate must not leave undone, or "" where an idle
// change needs nobody's leave: it was delivered before, a person handed it in, it answers feedback, or it was real
// work until its target came to have the same.
func (t *taskRun) wanted(c *candidate, scope checkScope) string {
	byPerson := slices.ContainsFunc(t.ByPerson, func(e task.PersonEdit) bool { return e.Round == c.Round })
	wasReal := scope == allPackages && c.Checks != nil && c.Checks.Green() && !c.Checks.IsPartial() &&
		!slices.ContainsFunc(c.Checks.Grants, func(g task.Grant) bool { return g.NoWork })
	if c.Inherited || t.Extension.Work() != "" || byPerson || wasReal || t.spec.Feedback() != nil {
		return ""
	}
	return task.Clip(t.brief(task.Worker, c.Round).Task, task.MaxEvidence)
}
