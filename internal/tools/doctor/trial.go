package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// RunChecks runs set-up and checks on HEAD as a task's baseline would, in a temporary clone.
// A check that is red for a reason of its own is no problem: that may be the task.
func RunChecks(ctx context.Context, dir string, env proc.Env) (r Report) {
	repo, err := git.Open(ctx, dir, env)
	if err != nil {
		r.Add("repository", "", err)
		return r
	}
	cfg, err := config.Load(env, repo.Root())
	if err == nil {
		err = repo.CheckCopy(cfg.Copy)
	}
	if err != nil {
		r.Add("settings", "", err)
		return r
	}
	settings, ok := r.sandbox(cfg.Sandbox, env)
	if !ok {
		return r
	}
	d, err := chooseChecks(ctx, repo, cfg, env)
	if err == nil && d.Spec.Base == "" {
		err = errors.New("the repository has no commit to run them on; make one")
	}
	if err != nil {
		r.Add("checks", "", err)
		return r
	}
	if len(d.Spec.Suite.Checks) == 0 && d.Spec.Discovery != nil && d.Spec.Discovery.Tests {
		r.grade("checks", Degraded, strings.Join(d.Notices, "\n"))
	}
	var report task.CheckReport
	var secrets secret.Set
	err = inScratch(env, func(state string) (err error) {
		spec := cloneSpec(d, cfg, settings, state)
		secrets = spec.Secrets(ctx, "")
		report, err = baseline(ctx, spec, d.Spec.Suite)
		return err
	})
	r.results(d.Spec.Suite, report, err)
	for i := range r {
		r[i].Detail = secrets.Mask(r[i].Detail)
	}
	return r
}

// FindSuite returns what a task on HEAD would run if there were no belay.yaml. If that depends on
// what optional checks do there, it calls trying and runs them. They stay optional if it cannot.
func FindSuite(ctx context.Context, repo *git.Repo, env proc.Env, trying func(commands int)) (task.Suite, error) {
	cfg, err := config.Load(env, "")
	if err != nil {
		return task.Suite{}, err
	}
	cfg.Setup, cfg.Checks, cfg.KnownFailures = "", nil, nil
	d, err := chooseChecks(ctx, repo, cfg, env)
	suite := d.Spec.Suite
	if errors.Is(err, errNoChecks) {
		err = nil
	}
	if err != nil || len(suite.Optional) == 0 {
		return suite, err
	}
	if settings, _, err := cfg.Sandbox.Resolve(env); err == nil {
		trying(len(suite.Optional))
		_ = inScratch(env, func(state string) error {
			report, err := baseline(ctx, cloneSpec(d, cfg, settings, state), suite)
			if err == nil {
				suite = suite.AsRun(report)
			}
			return err
		})
	}
	return suite, ctx.Err()
}

// Remembered returns the suite of a task on HEAD, if a researcher proposed a part of it.
func Remembered(ctx context.Context, repo *git.Repo, env proc.Env) (task.Suite, bool) {
	cfg, err := config.Load(env, repo.Root())
	if err != nil {
		return task.Suite{}, false
	}
	d, err := chooseChecks(ctx, repo, cfg, env)
	return d.Spec.Suite, err == nil && d.Spec.Suite.Proposed != nil
}

func cloneSpec(d preflight.Draft, cfg config.Config, settings sandbox.Settings, state string) taskenv.CloneSpec {
	cfg.Sandbox = settings
	return taskenv.Scratch(state).CloneSpec(d.Repo, cfg, d.Request.Env, d.Spec.Base, d.Spec.Suite)
}

// scratchID is the task in whose name doctor runs things.
const scratchID = taskenv.ScratchID

func inScratch(env proc.Env, use func(state string) error) error {
	return taskenv.InScratch(env, "doctor", func(s taskenv.Scratch) error { return use(string(s)) })
}

func baseline(ctx context.Context, spec taskenv.CloneSpec, suite task.Suite) (task.CheckReport, error) {
	clone, err := spec.LockScratch(ctx)
	if err != nil {
		return task.CheckReport{}, err
	}
	defer clone.Unlock()
	if len(suite.Checks) == 0 {
		return task.CheckReport{}, clone.SetUp(ctx, suite.Setup)
	}
	return clone.Runner().Baseline(ctx, suite, spec.Base)
}

func (r *Report) results(suite task.Suite, report task.CheckReport, err error) {
	broken, setupFailed := errors.AsType[*check.SetupError](err)
	switch {
	case setupFailed:
		r.Add("set-up", "", broken)
		report.Refusals = broken.Refusals.Causes()
	case err != nil:
		r.Add("checks", "", err)
	case suite.Setup != "":
		r.Add("set-up", suite.Setup, nil)
	}
	for _, result := range report.Results {
		health := Healthy
		if result.Red() {
			health = Degraded
		}
		r.grade("check "+result.Name, health, strings.TrimPrefix(result.Line(), result.Name+" ")+": "+strings.Join(strings.Fields(result.Run), " "))
	}
	for _, line := range report.Unreached.Lines() {
		r.grade("not run", Degraded, line)
	}
	for _, left := range report.LeftOut {
		r.grade("left out", Healthy, left.Line())
	}
	if len(report.Findings) > 0 {
		r.grade("first failure", Degraded, report.Findings[0].Evidence())
	}
	if len(report.Refusals) > 0 {
		r.grade("refused", Broken, report.Refusals.Explain())
	}
}
