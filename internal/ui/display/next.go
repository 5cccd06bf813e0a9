package display

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
)

// NextSteps say what a person can do with a task or a project, but for answering its question.
func NextSteps(s task.Status) (f Fields) {
	if s.IsProject {
		f.projectSteps(s)
	} else {
		f.taskSteps(s)
	}
	return f
}

func (f *Fields) taskSteps(s task.Status) {
	f.amendHint(s)
	switch {
	case s.Open:
		f.hint("Hand it back", "belay resume "+string(s.ID))
	case s.State == task.Paused:
		f.hint("Resume it", "belay resume "+string(s.ID))
	case s.Result != nil && s.Result.NoChange:
	case s.Result != nil && s.Result.PullRequest != "":
		f.hint("Review it", s.Result.PullRequest)
	case s.Unlanded():
		f.hint("Take it", "git cherry-pick "+s.Branch)
	case s.Collected.MergedIn != "":
	case s.Result != nil && s.Result.Landed == "":
		f.takeHints(s)
	case slices.ContainsFunc(s.Kept, func(k task.Kept) bool { return k.Kind == task.KeptWorktree }):
	case s.Result == nil && s.Checkpoint != "" && s.Checkpoint != s.Base:
		f.literal("Work", Plain, fmt.Sprintf("kept, unverified, as %s; see it with: belay diff %s", s.Checkpoint.Short(), s.ID))
	}
	f.retryHint(s)
}

func (f *Fields) projectSteps(s task.Status) {
	f.amendHint(s)
	if s.Result != nil && s.Result.PullRequest != "" {
		f.hint("Review it", s.Result.PullRequest)
	} else if task.IsOwnBranch(s.Branch) && (s.Result == nil || cmp.Or(s.Result.Landed, s.Branch) == s.Branch) && !s.Unlanded() && slices.ContainsFunc(s.Tasks, func(t task.Status) bool { return t.State == task.Done }) {
		f.takeHints(s)
	}
	f.approveAllHint(s)
	f.retryHint(s)
}

func (f *Fields) amendHint(s task.Status) {
	if s.State == task.Done {
		f.hint("Amend it", "belay amend "+string(s.ID)+` "TEXT"`)
	}
}

// takeHints offer the ways to take a branch. "Take it" stays the last line of a done task.
func (f *Fields) takeHints(s task.Status) {
	if s.State == task.Done && s.Snapshot == nil {
		f.hint("Land it", "belay land "+string(s.ID))
	}
	f.hint("Take it", s.TakeCommand())
}

// retryHint says what a task that did not finish has left standing, and how to take it up.
func (f *Fields) retryHint(s task.Status) {
	if !s.State.Ended() || s.State == task.Done || s.Parts != nil {
		return
	}
	if w := s.Previous; w != nil {
		f.add("Earlier", Plain, fmt.Sprintf("the verified work is still on %s, at %s", w.Branch, w.Commit.Short()))
	}
	if s.IsCollected() {
		return
	}
	id := s.ID
	if task.Retry.Check(s) != nil {
		id = s.Project
	}
	f.hint("Retry it", "belay retry "+string(id))
}

// approveAllHint is for a project with several plans that wait.
func (f *Fields) approveAllHint(s task.Status) {
	waiting := 0
	for _, t := range s.Tasks {
		if t.AsksAboutPlan() {
			waiting++
		}
	}
	if waiting > 1 {
		f.hint("All plans", fmt.Sprintf("belay decide %s approve --all", s.ID))
	}
}
