package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/task"
)

// maxFlakes is how many tests may fail by chance in one run.
const maxFlakes = 20

// pardonFlakes runs what failed on the commit again, and returns the observation with
// the flakes counted as passed, and their names. It leaves o as it is.
func (r Runner) pardonFlakes(ctx context.Context, job Job, suite task.Suite, c task.Check, commit task.Commit, o *observation) (*observation, []string, error) {
	suspects, err := r.pardonable(ctx, job, c, commit, o)
	if err != nil || len(suspects) == 0 {
		return o, nil, err
	}
	again, err := r.secondChance(ctx, suite, c, commit, suspects)
	if errors.As(err, new(*SetupError)) {
		return o, nil, nil
	}
	if err != nil || again == nil {
		return o, nil, err
	}
	pardoned, flaky := reconcile(o, again, suspects)
	return pardoned, flaky, nil
}

// pardonable returns the failing tests that the task has no part in: they passed
// on the base commit, and it has neither named nor edited them.
func (r Runner) pardonable(ctx context.Context, job Job, c task.Check, commit task.Commit, o *observation) ([]testlog.Test, error) {
	if o == nil || !o.ranThrough() || o.Counts().Failed == 0 {
		return nil, nil
	}
	base, err := r.onBase(ctx, job, c)
	if err != nil || base == nil {
		return nil, err
	}
	before := testsByName(base)
	tests := slices.DeleteFunc(o.Failing(), func(test testlog.Test) bool {
		return before[test.Name].Status != testlog.Passed || names(job.Task, test)
	})
	if len(tests) == 0 || len(tests) > maxFlakes {
		return nil, nil
	}
	changed, err := r.Bench.Changed(ctx, job.Base, commit)
	if err != nil {
		return nil, fmt.Errorf("checks: list the changed files: %w", err)
	}
	for _, file := range changed {
		source, err := r.Bench.Read(ctx, commit, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("checks: read %s: %w", file, err)
		}
		if tests = slices.DeleteFunc(tests, func(test testlog.Test) bool { return harbours(file, string(source), test) }); len(tests) == 0 {
			break
		}
	}
	return tests, nil
}

// ranThrough reports whether all that went wrong in a run is tests that it names.
func (o *observation) ranThrough() bool {
	return !o.TimedOut && len(o.Breakages) == 0 && o.Unnamed.Failed == 0
}

// harbours reports whether the test may live in the file, or failed there. It
// errs towards yes, which pardons less.
func harbours(file, source string, test testlog.Test) bool {
	if where, _, _ := strings.Cut(test.Where, ":"); where == file || strings.HasSuffix("/"+file, "/"+test.Scope) {
		return true
	}
	// Tests that are functions have no title to look for in quotes.
	titled := !slices.ContainsFunc(test.Path, testLike.MatchString)
	return slices.ContainsFunc(test.Path, func(part string) bool {
		name := regexp.QuoteMeta(part)
		return strings.Contains(source, part) &&
			(matches(source, `\b(?:func|def|fn|class|void)\s+`+name+`\b`) || titled && matches(source, quotes+name+quotes))
	})
}

// secondChance returns a second run of the whole check, or nil if a cheaper run
// shows that the tests still fail. Passing alone is no proof of a flake: the work
// may have made a test depend on those before it.
func (r Runner) secondChance(ctx context.Context, suite task.Suite, c task.Check, commit task.Commit, tests []testlog.Test) (*observation, error) {
	if few, ok := narrow(c, tests); ok {
		o, err := r.rerun(ctx, "rerun", alone(suite, few), commit)
		if err != nil {
			return nil, err
		}
		now := testsByName(o)
		if !slices.ContainsFunc(tests, func(test testlog.Test) bool { return now[test.Name].Status != testlog.Failed }) {
			return nil, nil
		}
	}
	return r.rerun(ctx, "rerun", upTo(suite, c), commit)
}

// reconcile returns the second run, with every failure of the first put back
// but those of the suspects that passed. Starting from the second keeps what a
// flake had hidden, such as the rest of `test && lint`.
func reconcile(first, second *observation, suspects []testlog.Test) (*observation, []string) {
	if !second.ranThrough() {
		return first, nil
	}
	now := testsByName(second)
	merged := *second
	merged.Took += first.Took
	merged.Tests = slices.Clone(second.Tests)
	var flaky []string
	for _, failed := range first.Failing() {
		same := func(test testlog.Test) bool { return test.Name == failed.Name }
		switch status := now[failed.Name].Status; {
		case status == testlog.Passed && slices.ContainsFunc(suspects, same):
			flaky = listed(flaky, failed)
		case status != testlog.Failed:
			merged.Tests = append(slices.DeleteFunc(merged.Tests, same), failed)
			merged.Code, merged.Log = max(merged.Code, first.Code), first.Log
		}
	}
	if len(flaky) == 0 {
		return first, nil
	}
	return &merged, flaky
}
