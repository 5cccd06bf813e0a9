package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/retro"
	"github.com/belay/belay/internal/task"
)

// Report prints the failures with their recovery, and the cost.
func (p *Printer) Report(r *retro.Report) {
	p.Heading(fmt.Sprintf("%s, %s, %s", task.Count(len(r.Tasks), "task"), task.Count(len(r.Failures), "failure"), cost(r.Spent)))
	if len(r.Failures) > 0 {
		rows := []string{"TASK\tRECOVERED BY\tFAILURE"}
		for _, f := range r.Failures {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s", f.Task, cmp.Or(task.Role(f.RecoveredBy).Label(), "not recovered"), task.OneLine(f.Line())))
		}
		p.println("")
		p.table(rows)
	}
	costs(p, "LAYER", r.ByLayer)
	costs(p, "ROLE", r.ByRole)
}

// costs prints the dearest first.
func costs[K ~string](p *Printer, title string, spent map[K]task.Spend) {
	if len(spent) == 0 {
		return
	}
	rows := []string{title + "\tCOST"}
	for _, key := range slices.SortedFunc(maps.Keys(spent), func(a, b K) int {
		return cmp.Or(cmp.Compare(spent[b].USD, spent[a].USD), cmp.Compare(spent[b].Tokens, spent[a].Tokens), cmp.Compare(a, b))
	}) {
		rows = append(rows, task.Role(key).Label()+"\t"+cost(spent[key]))
	}
	p.println("")
	p.table(rows)
}
