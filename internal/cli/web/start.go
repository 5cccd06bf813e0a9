package web

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

func (s *Server) startRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /new", s.newTask)
	mux.Handle("POST /new", s.act(func(*http.Request) string { return "/new" }, s.start))
}

type newTaskView struct {
	Repos     repoChoice
	Pipelines []task.PipelineName
	// Ref names this showing of the form, which starts a text once however often it is sent.
	Ref string
	// Problem says why nothing can be started.
	Problem string
}

func (s *Server) newTask(w http.ResponseWriter, r *http.Request) {
	repos, err := s.chooseRepo(r.Context(), r.FormValue("repo"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	view := newTaskView{Repos: repos, Pipelines: task.PipelineNames(), Ref: rand.Text()}
	if _, err := s.Caller(); err != nil {
		view.Problem = err.Error()
	}
	s.render(w, r, "New task", "new-task", view)
}

func (s *Server) start(ctx context.Context, form *postedForm) (string, error) {
	req := starter.Request{Text: form.text("message"), Dir: form.r.PostFormValue("repo"), Pipeline: form.word("pipeline"), Attachments: form.attachments()}
	req.Ref = form.word("ref") + req.Dir
	req.BudgetUSD, req.BudgetTokens = form.caps()
	req.Approve = form.r.PostForm["approve"]
	switch {
	case req.Text == "":
		form.refuse("the task is empty; say what to do")
	case req.Dir == "" || form.word("ref") == "":
		form.refuse("the form is incomplete; reload the page, and choose a repository")
	}
	caller, err := s.callerFor(form)
	if err != nil {
		return "", err
	}
	if _, err := s.chooseRepo(ctx, req.Dir); err != nil {
		return "", err
	}
	req.Env = caller.Env
	draft, err := starter.NewDraft(ctx, req)
	if err != nil {
		return "", err
	}
	started, err := s.Client.Start(ctx, draft)
	if err != nil {
		return "", err
	}
	s.notices.post(draft.ID(), 0, started.Notices)
	return "/tasks/" + string(draft.ID()), nil
}
