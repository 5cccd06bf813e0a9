package task

import (
	"fmt"
	"slices"
	"strings"
)

// CheckOutcome is how one check ended.
type CheckOutcome string

// The outcomes of a check.
const (
	CheckPassed   CheckOutcome = "passed"
	CheckFailed   CheckOutcome = "failed"
	CheckTimedOut CheckOutcome = "timed_out"
	// CheckExcused is a check that failed only where an approved exception
	// says that the base commit fails too.
	CheckExcused CheckOutcome = "excused"
	// CheckSkipped is a check whose paths the change does not touch.
	CheckSkipped CheckOutcome = "skipped"
)

// CheckReport is what Belay saw when it ran a suite on one commit. It is small
// enough for a history; the output stays in the record.
type CheckReport struct {
	Commit  Commit        `json:"commit"`
	Results []CheckResult `json:"results,omitempty"`
	// Findings hold the exact errors, as CapFindings leaves them.
	Findings []Finding `json:"findings,omitempty"`
	// Failures counts the failing tests and checks that nothing excuses,
	// however many of them Findings has room for.
	Failures int `json:"failures,omitempty"`
	// Replaced lists what a plan put in the place of the suite's own commands.
	Replaced []Replacement `json:"replaced,omitempty"`
	// Proposed is the part of the suite that a researcher gave it.
	Proposed *Proposal `json:"proposed,omitempty"`
	// LeftOut is what the repository's CI has and did not run here, and Unreached its tests that did not.
	LeftOut   []LeftOut `json:"left_out,omitempty"`
	Unreached Unreached `json:"unreached,omitzero"`
	// Partial, if set, names the first of the packages to which the run was limited. Such a
	// report can reject work, but only a whole one lets it be delivered.
	Partial []string `json:"partial,omitempty"`
	// Guard is what kept the work from weakening the tests.
	Guard GuardReport `json:"guard,omitzero"`
	// ProofReport has all of the proof that needs neither mutants nor coverage.
	ProofReport ProofReport `json:"proof_report,omitzero"`
	// Grants are what a green report rests on and only a person may allow. A red one
	// has one only for a requested set-up that patches the source.
	Grants []Grant `json:"grants,omitempty"`
	// Sandbox names the one that the checks ran in. Refusals are what it kept from those that are red.
	Sandbox  string   `json:"sandbox,omitempty"`
	Refusals Refusals `json:"refusals,omitempty"`
	// Diagnosis is set when the work is red.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
}

// GuardReport is what the guard did, beside its findings. Its lists hold the first names.
type GuardReport struct {
	// Objections counts the guard's findings, which come first in the report.
	Objections int `json:"objections,omitempty"`
	// Compared counts the base commit's tests that were matched, one by one,
	// with their results on the new code.
	Compared int `json:"compared,omitempty"`
	// Restored lists the edited test files whose base versions were seen to run too, and Unseen the others.
	Restored []string `json:"restored,omitempty"`
	Unseen   []string `json:"unseen,omitempty"`
	// Granted lists the guarded files that changed by exception.
	Granted []string `json:"granted,omitempty"`
	// Added counts the new tests. Unproven names those that pass on the base code
	// too, and so say nothing of the change.
	Added    int      `json:"added,omitempty"`
	Unproven []string `json:"unproven,omitempty"`
}

// Replacement is a check, or the set-up, that did not run as the user had it.
type Replacement struct {
	Name string `json:"name"`
	Was  string `json:"was"`
	Now  string `json:"now"`
}

// Line says what was replaced by what.
func (r Replacement) Line() string {
	return fmt.Sprintf("the plan replaced %s (%s) with %s", r.Name, r.Was, r.Now)
}

// CheckResult is one check's part of a report.
type CheckResult struct {
	Name    string       `json:"name"`
	Run     string       `json:"run"`
	Outcome CheckOutcome `json:"outcome"`
	// Tests is nil when the output named no tests and the exit code alone decided.
	Tests *TestCounts `json:"tests,omitempty"`
	// Failing names the first tests that failed, as known_failures must spell them.
	Failing []string `json:"failing,omitempty"`
	// Excused names the first failing tests that an exception excused.
	Excused []string `json:"excused,omitempty"`
	// Flaky names the first tests that failed, and passed when run again.
	Flaky []string `json:"flaky,omitempty"`
	Took  Duration `json:"took"`
	// Log is the file with the whole output, relative to the task's record.
	Log string `json:"log,omitempty"`
}

// TestCounts sums up the tests of one check.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Red reports whether the check failed or timed out, and was not excused.
func (r CheckResult) Red() bool { return r.Outcome == CheckFailed || r.Outcome == CheckTimedOut }

func (r CheckResult) ran() bool { return r.Outcome != CheckSkipped }

// Green reports whether the checks let the commit through.
func (r CheckReport) Green() bool {
	return !slices.ContainsFunc(r.Results, CheckResult.Red) && r.Failures == 0 && len(Blockers(r.Findings)) == 0
}

// IsPartial reports whether packages were left out that the change cannot affect.
func (r CheckReport) IsPartial() bool { return len(r.Partial) > 0 }

// Line sums up the report, as in "test passed (12 tests), lint failed".
func (r CheckReport) Line() string {
	parts := []string{r.Outcomes()}
	if r.IsPartial() {
		parts = append(parts, "so far only for "+strings.Join(r.Partial, ", "))
	}
	if n := r.Guard.Objections; n > 0 {
		parts = append(parts, "the guard has "+Count(n, "objection"))
	}
	if r.Proposed != nil {
		parts = append(parts, r.Proposed.Line())
	}
	return strings.Join(append(parts, mapped(r.Replaced, Replacement.Line)...), "; ")
}

// Outcomes sums up the checks alone.
func (r CheckReport) Outcomes() string {
	if len(r.Results) == 0 {
		return "no checks ran"
	}
	outcomes := strings.Join(mapped(r.Results, CheckResult.Line), ", ")
	if !slices.ContainsFunc(r.Results, CheckResult.ran) {
		return "no check covers this change: " + outcomes
	}
	return outcomes
}

// Line sums up one check.
func (r CheckResult) Line() string {
	line := r.Name + " " + strings.ReplaceAll(string(r.Outcome), "_", " ")
	switch {
	case r.Tests == nil:
		return line
	case r.Tests.Failed > 0:
		return fmt.Sprintf("%s (%s red, %d green)", line, Count(r.Tests.Failed, "test"), r.Tests.Passed)
	default:
		return fmt.Sprintf("%s (%s)", line, Count(r.Tests.Passed, "test"))
	}
}

// Class sorts a failure by who or what can mend it.
type Class string

// The classes. All but Environment go back to the worker.
const (
	BadCode           Class = "bad_code"
	TestFailure       Class = "test_failure"
	PlanMismatch      Class = "plan_mismatch"
	MissingDependency Class = "missing_dependency"
	MergeConflict     Class = "merge_conflict"
	// Environment is a fault of the machine that no change to the code can mend.
	// It goes to a person, and costs no round.
	Environment Class = "environment"
	Unknown     Class = "unknown"
)

// Label is the class as it is written in prose.
func (c Class) Label() string { return strings.ReplaceAll(string(c), "_", " ") }

// ClassOf sorts a rejection. Only those of the worker's code have a class.
func ClassOf(by Critic, d *Diagnosis) Class {
	switch {
	case d != nil:
		return d.Class
	case by == ByMerge:
		return MergeConflict
	case by == Critic(WorkValidator):
		return PlanMismatch
	case by == Critic(Reviewer):
		return BadCode
	default:
		return ""
	}
}

// EnvironmentFailed reports whether the machine kept the checks from judging the commit.
func (r CheckReport) EnvironmentFailed() bool {
	return r.Diagnosis != nil && r.Diagnosis.Class == Environment
}

// Flakes names the tests that failed, and passed when run again.
func (r CheckReport) Flakes() []string {
	var names []string
	for _, result := range r.Results {
		names = append(names, result.Flaky...)
	}
	return names
}

// Checkpoint is an earlier round of the worker on which the checks ran.
type Checkpoint struct {
	Round  int    `json:"round"`
	Commit Commit `json:"commit"`
	Green  bool   `json:"green,omitempty"`
}

// Diagnosis is what Belay found out about a red report, with no model.
type Diagnosis struct {
	Class Class `json:"class"`
	// First is the first failure in a line, with its file and line where known.
	First string `json:"first"`
	// OnBase says what that failure does on the base commit.
	OnBase string `json:"on_base,omitempty"`

	// LastGreen is the latest checkpoint that passed, if any did. Changed lists the
	// files that differ from it, or else from the base commit.
	LastGreen *Checkpoint `json:"last_green,omitempty"`
	Changed   []string    `json:"changed,omitempty"`
	// ScopeCreep, when set, says how far a repair has spread beyond its failure.
	ScopeCreep string `json:"sprawl,omitempty"`

	Culprit *Culprit `json:"culprit,omitempty"`
	// Dependencies is the conflict or the missing package, with the versions that work.
	Dependencies string `json:"dependencies,omitempty"`

	// Remedy is what a person should do about the Environment. Transient marks a fault
	// that waiting may cure, such as a rate limit.
	Remedy    string `json:"remedy,omitempty"`
	Transient bool   `json:"passing,omitempty"`
}

// Discoveries says what the diagnosis adds to the findings, a line each.
func (d *Diagnosis) Discoveries() []string {
	if d == nil {
		return nil
	}
	lines := nonBlank([]string{OneLine(d.Dependencies), OneLine(d.ScopeCreep)})
	if d.LastGreen != nil {
		lines = append(lines, fmt.Sprintf("round %d was green, at %s", d.LastGreen.Round, d.LastGreen.Commit.Short()))
	}
	if d.Culprit != nil {
		lines = append(lines, d.Culprit.Line())
	}
	return lines
}

// Culprit is the smallest part of a change that bisection found to cause a failure.
type Culprit struct {
	// Round is the one that brought the failure in, when checkpoints tell.
	Round int `json:"round,omitempty"`
	// Places are files, each with the line of a hunk when it got that far.
	Places []string `json:"places"`
	// Patch is that part of the change.
	Patch string `json:"patch,omitempty"`
	// Partial means that time ran out before it was narrowed down fully.
	Partial bool `json:"partial,omitempty"`
}

// Line names the culprit.
func (c Culprit) Line() string {
	line := "bisection points to " + strings.Join(c.Places, ", ")
	if c.Round > 0 {
		line += fmt.Sprintf(", from round %d", c.Round)
	}
	if c.Partial {
		line += " (time ran out before it was narrowed further)"
	}
	return OneLine(line)
}
