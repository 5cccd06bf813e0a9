package task

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

const maxExceptions = 200

// Exceptions are what a plan asks to be allowed. They count only once the
// plan validator has approved them, and some also need a person's Grant.
type Exceptions struct {
	TestChanges   []TestChange   `json:"test_changes,omitempty"`
	KnownFailures []KnownFailure `json:"known_failures,omitempty"`
	Checks        []Check        `json:"checks,omitempty"`
	Setup         string         `json:"setup,omitempty"`
}

// TestChange allows a change to existing tests or protected files.
type TestChange struct {
	// Path is a file or a glob.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// KnownFailure excuses a test, or a whole check, that fails on the base commit.
type KnownFailure struct {
	Test   string `json:"test"`
	Reason string `json:"reason"`
}

func (e Exceptions) validate() error {
	if lines := e.Lines(); len(lines) > maxExceptions || len(strings.Join(lines, "")) > MaxDocument {
		return fmt.Errorf("the exceptions are too long; give at most %d, with short reasons, and use globs or whole checks", maxExceptions)
	}
	for i, c := range e.TestChanges {
		if blank(c.Path) || blank(c.Reason) {
			return fmt.Errorf(`test_changes[%d] needs both "path" and "reason"`, i)
		}
	}
	for i, f := range e.KnownFailures {
		if blank(f.Test) || blank(f.Reason) {
			return fmt.Errorf(`known_failures[%d] needs both "test" and "reason"`, i)
		}
	}
	return ValidateChecks(e.Checks)
}

// ValidateChecks refuses checks that cannot be run or told apart.
func ValidateChecks(checks []Check) error {
	seen := map[string]bool{}
	for i, c := range checks {
		dir := path.Clean(c.Dir)
		switch {
		case blank(c.Name) || blank(c.Run):
			return fmt.Errorf(`checks[%d] needs both "name" and "run"`, i)
		case seen[c.Name]:
			return fmt.Errorf("two checks are named %q; give each its own name", c.Name)
		case path.IsAbs(dir) || dir == ".." || strings.HasPrefix(dir, "../"):
			return fmt.Errorf("check %q has dir %q; give a folder inside the repository, relative to its root", c.Name, c.Dir)
		}
		seen[c.Name] = true
	}
	return nil
}

// Lines states each exception for a reader.
func (e Exceptions) Lines() []string {
	var lines []string
	for _, c := range e.TestChanges {
		lines = append(lines, fmt.Sprintf("may change %s: %s", c.Path, c.Reason))
	}
	for _, f := range e.KnownFailures {
		lines = append(lines, fmt.Sprintf("known failure %s: %s", f.Test, f.Reason))
	}
	for _, c := range e.Checks {
		lines = append(lines, fmt.Sprintf("check %s: %s", c.Name, c.Run))
	}
	if e.Setup != "" {
		lines = append(lines, "setup: "+e.Setup)
	}
	return lines
}

// Empty reports whether nothing is asked for.
func (e Exceptions) Empty() bool { return len(e.Lines()) == 0 }

// Beyond returns the part of e that allowed does not already grant.
func (e Exceptions) Beyond(allowed Exceptions) Exceptions {
	beyond := Exceptions{
		TestChanges:   without(e.TestChanges, allowed.TestChanges, func(c TestChange) string { return c.Path }),
		KnownFailures: without(e.KnownFailures, allowed.KnownFailures, func(f KnownFailure) string { return f.Test }),
		Checks:        without(e.Checks, allowed.Checks, Check.definition),
	}
	if e.Setup != allowed.Setup {
		beyond.Setup = e.Setup
	}
	return beyond
}

// Plus grants more. A check or a set-up replaces the one granted before.
func (e Exceptions) Plus(more Exceptions) Exceptions {
	more = more.Beyond(e)
	return Exceptions{
		TestChanges:   slices.Concat(e.TestChanges, more.TestChanges),
		KnownFailures: slices.Concat(e.KnownFailures, more.KnownFailures),
		Checks:        slices.Concat(without(e.Checks, more.Checks, func(c Check) string { return c.Name }), more.Checks),
		Setup:         cmp.Or(more.Setup, e.Setup),
	}
}

func (c Check) definition() string {
	return Digest(append([]string{c.Name, c.Run, c.Dir, c.Timeout.String()}, c.Paths...)...)
}

// without returns the items whose key no item of others has.
func without[T any](items, others []T, key func(T) string) []T {
	var rest []T
	for _, item := range items {
		if !slices.ContainsFunc(others, func(other T) bool { return key(other) == key(item) }) {
			rest = append(rest, item)
		}
	}
	return rest
}
