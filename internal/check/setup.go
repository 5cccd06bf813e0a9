package check

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
)

const receiptFile = recordFolder + "/setup.json"

var (
	manifest = regexp.MustCompile(`(^|/)(go\.(mod|sum|work)|package(-lock)?\.json|npm-shrinkwrap\.json|` +
		`pnpm-(lock|workspace)\.yaml|\.npmrc|\.yarnrc(\.yml)?|[^/]*\.(lockb?|patch|gemspec)|pyproject\.toml|setup\.(py|cfg)|` +
		`[^/]*(requirements|constraints)[^/]*\.txt|requirements/.*|Pipfile|Cargo\.toml|Gemfile|composer\.json|` +
		`pom\.xml|[^/]*\.gradle(\.kts)?|mix\.exs)$`)
	// builds matches a set-up that reads the source too, and so suits one commit only.
	builds = regexp.MustCompile(`\b(build|compile|generate|codegen|c?make|tsc|protoc|mvn|gradlew?)\b|` +
		`\binstall( +--?[\w-]{2,}| +-[^e ])* +['"]?\.`)
)

// SetupError is a set-up command that failed.
type SetupError struct {
	Command string
	Exit    proc.Exit
	// Output holds both ends of what the command printed.
	Output string
	// Log is the file with the whole output, relative to the record.
	Log string
}

func (e *SetupError) Error() string {
	return fmt.Sprintf("set-up `%s` failed (%s); fix it, or give another as `setup` in belay.yaml\n%s", e.Command, e.Exit, e.Output)
}

func (e *SetupError) ruling() ruling {
	r := ruling{result: task.CheckResult{Name: "setup", Run: e.Command, Outcome: task.CheckFailed, Log: e.Log}}
	if e.Exit.TimedOut {
		r.result.Outcome = task.CheckTimedOut
	}
	r.reject("setup", fmt.Sprintf("`%s` failed (%s), so no check ran", e.Command, e.Exit), e.Output,
		"Set-up succeeds on a clean checkout. If you changed dependencies, update the lockfile with them.")
	return r
}

// Setup runs the command, if there is one, in dir. Its failure is a *SetupError.
func (r Runner) Setup(ctx context.Context, dir, command string) error {
	return r.setUp(ctx, dir, command, recordName("", "setup", dir, command)+".log")
}

func (r Runner) setUp(ctx context.Context, dir, command, log string) error {
	if strings.TrimSpace(command) == "" {
		return nil
	}
	parser := newParser(dir)
	exit, err := r.execute(ctx, proc.Cmd{Argv: proc.Shell(command), Dir: dir, Env: r.env(), Timeout: r.timeout(0)}, log, parser)
	if err != nil {
		return fmt.Errorf("set-up: %w", err)
	}
	if !exit.OK() {
		return &SetupError{Command: command, Exit: exit, Output: parser.Report().Output, Log: log}
	}
	return nil
}

// setupReceipt says what the bench was last set up from, and what that left.
type setupReceipt struct {
	Inputs   string    `json:"inputs"`
	Products inventory `json:"products"`
}

// prepare checks the commit out and sets it up. The last set-up serves again
// if its inputs are the same and its products survived the checkout.
func (r Runner) prepare(ctx context.Context, command string, commit task.Commit) (string, error) {
	root, err := r.Bench.Checkout(ctx, commit)
	if err != nil {
		return "", fmt.Errorf("checks: check out %.12s: %w", commit, err)
	}
	if command == "" {
		return root, nil
	}
	everything := func(string) bool { return true }
	before := survey(root, everything)
	var last setupReceipt
	if r.load(receiptFile, &last) && before.holds(last.Products) && last.Inputs == setupInputs(root, command, commit, before) {
		return root, nil
	}
	// A set-up that is cut short must not pass for the one before it.
	if err := r.save(receiptFile, setupReceipt{}); err != nil {
		return "", err
	}
	if err := r.setUp(ctx, root, command, recordName(commit, "setup", command)+".log"); err != nil {
		return "", err
	}
	after := survey(root, everything)
	return root, r.save(receiptFile, setupReceipt{setupInputs(root, command, commit, after), after.since(before)})
}

// setupInputs digests what set-up depends on: its command, the manifests and
// lockfiles, and any file that the command names.
func setupInputs(root, command string, commit task.Commit, files inventory) string {
	if !builds.MatchString(command) {
		commit = ""
	}
	named := map[string]bool{}
	for _, word := range strings.Fields(command) {
		named[path.Clean(strings.Trim(word, `'"();`))] = true
	}
	digest := fmt.Appendf(nil, "%q %q %q", root, command, commit)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if manifest.MatchString(name) || named[name] {
			data, err := os.ReadFile(filepath.Join(root, name))
			digest = fmt.Appendf(digest, " %q %x %v", name, sha256.Sum256(data), err)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(digest))
}
