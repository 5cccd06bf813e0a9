package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

const maxGitMessage = 4 << 10

// git runs git in one place with one set of options.
type git struct {
	dir     string
	env     proc.Env
	options []string
	input   string
	// index, if set, is the file that takes the place of the git directory's.
	index string
	// objects, if set, is the folder that takes the place of the repository's.
	objects string
}

// newGit returns a git that runs no hook, starts nothing in the background and
// writes nothing that it was not asked to, whatever the user has configured.
func newGit(dir string, env proc.Env) git {
	env = env.Without("GIT_DIFF_OPTS").With("LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1")
	return git{dir: dir, env: env}.configured(
		"core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0", "maintenance.auto=false",
		"submodule.recurse=false", "core.quotePath=false", "color.ui=false",
		"diff.suppressBlankEmpty=false", "i18n.commitEncoding=UTF-8",
	)
}

// configured overrides settings, each given as key=value.
func (g git) configured(settings ...string) git {
	for _, setting := range settings {
		g = g.with("-c", setting)
	}
	return g
}

func (g git) with(options ...string) git {
	g.options = slices.Concat(g.options, options)
	return g
}

func (g git) withInput(input string) git {
	g.input = input
	return g
}

func (g git) stream(ctx context.Context, w io.Writer, args ...string) error {
	launcher := []string{"git"}
	if g.index != "" || g.objects != "" {
		program, err := g.env.LookPath("git")
		if err != nil {
			return err
		}
		// No command inherits those variables, so they cannot go in env.
		const script = `[ -z "$0" ] || export GIT_INDEX_FILE="$0"; [ -z "$1" ] || export GIT_OBJECT_DIRECTORY="$1"; shift; exec "$@"`
		launcher = append(proc.Shell(script), g.index, g.objects, program)
	}
	return g.exec(ctx, args[0], slices.Concat(launcher, g.options, args), w)
}

func (g git) exec(ctx context.Context, command string, argv []string, w io.Writer) error {
	stderr := proc.NewCapture(maxGitMessage)
	cmd := proc.Cmd{Argv: argv, Dir: g.dir, Env: g.env, NoDaemons: true, Stdout: w, Stderr: stderr}
	if g.input != "" {
		cmd.Stdin = strings.NewReader(g.input)
	}
	exit, err := proc.Run(ctx, cmd)
	if err == nil && !exit.OK() {
		return &gitError{command: command, exit: exit, message: strings.TrimSpace(stderr.String())}
	}
	return err
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.stream(ctx, nil, args...)
}

// text returns a command's output without the final newline.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	err := g.stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// test runs a command that answers yes or no with its exit status.
func (g git) test(ctx context.Context, args ...string) (bool, error) {
	err := g.run(ctx, args...)
	if isExitOne(err) {
		return false, nil
	}
	return err == nil, err
}

// records returns the output of a command that was given -z.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.text(ctx, args...)
	return splitRecords(out), err
}

func splitRecords(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == 0 })
}

func joinRecords(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}

// gitError is a git command that ran and failed.
type gitError struct {
	command string
	exit    proc.Exit
	message string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s (%s)", e.command, e.message, e.exit)
}

// isExitOne reports whether err is the exit status with which git answers no.
func isExitOne(err error) bool {
	failed, ok := errors.AsType[*gitError](err)
	return ok && failed.exit == proc.Exit{Code: 1}
}

// stderrHas reports whether err is a git failure that holds one of the phrases.
func stderrHas(err error, phrases ...string) bool {
	failed, ok := errors.AsType[*gitError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(failed.message, phrase)
	})
}

var objectName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// checkCommit keeps anything but an object name out of git's arguments.
func checkCommit(commit task.Commit) error {
	if !objectName.MatchString(string(commit)) {
		return fmt.Errorf("%q is not a full commit id", commit)
	}
	return nil
}

// Version names the git on env's PATH, and fails if that cannot do all that Belay asks.
func Version(ctx context.Context, env proc.Env) (string, error) {
	const major, minor, fix = 2, 38, "install git 2.38 or later"
	version, err := newGit("/", env).text(ctx, "version")
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, fix)
	}
	var a, b int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &a, &b); err != nil || a < major || a == major && b < minor {
		return "", fmt.Errorf("%s cannot merge without a checkout; %s", version, fix)
	}
	return version, nil
}

// runUninterrupted runs a script with its arguments, followed by git and its options. Neither a
// cancellation nor the next service ends it, which would leave the user's files half updated.
func (g git) runUninterrupted(ctx context.Context, script string, args ...string) error {
	program, err := g.env.LookPath("git")
	if err != nil {
		return err
	}
	argv, err := g.env.Unowned(slices.Concat(proc.Shell(script), []string{"sh"}, args, []string{program}, g.options))
	if err != nil {
		return err
	}
	return g.exec(context.WithoutCancel(ctx), "fast-forward", argv, nil)
}

// escape makes text safe between the double quotes of a config file or of git fast-import.
var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
