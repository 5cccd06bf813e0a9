package web

import (
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/starter"
)

// projectView is a project's tasks.
type projectView struct {
	Members []*projectMember
	// Waiting are those that ask a question.
	Waiting []*projectMember
	Landed  int
	// Own is what the project has spent beside its tasks, if anything.
	Own   *task.Spend
	Graph projectGraph
	// TooLarge means that the status has no room for what comes after what.
	TooLarge bool
}

// projectMember is one task of a project.
type projectMember struct {
	*starter.Status
	Link, Mark, Detail string
	// HasPage is false for a task that has no record yet. Its Link then leads to its row.
	HasPage bool
}

func (s *Server) projectOf(status starter.Status) *projectView {
	view, own := &projectView{TooLarge: len(status.Tasks) > project.MaxGraphItems}, status.Spent
	for i := range status.Tasks {
		t := &status.Tasks[i]
		m := &projectMember{Status: t, Link: "#row-" + string(t.ID), Mark: display.StateMark(t.State), HasPage: s.hasPage(t)}
		if m.HasPage {
			m.Link = "/tasks/" + string(t.ID)
		}
		if detail := display.Detail(*t); detail != t.Title {
			m.Detail = task.OneLine(detail)
		}
		if t.Question != nil {
			view.Waiting = append(view.Waiting, m)
		}
		if t.State == task.Done && !t.Unlanded() {
			view.Landed++
		}
		view.Members, own = append(view.Members, m), own.Minus(t.Spent)
	}
	if halfCent := 0.005; own.USD >= halfCent {
		view.Own = &own
	}
	if !view.TooLarge {
		view.Graph = drawGraph(view.Members)
	}
	return view
}

func (s *Server) hasPage(member *starter.Status) bool {
	if !member.Unstarted {
		return true
	}
	_, err := s.Client.Recorded(member.ID)
	return err == nil
}
