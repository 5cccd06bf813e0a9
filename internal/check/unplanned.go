package check

import (
	"slices"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/task"
)

// flagUnplanned flags, once for each file, what a plan could have asked an exception for. It returns the other objections.
func (w *guardRun) flagUnplanned(objections []guard.Objection) (rest []guard.Objection) {
	for _, o := range objections {
		switch {
		case !w.job.Unplanned || o.Subverts:
			rest = append(rest, o)
		case o.Path == "" && len(w.flags) > 0, w.flagged(o.Path):
		default:
			o.Line = w.lineNow(o)
			where, detail := wordObjection(o, "the tests")
			w.flag(w.kindOfChange(o.Path), where, detail)
		}
	}
	return rest
}

func (w *guardRun) flagged(file string) bool {
	return slices.ContainsFunc(w.flags, func(f task.Flag) bool { return fileOf(f.Where) == file })
}

// withoutRenamed leaves out the objections to files whose tests only have other names, which a reader need not hear of.
func (w *guardRun) withoutRenamed(objections []guard.Objection) []guard.Objection {
	renamed := editedPaths(w.edits, func(e guard.Edit) bool {
		return w.job.Unplanned && e.Kind == guard.Test && slices.ContainsFunc(objections, func(o guard.Objection) bool { return o.Path == e.Path }) && e.OnlyRenamesTests()
	})
	return slices.DeleteFunc(objections, func(o guard.Objection) bool { return !o.Subverts && slices.Contains(renamed, o.Path) })
}

// lineNow follows a line of what was lost into the new version, where a reader of the change looks for it.
func (w *guardRun) lineNow(o guard.Objection) int {
	if i := slices.IndexFunc(w.edits, func(e guard.Edit) bool { return e.Path == o.Path }); i >= 0 && o.Lost {
		if w.edits[i].Deleted() {
			return 0
		}
		return bisect.Follow(o.Line, w.edits[i].Hunks())
	}
	return o.Line
}

func (w *guardRun) kindOfChange(file string) task.FlagKind {
	if w.reach.KindOf(file) == guard.Data {
		return task.MovedTarget
	}
	return task.TestChanged
}

// asIfPlanned grants the edits that show a reader which tests go: those that take something out of a test or of the code.
func (w *guardRun) asIfPlanned() []guard.Edit {
	edits := slices.Clone(w.edits)
	for i, e := range edits {
		takesOut := slices.ContainsFunc(e.Hunks(), func(h bisect.Hunk) bool { return len(h.Removed) > 0 })
		switch e.Kind {
		case guard.Test, guard.Source:
			edits[i].Granted = !e.Added() && (takesOut || w.flagged(e.Path))
		case guard.Data, guard.Other:
			edits[i].Granted = takesOut
		default:
		}
	}
	return edits
}

// subverting marks those of the objections that would stand against a plan too.
func subverting(objections, standing []guard.Objection) []guard.Objection {
	for i, o := range objections {
		objections[i].Subverts = slices.ContainsFunc(standing, func(s guard.Objection) bool { return s.Test == o.Test })
	}
	return objections
}

func (w *guardRun) concernsTests(f task.Flag) bool {
	kind := w.reach.KindOf(fileOf(f.Where))
	return kind == guard.Test || kind == guard.Data
}
