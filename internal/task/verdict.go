package task

import (
	"errors"
	"fmt"
	"slices"
)

// VerdictKind is a judge's word on a submission.
type VerdictKind string

// The kinds of verdict.
const (
	Approved VerdictKind = "approve"
	Rejected VerdictKind = "reject"
)

// Severity says whether a finding rejects the work.
type Severity string

// The severities.
const (
	Blocking Severity = "blocking"
	Note     Severity = "note"
)

// Verdict is the result of a validator or the reviewer.
type Verdict struct {
	Verdict  VerdictKind `json:"verdict"`
	Summary  string      `json:"summary"`
	Findings []Finding   `json:"findings,omitempty"`
	Answers  FlagAnswers `json:"answers,omitempty"`
}

// Finding is one concrete thing that a judge or a check found wrong.
type Finding struct {
	// Where is a file and line, a section of a document, or a test.
	Where    string `json:"where"`
	Problem  string `json:"problem"`
	Expected string `json:"expected,omitempty"`
	// Severity is Blocking when empty.
	Severity Severity `json:"severity,omitempty"`
	// Reviewer names the extra reviewer that found it. Belay sets it.
	Reviewer string `json:"reviewer,omitempty"`
}

// Blocks reports whether the finding rejects the work.
func (f Finding) Blocks() bool { return f.Severity != Note }

// Line states the finding in one line.
func (f Finding) Line() string {
	if f.Reviewer != "" {
		return OneLine("[" + f.Reviewer + "] " + f.Where + ": " + f.Problem)
	}
	return OneLine(f.Where + ": " + f.Problem)
}

// Evidence states the finding with all of its error.
func (f Finding) Evidence() string { return f.Where + ": " + f.Problem }

// Blockers returns the findings that reject.
func Blockers(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Blocks() })
}

// Notes returns the findings that do not reject.
func Notes(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), Finding.Blocks)
}

// CapFindings cuts findings down to what a history can hold. Blocking ones
// come first, so that the cut never turns a rejection into an approval.
func CapFindings(findings []Finding) []Finding {
	capped := first(append(Blockers(findings), Notes(findings)...), MaxFindings)
	for i, f := range capped {
		// The first findings get room for their evidence; a long tail does not.
		room := MaxEvidence
		if i >= 3 {
			room /= 4
		}
		capped[i] = Finding{
			Where:    OneLine(f.Where),
			Problem:  ClipMiddle(f.Problem, room),
			Expected: Clip(f.Expected, room/2),
			Severity: f.Severity,
			Reviewer: f.Reviewer,
		}
	}
	return capped
}

// ParseVerdict reads the result of a judge. Its error is written for the
// agent, which gets it back. A verdict that it returns rejects exactly when it
// has a blocking finding.
func ParseVerdict(raw []byte) (Verdict, error) {
	var v Verdict
	if err := decodeResult(raw, &v); err != nil {
		return Verdict{}, err
	}
	v.Verdict = fold(v.Verdict)
	for i := range v.Findings {
		v.Findings[i].Severity = fold(v.Findings[i].Severity)
	}
	if err := v.validate(); err != nil {
		return Verdict{}, err
	}
	if len(Blockers(v.Findings)) == 0 {
		v.Verdict = Approved
	}
	v.Summary = Clip(v.Summary, MaxSummary)
	v.Findings = CapFindings(v.Findings)
	return v, nil
}

func (v Verdict) validate() error {
	switch {
	case v.Verdict != Approved && v.Verdict != Rejected:
		return fmt.Errorf(`"verdict" is %q; it must be "approve" or "reject"`, OneLine(string(v.Verdict)))
	case blank(v.Summary):
		return errors.New(`"summary" is missing; give the reason for your verdict in a sentence or two`)
	case v.Verdict == Rejected && len(v.Findings) == 0:
		return errors.New(`a rejection needs at least one concrete finding in "findings", with "where", "problem" and "expected"; if you have none, approve`)
	case v.Verdict == Approved && len(Blockers(v.Findings)) > 0:
		return errors.New(`an approval cannot have a blocking finding; reject, or give each finding "severity": "note"`)
	}
	for i, f := range v.Findings {
		switch {
		case f.Severity != "" && f.Severity != Blocking && f.Severity != Note:
			return fmt.Errorf(`findings[%d] has severity %q; it must be "blocking" or "note"`, i, OneLine(string(f.Severity)))
		case blank(f.Problem) || f.Blocks() && blank(f.Where):
			return fmt.Errorf(`findings[%d] is not concrete; give "where" (file:line or section) and "problem"`, i)
		}
	}
	return nil
}
