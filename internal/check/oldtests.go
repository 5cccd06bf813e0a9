package check

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// exitsWell matches, in tokens, the ways to end a process that may report success.
var exitsWell = lazy.Compile(`\b(_?[eE]xit|quick_exit|reallyExit|SystemExit|quit|halt|execv\w*) (\( (0 |EXIT_SUCCESS |None )?\)|0 )|\braise SystemExit [^(]|\bexitCode = 0 `)

// requireOldTests finds the tests that no longer run to their end behind a check that has
// only an exit code. The guard sees that for the others.
func (p *proofRun) requireOldTests(ctx context.Context) error {
	opaque := slices.ContainsFunc(p.testChecks(), func(c task.Check) bool { return p.base[c.Name] != nil && !p.seen[c.Name].Readable() })
	causes := slices.DeleteFunc(slices.Clone(p.edits), func(e guard.Edit) bool { return !mayStopTests(e) })
	if !opaque || len(causes) == 0 {
		return nil
	}
	files := p.likelyStopped(causes)
	for _, file := range files[:min(len(files), maxTripped)] {
		stopped, err := p.stopped(ctx, file, len(files) == 1)
		if err != nil {
			return err
		}
		if stopped {
			p.add(task.Finding{
				Where: file, Problem: "its tests ran on the base commit. Now the checks pass without getting through its last assertion, or ignore its failure",
				Expected: p.adviseOnChange(causes[0].Path),
			})
			return nil
		}
	}
	return nil
}

func mayStopTests(e guard.Edit) bool {
	switch {
	case e.Granted || e.OnlyProse():
		return false
	case e.Kind == guard.Source || e.Kind == guard.Other && path.Ext(e.Path) == ".sh":
		before, after := e.Tokens()
		return source.Grew(exitsWell, before.String(), after.String())
	default:
		return e.Kind == guard.Settings || e.Kind == guard.Manifest || e.Kind == guard.Makefile || e.Kind == guard.Script || e.ListsTests()
	}
}

// likelyStopped returns the files of tests that the work left alone, first those that its edits name.
func (p *proofRun) likelyStopped(causes []guard.Edit) []string {
	var changed []byte
	for _, e := range causes {
		for _, h := range e.Hunks() {
			changed = append(changed, strings.Join(slices.Concat(h.Removed, h.Added), "")...)
		}
	}
	var named, others []string
	for _, file := range slices.Sorted(maps.Keys(p.tests())) {
		kind := p.reach.KindOf(file)
		switch edited := slices.ContainsFunc(p.edits, func(e guard.Edit) bool { return e.Path == file }); {
		case edited || kind != guard.Test && kind != guard.Script || guard.TrippedAtEnd(file, p.tests()[file]) == "":
		case bytes.Contains(changed, []byte(strings.TrimSuffix(path.Base(file), path.Ext(file)))):
			named = append(named, file)
		default:
			others = append(others, file)
		}
	}
	return append(named, others...)
}

// stopped reports whether a tripwire at the end of a file is reached on the base commit, and not on the work.
func (p *proofRun) stopped(ctx context.Context, file string, only bool) (bool, error) {
	tripped := map[string]string{file: guard.TrippedAtEnd(file, p.tests()[file])}
	if failed, ok, err := p.experiment(ctx, p.job.Commit, tripped); !ok || len(failed) > 0 {
		return false, err
	}
	commit, err := p.Repo.Rewrite(ctx, p.job.Base, tripped)
	if err != nil {
		return false, fmt.Errorf("proof: %w", err)
	}
	for _, c := range p.testChecks() {
		base := p.base[c.Name]
		if base == nil {
			continue
		}
		job := p.job
		job.Base = commit
		o, err := p.onBase(ctx, job, c)
		if err != nil {
			return false, err
		}
		// A run that was red may have ended in this very file, before the tripwire.
		if o != nil && o.red() && (!base.red() || only || o.Code != base.Code || strings.Contains(o.Output, path.Base(file))) {
			return true, nil
		}
	}
	return false, nil
}
