package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/task"
)

const (
	maxCoverageReport = 64 << 20
	// coverageShare is the part of the proof's time that the checks may take, for them to be measured.
	coverageShare = 4
)

// measure finds the lines of the files that the tests run, with at most one more run of the checks.
func (p *mutationRun) measure(ctx context.Context) error {
	var took time.Duration
	var inputs []string
	suite := task.Suite{Setup: p.suite.Setup}
	for _, c := range p.tests {
		if slices.ContainsFunc(p.filesOf(c), func(f *mutatedFile) bool { return lang.Of(f.path).Measure != nil || len(p.clean[c.Name].Coverage) > 0 }) {
			suite.Checks = append(suite.Checks, p.afterBuilds(ctx, p.suite, c, p.job.Commit).Checks...)
		}
	}
	suite.Checks = slices.DeleteFunc(slices.Clone(p.suite.Checks), func(c task.Check) bool { return indexOfCheck(suite.Checks, c.Name) < 0 })
	for _, c := range suite.Checks {
		took, inputs = took+time.Duration(p.clean[c.Name].Took), append(inputs, describe(c))
	}
	if len(suite.Checks) == 0 || took > p.limit/coverageShare {
		return nil
	}
	tree, err := p.Repo.TreeID(ctx, p.job.Commit)
	if err != nil {
		return err
	}
	name := recordName(task.Commit(tree), "coverage", append(inputs, suite.Setup, string(p.job.Base))...)
	var profile cover.Profile
	if !load(p.path(name+".json"), &profile) {
		if profile, err = p.runMeasured(ctx, suite, name); err != nil && !errors.As(err, new(*SetupError)) {
			return err
		}
		if err := save(p.path(name+".json"), profile); err != nil {
			return err
		}
	}
	for _, file := range p.files {
		file.lines = profile[file.path]
		file.ran = slices.Contains(slices.Collect(maps.Values(file.lines)), true)
	}
	return nil
}

// filesOf returns the files that a check's tests may load.
func (p *mutationRun) filesOf(c task.Check) []*mutatedFile {
	return slices.DeleteFunc(slices.Clone(p.files), func(f *mutatedFile) bool { return indexOfCheck(f.checks, c.Name) < 0 || !lang.MayRun(c.Run, f.path) })
}

// runMeasured leaves out each file that a check may have run unmeasured.
func (p *mutationRun) runMeasured(ctx context.Context, suite task.Suite, name string) (cover.Profile, error) {
	commit := p.job.Commit
	r := p.running(suite, commit)
	root, _, err := r.prepare(ctx, r.setupFor(ctx, suite, commit), commit)
	if err != nil {
		return nil, err
	}
	tracked, err := r.Repo.Changed(ctx, "", commit)
	if err != nil {
		return nil, err
	}
	slices.Sort(tracked)
	profile := cover.Profile{}
	var unsure []string
	for i, c := range suite.Checks {
		files, clean := p.filesOf(c), p.clean[c.Name]
		m := newMeasurement(r, root, c, files)
		m.check.Timeout = p.hangLimit(c)
		o, err := m.run(ctx, root, m.check, fmt.Sprintf("%s-%d.log", name, i))
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		seen, unmapped := m.read(o.Coverage, tracked)
		unsure = append(unsure, unmapped...)
		for _, file := range files {
			profile.Add(file.path, seen[file.path])
			isBelow := holds(filepath.Join(root, c.Dir), filepath.Join(root, file.path))
			if failsBeyond(o, clean) || len(seen) == 0 && clean.Readable() && isBelow {
				unsure = append(unsure, file.path)
			}
		}
		if err := r.revert(ctx, commit); err != nil {
			return nil, err
		}
	}
	for _, file := range unsure {
		delete(profile, file)
	}
	return profile, nil
}

// measurement is a runner and a check, both set to write coverage.
type measurement struct {
	Runner
	check task.Check
	files []*mutatedFile
	// root is the checkout's real path. out is the folder for reports, below temp.
	root, temp, out string
}

func newMeasurement(r Runner, root string, c task.Check, files []*mutatedFile) measurement {
	m := measurement{Runner: r, check: c, files: files, root: root}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		m.root = resolved
	}
	marker, ok := r.writeTemp("coverage", "") // which also removes the last reports
	if !ok {
		return m
	}
	temp, err := os.OpenRoot(filepath.Dir(marker))
	if err != nil {
		return m
	}
	defer temp.Close()
	if temp.Remove("coverage") != nil || temp.MkdirAll("coverage/reports", 0o700) != nil {
		return m
	}
	m.temp, m.out = temp.Name(), "coverage/reports"
	for _, l := range lang.All {
		request := cover.Request{
			Root: m.root, Dir: path.Clean(c.Dir), Run: m.check.Run, Out: filepath.Join(m.temp, m.out), Getenv: m.Env.Get,
			Write: func(name, text string) (string, bool) { return r.writeTemp("coverage/"+name, text) },
		}
		for _, file := range files {
			if lang.Of(file.path) == l {
				request.Files = append(request.Files, file.path)
			}
		}
		if l.Measure != nil && len(request.Files) > 0 {
			run, env := l.Measure(request)
			m.check.Run, m.Env = run, m.Env.With(env...)
		}
	}
	return m
}

// read merges the reports that were asked for with those that the check wrote in the checkout.
func (m measurement) read(written, tracked []string) (seen cover.Profile, unmapped []string) {
	seen = cover.Profile{}
	sources, names := map[string]string{}, map[string]bool{}
	for _, file := range m.files {
		sources[path.Join(m.root, file.path)], names[path.Base(file.path)] = file.text, true
	}
	add := func(profile cover.Profile, dir string) {
		for name, lines := range profile {
			if names[path.Base(name)] {
				seen.Add(cover.Resolve(name, m.root, dir, tracked), lines)
			}
		}
	}
	for _, name := range written {
		add(cover.Parse(readBelow(m.root, name)), m.check.Dir)
	}
	var asked []fs.DirEntry
	if m.out != "" {
		asked, _ = os.ReadDir(filepath.Join(m.temp, m.out)) // Without them, nothing is claimed.
	}
	for _, entry := range asked {
		report := readBelow(m.temp, path.Join(m.out, entry.Name()))
		if path.Ext(entry.Name()) != ".json" {
			add(cover.Parse(report), m.check.Dir)
			continue
		}
		profile, compiled := cover.ParseV8(report, sources)
		add(profile, m.check.Dir)
		for _, file := range compiled {
			unmapped = append(unmapped, strings.TrimPrefix(file, m.root+"/"))
		}
	}
	return seen, unmapped
}

// readBelow returns a regular file that a command wrote, if no link leads out of dir and it is not too large.
func readBelow(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxCoverageReport {
		return ""
	}
	file, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxCoverageReport)) // What is missing is not claimed.
	return string(data)
}
