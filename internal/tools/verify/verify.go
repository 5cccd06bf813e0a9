// Package verify judges anyone's change with the checks, the guard and the proof. It needs no
// agent and no service, and writes only to a temporary folder, which it deletes.
package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/taskenv"
)

// Request names a change. Only Dir and Env are required.
type Request struct {
	// Dir is any folder in the repository.
	Dir string
	Env proc.Env
	// Ref defaults to the checkout as it is, and Base to the default branch.
	Ref, Base string
	// Checks are commands that replace the configured or detected checks.
	Checks []string
	// Delegated marks the request of a calling agent, whose Base neither picks the checks nor opens the sandbox.
	Delegated bool
	// WithDiff asks for Result.Diff.
	WithDiff bool
	// Started, if set, hears what is about to run.
	Started func(title string, lines ...string)
}

// verification is one call of Run.
type verification struct {
	Request
	// repo keeps its new objects in scratch.
	repo    *git.Repo
	scratch taskenv.Scratch
	secrets secret.Set
	// notes say what the user may not expect, and flags what could not be verified.
	notes []string
	flags []task.Flag
}

// Run judges a change. A red one is a result; an error means that there is no verdict.
// Neither holds a secret.
func Run(ctx context.Context, req Request) (result Result, err error) {
	repo, err := git.Open(ctx, req.Dir, req.Env)
	if err != nil {
		return result, err
	}
	own, _ := config.Load(req.Env, "") // a fault in the settings is reported with the repository's
	v := &verification{Request: req, secrets: secret.FromEnv(req.Env, config.TokenVariables(own.Forges)...)}
	err = taskenv.InScratch(req.Env, "verify", func(scratch taskenv.Scratch) (err error) {
		v.scratch = scratch
		v.repo, err = repo.Aside(filepath.Join(string(scratch), "objects"))
		if err == nil {
			result, err = v.run(ctx)
		}
		return err
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return Result{}, errors.New(v.secrets.Mask(err.Error()))
	}
	return result, nil
}

func (v *verification) run(ctx context.Context) (Result, error) {
	c, err := v.findChange(ctx)
	if err != nil {
		return Result{}, err
	}
	cfg, err := v.settingsAt(ctx, c.Base)
	if err != nil && strings.Contains(err.Error(), settingsName(c.Base)) {
		err = fmt.Errorf("%w; the base's settings judge a change, so mend them there, or name another with --base", err)
	}
	if err != nil {
		return Result{}, err
	}
	resolved, confinement, err := cfg.Sandbox.Resolve(v.Env)
	if err != nil {
		return Result{}, err
	}
	cfg.Sandbox, cfg.Copy = resolved, v.present(cfg.Copy)
	if err := v.readChange(ctx, &c, cfg.Copy); err != nil {
		return Result{}, err
	}
	suite, trusted, err := v.chooseSuite(ctx, c, cfg)
	if err != nil {
		return Result{}, err
	}
	own, err := v.vetBase(ctx, c, trusted)
	if err != nil {
		return Result{}, err
	}
	spec := v.scratch.CloneSpec(v.repo, cfg, v.Env, c.Base, trusted)
	if !own {
		spec.Trusted = task.Trusted{}
	}
	v.secrets = spec.Secrets(ctx, "")
	v.announce(c, suite, confinement)

	report, err := v.judge(ctx, spec, check.Job{
		Suite: suite, Base: c.Base, Commit: c.Commit, Protect: cfg.Protect, Unplanned: true, Task: v.secrets.Mask(c.claim),
	})
	if err != nil {
		return Result{}, err
	}
	return v.result(ctx, c, report)
}

func (v *verification) announce(c Change, suite task.Suite, confinement string) {
	if v.Started == nil {
		return
	}
	lines := append(suite.Lines(), confinement)
	if suite.Setup != "" {
		lines = append([]string{"Set up by: " + suite.Setup}, lines...)
	}
	v.Started(v.secrets.Mask("Verifying "+c.Line()), strings.Split(v.secrets.Mask(strings.Join(lines, "\n")), "\n")...)
}

func (v *verification) result(ctx context.Context, c Change, report task.CheckReport) (Result, error) {
	report.ProofReport.Flags = append(v.flags, report.ProofReport.Flags...)
	result, err := secret.MaskValue(v.secrets, newResult(c, report, v.notes))
	if err != nil {
		return result, err
	}
	result.files, _, err = v.repo.ListPaths(ctx, c.Commit)
	if err != nil || !v.WithDiff {
		return result, err
	}
	const maxDiff = 4 << 20
	var diff bytes.Buffer
	err = v.repo.Diff(ctx, &diff, c.Base, c.Commit)
	result.Diff = task.ClipMiddle(v.secrets.Mask(diff.String()), maxDiff)
	return result, err
}

func (v *verification) note(format string, args ...any) {
	v.notes = append(v.notes, fmt.Sprintf(format, args...))
}
