package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// A log holds the first logHead bytes as they come, and logRest bytes of
// whatever follows, with its very end.
const (
	logHead = 8 << 20
	logRest = 2 << 20
)

// probeTimeout bounds a question to a tool about itself.
const probeTimeout = 30 * time.Second

// execute runs a command, and streams its output to reader and to the log of
// that name in the record.
func (r Runner) execute(ctx context.Context, cmd proc.Cmd, log string, reader io.Writer) (proc.Exit, traffic, error) {
	var hosts traffic
	file, err := create(r.path(log))
	if err != nil {
		return proc.Exit{}, hosts, err
	}
	out := &logWriter{reader: reader, file: file, rest: proc.NewCapture(logRest)}
	if trial := r.trialDir(); strings.HasPrefix(cmd.Dir+"/", trial+"/") {
		cmd.Needs.Folders = []string{trial}
	}
	cmd.Needs.Trusted, cmd.OnConnect = r.trusted, hosts.note
	exit, err := r.confined(ctx, cmd, out)
	return exit, hosts, errors.Join(err, out.close(), r.learn(hosts.Reached))
}

// logWriter takes a command's output, from one pipe. A failing disk is reported by
// close, since a failed Write would break the command and pass for a red check.
type logWriter struct {
	reader  io.Writer
	file    *os.File
	written int
	rest    *proc.Capture
	err     error
}

func (t *logWriter) Write(data []byte) (int, error) {
	head := min(len(data), logHead-t.written)
	t.written += head
	_, fileErr := t.file.Write(data[:head])
	_, restErr := t.rest.Write(data[head:])
	_, readerErr := t.reader.Write(data)
	t.err = cmp.Or(t.err, fileErr, restErr, readerErr)
	return len(data), nil
}

func (t *logWriter) close() error {
	_, err := t.file.WriteString(t.rest.String())
	if err := errors.Join(t.err, err, t.file.Close()); err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	return nil
}

// env is the environment of set-up and checks. CI keeps runners from watching for
// changes or rewriting their snapshots.
func (r Runner) env() proc.Env {
	env := r.Env.With(lang.Collect(func(l *spec.Language) []string { return l.Env })...)
	return r.withUsers(env.With("CI=" + cmp.Or(r.Env.Get("CI"), "true")))
}

// verboseEnv also asks runners to name the tests that pass, however deep in a script they run.
// names holds the base names of the checkout's files.
func (r Runner) verboseEnv(ctx context.Context, names map[string]bool) proc.Env {
	checkout := spec.Checkout{
		Env: r.env(),
		Has: func(name string) bool { return names[name] },
		HasSuffix: func(suffix string) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return strings.HasSuffix(name, suffix) })
		},
		Ask:   func(env proc.Env, tool string, args ...string) (string, bool) { return probe(ctx, env, tool, args...) },
		Write: r.writeTemp,
	}
	env := checkout.Env
	for _, l := range lang.All {
		if l.VerboseEnv != nil {
			env = env.With(l.VerboseEnv(checkout)...)
		}
	}
	return r.withUsers(env)
}

// writeTemp puts a file among the commands' temporary ones, where an earlier command may have left a link.
func (r Runner) writeTemp(name, text string) (string, bool) {
	dir := r.Scratch
	if r.Relink != nil {
		dir = r.Relink.Temp
	}
	_ = os.MkdirAll(dir, 0o700) // or it cannot be opened
	temp, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer temp.Close()
	if temp.RemoveAll(name) != nil || temp.WriteFile(name, []byte(text), 0o644) != nil {
		return "", false
	}
	file, err := filepath.EvalSymlinks(filepath.Join(dir, name))
	return file, err == nil
}

// probe runs a tool outside any project. It returns what the tool printed and
// whether it succeeded.
func probe(ctx context.Context, env proc.Env, tool string, args ...string) (string, bool) {
	program, err := env.LookPath(tool)
	if err != nil {
		return "", false
	}
	out := proc.NewCapture(logRest)
	argv := append([]string{program}, args...)
	exit, err := proc.Run(ctx, proc.Cmd{Argv: argv, Dir: "/", Env: env, Stdout: out, Timeout: probeTimeout})
	return strings.TrimSpace(out.String()), err == nil && exit.OK()
}

// Prepare checks a commit out and sets it up as for the checks, lets stage change the
// checkout, and returns its folder. Broken set-up is a *SetupError.
func (r Runner) Prepare(ctx context.Context, setup string, commit task.Commit, stage func() error) (string, error) {
	root, _, err := r.prepare(ctx, r.withNewInstalls(ctx, setup, commit), commit)
	if err != nil {
		return "", err
	}
	if err := stage(); err != nil {
		return "", err
	}
	return root, errors.Join(r.Relink.Copies(ctx, true), r.Relink.Links(ctx))
}

// RunAsUser runs a command in a prepared checkout, confined and limited as a check is.
// It is not told that this is CI, where many commit hooks turn themselves off.
func (r Runner) RunAsUser(ctx context.Context, root string, argv []string, needs proc.Needs, out io.Writer) (proc.Exit, error) {
	env := r.env().Without("CI")
	if ci := r.Env.Get("CI"); ci != "" {
		env = env.With("CI=" + ci)
	}
	return r.confined(ctx, proc.Cmd{Argv: argv, Dir: root, Env: env, Timeout: r.timeout(0), Needs: needs}, out)
}

// confined runs a command in the sandbox, with whatever led into the user's checkout relinked.
func (r Runner) confined(ctx context.Context, cmd proc.Cmd, out io.Writer) (proc.Exit, error) {
	cmd, err := r.Relink.Command(ctx, cmd)
	if err != nil {
		return proc.Exit{}, err
	}
	cmd.Stdout, cmd.Stderr, cmd.Owner, cmd.Sandbox = out, out, r.Owner, r.Sandbox
	// A trial's package manager is asked for Belay's own sake.
	cmd.AsUser = !holds(r.trialDir(), cmd.Dir)
	return proc.Run(ctx, cmd)
}

// MissingProgramError is a check that calls a program that this machine lacks.
type MissingProgramError struct {
	Check   task.Check
	Program string
}

func (e *MissingProgramError) Error() string {
	return fmt.Sprintf("the check `%s` cannot run, because %s is not on PATH; "+
		"install the program, or correct the command in --check or belay.yaml and start a new task", e.Check.Run, e.Program)
}

var setsPath = lazy.Compile(`\bPATH=`)

// missingProgram returns the program whose absence ended a check, if no change
// to the repository could supply it. A change could supply a script, what a
// script calls, and what lies on a PATH that the check sets.
func (r Runner) missingProgram(c task.Check, o *observation) string {
	if o.Code != notFound || setsPath.MatchString(c.Run) {
		return ""
	}
	output := strings.TrimSpace(o.Output)
	complaint := output[strings.LastIndexByte(output, '\n')+1:]
	for _, program := range script.Programs(c.Run) {
		// Shells word and translate their complaint differently around the name.
		if _, err := r.Env.LookPath(program); err != nil && strings.Contains(complaint, ": "+program+": ") {
			return program
		}
	}
	return ""
}

// runAll runs a suite on a clean checkout, and logs each check under its name. A
// check finds what those before it built, and the tracked files as they are committed.
func (r Runner) runAll(ctx context.Context, suite task.Suite, commit task.Commit, name func(i int) string) ([]*observation, error) {
	r = r.running(suite, commit)
	suite.Setup = r.setupFor(ctx, suite, commit)
	root, receipt, err := r.prepare(ctx, suite.Setup, commit)
	if err != nil {
		return nil, err
	}
	runs := make([]*observation, len(suite.Checks))
	for i, c := range suite.Checks {
		switch {
		case asksGit.MatchString(c.Run) && receipt.Rewrote:
			// What set-up did to the tracked files has been undone.
			_, err = r.setUp(ctx, root, suite.Setup, recordName(commit, "setup", suite.Setup)+".log")
		case i > 0 && !asksGit.MatchString(c.Run):
			err = r.revert(ctx, commit)
		}
		if err == nil {
			runs[i], err = r.run(ctx, root, c, name(i)+".log")
		}
		if err != nil {
			return nil, fmt.Errorf("check %q: %w", c.Name, err)
		}
		runs[i].Patched = receipt.patchedSource()
		runs[i].Reached = append(runs[i].Reached, receipt.Reached...)
	}
	return runs, nil
}

// asksGit matches a check that does nothing but fail when files differ from the commit.
// It is there to see what a generator or a formatter has just changed.
var asksGit = lazy.Compile(`^\s*(git (--no-pager )?diff(-index|-files)?( [^;&|<>$\n]*)? --(exit-code|quiet)\b[^;&|<>$\n]*|` +
	`(test|\[) -z "?\$\(git (status|diff) [^;&|<>$\n]*\)"?( \])?)\s*$`)

func (r Runner) run(ctx context.Context, root string, c task.Check, log string) (*observation, error) {
	dir, limit := filepath.Join(root, c.Dir), r.timeout(c.Timeout)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		output := fmt.Sprintf("its folder %s does not exist in this commit", c.Dir)
		return &observation{Report: testlog.Report{Output: output}, Code: cannotRun}, nil //nolint:nilerr // a red check
	}
	putBack, err := r.Relink.Scripts(ctx, dir, c.Run, r.Env)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	before := stampFiles(root, func(name string) bool {
		names[path.Base(name)] = true
		return isWatchedOrCoverage(name)
	})
	env, parser := r.verboseEnv(ctx, names), newParserIn(root, dir)
	edited := watch(root, r.watched)
	start := time.Now()
	exit, hosts, err := r.execute(ctx, proc.Cmd{Argv: proc.Shell(c.Run), Dir: dir, Env: env, Timeout: limit}, log, parser)
	if err != nil {
		return nil, err
	}
	took := time.Since(start).Round(time.Millisecond)
	var rewrote, coverageReports []string
	for _, name := range slices.Sorted(maps.Keys(stampFiles(root, isWatchedOrCoverage).since(before))) {
		if cover.MayBeReport(name) {
			coverageReports = append(coverageReports, name)
		}
		if lang.MayBeReport(name) {
			readReport(parser, root, name, before)
		} else if before[name] != "" && path.Ext(name) != ".xml" && isWatched(name) {
			rewrote = append(rewrote, name)
		}
	}
	o := &observation{
		Report: parser.Report(), Code: exit.Code, TimedOut: exit.TimedOut,
		Limit: task.Duration(limit), Took: task.Duration(took), Log: log, Rewrote: rewrote, traffic: hosts,
		AutoLoaded: slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return !guard.AutoLoaded(name) }),
	}
	o.Edited, o.Coverage = edited(), firstNames(coverageReports)
	o.resolvePaths(root, c.Dir)
	if o.red() {
		o.Refusals, o.EnvKey = r.refusals(ctx, dir, c.Run, o.failureText(), hosts), r.EnvKey
	}
	return o, putBack()
}

func newParser(root string) *testlog.Parser { return newParserIn(root, "") }

// newParserIn knows root by its real path too, which is what most tools print.
func newParserIn(root, dir string) *testlog.Parser {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		return lang.NewParserIn(dir, resolved, root)
	}
	return lang.NewParserIn(dir, root)
}

// isWatched picks the files in which it matters that a run writes.
func isWatched(name string) bool {
	return lang.MayBeReport(name) || guard.AutoLoaded(name) || mayBeOfTests.MatchString(name) && guard.Edit{Kind: guard.KindOf(name)}.OfTests()
}

func isWatchedOrCoverage(name string) bool { return isWatched(name) || cover.MayBeReport(name) }

// mayBeOfTests spares most files of a large checkout the closer look.
var mayBeOfTests = lazy.Compile(`[Tt]est|spec|snap|golden|e2e|__`)

// resolvePaths makes each failure's position relative to the repository's root.
func (o *observation) resolvePaths(root, dir string) {
	for i, t := range o.Tests {
		o.Tests[i].Where = resolvePath(root, dir, cmp.Or(t.Package, t.Scope), t.Where)
	}
	for i, b := range o.Breakages {
		o.Breakages[i].Where = resolvePath(root, dir, b.Scope, b.Where)
	}
}

// resolvePath finds the file of a position. Runners print it relative to the
// check's folder or to a package whose name ends in its folder.
func resolvePath(root, dir, scope, where string) string {
	file, line, ok := strings.Cut(where, ":")
	if !ok {
		return where
	}
	folders := strings.Split(scope, "/")
	for i := range len(folders) + 1 {
		candidate := path.Join(dir, path.Join(folders[i:]...), file)
		if _, err := os.Stat(filepath.Join(root, candidate)); err == nil {
			return candidate + ":" + line
		}
	}
	if found := classSource(root, dir, scope, file); found != "" {
		return found + ":" + line
	}
	return where
}
