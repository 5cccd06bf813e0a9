package preflight

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/task"
)

// refuseRaise holds a calling agent to the cap that the request would have without its own.
func (r Request) refuseRaise(most task.Budget) error {
	if r.Delegated && (r.BudgetUSD > most.USD || r.BudgetTokens > most.Tokens) {
		return fmt.Errorf("a calling agent can only lower the budget of %s; ask for less, or have the user run the command", most)
	}
	return nil
}

// hasCallersBase reports whether a calling agent has chosen a base that may not be the user's
// own code: uncommitted files, or a commit that the checkout does not stand on.
func (d *Draft) hasCallersBase(ctx context.Context) bool {
	switch {
	case !d.Request.Delegated:
		return false
	case d.Spec.Snapshot != nil:
		return true
	case d.Request.Base == "":
		return false
	}
	head, _ := d.Repo.Resolve(ctx, "") // what cannot be read is not trusted
	own, _ := d.Repo.Contains(ctx, head, d.Spec.Base)
	return !own
}

// checkDelegated refuses a calling agent's follow-up that would spend more, land or push.
func (f *FollowUp) checkDelegated() error {
	if !f.Request.Delegated {
		return nil
	}
	first := f.ended.Origin.Spec
	where := first.Destination(&f.ended.Status)
	if first.Project != "" && where == "" {
		where = "the project " + string(first.Project)
	}
	if where != "" {
		return fmt.Errorf("its work goes to %s, so only a person may %s it; ask the user to run belay %[2]s, or start a new task", where, f.Kind)
	}
	f.Spec.Delegated = true // for good, since later rounds quote this request
	return f.Request.refuseRaise(first.Limits.Budget())
}
