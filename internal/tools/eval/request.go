package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/record/format"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/notify"
)

// Request is an evaluation as a user states it.
type Request struct {
	// Dir, Env, Agent, Pipeline and Checks are as in a preflight.Request.
	Dir      string
	Env      []string
	Agent    string
	Pipeline string
	Checks   []string
	// Commits names those to replay. Without any, Count are picked.
	Commits []string
	Count   int
	// BudgetUSD and BudgetTokens cap the whole evaluation, and TaskBudgetUSD each
	// arm on each commit. Zero means the default.
	BudgetUSD, TaskBudgetUSD float64
	BudgetTokens             int64
	// DryRun lets the plan do without an agent.
	DryRun bool
}

// NewPlan fills in all that the request leaves open, and says what it chose. It changes
// nothing. The caller adds the plan's Pipeline and Progress.
func NewPlan(ctx context.Context, req Request) (plan Plan, err error) {
	// The first two would tell an agent where the fix is. No trial's repository has a
	// store to fill Git LFS files from.
	env := proc.Env(req.Env).Without("PWD", "OLDPWD").With("GIT_LFS_SKIP_SMUDGE=1")
	d := &preflight.Draft{Request: preflight.Request{Env: env, Agent: req.Agent, Pipeline: req.Pipeline, Checks: req.Checks, BudgetUSD: req.TaskBudgetUSD}}
	d.Repo, err = git.Open(ctx, req.Dir, env)
	if err != nil {
		return plan, err
	}
	cfg, err := config.Load(env, d.Repo.Root())
	if err != nil {
		return plan, err
	}
	d.Spec.Copy, d.Spec.Protect = cfg.Copy, cfg.Protect
	d.Spec.Suite, err = d.Request.Suite(cfg.Rules().Suite)
	_, errFormat := format.Current.Check(cfg.Home.State)
	if err := cmp.Or(err, errFormat, d.ChoosePipeline(cfg), d.Repo.CheckCopy(cfg.Copy), d.SetLimits(cfg.Limits), preflight.CheckCaps(req.BudgetUSD, req.BudgetTokens)); err != nil {
		return plan, err
	}
	for _, name := range req.Commits {
		commit, err := d.Repo.Resolve(ctx, name)
		if err != nil || name == "" {
			return plan, cmp.Or(err, errors.New("a commit's name is empty; give it a value or leave it out"))
		}
		plan.Commits = append(plan.Commits, commit)
	}
	plan.Count = cmp.Or(len(plan.Commits), req.Count)
	plan.Budget, err = totalBudget(req, d.Spec.Limits, plan.Count)
	if err != nil {
		return plan, err
	}
	if err := assignOneAgent(ctx, d, req, cfg); err != nil {
		return plan, err
	}
	d.DescribePipeline()
	if err := hideFixes(ctx, d, cfg.Home); err != nil {
		return plan, err
	}
	plan.Repo, plan.Spec, plan.Launch, plan.Notices = d.Repo, d.Spec, d.Launch, d.Notices
	plan.Complete = func(tree check.Tree) (task.Suite, error) {
		return preflight.CompleteSuite(d.Spec.Suite, tree, d.Request)
	}
	plan.Dir, err = resultsDir(d, cfg.Home)
	return plan, err
}

// totalBudget is by default all that the commits could cost, as far as a project may spend.
func totalBudget(req Request, limits task.Limits, commits int) (task.Budget, error) {
	arm := allowance(limits.Budget())
	one := task.Budget{USD: 2 * arm.USD, Tokens: 2 * arm.Tokens}
	total := task.Budget{
		USD:    cmp.Or(req.BudgetUSD, min(one.USD*float64(commits), limits.ProjectBudgetUSD)),
		Tokens: cmp.Or(req.BudgetTokens, one.Tokens*int64(commits)),
	}
	switch {
	case total.Tokens < one.Tokens:
		return total, fmt.Errorf("one commit may use %d tokens: twice limits.budget_tokens, and a tenth more; raise --budget-tokens, or lower that limit", one.Tokens)
	case !covers(total, one):
		return total, fmt.Errorf("one commit may cost $%.2f: $%.2f for each arm, and a tenth more; raise --budget from $%.2f, or lower --task-budget",
			one.USD, limits.BudgetUSD, total.USD)
	default:
		return total, nil
	}
}

// assignOneAgent gives every role and reviewer the worker's agent, with no other to stand in for it,
// so that the arms differ in nothing but the pipeline.
func assignOneAgent(ctx context.Context, d *preflight.Draft, req Request, cfg config.Config) error {
	for name, definition := range cfg.Agents {
		definition.Stronger, definition.Fallback = "", ""
		cfg.Agents[name] = definition
	}
	for i := range cfg.Reviewers {
		cfg.Reviewers[i].Agent = ""
	}
	cfg.Notify = notify.Target{}
	roles, err := cfg.RoleAgents(task.AgentName(req.Agent), d.Detector(ctx, cfg))
	if err == nil {
		d.Request.Agent = string(roles[task.Worker])
		err = d.AssignAgents(ctx, cfg)
	}
	if err == nil || !req.DryRun || req.Agent != "" {
		return err
	}
	d.Notice("Without --dry-run this would stop here: %v", err)
	d.Spec.Agents, d.Spec.Pipeline.Reviewers = nil, cfg.Reviewers
	d.Launch, err = preflight.NewLaunch(d.Spec, cfg, d.Request.Env)
	return err
}

// hideFixes hides every place that is known to hold the fixes or an arm's work.
func hideFixes(ctx context.Context, d *preflight.Draft, home config.Home) error {
	if d.Launch.Sandbox.Mode == sandbox.None {
		d.Notice("With no sandbox, an agent that goes looking can read the fixes in your repository.")
	}
	checkouts, err := d.Repo.Checkouts(ctx)
	d.Launch.Sandbox.Hide = slices.Concat(d.Launch.Sandbox.Hide, checkouts, []string{d.Repo.Root(), d.Repo.CommonDir(), home.State})
	return err
}

// resultsDir is named after all that a result depends on, so that the same command
// resumes, and results that cannot be compared never mix.
func resultsDir(d *preflight.Draft, home config.Home) (string, error) {
	spec := d.Spec
	inputs := []any{spec.Suite, spec.Copy, spec.Protect, limitsOfResults(spec.Limits), d.Launch.Agents}
	// The default adds nothing, so that results from before there was a choice are found.
	if p := spec.Pipeline; p.Name != task.PipelineFull || len(p.Reviewers) > 0 {
		inputs = append(inputs, p.Name, p.Reviewers)
	}
	terms, err := json.Marshal(inputs)
	const length = 12
	return filepath.Join(home.State, "evals", task.Digest(string(d.Repo.ID()), string(terms))[:length]), err
}

// limitsOfResults are those that a result depends on. The proof's add nothing at their defaults,
// so that what was paid for before they existed is found.
func limitsOfResults(l task.Limits) any {
	l.ProjectBudgetUSD, l.Parallel, l.ParallelChecks, l.TakeoverAfter = 0, 0, 0, 0
	// A field that is left nil hides the one of its name in Limits.
	terms := struct {
		task.Limits
		Mutants        any `json:"mutants,omitempty"`
		ProofTimeout   any `json:"proof_timeout,omitempty"`
		WatchTries     any `json:"watch_tries,omitempty"`
		WatchBudgetUSD any `json:"watch_budget_usd,omitempty"`
		DailyBudgetUSD any `json:"daily_budget_usd,omitempty"`
	}{Limits: l}
	if usual := task.DefaultLimits(); l.Mutants != usual.Mutants || l.ProofTimeout != usual.ProofTimeout {
		terms.Mutants, terms.ProofTimeout = l.Mutants, l.ProofTimeout
	}
	return terms
}
