package taskenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/check/hook"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/task"
)

// DeliverInput names the verified commit.
type DeliverInput struct {
	Scope   `json:"scope"`
	Commit  task.Commit `json:"commit"`
	Receipt string      `json:"receipt,omitempty"`
	// Branch is the task's own unless it is set.
	Branch string `json:"branch,omitempty"`
	// Extends, if set, is where the branch stands, and it may only move forward from there.
	// Its own commits begin after Fork.
	Extends task.Commit `json:"extends,omitempty"`
	Fork    task.Commit `json:"fork,omitempty"`
	// Outbound means that the commit is about to land or be pushed, and has not been finalized.
	Outbound bool `json:"outbound,omitempty"`
	// Added is what the task adds to the checks of its Project.
	Project task.ID          `json:"project,omitempty"`
	Added   task.AddedChecks `json:"added,omitzero"`
}

// DeliverResult says whether the repository has hooks or wants signatures, so that
// an outbound commit has to go through Finalize.
type DeliverResult struct {
	NeedsFinalize bool `json:"unfinished,omitempty"`
	// A branch that is extended may have Moved meanwhile, or be Blocked for a reason that only a
	// person can mend. Otherwise Stat is that of all its commits.
	Moved   bool          `json:"moved,omitempty"`
	Blocked string        `json:"blocked,omitempty"`
	Stat    task.DiffStat `json:"stat,omitzero"`
}

// Deliver stores the receipt with the verified commit, and points the task's branch at it.
func (e *Env) Deliver(ctx context.Context, in DeliverInput) (result DeliverResult, err error) {
	in.Branch = cmp.Or(in.Branch, e.Task.Branch())
	if in.Outbound && in.Commit != e.Base {
		hooks, errHooks := e.repo.Hooks(ctx, e.Base)
		signing, errSigning := e.repo.Signing(ctx)
		if err := errors.Join(errHooks, errSigning); err != nil {
			return result, err
		}
		result.NeedsFinalize = len(hooks.Names) > 0 || signing.Wanted()
	}
	if err := e.annotate(ctx, in.Commit, e.secrets.Redact(in.Receipt)); err != nil {
		return result, err
	}
	switch {
	case in.Extends == "":
		err = e.pointBranch(ctx, in.Branch, in.Commit)
	case !result.NeedsFinalize: // or the commit may yet be replaced, which would take force
		result, err = e.extendBranch(ctx, in)
	}
	if err != nil || result.NeedsFinalize {
		return result, err
	}
	if in.Project == "" || len(in.Added.Checks) == 0 {
		return result, nil
	}
	// The project's later landings are held to what the task's plan added.
	saved, err := e.repo.SaveAddedChecks(ctx, in.Project, in.Commit, in.Added)
	if err != nil {
		return result, err
	}
	return result, e.share(ctx, in.Project, git.AddedChecksRefs+"/"+string(in.Added.By), saved)
}

func (e *Env) annotate(ctx context.Context, commit task.Commit, receipt string) error {
	// A task that changed nothing must not overwrite the receipt that its base may have.
	if receipt == "" || commit == e.Base {
		return nil
	}
	if err := e.repo.Annotate(ctx, commit, receipt); err != nil || e.remote == nil {
		return err
	}
	return e.remote.Annotate(ctx, commit, receipt)
}

func (e *Env) pointBranch(ctx context.Context, branch string, commit task.Commit) error {
	if e.remote != nil {
		if err := e.remote.Deliver(ctx, e.Task, branch, commit); err != nil {
			return err
		}
	}
	return e.repo.Deliver(ctx, e.Task, branch, commit)
}

// extendBranch moves the branch as a landing moves a target, so a checkout of it follows.
func (e *Env) extendBranch(ctx context.Context, in DeliverInput) (DeliverResult, error) {
	_, err := e.target(ctx, in.Branch, "")
	var extended bool
	if err == nil {
		extended, err = e.advance(ctx, AdvanceInput{Branch: in.Branch, From: in.Extends, To: in.Commit})
	}
	switch {
	case errors.Is(err, errTargetGone), errors.Is(err, git.ErrLocalChanges):
		return DeliverResult{Blocked: err.Error()}, nil
	case err != nil || !extended:
		return DeliverResult{Moved: true}, err
	}
	stat, err := e.repo.Stat(ctx, in.Fork, in.Commit)
	return DeliverResult{Stat: stat}, err
}

// FinalizeInput asks for a verified commit to be made as the user's git commit would make it.
type FinalizeInput struct {
	Scope  `json:"scope"`
	Commit task.Commit `json:"commit"`
	// Setup is the plan's, which replaces the scope's.
	Setup string `json:"setup,omitempty"`
	// Task is the start of the task's text, which may name a ticket.
	Task string `json:"task"`
	// Message replaces the commit's own.
	Message string `json:"message,omitempty"`
	// Waived are the hooks that may fail, where that is not the work's fault. A waiver
	// holds for all of the Project.
	Waived  []string `json:"waived,omitempty"`
	Project task.ID  `json:"project,omitempty"`
	// Lands means that it is merged here, and not by a pull request.
	Lands bool `json:"lands,omitempty"`
}

// FinalizeResult is a Commit with the same files and parent, or else a Refusal, or
// why it stays Unsigned.
type FinalizeResult struct {
	Commit task.Commit `json:"commit,omitempty"`
	// Facts are for the receipt, and Notes for the result.
	Facts    []task.Fact       `json:"facts,omitempty"`
	Notes    []task.Finding    `json:"notes,omitempty"`
	Refusal  *task.HookRefusal `json:"refusal,omitempty"`
	Unsigned string            `json:"unsigned,omitempty"`
}

// Finalize runs the commit hooks in the sandbox, and then signs outside it.
func (e *Env) Finalize(ctx context.Context, in FinalizeInput) (_ FinalizeResult, err error) {
	// Of a whole branch, every commit would have to pass the hooks and be signed.
	in.Commit, err = e.repo.Squash(ctx, e.Base, in.Commit)
	if err != nil {
		return FinalizeResult{}, err
	}
	message, err := e.repo.Message(ctx, in.Commit)
	if err != nil {
		return FinalizeResult{}, err
	}
	change := hook.Change{
		Branch: e.Task.Branch(), Base: e.Base, Commit: in.Commit,
		Setup: cmp.Or(in.Setup, e.Setup), Message: cmp.Or(in.Message, message), Task: in.Task,
	}
	outcome := hook.Outcome{Message: change.Message}
	err = e.withHooks(ctx, e.Base, func(hooks hook.Runner) (err error) {
		outcome, err = hooks.RunAll(ctx, change, func(name string) (bool, error) { return e.waived(ctx, in, name) })
		return err
	})
	result := FinalizeResult{Facts: outcome.Facts, Notes: outcome.Notes, Refusal: outcome.Refusal}
	if err != nil || result.Refusal != nil {
		return result, err
	}
	signing, err := e.repo.Signing(ctx)
	if err != nil {
		return result, err
	}
	signing.Verify = signing.Verify && in.Lands
	result.Commit, err = e.reword(ctx, in.Commit, outcome.Message, signing)
	if errors.Is(err, git.ErrNotSigned) {
		return FinalizeResult{Unsigned: err.Error()}, nil
	}
	if err != nil {
		return result, err
	}
	if signing.Wanted() {
		result.Facts = append(result.Facts, task.Fact{Label: "Signed", Text: "with the user's key"})
	}
	return result, e.share(ctx, e.Task, "final", result.Commit)
}

// waived reports whether a person has let the task, or its project, do without a hook.
func (e *Env) waived(ctx context.Context, in FinalizeInput, name string) (bool, error) {
	own, mark := slices.Contains(in.Waived, name), "waived-"+name
	switch {
	case in.Project == "":
		return own, nil
	case own:
		return true, e.mark(ctx, in.Project, mark, in.Commit)
	default:
		return e.repo.Marked(ctx, in.Project, mark)
	}
}

func (e *Env) reword(ctx context.Context, commit task.Commit, message string, signing git.Signing) (task.Commit, error) {
	return e.repo.Reword(ctx, commit, git.Rewording{Task: e.Task, Message: e.secrets.Mask(message), Signing: signing, Scratch: e.workDir()})
}

// withHooks lends the checks' clone to the hooks of a base commit, if there are any.
func (e *Env) withHooks(ctx context.Context, base task.Commit, use func(hook.Runner) error) error {
	hooks, err := e.repo.Hooks(ctx, base)
	if err != nil || len(hooks.Names) == 0 {
		return err
	}
	return e.withChecks(ctx, func(_ *Clone, runner check.Runner) error {
		return use(hook.Runner{Hooks: hooks, Repo: e.repo, Checks: runner})
	})
}

// PublishInput asks for the pull request of a task or a project that has its result.
type PublishInput struct {
	Scope  `json:"scope"`
	To     task.PullRequest `json:"to"`
	Status task.Status      `json:"status"`
	// Landed are a project's tasks. Their receipts would not fit in a history.
	Landed []task.ID `json:"landed,omitempty"`
	// Pushed means that the commit is on the branch already, so only an open pull request's description is left to do.
	Pushed bool `json:"pushed,omitempty"`
}

// PublishResult names the pull request. There is none for work that changes nothing.
type PublishResult struct {
	URL string `json:"url,omitempty"`
}

// Publish pushes the verified commit, and opens or updates its one pull request.
func (e *Env) Publish(ctx context.Context, in PublishInput) (PublishResult, error) {
	status := in.Status
	push := func() error { return e.repo.PushBranch(ctx, in.To.Remote, status.Branch, status.Commit) }
	if in.Pushed {
		if open, err := e.isOpen(ctx, in.To, status.Branch); err != nil || !open {
			return PublishResult{URL: status.Result.PullRequest}, err
		}
		push = func() error { return nil }
	}
	// The last landing may have been made on another machine.
	if _, err := e.tip(ctx, status.Branch); err != nil {
		return PublishResult{}, err
	}
	if err := e.addLandedTasks(ctx, &status, in.Landed); err != nil || status.Commit == "" || status.Commit == status.Base {
		return PublishResult{}, err
	}
	client, err := forges.Connect(ctx, e.launch.Env, e.launch.Forges, in.To.Host)
	if err != nil {
		return PublishResult{}, err
	}
	redact := func(text string) string { return e.secrets.Redact(client.Redact(text)) }
	proposal := forge.Proposal{PullRequest: in.To, Branch: status.Branch, Commit: status.Commit, Description: forge.Describe(status, in.To.Issue, redact)}
	url, err := client.Propose(ctx, proposal, push)
	if errors.Is(err, git.ErrRemoteBranchTaken) {
		err = fmt.Errorf("%w; Belay never pushes by force, so rename or delete the branch there", err)
	}
	if err != nil {
		return PublishResult{}, errors.New(redact(err.Error())) // git may quote an address with its password
	}
	return PublishResult{URL: url}, nil
}

// addLandedTasks adds what the records say of a project's tasks. Those may have
// reported out of order, so it also finds the last of their landings.
func (e *Env) addLandedTasks(ctx context.Context, project *task.Status, landed []task.ID) error {
	for _, id := range landed {
		rec := e.home.store.Task(id)
		member, err := rec.Status()
		if err == nil {
			member.Timeline, err = rec.Timeline()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		member.ID = id
		project.Tasks = append(project.Tasks, member)
		if member.Result == nil {
			continue
		}
		later, err := e.repo.Contains(ctx, member.Result.Tip, project.Commit)
		if err != nil {
			return err
		}
		if later {
			project.Commit = member.Result.Tip
		}
	}
	return nil
}
