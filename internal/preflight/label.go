package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// A label's tasks start while nobody is looking, so they take neither their base nor their
// settings from the checkout.

// NewIntake checks a request with a Label as each of its tasks will be checked, and returns
// what its watcher keeps. Its errors are InputErrors.
func NewIntake(ctx context.Context, req Request) (record.IntakeRequest, *Draft, error) {
	const maxLabel = 255
	if label := req.Label; label == "" || label != strings.Join(strings.Fields(label), " ") || len(label) > maxLabel || strings.Contains(label, ",") {
		return record.IntakeRequest{}, nil, Refuse("--label takes the name of one label, without a comma; for another label, run it again")
	}
	req.Text, req.PullRequest, req.Watch = "Resolve an issue", true, true
	d, err := NewDraft(ctx, req)
	if err != nil {
		return record.IntakeRequest{}, nil, err
	}
	pr := d.Spec.PullRequest
	client, err := forges.Connect(ctx, req.Env, d.Launch.Forges, pr.Host)
	if err == nil {
		_, err = client.LabelledIssues(ctx, forge.Repo(pr.Repo), req.Label)
		err = client.Explain("list the issues of "+pr.Repo, err)
	}
	if err != nil {
		return record.IntakeRequest{}, nil, &InputError{Err: err}
	}
	d.Notices = slices.DeleteFunc(d.Notices, func(notice string) bool { return strings.Contains(notice, d.ID().Branch()) })
	// With an event, an issue's text would be that of some earlier time.
	env := slices.DeleteFunc(slices.Clone(req.Env), func(pair string) bool { return strings.HasPrefix(pair, "GITHUB_EVENT_PATH=") })
	return record.IntakeRequest{
		Label: req.Label, Host: pr.Host, Repo: pr.Repo, RepoID: d.Spec.Repo, RepoPath: d.Repo.Root(), Env: env,
		Agent: req.Agent, Pipeline: req.Pipeline, Checks: req.Checks, NoChecks: req.NoChecks, BudgetUSD: req.BudgetUSD, Approve: req.Approve,
	}, d, nil
}

// IntakeTask is the request for one of a label's tasks, but for its Issue.
func IntakeTask(in record.IntakeRequest) Request {
	return Request{
		Label: in.Label, Dir: in.RepoPath, Env: in.Env, PullRequest: true, Watch: true,
		Agent: in.Agent, Pipeline: in.Pipeline, Checks: in.Checks, NoChecks: in.NoChecks, BudgetUSD: in.BudgetUSD, Approve: in.Approve,
	}
}

// fetchDefaultBranch makes the forge's default branch the request's Base. It moves none of the user's refs.
func (d *Draft) fetchDefaultBranch(ctx context.Context) error {
	req := &d.Request
	cfg, err := config.Load(req.Env, "")
	if err != nil {
		return err
	}
	home, err := forges.Find(ctx, req.Env, cfg.Forges, d.Repo)
	if err != nil {
		return err
	}
	remote, err := d.Repo.FindRemote(ctx, home.Remote)
	if err != nil {
		return err
	}
	tip, err := d.Repo.RemoteClient(remote).Tip(ctx, home.DefaultBranch)
	switch {
	case err != nil:
		return fmt.Errorf("cannot fetch %s from %s: %w", home.DefaultBranch, home.Remote, err)
	case tip == "":
		return errors.New("a pull request needs a base; make a first commit and push it")
	}
	req.Base, d.Spec.From, d.Spec.Label = string(tip), home.DefaultBranch, req.Label
	return nil
}

// loadConfig reads the checkout's belay.yaml, or for a label's task that of its base.
func (d *Draft) loadConfig(ctx context.Context) (config.Config, error) {
	req := d.Request
	if req.Label == "" {
		return config.Load(req.Env, d.Repo.Root())
	}
	content, err := d.Repo.ReadSettings(ctx, task.Commit(req.Base), config.RepoFile)
	if err != nil {
		return config.Config{}, err
	}
	return config.LoadCommitted(req.Env, d.Repo.Root(), d.Spec.From+":"+config.RepoFile, content)
}

// loadFollowUpConfig keeps the checkout out of what a watcher adds to a label's task, too.
func (f *FollowUp) loadFollowUpConfig() (config.Config, error) {
	spec := f.ended.Origin.Spec
	if spec.Label == "" || f.Request.Feedback == nil {
		return config.Load(f.Request.Env, f.Repo.Root())
	}
	cfg, err := config.Load(f.Request.Env, "")
	cfg.KnownFailures, cfg.Copy = spec.Suite.KnownFailures, spec.Copy
	return cfg, err
}
