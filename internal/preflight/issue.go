package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/belay/belay/internal/forge/forges"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// ErrForeignID means that an id belongs to a task of another repository, or of another home
// on the same Temporal server.
var ErrForeignID = errors.New("choose another with --id")

// chooseIssueID gives the task of an issue the id that this repository has for it, or else
// the first that is free.
func (d *Draft) chooseIssueID(store record.Store, h forges.Home) error {
	var free []task.ID
	for _, id := range task.IssueIDs(d.Spec.Issue, path.Base(string(h.Name)), d.Spec.Repo) {
		switch origin, err := store.Task(id).Origin(); {
		case slices.Contains(d.Request.passedOver, id):
		case errors.Is(err, fs.ErrNotExist):
			free = append(free, id)
		case err != nil:
			return err
		case origin.Spec.Repo == d.Spec.Repo:
			d.Spec.ID = id
			return nil
		}
	}
	if free == nil {
		return fmt.Errorf("the ids for issue %d are all taken; %w", d.Spec.Issue, ErrForeignID)
	}
	d.Spec.ID = free[0]
	if first := task.IssueID(d.Spec.Issue); d.ID() != first {
		d.Notice("Its id is %s, since %s is taken.", d.ID(), first)
	}
	return nil
}

// ChooseAnotherID is for a draft whose start failed with ErrForeignID, which for an issue only a
// race or Temporal's longer memory brings about. It reports false if the user chose the id.
func (d *Draft) ChooseAnotherID(ctx context.Context) (bool, error) {
	req := d.Request
	if req.Issue == "" || req.ID != "" {
		return false, nil
	}
	req.Text, req.passedOver = "", append(slices.Clip(req.passedOver), d.ID())
	again, err := NewDraft(ctx, req)
	if err != nil {
		return false, err
	}
	*d = *again
	return true, nil
}

// isSameIssue reports whether an existing task was started for the draft's issue, whatever
// that said at the time. A task of the last release has only its id to show for it.
func (d *Draft) isSameIssue(spec task.Spec) bool {
	number := d.Spec.Issue
	return number != 0 && (spec.Issue == number || spec.Issue == 0 && spec.ID == task.IssueID(number))
}

// issueNotices say what attaching to the task of an issue does not do, and what does.
func (d *Draft) issueNotices(spec task.Spec, status task.Status) (notices []string) {
	if d.Spec.Issue == 0 {
		return nil
	}
	passOn := `belay tell %s "TEXT"`
	switch {
	case status.State == task.Done:
		passOn = `belay amend %s "TEXT"`
	case status.State.Ended() && task.Retry.Check(status) != nil:
		return []string{fmt.Sprintf("Its state is %s, and %v.", status.State, task.Retry.Check(status))}
	case status.State.Ended():
		passOn = `belay retry %s -m "TEXT"`
		notices = append(notices, fmt.Sprintf("Its state is %s. Take it up again with: belay retry %s", status.State, spec.ID))
	}
	if spec.Text != d.Spec.Text {
		notices = append(notices, fmt.Sprintf("The issue has changed since the task read it. Pass on what is new with: "+passOn, spec.ID))
	}
	return notices
}
