package view

import "github.com/belay/belay/internal/tools/verify"

// Verification prints a verdict, and then its grounds.
func (p *Printer) Verification(r verify.Result) {
	p.println(p.bold(r.Verdict.Tone(), r.Verdict.Title()+": ") + p.paint(plain, r.Summary))
	label := "Proof"
	for _, line := range r.ProofLines() {
		p.field(label, plain, line)
		label = ""
	}
	for _, f := range r.Findings {
		if !f.Blocks() {
			p.field("Note", plain, f.Line())
			continue
		}
		p.literal("Finding", bad, f.Evidence())
		if f.Expected != "" {
			p.field("", faint, "Expected: "+f.Expected)
		}
	}
	for _, f := range r.Flags {
		p.field("Flag", warning, f.Line())
	}
	for _, note := range r.Notes {
		p.literal("Note", plain, note)
	}
	p.field("Change", plain, r.Change.Line())
}
