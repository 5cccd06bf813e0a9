package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/task"
)

// maxDrafts is how often a model words a commit message before a person is asked.
const maxDrafts = 2

// delivery is how far verified work has come on its way out.
type delivery struct {
	// Rebases counts its moves to its target's tip.
	Rebases int `json:"rebases,omitempty"`
	// Unchecked is only read, from carried state. The candidate has it now.
	Unchecked bool `json:"unchecked,omitempty"`

	// Final is the commit that has passed the hooks and is signed.
	Final activities.FinalizeResult `json:"final,omitzero"`
	// Refusal is the hook that a person is asked about, in the first question after Asked.
	Refusal *task.HookRefusal `json:"refusal,omitempty"`
	Asked   int               `json:"asked,omitempty"`
	// Waived are the hooks that a person has let it go on without, and Message is the
	// commit message that they gave.
	Waived  []string `json:"waived,omitempty"`
	Message string   `json:"message,omitempty"`
	// Draft is a model's commit message, and Drafts counts those.
	Draft  string `json:"draft,omitempty"`
	Drafts int    `json:"drafts,omitempty"`
}

// deliver hands over the very files that the checks and the judges saw. When it
// returns with no result, the pipeline is entered again.
func (t *taskRun) deliver(ctx workflow.Context) error {
	c := t.Verified
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.Unchecked:
		return t.recheckOnTip(ctx, c)
	case t.Delivery.Refusal != nil:
		t.settleRefusal(ctx, c)
		return nil
	case t.spec.Feedback() != nil:
		return t.push(ctx, c)
	}
	if e := t.Extension; e != nil && e.Whole && c.Commit != e.Tip {
		t.status.setBranch(ctx, e.Spare)
	}
	doing := "delivering " + t.status.Branch
	t.status.begin(ctx, task.Reviewer, c.Round, doing)
	result := t.result(c)
	// A cancellation would leave it open whether the branch has moved.
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	delivered, err := perform(disconnected, t.run, doing, activities.Deliver, t.deliverInput(c, result))
	switch {
	case err != nil:
		return err
	case !t.extending():
		t.status.setCommit(c.Commit)
	case delivered.Moved:
		return t.followTarget(ctx, c, t.status.Branch+" has moved")
	case delivered.Blocked != "":
		return needsPerson{task.Question{
			Topic: task.TopicFault, Why: "the verified amendment cannot go on " + t.status.Branch, Evidence: delivered.Blocked,
			Options: []task.Action{task.Approve, task.Abandon},
		}}
	}
	if delivered.NeedsFinalize {
		return t.finalize(ctx, c)
	}
	result = t.addToBranch(c, result, delivered.Stat)
	switch {
	case t.spec.Into == "":
		t.status.setResult(result)
	case !c.Unchecked:
		return t.land(ctx, c, result)
	}
	return nil
}

func (t *taskRun) deliverInput(c *candidate, result *task.Result) activities.DeliverInput {
	in := activities.DeliverInput{
		Scope: t.workspace.scope(), Commit: c.Commit, Receipt: result.Receipt, Branch: t.status.Branch,
		Outbound: c.Commit != t.Delivery.Final.Commit && (t.spec.Into != "" || t.spec.PullRequest != nil),
	}
	if e := t.Extension; e != nil && t.status.Branch != e.Spare {
		in.Extends, in.Fork = e.Tip, t.status.Base
		if e.Whole {
			in.Receipt = "" // the commit has its own, or is a person's
		}
	}
	if t.inProject() && !t.spec.NoChecks {
		in.Project, in.Added = t.spec.Project, task.Additions(t.spec.ID, t.spec.Suite, t.Allowed)
	}
	return in
}

// addToBranch returns the result of all that the branch has, once it has the candidate. An
// amendment that is to land takes the rest of its branch along.
func (t *taskRun) addToBranch(c *candidate, own *task.Result, whole task.DiffStat) *task.Result {
	e := t.Extension
	if c.Inherited {
		return own
	}
	if e != nil && e.Whole {
		return new(own.After(e.Before, "To land it"))
	}
	number := t.status.amendmentDelivered(t.spec.Base, c.Commit, own)
	if e == nil {
		return own
	}
	result := own.After(e.Before, fmt.Sprintf("Amendment %d", number))
	result.Stat, result.Proof = whole, new(own.Proof.Plus(e.Before.ProofReport().Proof))
	t.status.setCommit(c.Commit)
	e.Tip, e.Before, e.Whole = c.Commit, result, true
	t.spec.Base, t.Baseline, t.Allowed = t.status.Base, nil, result.Exceptions
	t.Granted = slices.Concat(t.Granted, result.Granted())
	c.Inherited, c.Unchecked, c.Snapshot.Stat = true, t.spec.Into != "", whole
	t.status.setPrevious(&task.Delivered{Branch: t.status.Branch, Base: t.spec.Base, Commit: c.Commit, Result: result})
	t.Work.ForgetCheckpoints()
	return &result
}

// inheritedResult is that of an earlier run's work, with the checks that it has passed since.
func (t *taskRun) inheritedResult(c *candidate) *task.Result {
	r := t.Extension.Before
	gain := r.ProofReport().Since(r.Checks.ProofReport)
	r.Checks, r.Sandbox, r.Stat = *c.Checks, c.Checks.Sandbox, c.Snapshot.Stat
	r.SetProof(c.Checks.ProofReport.With(gain), r.JudgedFlags)
	r.Landed, r.Tip, r.Unlanded = "", "", ""
	if c.Commit != t.Extension.Tip {
		r.Receipt = task.WriteReceipt(t.spec.ID, slices.Concat(r.Facts(c.Commit, t.spec.Base), t.Extension.Facts(), t.Delivery.Final.Facts))
	}
	return &r
}

func (t *taskRun) result(c *candidate) *task.Result {
	if c.Inherited {
		return t.inheritedResult(c)
	}
	return t.resultAt(c, c.Commit, t.spec.Base)
}

// resultAt is that of a commit on base which has the candidate's files.
func (t *taskRun) resultAt(c *candidate, commit, base task.Commit) *task.Result {
	var notes []task.Finding
	facts := t.Extension.Facts()
	if t.spec.Amends != nil {
		facts = append(facts, task.Fact{Label: "Amendment", Text: task.OneLine(t.spec.Text)})
	}
	if t.isQuick() || t.aheadOfPlan() {
		facts = append(facts, task.Fact{Label: "Pipeline", Text: "quick, with no plan and no work validator"})
	}
	if final := t.Delivery.Final; c.Commit == final.Commit {
		notes, facts = slices.Clone(final.Notes), append(facts, final.Facts...)
	}
	for _, message := range t.user.Guidance[c.Guidance:] {
		notes = append(notes, task.Finding{Where: "guidance", Problem: "This came after the review had begun, and may not have been followed: " + message, Severity: task.Note})
	}
	r := &task.Result{
		Summary:    task.Summarise(c.Submission, t.Work.History()),
		Caveats:    task.Caveats(c.Submission, t.Work.History()),
		Stat:       c.Snapshot.Stat,
		NoChange:   commit == base,
		Checks:     *c.Checks,
		Sandbox:    c.Checks.Sandbox,
		Exceptions: t.allowed(),
		ByPerson:   t.ByPerson,
		Notes:      task.CapFindings(slices.Concat(notes, t.Work.Notes, t.Plan.Notes, t.Research.Notes)),
		Approvals:  slices.Concat(t.Research.Approvals, t.Plan.Approvals, t.Work.Approvals),
	}
	if commit != c.Commit {
		r.Checks.Commit = commit
	}
	r.SetProof(t.proofReport(c), t.judgedFlags(c))
	// The summary may describe those edits, which the commit lacks.
	if files := t.submoduleEdits(); len(files) > 0 {
		r.Summary += "\nEdits inside submodules were not delivered: " + task.ListFiles(files)
	}
	r.Receipt = task.WriteReceipt(t.spec.ID, append(r.Facts(commit, base), facts...))
	return r
}

// sendBack rejects verified work, as any critic would.
func (t *taskRun) sendBack(ctx workflow.Context, c *candidate, r *rejection) {
	t.unverify()
	t.Delivery.Draft, t.Delivery.Drafts = "", 0
	t.loops.reject(ctx, c, r)
}

func (t *taskRun) unverify() {
	t.Work.Passed, t.Verified = nil, nil
	t.status.setCommit("")
}

// finalize takes the commit through the repository's hooks and has it signed. The
// commit that comes of it has the same files, and is delivered in its place.
func (t *taskRun) finalize(ctx workflow.Context, c *candidate) error {
	const doing = "running the commit hooks and signing"
	t.status.begin(ctx, task.Reviewer, c.Round, doing)
	final, err := perform(ctx, t.run, doing, activities.Finalize, activities.FinalizeInput{
		Scope: t.workspace.scope(), Commit: c.Commit, Setup: t.Allowed.Setup, Task: task.Clip(t.spec.Text, task.MaxSummary),
		Message: cmp.Or(t.Delivery.Message, t.Delivery.Draft), Waived: t.Delivery.Waived, Project: t.spec.Project, Lands: t.spec.Into != "",
	})
	switch refusal := final.Refusal; {
	case err != nil:
		return err
	case final.Unsigned != "":
		why := fmt.Sprintf("the verified work is on %s, but cannot be signed without you", t.status.Branch)
		if t.extending() {
			why = "the verified amendment cannot be signed without you"
		}
		return needsPerson{task.Question{
			Topic: task.TopicFault, Why: why,
			Evidence: "Unlock the key, so that git commit -S asks for nothing, and approve.\n\n" + final.Unsigned,
			Options:  []task.Action{task.Approve, task.Abandon},
		}}
	case refusal == nil:
		t.Delivery.Final, c.Commit, c.Checks.Commit = final, final.Commit, final.Commit
	case refusal.WorkerCanFix():
		t.rejectByHook(ctx, c, *refusal)
	case refusal.Hook == task.CommitMsg && !refusal.OnBase && t.Delivery.Message == "" && t.Delivery.Drafts < maxDrafts:
		return t.draftMessage(ctx, c, *refusal)
	default:
		return t.askAboutHook(*refusal)
	}
	return nil
}

// draftMessage has the researcher, whose edits are discarded, word the commit message. That
// is no round, and the work is not judged again.
func (t *taskRun) draftMessage(ctx workflow.Context, c *candidate, refusal task.HookRefusal) error {
	brief := task.Brief{Role: task.Researcher, Task: refusal.MessageRequest(), Supports: t.spec.Text, Round: t.Delivery.Drafts + 1, Guidance: t.user.Guidance}
	answer, err := runStage(ctx, t.run, activities.Produce, brief, c.Commit)
	// The ladder is not for an agent that fails here: the work needs nothing more.
	if _, failed := errors.AsType[stuck](err); err != nil && !failed {
		return err
	}
	t.Delivery.Draft = task.MessageIn(answer.Submission)
	t.Delivery.Drafts++
	if t.Delivery.Draft == "" {
		return t.askAboutHook(refusal)
	}
	return nil
}

func (t *taskRun) askAboutHook(refusal task.HookRefusal) error {
	t.Delivery.Refusal, t.Delivery.Asked, t.Delivery.Draft = &refusal, t.user.Questions, ""
	return needsPerson{refusal.Question(t.status.Branch)}
}

func (t *taskRun) rejectByHook(ctx workflow.Context, c *candidate, refusal task.HookRefusal) {
	t.sendBack(ctx, c, &rejection{by: task.ByHook, summary: "the " + refusal.Hook + " hook failed", findings: refusal.Findings()})
}

// settleRefusal carries out what a person answered about a hook. An instruction has
// reached the agents as guidance.
func (t *taskRun) settleRefusal(ctx workflow.Context, c *candidate) {
	refusal, answer := *t.Delivery.Refusal, t.status.Answered
	t.Delivery.Refusal = nil
	switch {
	case answer == nil || answer.Question <= t.Delivery.Asked:
	case answer.Action == task.Approve:
		t.Delivery.Waived = append(slices.Clone(t.Delivery.Waived), refusal.Hook)
	case refusal.Hook == task.CommitMsg:
		t.Delivery.Message, c.Guidance = answer.Message, len(t.user.Guidance)
	default:
		t.rejectByHook(ctx, c, refusal)
	}
}
