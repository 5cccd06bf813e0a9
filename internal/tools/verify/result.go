package verify

import (
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Verdict is what a change is found to be.
type Verdict string

// The verdicts.
const (
	// Green means that the checks pass and nothing is flagged.
	Green Verdict = "green"
	// Red means that a check fails, or that the change does not prove what it claims.
	Red Verdict = "red"
	// Review is green with a flag, which a person should read.
	Review Verdict = "review"
)

// Title is the verdict at the start of a line.
func (v Verdict) Title() string {
	return map[Verdict]string{Green: "Green", Red: "Red", Review: "Review"}[v]
}

// Tone is how the verdict is shown.
func (v Verdict) Tone() display.Tone {
	return map[Verdict]display.Tone{Green: display.Good, Red: display.Bad, Review: display.Warning}[v]
}

// Result is a verdict and its grounds. None of its lists is nil.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Summary says why, in a line.
	Summary  string             `json:"summary"`
	Change   Change             `json:"change"`
	Checks   []task.CheckResult `json:"checks"`
	Findings []task.Finding     `json:"findings"`
	Flags    []task.Flag        `json:"flags"`
	Proof    task.Proof         `json:"proof"`
	// Notes say what did not run, what the sandbox refused, and what the diagnosis found.
	Notes []string `json:"notes"`
	// Diff is the change as a patch, if that was asked for.
	Diff string `json:"-"`

	// files are those of the change's commit.
	files []string
}

func newResult(c Change, report task.CheckReport, notes []string) Result {
	r := Result{
		Verdict: Green, Summary: report.Line(), Change: c, Checks: list(report.Results), Findings: forPerson(report.Findings),
		Flags: list(task.CapFlags(report.ProofReport.Flags)), Proof: report.ProofReport.Proof,
	}
	r.Proof.TurnedGreen, r.Proof.NewTests, r.Proof.Uncovered = list(r.Proof.TurnedGreen), list(r.Proof.NewTests), list(r.Proof.Uncovered)
	for i := range r.Checks {
		r.Checks[i].Log = "" // It goes with the clone.
	}
	switch {
	case !report.Green():
		r.Verdict = Red
		if !slices.ContainsFunc(r.Checks, task.CheckResult.Red) && report.Guard.Objections == 0 {
			r.Summary += "; " + task.Count(len(task.Blockers(r.Findings)), "finding")
		}
	case len(r.Flags) > 0:
		r.Verdict = Review
		r.Summary += "; " + task.Count(len(r.Flags), "flag") + " to read"
	}
	if c.Stat.Files == 0 {
		r.Summary = "there is no difference from the base; " + r.Summary
		notes = append(notes, "With no change, only the checks could run. To judge commits that "+c.BaseRef+" already has, name an earlier one with --base.")
	}
	r.Notes = list(slices.Concat(notes, remarks(report)))
	return r
}

// forPerson words for the reader what the findings tell a task's worker to ask for.
func forPerson(findings []task.Finding) []task.Finding {
	findings = list(findings)
	for i, f := range findings {
		advice, ask, _ := strings.Cut(f.Expected, " If it is not this task's to fix, ")
		switch {
		case f.Where == sandboxFinding:
			advice = ""
		case strings.Contains(ask, "known_failures"):
			advice += " To excuse it, list it under known_failures in the base's belay.yaml."
		case ask != "":
			advice += " To leave the broken part out, give another command with --check."
		}
		findings[i].Expected = advice
	}
	return findings
}

// sandboxFinding is the place of the finding that explains what the sandbox refused.
const sandboxFinding = "sandbox"

// remarks are what a report says beside its findings and its proof.
func remarks(report task.CheckReport) (lines []string) {
	if d := report.Diagnosis; d != nil && d.OnBase != "" {
		lines = append(lines, "On the base: "+d.OnBase)
	}
	lines = append(lines, report.Diagnosis.Discoveries()...)
	if len(report.Refusals) > 0 && !slices.ContainsFunc(report.Findings, func(f task.Finding) bool { return f.Where == sandboxFinding }) {
		lines = append(lines, report.Refusals.Explain())
	}
	lines = append(lines, report.Unreached.Lines()...)
	for _, left := range report.LeftOut {
		lines = append(lines, "Left out: "+left.Line())
	}
	for _, name := range report.Flakes() {
		lines = append(lines, "Flaky: "+name)
	}
	return lines
}

// list returns a copy that JSON does not show as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// ProofLines word the proof, of which a red change or an empty one has none.
func (r Result) ProofLines() []string {
	if r.Verdict == Red || r.Change.Stat.Files == 0 {
		return nil
	}
	return r.Proof.Lines()
}

var (
	namedPlace  = lazy.Compile(`^(.+?)(?::(\d+)\b.*|::.*)?$`)
	quotedPlace = lazy.Compile(`([^\s"'():]+)(?::|", line )(\d+)`)
)

// Locate returns the file of the change that where names, or else the first that text quotes
// with a line. The line is 0 where none is known, and the file "" where there is none.
func (r Result) Locate(where, text string) (file string, line int) {
	if m := namedPlace.FindStringSubmatch(where); m != nil && slices.Contains(r.files, m[1]) {
		file = m[1]
		if line, _ = strconv.Atoi(m[2]); line > 0 {
			return file, line
		}
	}
	for _, m := range quotedPlace.FindAllStringSubmatch(text, -1) {
		if name := strings.TrimPrefix(m[1], "./"); name == file || file == "" && slices.Contains(r.files, name) {
			line, _ = strconv.Atoi(m[2])
			return name, line
		}
	}
	return file, 0
}
