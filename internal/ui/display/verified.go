package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Verified says in a line which checks a result passed, and who approved it.
func Verified(r *task.Result) string { return r.Checks.Line() + "; " + Approved(Judges(r)) }

// Judges names those who approved the work itself.
func Judges(r *task.Result) (names []string) {
	for _, a := range r.Approvals {
		name := "the " + a.By.Named(a.Reviewer)
		if a.IsOfWork() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Approved says that those judges did.
func Approved(judges []string) string {
	last := len(judges) - 1
	if last < 1 {
		return cmp.Or(strings.Join(judges, ""), "the judges") + " approved"
	}
	return strings.Join(judges[:last], ", ") + " and " + judges[last] + " approved"
}
