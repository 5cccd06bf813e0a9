package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Approval is a judge's or a person's word for the work that was delivered.
type Approval struct {
	By Role `json:"by"`
	// Reviewer names an extra reviewer.
	Reviewer string `json:"reviewer,omitempty"`
	Round    int    `json:"round"`
	Summary  string `json:"summary"`
	// Edited means that a person approved their own version of the plan.
	Edited bool `json:"edited,omitempty"`
}

// PlanEdited reports whether one of the approvals is of that kind.
func PlanEdited(approvals []Approval) bool {
	return slices.ContainsFunc(approvals, func(a Approval) bool { return a.Edited })
}

// IsOfWork reports whether a judge of the worker's commit gave it.
func (a Approval) IsOfWork() bool { return a.By == WorkValidator || a.By == Reviewer }

// Line says who approved, and why.
func (a Approval) Line() string {
	return OneLine(InRound(a.By.Named(a.Reviewer)+" approved", a.Round) + ": " + a.Summary)
}

// Fact is one labelled line of a receipt.
type Fact struct {
	Label string `json:"Label"`
	Text  string `json:"Text"`
}

// Facts tie a result to its evidence: what ran, the counts, what the guard did,
// each exception and each verdict.
func (r Result) Facts(commit, base Commit) []Fact {
	facts := []Fact{{"Commit", string(commit)}, {"Base", cmp.Or(string(base), "none")}}
	add := func(label string, lines ...string) {
		for _, line := range lines {
			facts = append(facts, Fact{label, OneLine(line)})
		}
	}
	add("Proof", r.ProofLines()...)
	add("Flag", r.FlagLines()...)
	add("Not run", r.Checks.Unreached.Lines()...)
	add("Person", mapped(r.ByPerson, PersonEdit.Line)...)
	if PlanEdited(r.Approvals) {
		add("Plan", "edited by a person as they approved it")
	}
	add("Exception", r.Exceptions.Lines()...)
	for _, grant := range r.Checks.Grants {
		add("Granted", "by a person: "+grant.What)
		add("Without", grant.Without...)
	}
	if len(r.Checks.Results) == 0 {
		add("Check", "none ran; only judges have seen this work")
	}
	add("Check", r.Checks.Proposed.Lines()...)
	add("Check", mapped(r.Checks.Replaced, Replacement.Line)...)
	for _, result := range r.Checks.Results {
		add("Check", result.evidence())
		add("Excused", result.Excused...)
		add("Flaky", result.Flaky...)
	}
	add("Left out", mapped(r.Checks.LeftOut, LeftOut.Line)...)
	if r.Sandbox != "" {
		add("Sandbox", r.Sandbox)
	}
	add("Guard", r.Checks.Guard.Lines()...)
	for _, judged := range r.JudgedFlags {
		label, word := "Upheld", "real"
		if judged.Harmless {
			label, word = "Cleared", "harmless"
		}
		facts = append(facts, Fact{label, fmt.Sprintf("%s; the %s finds it %s: %s", judged.Flag.Line(), judged.By.Label(), word, judged.Reason)})
	}
	add("Verdict", mapped(r.Approvals, Approval.Line)...)
	return facts
}

// WriteReceipt words the facts of a task as they are stored with its commit.
func WriteReceipt(id ID, facts []Fact) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Belay verified this commit for the task %s.\n\n", id)
	for _, fact := range facts {
		fmt.Fprintf(&text, "%s: %s\n", fact.Label, printable(fact.Text))
	}
	return text.String()
}

func (r CheckResult) evidence() string {
	how := "by its exit code alone, since its output names no tests"
	switch {
	case r.Outcome == CheckSkipped:
		how = "the change touches none of its paths"
	case r.Tests != nil:
		how = fmt.Sprintf("%d passed, %d failed, %d skipped", r.Tests.Passed, r.Tests.Failed, r.Tests.Skipped)
	}
	return fmt.Sprintf("%s %s (%s): %s", r.Name, r.Outcome, how, r.Run)
}

// Lines says what the guard did.
func (g GuardReport) Lines() []string {
	var lines []string
	if g.Compared > 0 {
		lines = append(lines, Count(g.Compared, "test")+" of the base commit compared one by one")
	}
	if g.Added > 0 {
		lines = append(lines, Count(g.Added, "new test"))
	}
	for _, name := range g.Unproven {
		lines = append(lines, "new, but passes on the base code too: "+name)
	}
	for _, name := range g.Restored {
		lines = append(lines, "edited, so its base version ran too: "+name)
	}
	for _, name := range g.Unseen {
		lines = append(lines, "edited, and no check was seen to run its base version: "+name)
	}
	for _, name := range g.Granted {
		lines = append(lines, "changed by exception: "+name)
	}
	return lines
}
