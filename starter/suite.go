package starter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/task"
)

var errNoChecks = errors.New(`checks: none found in this repository; add them to belay.yaml, pass --check "make test", or pass --no-checks to rely on the judges alone`)

// chooseChecks takes the checks from the flags, else the configuration, else
// the base commit's files. The set-up is chosen in the same way.
func (d *Draft) chooseChecks(ctx context.Context, req Request, configured task.Suite) error {
	tree, err := d.repo.Tree(ctx, d.spec.Base)
	if err != nil {
		return err
	}
	suite := configured
	if len(req.Checks) > 0 {
		if suite.Checks, err = namedChecks(req); err != nil {
			return err
		}
		suite.Fixed = true
	}
	if suite, err = completeSuite(suite, tree, req); err != nil {
		return err
	}
	d.spec.Suite, d.spec.NoChecks = suite, req.NoChecks

	switch {
	case req.NoChecks:
		d.notice("No checks will run: only the judges will have seen the result.")
	case len(suite.Checks) > 0:
		for _, c := range suite.Checks {
			d.notice("Verified by: %s", c.Run)
		}
	case check.HasCode(tree):
		return errNoChecks
	default:
		d.notice("The repository has no code yet, so the plan will declare the checks.")
	}
	return nil
}

// compareCommitted is for work that lands, and so is held to the committed belay.yaml. It
// notes what the user's uncommitted edits overrule, and refuses a file on the base commit
// that cannot be read, unless it is the one that those edits mend.
func (d *Draft) compareCommitted(ctx context.Context, cfg config.Config) error {
	head, err := d.repo.Resolve(ctx, "")
	if err != nil {
		return err
	}
	atHead, errHead := d.repo.ReadAll(ctx, head, []string{config.RepoFile})
	atBase, errBase := d.repo.ReadAll(ctx, d.spec.Base, []string{config.RepoFile})
	if err := errors.Join(errHead, errBase); err != nil {
		return err
	}
	own, theirs := atHead[config.RepoFile], atBase[config.RepoFile]
	if theirs != nil && !bytes.Equal(own, theirs) {
		name := cmp.Or(d.req.Base, d.req.Into) + ":" + config.RepoFile
		if _, err := config.ReadRules(d.req.Env, name, theirs); err != nil {
			return fmt.Errorf("%w; work that lands must pass that file's checks, so commit the correction there", err)
		}
	}
	if committed, err := config.ReadRules(d.req.Env, config.RepoFile, own); err == nil {
		d.spec.Overruled = committed.Without(task.Rules{Suite: cfg.Suite, Protect: cfg.Protect})
	}
	return nil
}

func namedChecks(req Request) ([]task.Check, error) {
	if req.NoChecks {
		return nil, errors.New("--check and --no-checks contradict each other; give one of them")
	}
	checks := make([]task.Check, len(req.Checks))
	for i, command := range req.Checks {
		if strings.TrimSpace(command) == "" {
			return nil, errors.New(`--check is empty; give a command, as in --check "make test"`)
		}
		checks[i] = task.Check{Name: "check", Run: command}
		if len(checks) > 1 {
			checks[i].Name = fmt.Sprintf("check-%d", i+1)
		}
	}
	return checks, nil
}

// completeSuite fills what is missing from the suite with what can be detected.
func completeSuite(suite task.Suite, tree check.Tree, req Request) (task.Suite, error) {
	if req.NoChecks {
		return task.Suite{Setup: suite.Setup}, nil
	}
	detected, err := check.Detect(tree, req.Env)
	if len(suite.Checks) == 0 {
		if err != nil {
			return suite, err
		}
		suite.Checks = detected.Checks
	}
	suite.Setup = cmp.Or(suite.Setup, detected.Setup)
	return suite, nil
}
