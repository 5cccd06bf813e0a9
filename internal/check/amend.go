package check

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// amend returns the suite as a plan has it, and what the plan replaced. Each of
// the plan's checks is added, or replaces the one of the same name. A fixed
// suite loses no check: there, a namesake runs as well.
func amend(suite task.Suite, allowed task.Exceptions) (task.Suite, []task.Replacement) {
	var replaced []task.Replacement
	note := func(name, was, now string) {
		if was != now {
			replaced = append(replaced, task.Replacement{Name: name, Was: was, Now: now})
		}
	}
	setup, checks := cmp.Or(allowed.Setup, suite.Setup), slices.Clone(suite.Checks)
	if suite.Setup != "" {
		note("set-up", quote(suite.Setup), quote(setup))
	}
	for _, planned := range allowed.Checks {
		switch i := named(suite.Checks, planned.Name); {
		case i < 0:
			checks = append(checks, planned)
		case !suite.Fixed:
			note("check "+planned.Name, describe(checks[i]), describe(planned))
			checks[i] = planned
		case !sameCommand(checks[i], planned):
			for taken := slices.Concat(checks, allowed.Checks); named(taken, planned.Name) >= 0; {
				planned.Name += " (plan)"
			}
			checks = append(checks, planned)
		}
	}
	return task.Suite{Setup: setup, Checks: checks}, replaced
}

func named(checks []task.Check, name string) int {
	return slices.IndexFunc(checks, func(c task.Check) bool { return c.Name == name })
}

func sameCommand(a, b task.Check) bool {
	return a.Run == b.Run && path.Clean(a.Dir) == path.Clean(b.Dir)
}

// describe states all that decides what a check proves.
func describe(c task.Check) string {
	text := quote(c.Run)
	if dir := path.Clean(c.Dir); dir != "." {
		text += " in " + dir
	}
	if len(c.Paths) > 0 {
		text += " for changes to " + strings.Join(c.Paths, ", ")
	}
	if c.Timeout != 0 {
		text += " within " + c.Timeout.String()
	}
	return text
}

func quote(command string) string { return "`" + command + "`" }
