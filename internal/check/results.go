package check

import (
	"context"
	"crypto/sha256"
	"encoding/json"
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
	"sync"
	"time"

	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

const (
	// cannotRun is the least of the exit codes with which a shell reports a
	// command that it could not run or that a signal ended.
	cannotRun = 126
	notFound  = 127
	maxJUnit  = 64 << 20
)

// observation is what one check did on one commit, before any judgement.
type observation struct {
	testlog.Report
	Code     int           `json:"code"`
	TimedOut bool          `json:"timed_out,omitempty"`
	Limit    task.Duration `json:"limit"`
	Took     task.Duration `json:"took"`
	Log      string        `json:"log,omitempty"`
	// Cost is how long a rerun took, with its set-up and the checks before it.
	Cost task.Duration `json:"cost,omitempty"`
	// Rewrote lists the files of tests that were there before the run, and that it changed.
	Rewrote []string `json:"rewrote,omitempty"`
	// Edited lists those of the runner's watched files that it changed.
	Edited []string `json:"edited,omitempty"`
	// Coverage lists the files that it wrote and that may be reports of line coverage.
	Coverage []string `json:"coverage,omitempty"`
	// Patched means that set-up had changed tracked source, which was put back for the run.
	Patched bool `json:"patched,omitempty"`
	// AutoLoaded lists the files that were there before the run, and that a runner loads unasked.
	AutoLoaded []string `json:"steering,omitempty"`
	// The hosts that were reached include those of set-up.
	traffic
	// Refusals are what the sandbox kept from a red run. They hold as long as its EnvKey does.
	Refusals task.Refusals `json:"refusals,omitempty"`
	EnvKey   string        `json:"env_key,omitempty"`
}

func (o *observation) red() bool {
	return o.Code != 0 || o.TimedOut || o.reportsFailure() || o.failingTally() != ""
}

// reportsFailure reports whether the output tells of a failure, whatever the exit code.
func (o *observation) reportsFailure() bool { return o.Counts().Failed > 0 || len(o.Breakages) > 0 }

// observe returns what each check does on the commit, by name. Unless the record
// holds them all, it runs them all, since one may use what another has built.
func (r Runner) observe(ctx context.Context, suite task.Suite, commit task.Commit) (map[string]*observation, error) {
	tree, err := r.Repo.TreeID(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("checks: %w", err)
	}
	name := func(c task.Check) string { return r.resultName(tree, suite.Setup, c) }
	seen := map[string]*observation{}
	for _, c := range suite.Checks {
		// A missing tool may have been installed since.
		if o := r.recorded(name(c)); o != nil && o.Code != notFound {
			seen[c.Name] = o
		}
	}
	if len(seen) == len(suite.Checks) {
		return seen, nil
	}
	runs, err := r.runAll(ctx, suite, commit, func(i int) string { return name(suite.Checks[i]) })
	if err != nil {
		return nil, err
	}
	for i, c := range suite.Checks {
		seen[c.Name] = runs[i]
		if err := save(r.path(name(c)+".json"), runs[i]); err != nil {
			return nil, err
		}
	}
	r.shareBaseline(tree, suite, seen)
	return seen, nil
}

// resultName names the record of a check's run on a tree.
func (r Runner) resultName(tree, setup string, c task.Check) string {
	return recordName(task.Commit(tree), c.Name, setup, c.Run, path.Clean(c.Dir), r.timeout(c.Timeout).String())
}

// forget drops what the suite did on a commit, so that it runs again. The logs stay until then.
func (r Runner) forget(ctx context.Context, suite task.Suite, commit task.Commit) error {
	tree, err := r.Repo.TreeID(ctx, commit)
	if err != nil {
		return fmt.Errorf("checks: %w", err)
	}
	for _, c := range suite.Checks {
		if err := os.Remove(r.path(r.resultName(tree, suite.Setup, c) + ".json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("forget the run of check %q: %w", c.Name, err)
		}
	}
	return nil
}

// recorded returns the run that the record has under a name, or nil.
func (r Runner) recorded(name string) *observation {
	if o := new(observation); load(r.path(name+".json"), o) && (len(o.Refusals) == 0 || o.EnvKey == r.EnvKey) {
		return o
	}
	return nil
}

// rerun runs the suite on a clean checkout, even if observe has seen it there,
// and returns what its last check did. The record keeps one such run for each
// purpose, so that asking again gives the same answer.
func (r Runner) rerun(ctx context.Context, purpose string, suite task.Suite, commit task.Commit) (*observation, error) {
	tree, err := r.Repo.TreeID(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("checks: %w", err)
	}
	inputs, names := []string{suite.Setup}, make([]string, len(suite.Checks))
	for i, c := range suite.Checks {
		inputs = append(inputs, c.Name, c.Run, path.Clean(c.Dir), r.timeout(c.Timeout).String())
		names[i] = recordName(task.Commit(tree), purpose+" "+c.Name, inputs...)
	}
	last := names[len(names)-1]
	if o := r.recorded(last); o != nil {
		return o, nil
	}
	start := time.Now()
	seen, err := r.runAll(ctx, suite, commit, func(i int) string { return names[i] })
	if err != nil {
		return nil, err
	}
	o := seen[len(seen)-1]
	o.Cost = task.Duration(time.Since(start))
	return o, save(r.path(last+".json"), o)
}

// afterBuilds is a suite of c and those checks before it that may build what it
// needs: they neither named tests on the commit nor are linters.
func (r Runner) afterBuilds(ctx context.Context, suite task.Suite, c task.Check, commit task.Commit) task.Suite {
	tree, _ := r.Repo.TreeID(ctx, commit) // Without it, more checks run.
	suite = upTo(suite, c)
	suite.Checks = slices.DeleteFunc(suite.Checks, func(earlier task.Check) bool {
		o := r.recorded(r.resultName(tree, suite.Setup, earlier))
		return earlier.Name != c.Name && (linter.MatchString(earlier.Run) && !builds.MatchString(earlier.Run) || o != nil && o.Readable())
	})
	return suite
}

// testsByName indexes a run. A test that it does not show has no status.
func testsByName(o *observation) map[string]testlog.Test {
	tests := map[string]testlog.Test{}
	for _, test := range o.Tests {
		tests[test.Name] = test
	}
	return tests
}

// freshFor is short, because a suite also depends on the clock and on services. A
// baseline that is wrongly green would keep an old failure from being excused.
const freshFor = 10 * time.Minute

// BaselineCache remembers which task has just seen a whole suite pass on a tree, so that
// tasks which start from that tree need no baseline run. The zero value is ready.
type BaselineCache struct {
	mu   sync.Mutex
	seen map[string]cachedBaseline
}

type cachedBaseline struct {
	record string
	at     time.Time
}

func (g cachedBaseline) stale() bool { return time.Since(g.at) > freshFor }

func (g *BaselineCache) add(key, record string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seen == nil {
		g.seen = map[string]cachedBaseline{}
	}
	maps.DeleteFunc(g.seen, func(_ string, old cachedBaseline) bool { return old.stale() })
	g.seen[key] = cachedBaseline{record, time.Now().Round(0)} // the wall clock, which counts sleep too
}

func (g *BaselineCache) find(key string) (record string, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	found, ok := g.seen[key]
	return found.record, ok && !found.stale()
}

func (r Runner) baselineKey(tree string, suite task.Suite) string {
	key := r.EnvKey
	for _, c := range suite.Checks {
		key += " " + r.resultName(tree, suite.Setup, c)
	}
	return tree + key
}

// shareBaseline offers a run that has just ended to other tasks, if all of it is green.
func (r Runner) shareBaseline(tree string, suite task.Suite, seen map[string]*observation) {
	if r.Baselines != nil && !slices.ContainsFunc(slices.Collect(maps.Values(seen)), (*observation).red) {
		r.Baselines.add(r.baselineKey(tree, suite), r.Record)
	}
}

// reuseBaseline copies another task's green run on a commit into the record. Whatever
// it cannot copy, observe runs.
func (r Runner) reuseBaseline(ctx context.Context, suite task.Suite, commit task.Commit) {
	tree, err := r.Repo.TreeID(ctx, commit)
	if err != nil || r.Baselines == nil {
		return
	}
	record, ok := r.Baselines.find(r.baselineKey(tree, suite))
	if !ok {
		return
	}
	other := Runner{Record: record}
	for _, c := range suite.Checks {
		name := r.resultName(tree, suite.Setup, c)
		o := other.recorded(name)
		if r.recorded(name) != nil || o == nil || o.red() {
			return
		}
		if r.learn(o.Reached) != nil || copyFile(other.path(name+".log"), r.path(name+".log"), 0o600) != nil || save(r.path(name+".json"), o) != nil {
			return
		}
	}
}

const recordFolder = "checks"

var unsafeInName = lazy.Compile(`[^A-Za-z0-9]+`)

// recordName names a run's files, relative to the record and without their
// extension. The label is for people; the inputs decide what is the same run.
func recordName(commit task.Commit, label string, inputs ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", commit, label, inputs))
	name := unsafeInName.ReplaceAllString(fmt.Sprintf("%.12s-%.32s-%x", commit, label, sum[:6]), "-")
	return path.Join(recordFolder, strings.TrimPrefix(name, "-"))
}

func (r Runner) path(name string) string { return filepath.Join(r.Record, name) }

func create(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, fmt.Errorf("create the record of checks: %w", err)
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// load reports whether the file is there, whole. One that a crash cut short is
// not valid JSON, and merely costs another run.
func load(name string, into any) bool {
	data, err := os.ReadFile(name)
	return err == nil && json.Unmarshal(data, into) == nil
}

func save(name string, value any) error {
	file, err := create(name)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(value), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// copyFile copies a file or a link to where there is none yet.
func copyFile(from, to string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
