package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// Ended is a task that has ended, as its record and its last run have it.
type Ended struct {
	Origin record.Origin
	// Spec is that of the last run, whose base and checks may differ from the Origin's.
	Spec task.Spec
	// Status has the Results of a project's tasks too.
	Status task.Status
	// Extension is the last run's.
	Extension *task.Extension
	// Said is what the user told the last run.
	Said []string
}

// FollowUp is a request to take up an ended task that has been found fit to start. Of the
// Request it takes Text, Attachments, Env, Base, Into, Agent and the caps.
type FollowUp struct {
	Draft
	task.FollowUp
	// Needless says that a landing has nothing to do, and why.
	Needless string

	ended Ended
	store record.Store
	cfg   config.Config
	// create means that the Branch has to exist before the work is done.
	create bool
}

// NewFollowUp is NewDraft for a follow-up. It moves no branch, and its errors are InputErrors.
func NewFollowUp(ctx context.Context, kind task.FollowUpKind, req Request, ended Ended, store record.Store) (*FollowUp, error) {
	f := &FollowUp{
		Draft:    Draft{Request: req, Spec: ended.Spec, Remote: git.Remote(ended.Origin.Remote)},
		FollowUp: task.FollowUp{Kind: kind, At: time.Now(), Runs: store.Task(ended.Spec.ID).LastRun()},
		ended:    ended, store: store,
	}
	if err := f.fill(ctx); err != nil {
		return nil, Refuse("%s is unchanged: %w", f.ID(), err)
	}
	return f, nil
}

func (f *FollowUp) fill(ctx context.Context) (err error) {
	req := &f.Request
	if req.Feedback != nil {
		if err := req.Feedback.Check(); err != nil {
			return err
		}
		req.Text = req.Feedback.Request()
	}
	if err := cmp.Or(f.Kind.Check(f.ended.Status), f.Kind.CheckMessage(req.Text), CheckCaps(req.BudgetUSD, req.BudgetTokens)); err != nil {
		return err
	}
	if err := f.checkDelegated(); err != nil {
		return err
	}
	f.Repo, err = git.Open(ctx, f.ended.Origin.RepoPath, req.Env)
	if err != nil {
		return fmt.Errorf("its repository was in %s: %w", f.ended.Origin.RepoPath, err)
	}
	f.cfg, err = f.loadFollowUpConfig()
	if err != nil {
		return err
	}
	if err := f.maskSecrets(ctx, f.cfg); err != nil {
		return err
	}
	f.Message = strings.TrimSpace(req.Text)
	f.Spec.Suite.KnownFailures = f.cfg.KnownFailures        // the owner's word as it stands now
	if limits := &f.Spec.Limits; limits.ProofTimeout == 0 { // it began before there were mutants
		limits.Mutants, limits.ProofTimeout = f.cfg.Limits.Mutants, f.cfg.Limits.ProofTimeout
	}
	switch f.Kind {
	case task.Retry:
		err = f.retry(ctx)
	case task.Amend:
		err = f.amend(ctx)
	case task.Land:
		err = f.land(ctx)
	}
	if err != nil || f.Needless != "" {
		return err
	}
	if f.Kind != task.Retry {
		f.Spec.Unseen = nil
		f.Spec.Snapshot, err = f.snapshotUnder(ctx, f.Spec.Base)
	}
	if err := cmp.Or(err, f.Repo.CheckCopy(f.Spec.Copy)); err != nil {
		return err
	}
	if req.Agent != "" {
		f.cfg.Reviewers = f.Spec.Pipeline.Reviewers
		return f.AssignAgents(ctx, f.cfg)
	}
	err = f.readyAgents(f.cfg)
	if f.Kind == task.Land && f.Launch.Agents != nil { // Most landings need no agent.
		f.Spec.Notify, f.Notices = !f.Launch.Notify.IsZero(), slices.DeleteFunc(f.Notices, func(n string) bool { return strings.HasPrefix(n, "Agent ") })
		return nil
	}
	if err != nil && f.Launch.Agents != nil {
		return fmt.Errorf("%w; or name another agent with --agent", err)
	}
	return err
}

func (f *FollowUp) retry(ctx context.Context) (err error) {
	status := f.ended.Status
	f.Budget = task.Answer{BudgetUSD: f.Request.BudgetUSD, BudgetTokens: f.Request.BudgetTokens}.Extended(status.Budget)
	if f.Budget.Less(status.Spent).Empty() {
		return fmt.Errorf("it has spent %s of a budget of %s; give a higher cap for the whole with --budget or --budget-tokens", status.Spent, f.Budget)
	}
	if err := f.checkSameBranch(ctx); err != nil {
		return err
	}
	f.Notice("It has spent %s so far, of a budget of %s.", status.Spent, f.Budget)
	if f.Request.Base != "" {
		status.Previous, status.Result = status.Delivered(), nil
		if err := status.CheckMovable(); err != nil {
			return err
		}
		f.Onto, err = f.NewBase(ctx, f.Request.Base)
	}
	if status.Previous == nil && (f.Runs == 0 || f.Spec.Discovery != nil && status.Checkpoint == "") {
		// It failed before any work was done, and belay.yaml is where that is mended.
		f.Spec, _ = f.Spec.WithStated(f.cfg.Rules().Suite)
	}
	return err
}

// NewBase resolves a base that a task is to move to, and makes sure that all who need it have it.
func (d *Draft) NewBase(ctx context.Context, ref string) (task.Commit, error) {
	base, err := d.Repo.Resolve(ctx, ref)
	if err != nil {
		return "", fmt.Errorf("--base: %w", err)
	}
	if pr := d.Spec.PullRequest; pr != nil {
		tip, err := d.remoteTip(ctx, pr.BaseRemote(), pr.Base)
		if err != nil {
			return "", err
		}
		if there, err := d.Repo.Contains(ctx, tip, base); err != nil || !there {
			return "", cmp.Or(err, fmt.Errorf("--base: %s is not on the branch %s of %s, so the pull request would hold more than the task's work; push it first", ref, pr.Base, pr.Repo))
		}
	}
	return base, d.share(ctx, base)
}

func (d *Draft) share(ctx context.Context, base task.Commit) error {
	if d.Remote == "" {
		return nil
	}
	return d.Repo.RemoteClient(d.Remote).Share(ctx, d.ID(), "base", base)
}

// begin makes the spec that of a quick task on top of the work that was delivered.
func (f *FollowUp) begin(work *task.Delivered) {
	first, spec := f.ended.Origin.Spec, &f.Spec
	spec.Pipeline = task.NewPipeline(task.PipelineQuick, spec.Pipeline.Reviewers)
	spec.Into, spec.PullRequest = first.Into, first.PullRequest
	spec.Attachments = task.KeptAttachments(f.ended.Status.Attachments, f.ended.Status.Amendments)
	if work.Result.Landed != "" && work.Result.Landed != work.Branch {
		spec.Into, spec.PullRequest = work.Result.Landed, nil
	}
	limit := task.Answer{BudgetUSD: f.Request.BudgetUSD, BudgetTokens: f.Request.BudgetTokens}.Extended(first.Limits.Budget())
	spec.Limits.BudgetUSD, spec.Limits.BudgetTokens = limit.USD, limit.Tokens
	f.Budget = limit.Beyond(f.ended.Status.Spent)
}

func (f *FollowUp) amend(ctx context.Context) error {
	status, work := f.ended.Status, f.ended.Status.Delivered()
	f.begin(work)
	if err := f.attachToAmendment(); err != nil {
		return err
	}
	background, err := f.background(work)
	if err != nil {
		return err
	}
	f.Spec.Amends, f.Spec.GuidanceAfter = background, status.Seq()
	if f.Request.Feedback != nil {
		return f.takeFeedback(ctx, work)
	}
	if status.IsProject {
		return f.amendProject(ctx, work)
	}
	f.Spec.Text = f.Message
	if f.Spec.Project != "" && task.IsOwnBranch(f.Spec.Into) && f.isRetired(ctx, f.Spec.Into) {
		f.Spec.Into = ""
	}
	f.Spec.Suite, _ = check.Planned(f.Spec.Suite, work.Result.Exceptions)
	if err := f.chooseStart(ctx, work); err != nil {
		return err
	}
	f.Notice("It may spend %s, beside the %s so far.", f.Spec.Limits.Budget(), status.Spent)
	return errors.Join(f.followRules(ctx, f.ended.Spec.Base), f.share(ctx, f.Spec.Base))
}

func (f *FollowUp) background(work *task.Delivered) (*task.Background, error) {
	const maxSaid = 20
	plan, err := f.store.Task(f.ID()).Plan()
	b := &task.Background{Task: f.ended.Origin.Spec.Text, Plan: plan, Summary: work.Result.Summary, Excused: work.Result.Exceptions.KnownFailures}
	if r := f.ended.Status.Rescoped; r != nil && r.Of == 0 {
		b.Task = r.Task
	}
	if earlier := f.ended.Spec.Amends; earlier != nil {
		b.Said = earlier.Said
		if !strings.HasPrefix(b.Summary, earlier.Summary) { // the result of a new branch has only its own
			b.Summary = task.ClipMiddle(earlier.Summary+"\n"+b.Summary, task.MaxDocument)
		}
	}
	for _, said := range f.ended.Said {
		b.Said = task.Last(append(slices.Clip(b.Said), task.Clip(said, task.MaxEvidence)), maxSaid)
	}
	b.Earlier = slices.DeleteFunc(slices.Clone(f.ended.Status.Amendments), func(a task.Amendment) bool { return a.Commit == "" || a.FromFeedback })
	return b, err
}

// amendProject readies the project for one more task, which lands as the others did.
func (f *FollowUp) amendProject(ctx context.Context, work *task.Delivered) error {
	status, first := f.ended.Status, f.ended.Origin.Spec
	id := project.AmendmentID(f.ID(), status.NextAmendment())
	taken, err := f.Repo.WithBranch(ctx, []task.ID{id})
	if _, missing := f.store.Task(id).Origin(); err != nil || taken != nil || missing == nil {
		return cmp.Or(err, fmt.Errorf("its amendment would be the task %s, and that id is taken; start a task with belay run --into %s", id, work.Branch))
	}
	var done []string
	for _, member := range status.Tasks {
		if member.State == task.Done && member.Result != nil {
			done = append(done, fmt.Sprintf("%s: %s. %s", member.ID, member.Title, task.FirstLine(member.Result.Summary)))
		}
	}
	f.Spec.Amends.Summary = task.ClipMiddle(strings.Join(done, "\n"), task.MaxDocument)
	f.Spec.ID, f.Spec.Text, f.Spec.Project, f.Spec.ProjectSpec = first.ID, first.Text, "", first.ProjectSpec
	f.Spec.Pipeline.Name = cmp.Or(first.Pipeline.Name, task.PipelineFull)
	f.Branch, f.Fork = work.Branch, work.Base
	f.Notice("The amendment runs as the task %s. It may spend %s, beside the %s so far.", id, f.Spec.Limits.Budget(), status.Spent)
	if target := cmp.Or(work.Result.Landed, work.Branch); !task.IsOwnBranch(target) {
		f.Branch, f.Spec.Into = target, target
		_, err := f.targetTip(ctx, f.Branch)
		return err
	}
	f.Spec.Into = ""
	if err := f.chooseStart(ctx, work); err != nil {
		return err
	}
	f.Spec.Into = f.Branch
	if f.Extension != nil {
		f.Spec.Base, f.Extension = f.ended.Spec.Base, nil // its tasks start from the tip by themselves
		return nil
	}
	f.create = true
	return f.followRules(ctx, f.ended.Spec.Base)
}

// Reserve creates the new branch of a project whose old one is merged, since its task lands there.
func (f *FollowUp) Reserve(ctx context.Context) error {
	switch {
	case !f.create:
		return nil
	case f.Remote != "":
		return f.Repo.RemoteClient(f.Remote).Land(ctx, f.Branch, "", f.Spec.Base)
	default:
		return f.Repo.Advance(ctx, f.Branch, "", f.Spec.Base)
	}
}

// followRules holds the work to the belay.yaml of its base, where that has changed since was.
func (f *FollowUp) followRules(ctx context.Context, was task.Commit) error {
	var rules [2]task.TargetRules
	for i, commit := range []task.Commit{was, f.Spec.Base} {
		content, err := f.Repo.ReadSettings(ctx, commit, config.RepoFile)
		if err == nil && content != nil {
			rules[i].File, err = config.ReadRules(f.Request.Env, commit.Short()+":"+config.RepoFile, content)
		}
		if err != nil && commit != was {
			return err
		}
	}
	own := task.Verification{Rules: task.Rules{Suite: f.Spec.Suite, Protect: f.Spec.Protect}, Overruled: f.Spec.Overruled, NoChecks: f.Spec.NoChecks}
	if !rules[0].File.Equal(rules[1].File) {
		now := own.On(rules[0], rules[1])
		f.Spec.Suite, f.Spec.Protect = now.Suite, now.Protect
	}
	return nil
}

func (f *FollowUp) land(ctx context.Context) error {
	status, work := f.ended.Status, f.ended.Status.Delivered()
	f.begin(work)
	into := cmp.Or(f.Request.Into, f.Spec.Into)
	if into == "" || into == f.ID().Branch() && f.Request.Into == "" {
		into = f.startBranch(ctx)
	}
	if into == "" {
		return errors.New("it did not start from a branch; name the one to land on with --into")
	}
	target, err := f.targetTip(ctx, into)
	if err != nil {
		return err
	}
	if into == work.Branch {
		f.Needless = fmt.Sprintf("The work of %s is on %s already.", f.ID(), into)
		return nil
	}
	branch, err := f.inspect(ctx, work)
	if err != nil {
		return err
	}
	merged, err := f.isOn(ctx, target, work, branch.tip)
	switch {
	case err != nil:
		return err
	case merged, branch.tip == work.Base:
		return f.landed(ctx, work, into, target)
	case branch.tip == "":
		return f.deleted(ctx, work)
	}
	if err := cmp.Or(f.checkFollowed(ctx, work, branch.tip), f.checkSnapshotLanded(ctx, into, target, branch.tip)); err != nil {
		return err
	}
	f.Spec.Into, f.Spec.PullRequest = into, nil
	if err := f.extend(ctx, work, branch, target); err != nil {
		return err
	}
	f.Spec.Base, f.Extension.Whole, f.Extension.Tip = f.Fork, true, branch.tip
	f.Extension.Before.Stat, err = f.Repo.Stat(ctx, f.Fork, branch.tip)
	f.Spec.Approve = slices.DeleteFunc(slices.Clone(f.Spec.Approve), func(gate task.Topic) bool { return gate == task.GatePlan })
	f.Spec.Text, f.Spec.Amends = f.wholeTask(), nil
	if status.IsProject {
		f.asOneTask()
		f.Extension.Before.Summary = fmt.Sprintf("%s landed on %s", task.Count(len(status.Tasks), "task"), into)
	}
	f.Notice("%s lands on %s once the checks pass on the merge. An agent runs only if that conflicts or is red, and may then spend %s.", work.Branch, into, f.Spec.Limits.Budget())
	return errors.Join(err, f.share(ctx, branch.tip))
}

// wholeTask is all that was asked of the branch, for a worker that has to fit it to its target.
func (f *FollowUp) wholeTask() string {
	parts := []string{f.ended.Origin.Spec.Text}
	for _, a := range f.ended.Status.Amendments {
		if a.Commit != "" && !a.FromFeedback {
			parts = append(parts, "The user then asked: "+a.Request)
		}
	}
	return strings.Join(parts, "\n\n")
}

// asOneTask has a project's branch go on as a task's does, with all that its tasks were granted.
func (f *FollowUp) asOneTask() {
	f.Spec.Project, f.Spec.ProjectSpec = f.ID(), nil
	before := &f.Extension.Before
	for _, member := range f.ended.Status.Tasks {
		if r := member.Result; r != nil {
			before.Exceptions = before.Exceptions.Plus(r.Exceptions)
			before.Checks.Grants = append(before.Checks.Grants, r.Checks.Grants...)
			if p := r.Checks.Proposed; p != nil && f.Spec.Suite.Proposed == nil {
				f.Spec.Suite = f.Spec.Suite.With(*p)
			}
			if len(f.Spec.Suite.Checks) == 0 && !f.Spec.NoChecks {
				f.Spec.Suite, _ = check.Planned(f.Spec.Suite, r.Exceptions)
			}
		}
	}
}
