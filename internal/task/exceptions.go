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

// Excusable returns the owner's known failures, followed by those that exceptions allow.
func (s Suite) Excusable(allowed ...KnownFailure) []KnownFailure {
	return append(mapped(s.KnownFailures, func(name string) KnownFailure { return KnownFailure{Test: name} }), allowed...)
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

// Grant is something that the work needs and that only a person may allow. A
// model may ask for anything, but its word cannot turn red to green.
type Grant struct {
	// What completes "May it …?". A task asks once for each.
	What string `json:"what"`
	// Without says what Belay saw when it judged the same commit without the grant.
	Without []string `json:"without,omitempty"`
	// Exceptions are the requests that it comes from.
	Exceptions Exceptions `json:"exceptions,omitzero"`
	// NoWork marks leave to end without the change that the task asks for. It holds for no amendment.
	NoWork bool `json:"no_work,omitempty"`
}

// Requested says where a task's exceptions come from.
type Requested struct {
	// Plan holds the plan's own. The others are the worker's.
	Plan Exceptions `json:"plan,omitzero"`
	// Approved means that a person has approved each as it was asked for, which
	// leaves to be granted only what a glob did not spell out.
	Approved bool `json:"approved,omitempty"`
	// Wanted, if set, is the request that only a person may let the work leave undone.
	Wanted string `json:"wanted,omitempty"`
}

// Ungranted returns the grants that a person has not given yet.
func Ungranted(needed []Grant, given []string) []Grant {
	return slices.DeleteFunc(slices.Clone(needed), func(g Grant) bool { return slices.Contains(given, g.What) })
}

// Requests returns the exceptions that the grants come from.
func Requests(grants []Grant) Exceptions {
	var all Exceptions
	for _, g := range grants {
		all = all.Plus(g.Exceptions)
	}
	return all
}
