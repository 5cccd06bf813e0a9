package task

import (
	"encoding/json"
	"slices"
)

// FlagAnswer is what a judge's verdict says of one of the flags that its brief numbers from 1.
type FlagAnswer struct {
	Flag     int    `json:"flag,omitempty"`
	Harmless bool   `json:"harmless,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// FlagAnswers are those of one verdict.
type FlagAnswers []FlagAnswer

// UnmarshalJSON keeps the answers that have a number and a reason. It never fails, since a
// verdict is valid without them.
func (a *FlagAnswers) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	_ = json.Unmarshal(data, &items)
	*a = nil
	for _, item := range first(items, 2*MaxFlags) {
		var answer FlagAnswer
		if json.Unmarshal(item, &answer) == nil && answer.Flag > 0 && !blank(answer.Reason) {
			answer.Reason = OneLine(answer.Reason)
			*a = append(*a, answer)
		}
	}
	return nil
}

// JudgedFlag is a flag, and what a judge said of it.
type JudgedFlag struct {
	Flag     Flag   `json:"flag"`
	By       Critic `json:"by"`
	Harmless bool   `json:"harmless"`
	Reason   string `json:"reason"`
}

// JudgedFlags has at most one entry for a flag.
type JudgedFlags []JudgedFlag

// With adds a judge's answers about the flags that it was shown. One judge's word that a flag
// is real outweighs any other's that it is harmless.
func (j JudgedFlags) With(by Critic, shown []Flag, answers FlagAnswers) JudgedFlags {
	j = slices.Clone(j)
	for _, a := range answers {
		if a.Flag < 1 || a.Flag > len(shown) {
			continue
		}
		judged := JudgedFlag{Flag: shown[a.Flag-1], By: by, Harmless: a.Harmless, Reason: a.Reason}
		switch i := slices.IndexFunc(j, func(other JudgedFlag) bool { return other.Flag == judged.Flag }); {
		case i < 0:
			j = append(j, judged)
		case j[i].Harmless && !judged.Harmless:
			j[i] = judged
		}
	}
	return j
}

// Remaining returns the flags that no judge has cleared. It is never nil.
func (j JudgedFlags) Remaining(flags []Flag) []Flag {
	return slices.DeleteFunc(append([]Flag{}, flags...), func(f Flag) bool {
		return slices.ContainsFunc(j, func(judged JudgedFlag) bool { return judged.Flag == f && judged.Harmless })
	})
}

// After adds what was said of other flags in earlier work.
func (j JudgedFlags) After(before JudgedFlags) JudgedFlags {
	return Last(slices.Concat(without(before, j, func(judged JudgedFlag) string { return judged.Flag.key() }), j), 2*MaxFlags)
}

func (f Flag) key() string { return Digest(string(f.Kind), f.Where, f.Detail) }

// Note words the flag for a worker whose round was sent back.
func (f Flag) Note() Finding {
	return Finding{Where: f.Where, Problem: "Belay flagged this: " + f.Detail, Severity: Note}
}

// ProofGain is what mutants and coverage made of a report. It outlasts that report, so work
// that is checked again, as on its target's tip, need not be mutated again.
type ProofGain struct {
	// Added has the new flags and names, and the counts.
	Added ProofReport `json:"added,omitzero"`
	// Withdrawn are the flags that they disproved.
	Withdrawn []Flag `json:"withdrawn,omitempty"`
}

// Since returns what r has made of an earlier report.
func (r ProofReport) Since(found ProofReport) ProofGain {
	gain := ProofGain{Added: r, Withdrawn: without(found.Flags, r.Flags, Flag.key)}
	gain.Added.Flags = without(r.Flags, found.Flags, Flag.key)
	gain.Added.Proof.TurnedGreen = without(r.Proof.TurnedGreen, found.Proof.TurnedGreen, itself)
	gain.Added.Proof.NewTests = without(r.Proof.NewTests, found.Proof.NewTests, itself)
	return gain
}

// With returns the report with a gain.
func (r ProofReport) With(gain ProofGain) ProofReport {
	return ProofReport{
		Flags: CapFlags(slices.Concat(without(r.Flags, gain.Withdrawn, Flag.key), gain.Added.Flags)),
		Proof: r.Proof.Plus(gain.Added.Proof),
	}
}

// Plus joins two proofs. No list of the result is nil.
func (p Proof) Plus(more Proof) Proof {
	join := func(a, b []string) []string {
		return append([]string{}, first(slices.Concat(a, without(b, a, itself)), max(len(a), len(b), maxListed))...)
	}
	p.TurnedGreen, p.NewTests, p.Uncovered = join(p.TurnedGreen, more.TurnedGreen), join(p.NewTests, more.NewTests), join(p.Uncovered, more.Uncovered)
	p.Mutants = MutantCounts{Tried: p.Mutants.Tried + more.Mutants.Tried, Caught: p.Mutants.Caught + more.Mutants.Caught}
	p.CutShort = p.CutShort || more.CutShort
	if p.Incomplete == "" {
		p.Incomplete = more.Incomplete
	}
	return p
}

// SetProof gives the result its proof, and the flags that the judges have left.
func (r *Result) SetProof(report ProofReport, judged JudgedFlags) {
	r.Flags, r.Proof, r.JudgedFlags = judged.Remaining(report.Flags), new(report.Proof.Plus(Proof{})), judged
	r.Checks.ProofReport.Proof = r.Checks.ProofReport.Proof.Plus(Proof{})
}

// ProofReport is the result's proof and flags. It is empty for work from before there were any.
func (r Result) ProofReport() ProofReport {
	if r.Proof == nil {
		return ProofReport{}
	}
	return ProofReport{Flags: r.Flags, Proof: *r.Proof}
}

// ProofLines words the proof of a result that has one, and has changed something.
func (r Result) ProofLines() []string {
	if r.Proof == nil || r.NoChange {
		return nil
	}
	return r.Proof.Lines()
}

// FlagLines words each flag that remains.
func (r Result) FlagLines() []string { return mapped(r.Flags, Flag.Line) }
