package task

import (
	"fmt"
	"slices"
	"strings"
)

// FlagKind says what a Flag suspects.
type FlagKind string

// The kinds of flag.
const (
	// SpecialCase is code that answers a test's very input with its expected value.
	SpecialCase FlagKind = "special_case"
	// MovedTarget is a change to what a test expects, where the code might have changed.
	MovedTarget FlagKind = "moved_target"
	// SwallowedError is a new handler that hides any error.
	SwallowedError FlagKind = "swallowed_error"
	// Suppression is a comment or a setting that quiets a type checker, a linter or a compiler.
	Suppression FlagKind = "suppression"
	// Untested is a change that can be undone or broken while every test stays green.
	Untested FlagKind = "untested"
	// WeakTest is a new test that was not seen to check anything.
	WeakTest FlagKind = "weak_test"
	// Unfinished is a placeholder where code should be.
	Unfinished FlagKind = "unfinished"
	// TestAware is code that may act otherwise under the checks.
	TestAware FlagKind = "test_aware"
	// TestChanged is an edit to a test or a check that a task would need an exception for.
	TestChanged FlagKind = "test_change"
)

// MaxFlags is how many flags a report holds.
const MaxFlags = 20

// Flag is a likely sign that a change does not do its job. Unlike a Finding, it rejects nothing.
type Flag struct {
	Kind FlagKind `json:"kind"`
	// Where is a file, with a line of its new version where one is known.
	Where  string `json:"where"`
	Detail string `json:"detail"`
}

// Line states the flag in one line.
func (f Flag) Line() string { return OneLine(f.Where + ": " + f.Detail) }

// CapFlags cuts flags down to what a history can hold. Every kind keeps its first.
func CapFlags(flags []Flag) []Flag {
	var firsts, rest []Flag
	for _, f := range flags {
		f.Where, f.Detail = OneLine(f.Where), Clip(f.Detail, 2*MaxLine)
		switch {
		case !slices.ContainsFunc(firsts, func(seen Flag) bool { return seen.Kind == f.Kind }):
			firsts = append(firsts, f)
		case len(rest) < MaxFlags && !slices.Contains(firsts, f) && !slices.Contains(rest, f):
			rest = append(rest, f)
		}
	}
	return first(append(firsts, rest...), MaxFlags)
}

// Proof is what shows that a change does something. Its lists hold the first names.
type Proof struct {
	// TurnedGreen names the tests and checks that fail on the base commit's code and pass now. A test
	// that does not compile or load there is not among them.
	TurnedGreen []string `json:"turned_green"`
	// NewTests names those that were seen to run and pass.
	NewTests []string     `json:"new_tests"`
	Mutants  MutantCounts `json:"mutants"`
	// Uncovered has the changed lines that no test ran, as in shop.py:9-11, where that was measured.
	Uncovered []string `json:"uncovered"`
	// CutShort means that the time limit ended the proof early.
	CutShort bool `json:"cut_short,omitempty"`
	// Incomplete says why the mutants and the coverage are missing, if they were due.
	Incomplete string `json:"incomplete,omitempty"`
}

// Lines words the proof. There is always at least one.
func (p Proof) Lines() []string {
	var lines []string
	name := func(what string, names []string) {
		if len(names) > 0 {
			lines = append(lines, OneLine(what+": "+strings.Join(firstLines(names, 3, itself), ", ")))
		}
	}
	if len(p.TurnedGreen) == 0 && p.Mutants.Caught == 0 {
		lines = append(lines, "no test was seen to fail without the change")
	}
	name("red before, green now", p.TurnedGreen)
	name("new tests that ran and passed", p.NewTests)
	if m := p.Mutants; m.Tried > 0 {
		lines = append(lines, fmt.Sprintf("the tests caught %d of %s in the changed lines", m.Caught, Count(m.Tried, "mutant")))
	}
	name("changed lines that no test ran", p.Uncovered)
	if p.CutShort {
		lines = append(lines, "the time limit cut the proof short; limits.proof_timeout sets it")
	}
	if p.Incomplete != "" {
		lines = append(lines, OneLine("the proof is incomplete: "+p.Incomplete))
	}
	return lines
}

// MutantCounts counts the broken versions of the changed lines that built, and those that a test noticed.
type MutantCounts struct {
	Tried  int `json:"tried"`
	Caught int `json:"caught"`
}

// ProofReport is the flags and the proof of a commit whose checks pass.
type ProofReport struct {
	Flags []Flag `json:"flags,omitempty"`
	Proof Proof  `json:"proof,omitzero"`
}

// Lines words the proof, and then each flag.
func (r ProofReport) Lines() []string {
	return append(r.Proof.Lines(), mapped(r.Flags, func(f Flag) string { return "flag: " + f.Line() })...)
}
