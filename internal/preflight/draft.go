// Package preflight turns a user's request into a task that is fit to start: it fills in
// the defaults from the repository and the settings, and finds what would fail before
// anything is spent.
package preflight

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/attachment"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// Request is a task or a project as a user states it. Only Dir, Env, and one of
// Text, Issue and Tasks are required.
type Request struct {
	Text string
	// Issue is the number or URL of an issue to take as the text.
	Issue string
	// Tasks make it a project. So does Goal, which has Text divided into tasks.
	Tasks []task.Item
	Goal  bool
	// Attachments are for the agents, of each task if it is a project.
	Attachments []attachment.Source
	// Dir is any folder in the repository.
	Dir string
	// Env is the environment that the task runs with, as os.Environ gives it.
	Env []string

	// ID defaults to a name made from Text.
	ID string
	// Base defaults to the tip of Into if that branch exists, and else to HEAD.
	Base string
	// Dirty starts from a snapshot of the checkout, with its uncommitted and untracked files.
	Dirty bool
	// Into is a branch on which the result also lands.
	Into string
	// PullRequest has the result pushed, and proposed on its forge.
	PullRequest bool
	// Watch has that pull request looked after until it is merged or closed.
	Watch bool
	// Label is the one for which a watcher starts the task. Its base and its belay.yaml are then the forge's.
	Label string
	// Agent takes every role, whatever the configuration says.
	Agent string
	// Pipeline replaces the configured one. In a project, a task's own comes first.
	Pipeline string
	// Checks are commands that replace the configured or detected checks.
	Checks []string
	// NoChecks lets the task run with no checks at all.
	NoChecks bool
	// BudgetUSD and BudgetTokens replace the configured caps unless they are zero.
	BudgetUSD    float64
	BudgetTokens int64
	// Approve names the gates at which the task waits for a person.
	Approve []string
	// Delegated marks the request of a calling agent, which has no person's word. It can only lower
	// the caps, changes nothing by attaching, and amends nothing that lands or is pushed.
	Delegated bool

	// Feedback takes the place of Text in an amendment of a pull request.
	Feedback *task.Feedback
	// Ref names an amendment, or a start that has no ID. A second amendment of that name starts
	// nothing, and a second start with that name and text attaches.
	Ref string
	// After, if set, refuses a follow-up unless the task has had just that many.
	After *int

	// passedOver are the ids for the Issue that turned out to be taken.
	passedOver []task.ID
}

// InputError is a request that was refused before anything started or changed.
type InputError struct {
	Err error
}

func (e *InputError) Error() string { return e.Err.Error() }

func (e *InputError) Unwrap() error { return e.Err }

// Refuse formats an InputError.
func Refuse(format string, args ...any) error {
	return &InputError{Err: fmt.Errorf(format, args...)}
}

// Draft is a request that has been found fit to start. Starting it changes it, so it
// serves one start.
type Draft struct {
	Request Request
	Spec    task.Spec
	Launch  record.Launch
	Repo    *git.Repo
	// Remote is where a shared task is pushed.
	Remote git.Remote
	// Notices say what Belay chose, and what the user may not expect.
	Notices []string

	// files are the request's Attachments, fit to store.
	files []attachment.File
	// secrets are those that maskSecrets has gathered.
	secrets secret.Set
}

// NewDraft fills in all that a request leaves open, and checks all that can be
// checked for free. It changes nothing but to store a snapshot's objects, and its errors are InputErrors.
func NewDraft(ctx context.Context, req Request) (*Draft, error) {
	d := &Draft{Request: req}
	if err := d.fill(ctx); err != nil {
		return nil, &InputError{Err: err}
	}
	return d, nil
}

// ID is the name that the task has or will have.
func (d *Draft) ID() task.ID { return d.Spec.ID }

func (d *Draft) fill(ctx context.Context) (err error) {
	req := &d.Request
	if req.Tasks != nil {
		if err := project.ValidateItems(req.Tasks); err != nil {
			return err
		}
	}
	d.Spec.Approve, err = parseGates(req.Approve)
	if err := cmp.Or(err, req.checkDirty()); err != nil {
		return err
	}
	d.Repo, err = git.Open(ctx, req.Dir, req.Env)
	if err == nil && req.Label != "" {
		err = d.fetchDefaultBranch(ctx)
	}
	if err != nil {
		return err
	}
	d.Spec.Folder, d.Spec.Delegated = folderIn(d.Repo.Root(), req.Dir), req.Delegated
	unseen := inBackground(func() (git.Uncommitted, error) {
		if req.Dirty || req.Label != "" {
			return nil, nil
		}
		return d.Repo.Uncommitted(ctx)
	})
	from := inBackground(func() (string, error) { return d.Repo.BranchNamed(ctx, req.Base), nil })
	cfg, err := d.loadConfig(ctx)
	if err != nil {
		return err
	}
	home, err := d.findForge(ctx, cfg)
	if err == nil && req.Issue != "" {
		err = d.readIssue(ctx, home)
	}
	if err != nil {
		return err
	}
	// The sandbox's trial start is remembered, and need not wait for git.
	go func() { _, _ = cfg.Sandbox.Describe(req.Env) }()
	if err := d.maskSecrets(ctx, cfg); err != nil {
		return err
	}
	if err := d.setTextAndID(); err != nil {
		return err
	}
	if err := d.resolveRemote(ctx, cfg); err != nil {
		return err
	}
	if req.Issue != "" && req.ID == "" {
		if err := d.chooseIssueID(record.Store(cfg.Home.State), home); err != nil {
			return err
		}
	}
	branchName := inBackground(func() (struct{}, error) { return struct{}{}, d.Repo.CheckBranchName(ctx, d.ID().Branch()) })
	err = d.resolve(ctx, cfg, home)
	_, errBranch := branchName()
	if err == nil {
		err = d.addAttachments(nil)
	}
	if named, _ := from(); req.Label == "" {
		d.Spec.From = named
	}
	if task.IsOwnBranch(d.Spec.From) || task.IsOwnBranch(req.Into) || d.hasCallersBase(ctx) {
		d.Spec.Trusted = task.Trusted{} // the base may hold agents' unmerged work
	}
	uncommitted, errStatus := unseen()
	d.noteUnseen(uncommitted.Paths(cfg.Copy))
	return cmp.Or(errBranch, err, errStatus)
}

// inBackground starts a call of git that nothing else depends on, and returns the wait for it.
func inBackground[T any](call func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(call)
	go wait() //nolint:errcheck // the caller gets the same result
	return wait
}

// resolve chooses where the work starts and goes, who does it, and what verifies it.
func (d *Draft) resolve(ctx context.Context, cfg config.Config, home forges.Home) error {
	isProject := d.Request.Tasks != nil || d.Request.Goal
	d.Spec.Copy, d.Spec.Protect = cfg.Copy, cfg.Protect
	if err := d.SetLimits(cfg.Limits); err != nil {
		return err
	}
	if err := d.Repo.CheckCopy(cfg.Copy); err != nil {
		return err
	}
	if err := d.resolveBase(ctx); err != nil {
		return err
	}
	if d.Request.Dirty {
		if err := d.takeSnapshot(ctx, cfg); err != nil {
			return err
		}
	}
	if d.Request.Watch && !d.Request.PullRequest {
		return errors.New("--watch looks after a pull request; add --pr")
	}
	if d.Request.PullRequest {
		if err := d.planPullRequest(ctx, home); err != nil {
			return err
		}
	}
	if d.Request.Into != "" || isProject {
		if err := d.compareCommitted(ctx, &cfg); err != nil {
			return err
		}
	}
	if err := d.ChoosePipeline(cfg); err != nil {
		return err
	}
	if err := d.AssignAgents(ctx, cfg); err != nil {
		return err
	}
	d.DescribePipeline()
	if err := d.ChooseChecks(ctx, cfg); err != nil {
		return err
	}
	d.Spec.Trusted = task.Trust(d.Spec.Base, d.Spec.Suite)
	if !isProject {
		return nil
	}
	return d.makeProject(cfg.Limits)
}

func (d *Draft) setTextAndID() (err error) {
	d.Spec.Text = strings.TrimSpace(d.Request.Text)
	switch {
	case d.Spec.Text == "":
		return errors.New(`the task is empty; say what to do, as in: belay run "Fix the rounding in total()"`)
	case len(d.Spec.Text) > task.MaxText:
		return fmt.Errorf("the task is longer than %d KiB; attach the details with --attach", task.MaxText>>10)
	case d.Request.ID == "":
		d.Spec.ID = task.NewID(d.Spec.Text, idSuffix(d.Request.Ref))
		return nil
	}
	d.Spec.ID, err = task.ParseID(d.Request.ID)
	return err
}

func parseGates(names []string) ([]task.Topic, error) {
	var gates []task.Topic
	for _, name := range names {
		gate := task.Topic(strings.TrimSpace(name))
		if !slices.Contains(task.Gates(), gate) {
			return nil, fmt.Errorf("--approve: there is no gate %q; choose from %s", task.OneLine(name), task.Either(task.Gates()))
		}
		if !slices.Contains(gates, gate) {
			gates = append(gates, gate)
		}
	}
	return gates, nil
}

// SetLimits takes the configured limits, with the request's caps in their place.
func (d *Draft) SetLimits(limits task.Limits) error {
	req := d.Request
	if err := cmp.Or(CheckCaps(req.BudgetUSD, req.BudgetTokens), req.refuseRaise(limits.Budget())); err != nil {
		return err
	}
	limits.BudgetUSD = cmp.Or(req.BudgetUSD, limits.BudgetUSD)
	limits.BudgetTokens = cmp.Or(req.BudgetTokens, limits.BudgetTokens)
	d.Spec.Limits = limits
	return nil
}

// CheckCaps refuses a budget that is no amount. Zero stands for the default.
func CheckCaps(usd float64, tokens int64) error {
	if usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) || tokens < 0 {
		return errors.New("a budget must be a number above zero")
	}
	return nil
}

// Notice adds a line to the Notices.
func (d *Draft) Notice(format string, args ...any) {
	d.Notices = append(d.Notices, fmt.Sprintf(format, args...))
}

// idSuffix is random, unless a ref decides it.
func idSuffix(ref string) string {
	const length = 5
	if ref != "" {
		return task.Digest(ref)[:length]
	}
	return strings.ToLower(rand.Text()[:length])
}
