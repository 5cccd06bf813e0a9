package project

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
)

// Member is what a project knows of one of its tasks.
type Member struct {
	// Item has a text only until the task starts, and only if a manager wrote it.
	Item    task.Item  `json:"item"`
	Title   string     `json:"title"`
	State   task.State `json:"state"`
	Started bool       `json:"started,omitempty"`
	Spent   task.Spend `json:"spent,omitzero"`
	// Cap is set aside from the project's budget while the task lasts, unless it rests.
	Cap    task.Budget `json:"cap,omitzero"`
	Commit task.Commit `json:"commit,omitempty"`
	Why    string      `json:"why,omitempty"`
	// Ran means that it has had a workflow of its own, from whose progress a retry goes on.
	// Guidance counts the project's messages that it has had.
	Ran      bool `json:"ran,omitempty"`
	Guidance int  `json:"guidance,omitempty"`
	// Amends is the background of a task that amends the project, until it starts.
	Amends *task.Background `json:"amends,omitempty"`
	// Parts are the tasks that it was split into.
	Parts []task.ID `json:"parts,omitempty"`

	// Request is the one that has no reply yet, and LastRequest the number of the latest.
	Request     *Request `json:"errand,omitempty"`
	LastRequest int      `json:"heard,omitempty"`
	// Delayed means that the request could not be answered at once.
	Delayed bool `json:"delayed,omitempty"`
	// Claim lists the files that it is working on, and Stuck how it was last stuck.
	Claim []string         `json:"claim,omitempty"`
	Stuck []task.Signature `json:"stuck,omitempty"`
	// PendingAnswer is a person's answer that came before the task was ready for it.
	PendingAnswer *PendingAnswer `json:"owed,omitempty"`

	Planning
}

// Active reports whether the task can move by itself.
func (m *Member) Active() bool {
	return m.Started && m.Request == nil && (m.State == task.Running || m.State == task.Queued)
}

// Live reports whether the task has a workflow that is still open.
func (m *Member) Live() bool { return m.Started && !m.State.Ended() }

// Missed reports whether the task has ended without its work landing or being passed on.
func (m *Member) Missed() bool { return m.State.Ended() && m.State != task.Done && m.Parts == nil }

// Scheduler is a project's tasks, and the policy of which goes when.
type Scheduler struct {
	Members []*Member `json:"members,omitempty"`
	// Added counts the tasks that managers have added since the start.
	Added int `json:"added,omitempty"`
	// Held is the failure for which tasks are held while a person is asked.
	Held task.Signature `json:"held,omitempty"`
	// Revision counts the changes to the tasks' plans, in a project that plans ahead.
	Revision int `json:"revision,omitempty"`
}

// Add adds tasks that have been validated.
func (s *Scheduler) Add(items []task.Item) {
	const titleWidth = 80
	for _, item := range items {
		s.Members = append(s.Members, &Member{Item: item, Title: task.Clip(task.OneLine(task.FirstLine(item.Task)), titleWidth), State: task.Queued})
	}
}

// Find returns the member with that id, or nil.
func (s *Scheduler) Find(id task.ID) *Member {
	for _, m := range s.Members {
		if m.Item.ID == id {
			return m
		}
	}
	return nil
}

// Where returns the members that keep accepts.
func (s *Scheduler) Where(keep func(*Member) bool) (members []*Member) {
	for _, m := range s.Members {
		if keep(m) {
			members = append(members, m)
		}
	}
	return members
}

// Any reports whether a member is in that state.
func (s *Scheduler) Any(state task.State) bool {
	return slices.ContainsFunc(s.Members, func(m *Member) bool { return m.State == state })
}

// AllEnded reports whether every task has ended.
func (s *Scheduler) AllEnded() bool {
	return !slices.ContainsFunc(s.Members, func(m *Member) bool { return !m.State.Ended() })
}

func (s *Scheduler) index() map[task.ID]*Member {
	byID := make(map[task.ID]*Member, len(s.Members))
	for _, m := range s.Members {
		byID[m.Item.ID] = m
	}
	return byID
}

// readiness says whether all that m comes after has landed, or which of it never will.
func readiness(m *Member, byID map[task.ID]*Member) (ready bool, missed task.ID) {
	ready = true
	for _, id := range m.Item.After {
		if byID[id].Missed() {
			return false, id
		}
		ready = ready && byID[id].State == task.Done
	}
	return ready, ""
}

// ApplyReport takes in a report. It returns the member if its state has changed.
func (s *Scheduler) ApplyReport(report Report) *Member {
	m := s.Find(report.Task)
	if m == nil || m.State.Ended() || m.Started == report.Unstarted {
		return nil
	}
	was := m.State
	m.State, m.Spent, m.Commit, m.Why = report.State, m.Spent.Max(report.Spent), report.Commit, report.Why
	// Only the project lowers a cap, and a report may have crossed the reply that raised it.
	m.Cap = m.Cap.Max(report.Budget)
	s.applyPlanning(m, report)
	if req := report.Request; req != nil && req.Number > m.LastRequest && !m.Blocked {
		m.Request, m.LastRequest, m.Delayed = req, req.Number, false
	}
	if m.State.Ended() {
		m.Request, m.Claim, m.PendingAnswer, m.Cap, m.LastRequest = nil, nil, nil, task.Budget{}, 0
	}
	if m.State == task.Done {
		m.Stuck = nil
	}
	if m.State == was {
		return nil
	}
	return m
}

// FailBlocked fails the tasks that have not started and now never can, and returns them.
func (s *Scheduler) FailBlocked() (blocked []task.ID) {
	byID := s.index()
	for before := -1; len(blocked) > before; {
		before = len(blocked)
		for _, m := range s.Members {
			if _, missed := readiness(m, byID); missed != "" && !m.Started && !m.State.Ended() {
				m.State, m.Why = task.Failed, fmt.Sprintf("it never started, because %s did not land", missed)
				blocked = append(blocked, m.Item.ID)
			}
		}
	}
	return blocked
}

// Next returns the task to start now, if fewer than parallel are active.
func (s *Scheduler) Next(parallel int) *Member {
	if len(s.Where((*Member).Active)) >= parallel {
		return nil
	}
	byID := s.index()
	for _, m := range s.Members {
		if ready, _ := readiness(m, byID); ready && !m.Started && !m.State.Ended() {
			return m
		}
	}
	return nil
}

// Statuses gives each task's status, as far as the project knows it.
func (s *Scheduler) Statuses(project task.Status) []task.Status {
	statuses, byID := make([]task.Status, len(s.Members)), s.index()
	for i, m := range s.Members {
		id := m.Item.ID
		status := task.Status{
			ID: id, State: m.State, Stage: task.Researcher, Generation: 1, Branch: id.Branch(), Commit: m.Commit, Dir: id.RecordName(),
			Title: m.Title, Repo: project.Repo, Project: project.ID, Parts: m.Parts, Unstarted: !m.Started,
			Pipeline: cmp.Or(m.Item.Pipeline, project.Pipeline),
		}
		if len(s.Members) <= MaxGraphItems {
			status.After = slices.Clone(m.Item.After)
		}
		status.UpdateSpent(m.Spent)
		if status.Pipeline == task.PipelineQuick {
			status.Stage = task.Worker
		}
		if m.State == task.Failed {
			status.Failure = &task.Failure{Reason: m.Why}
		}
		if !m.Started && !m.State.Ended() {
			status.Doing = "waiting for its turn"
			if i := slices.IndexFunc(m.Item.After, func(id task.ID) bool { return byID[id].State != task.Done }); i >= 0 {
				status.Doing = "waiting for " + string(m.Item.After[i])
			}
		}
		statuses[i] = status
	}
	return statuses
}

// TaskSpec is the spec of one of a project's tasks, with that cap.
func TaskSpec(s task.Spec, item task.Item, share task.Budget) task.Spec {
	s.Project, s.ProjectSpec, s.PullRequest = s.ID, nil, nil
	s.ID, s.Text, s.Limits.BudgetUSD, s.Limits.BudgetTokens = item.ID, item.Task, share.USD, share.Tokens
	s.Pipeline.Name = cmp.Or(item.Pipeline, s.Pipeline.Name)
	return s
}

// Spent is what the tasks have reported.
func (s *Scheduler) Spent() (total task.Spend) {
	for _, m := range s.Members {
		total = total.Plus(m.Spent)
	}
	return total
}

// Allot returns the cap of the next task, so that the caps of all that are live stay
// within what is left. A task gets less than it wants only when none is active,
// since one that is will free some by ending. The cap is empty when it must wait.
func (s *Scheduler) Allot(left, wanted task.Budget) task.Budget {
	for _, m := range s.Where(func(m *Member) bool { return m.Live() && !m.Resting }) {
		left = left.Less(task.Spend{USD: max(m.Cap.USD-m.Spent.USD, 0), Tokens: max(m.Cap.Tokens-m.Spent.Tokens, 0)})
	}
	share := task.Budget{USD: min(left.USD, wanted.USD), Tokens: min(left.Tokens, wanted.Tokens)}
	if share != wanted && s.Where((*Member).Active) != nil {
		return task.Budget{}
	}
	return share
}
