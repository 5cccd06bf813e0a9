package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// exitCodes has the exit status that goes with each verdict.
var exitCodes = map[string]int{"green": 0, "red": 1, "review": 3}

// outcome is the heading under which a commit is counted.
type outcome string

const (
	green       outcome = "green"
	review      outcome = "review"
	redCheck    outcome = "red, a failing check"
	redFindings outcome = "red, only findings"
	failed      outcome = "error"
)

// result is what is saved of one commit.
type result struct {
	change
	Seconds float64 `json:"seconds"`
	// Error says why there is no verdict.
	Error  string `json:"error,omitempty"`
	Stderr string `json:"stderr,omitempty"`
	// Output is all that belay verify printed.
	Output json.RawMessage `json:"output,omitempty"`
}

// output is the part of belay verify's JSON that is counted.
type output struct {
	Verdict string             `json:"verdict"`
	Checks  []task.CheckResult `json:"checks"`
	Flags   []task.Flag        `json:"flags"`
}

func (r *result) output() (out output, err error) {
	if r.Output != nil {
		err = json.Unmarshal(r.Output, &out)
	}
	return out, err
}

// score returns the commit's outcome, and each kind of flag that it got, once.
func (r *result) score() (outcome, []string) {
	out, err := r.output()
	if err != nil || r.Error != "" {
		return failed, nil
	}
	var kinds []string
	for _, f := range out.Flags {
		kinds = append(kinds, string(f.Kind))
	}
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)
	fails := func(c task.CheckResult) bool { return c.Outcome == task.CheckFailed || c.Outcome == task.CheckTimedOut }
	switch {
	case out.Verdict != "red":
		return outcome(out.Verdict), kinds
	case slices.ContainsFunc(out.Checks, fails):
		return redCheck, kinds
	default:
		return redFindings, kinds
	}
}

func (r *result) line() string {
	got, kinds := r.score()
	return strings.TrimSpace(fmt.Sprintf("%-26s %.7s %5.1fs  %-20s %s%.300s",
		r.Repository, r.Commit, r.Seconds, got, strings.Join(kinds, " "), task.OneLine(r.Error)))
}

// printTotals counts commits, so one with flags of two kinds counts under both.
func printTotals(w io.Writer, results []result) {
	outcomes, flagged, seconds := map[outcome]int{}, map[string]int{}, 0.0
	for _, r := range results {
		got, kinds := r.score()
		outcomes[got]++
		seconds += r.Seconds
		if got != review {
			continue
		}
		for _, kind := range kinds {
			flagged[kind]++
		}
	}
	fmt.Fprintf(w, "\n%s in %.0f seconds\n", task.Count(len(results), "commit"), seconds)
	for _, o := range []outcome{green, review, redCheck, redFindings, failed} {
		fmt.Fprintf(w, "%4d %s\n", outcomes[o], o)
		if o != review {
			continue
		}
		for _, kind := range slices.Sorted(maps.Keys(flagged)) {
			fmt.Fprintf(w, "%8d %s\n", flagged[kind], kind)
		}
	}
}
