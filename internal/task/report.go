package task

import (
	"fmt"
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
	Took    Duration `json:"took"`
	// Log is the file with the whole output, relative to the task's record.
	Log string `json:"log,omitempty"`
}

// TestCounts sums up the tests of one check.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Green reports whether the checks let the commit through.
func (r CheckReport) Green() bool {
	for _, result := range r.Results {
		if result.Outcome == CheckFailed || result.Outcome == CheckTimedOut {
			return false
		}
	}
	return r.Failures == 0 && len(Blockers(r.Findings)) == 0
}

// Line sums up the report, as in "test passed (12 tests), lint failed".
func (r CheckReport) Line() string {
	if len(r.Results) == 0 {
		return "no checks ran"
	}
	lines := make([]string, len(r.Results))
	for i, result := range r.Results {
		lines[i] = result.Line()
	}
	return strings.Join(lines, ", ")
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
