package view

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/report"
)

// Report prints the proof, the failures with their recovery, the cost, and what people did by hand.
func (p *Printer) Report(r *report.Report) {
	p.Heading(r.Headline() + ", " + cost(r.Spent))
	failures, layers, roles := []string{"TASK\tRECOVERED BY\tFAILURE"}, []string{"LAYER\tRECOVERED\tCOST"}, []string{"ROLE\tCOST"}
	for _, f := range r.Failures {
		failures = append(failures, fmt.Sprintf("%s\t%s\t%s", f.Task, f.RecoveredBy.Label(), task.OneLine(f.Cause())))
	}
	for _, layer := range r.Layers() {
		layers = append(layers, fmt.Sprintf("%s\t%d\t%s", layer.Name, layer.Recovered, cost(layer.Spent)))
	}
	for _, role := range r.Roles() {
		roles = append(roles, role.Name+"\t"+cost(role.Spent))
	}
	amendments, edits := []string{"TASK\tPART\tCOST\tCHANGE\tREQUEST"}, []string{"TASK\tBY A PERSON"}
	for _, part := range r.Amended() {
		amendments = append(amendments, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", part.Task, part.Name, cost(part.Spent), part.Change, task.OneLine(part.Request)))
	}
	proofs := []string{"TASK\tPROOF"}
	for _, s := range r.Tasks {
		if work := s.Delivered(); work != nil {
			for _, line := range work.Result.ProofLines() {
				proofs = append(proofs, string(s.ID)+"\t"+line)
			}
			for _, line := range work.Result.FlagLines() {
				proofs = append(proofs, string(s.ID)+"\tflag: "+line)
			}
			for _, edit := range work.Result.ByPerson {
				edits = append(edits, string(s.ID)+"\t"+strings.Join(strings.Fields(edit.Line()), " "))
			}
		}
	}
	for _, rows := range [][]string{proofs, failures, layers, roles, amendments, edits} {
		if len(rows) > 1 {
			p.println("")
			p.table(rows)
		}
	}
}
