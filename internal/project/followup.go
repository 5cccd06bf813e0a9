package project

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
)

// Reconcile takes in how a task that the project started has in fact ended. The project may
// have been terminated before it heard of that.
func (s *Scheduler) Reconcile(status task.Status) {
	if m := s.Find(status.ID); m != nil && m.Started && m.State != task.Done && m.Parts == nil {
		m.State, m.Ran = task.Running, true
		s.ApplyReport(NewReport(status))
	}
}

// Retry queues the tasks that have missed again, and so those that waited for them.
func (s *Scheduler) Retry() {
	s.Held = ""
	for _, m := range s.Where(func(m *Member) bool { return m.State != task.Done && m.Parts == nil }) {
		*m = Member{
			Item: m.Item, Title: m.Title, State: task.Queued, Spent: m.Spent, Ran: m.Ran, Guidance: m.Guidance, Amends: m.Amends,
			Planning: Planning{Plan: m.Plan, Revised: m.Revised},
		}
	}
}

// AmendmentID names the task that carries out an amendment of a project.
func AmendmentID(project task.ID, number int) task.ID {
	suffix := fmt.Sprintf("-amend-%d", number)
	return project[:min(len(project), task.MaxIDLength-len(suffix))] + task.ID(suffix)
}

// AddAmendment adds that task, in the place of any earlier one that has missed.
func (s *Scheduler) AddAmendment(id task.ID, request string, amends *task.Background) {
	s.Members = slices.DeleteFunc(s.Members, (*Member).Missed)
	s.Add([]task.Item{{ID: id, Task: request, Pipeline: task.PipelineQuick}})
	s.Find(id).Amends = amends
}

// Restore makes a scheduler of the statuses that an ended project has of its tasks.
func Restore(tasks []task.Status) (s Scheduler) {
	for _, t := range tasks {
		s.Members = append(s.Members, &Member{
			Item: task.Item{ID: t.ID, After: t.After, Pipeline: t.Pipeline}, Title: t.Title, State: t.State, Started: !t.Unstarted, Spent: t.Spent, Commit: t.Commit, Parts: t.Parts,
		})
	}
	return s
}
