package check

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// mutantResult is what the tests made of a mutant.
type mutantResult int

const (
	mutantSurvived mutantResult = iota
	mutantCaught
	// mutantUnusable did not build, or turned a check red in a way that says nothing of its tests.
	mutantUnusable
)

const (
	// A mutant hangs if a check takes hangFactor times as long as it did on the commit, and hangMargin more.
	hangFactor = 3
	hangMargin = 10 * time.Second
	// worthNarrowing is how long a check must take for its new tests to run first.
	worthNarrowing = 3 * time.Second
)

var readsOnly = lazy.Compile(`(?i)lint|fmt|format|\bvet\b|type-?check|style|clippy|mypy|pyright|rubocop`)

// findTests finds the checks of the green report, which may have been a partial one, and their runs.
func (p *mutationRun) findTests(ctx context.Context, suite task.Suite) (err error) {
	if p.suite, err = p.due(ctx, suite, p.job); err != nil {
		return err
	}
	if p.job.AffectedOnly {
		impact, err := p.impact(ctx, p.job)
		if err != nil {
			return err
		}
		part, _, err := p.affectedPart(ctx, p.suite, p.job, impact)
		if err != nil {
			return err
		}
		ran := p.recordOf(ctx, part.Setup, p.job.Commit)
		if len(part.Checks) > 0 && !slices.ContainsFunc(part.Checks, func(c task.Check) bool { return ran(c) == nil }) {
			p.suite = part
		}
	}
	if p.clean, err = p.observe(ctx, p.suite, p.job.Commit); err != nil {
		return err
	}
	p.tests = slices.DeleteFunc(slices.Clone(p.suite.Checks), func(c task.Check) bool {
		lints := p.job.onlyLints(c) || asksGit.MatchString(c.Run) || readsOnly.MatchString(c.Run) && !strings.Contains(c.Run, "test")
		return lints && !p.clean[c.Name].Readable()
	})
	return nil
}

// try runs the tests that can matter on a mutant, until one notices it.
func (p *mutationRun) try(ctx context.Context, file *mutatedFile, m mutate.Mutant) (mutantResult, error) {
	commit, err := p.Repo.Rewrite(ctx, p.job.Commit, map[string]string{file.path: file.Apply(m)})
	if err != nil {
		return mutantUnusable, err
	}
	impact, err := p.impact(ctx, Job{Base: p.job.Commit, Commit: commit})
	if err != nil {
		return mutantUnusable, err
	}
	var first, own, others []task.Check
	for _, c := range file.checks {
		switch {
		case impact.Spares(c.Dir):
		case !lang.MayRun(c.Run, file.path):
			others = append(others, c) // Its tests may still start the program.
		default:
			own = append(own, c)
			if file.missed(m.Statement) {
				continue
			}
			if few, ok, err := p.newTestsOnly(ctx, c); err != nil {
				return mutantUnusable, err
			} else if ok {
				first = append(first, few)
			}
		}
	}
	for _, c := range slices.Concat(first, own, others) {
		o, err := p.runLimited(ctx, c, commit)
		if errors.As(err, new(*SetupError)) {
			return mutantUnusable, nil
		}
		if err != nil {
			return mutantUnusable, err
		}
		if result := judgeMutant(o, p.clean[c.Name]); result != mutantSurvived {
			return result, nil
		}
	}
	return mutantSurvived, nil
}

// newTestsOnly narrows a slow check to the change's own tests, if those pass by themselves and save time.
func (p *mutationRun) newTestsOnly(ctx context.Context, c task.Check) (task.Check, bool, error) {
	clean, proof := p.clean[c.Name], p.found.Proof
	if time.Duration(clean.Took) < worthNarrowing {
		return c, false, nil
	}
	tests := slices.DeleteFunc(slices.Clone(clean.Tests), func(t testlog.Test) bool {
		return t.Status != testlog.Passed || !slices.Contains(proof.NewTests, t.Name) && !slices.Contains(proof.TurnedGreen, t.Name) && !guard.Written(t, p.edits)
	})
	few, ok := lang.Narrow(c, tests)
	if !ok || len(tests) == len(clean.Tests) {
		return c, false, nil
	}
	o, err := p.runLimited(ctx, few, p.job.Commit)
	return few, err == nil && !o.red() && o.Took < clean.Took*3/4, err
}

// runLimited runs a check after those that may build for it, each with the time that tells a hang.
func (p *mutationRun) runLimited(ctx context.Context, c task.Check, commit task.Commit) (*observation, error) {
	suite := p.afterBuilds(ctx, p.suite, c, p.job.Commit)
	for i, each := range suite.Checks {
		suite.Checks[i].Timeout = p.hangLimit(each)
	}
	return p.rerun(ctx, "mutant", suite, commit)
}

func (p *mutationRun) hangLimit(c task.Check) task.Duration {
	return task.Duration(min(p.timeout(c.Timeout), hangFactor*time.Duration(p.clean[c.Name].Took)+hangMargin))
}

var (
	doesNotBuild = lazy.Compile(`does not build|\berror CS\d+|undefined reference|Parse error|\bCompileError\b`)
	notAnError   = lazy.Compile(`(?m)^.*: (warning|note|runtime error)\b.*$`)
	badSyntax    = lazy.Compile(`\b(SyntaxError|IndentationError)\b|\berror TS\d+`)
)

// judgeMutant compares a check's run on a mutant with that on the commit, where some tests may fail too.
func judgeMutant(o, clean *observation) mutantResult {
	before := testsByName(clean)
	failing := slices.DeleteFunc(o.Failing(), func(t testlog.Test) bool { return before[t.Name].Status == testlog.Failed })
	broke := len(o.Breakages) > len(clean.Breakages)
	output := o.Output
	for _, b := range o.Breakages {
		output += "\n" + b.What + "\n" + b.Output
	}
	isNew := func(sign *lazy.Regexp) bool {
		return sign.MatchString(notAnError.ReplaceAllString(output, "")) && !sign.MatchString(notAnError.ReplaceAllString(clean.Output, ""))
	}
	switch {
	case !o.red():
		return mutantSurvived
	case o.TimedOut && !clean.TimedOut:
		return mutantCaught
	case slices.ContainsFunc(failing, func(t testlog.Test) bool { return before[t.Name].Status != "" && !badSyntax.MatchString(t.Output) }):
		return mutantCaught
	case isNew(compileError) || isNew(doesNotBuild):
		return mutantUnusable
	case len(failing) > 0 || broke || o.Unnamed.Failed > clean.Unnamed.Failed:
		return mutantCaught
	case clean.reportsFailure() && o.Counts().Passed >= clean.Counts().Passed:
		return mutantSurvived
	case clean.red() || clean.Readable() && o.Doubt == "":
		// No test is to blame, but perhaps a linter in the same script.
		return mutantUnusable
	default:
		return mutantCaught
	}
}
