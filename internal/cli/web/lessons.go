package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/knowledge"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

func (s *Server) lessonRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /lessons", s.lessonList)
	mux.HandleFunc("GET /lessons/{id}", s.lessonPage)
	mux.Handle("POST /lessons/{id}/retire", s.act(lessonOfRequest, s.retireLesson))
}

func lessonOfRequest(r *http.Request) string {
	return "/lessons/" + url.PathEscape(r.PathValue("id")) + "?repo=" + url.QueryEscape(r.FormValue("repo"))
}

type lessonsView struct {
	Repos   repoChoice
	Query   string
	Lessons []task.Lesson
	Broken  []knowledge.Broken
	// Problem says why the chosen repository cannot be read. Another can still be chosen.
	Problem string
}

func (s *Server) lessonList(w http.ResponseWriter, r *http.Request) {
	repos, err := s.chooseRepo(r.Context(), r.FormValue("repo"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	view := lessonsView{Repos: repos, Query: strings.TrimSpace(r.FormValue("q"))}
	if repos.Chosen != "" {
		view.Lessons, view.Broken, err = findLessons(r.Context(), starter.Caller{Dir: repos.Chosen, Env: s.reader().Env}, view.Query)
	}
	if err != nil {
		view.Problem = err.Error()
	}
	s.render(w, r, "Lessons", "lessons", view)
}

func findLessons(ctx context.Context, caller starter.Caller, words string) ([]task.Lesson, []knowledge.Broken, error) {
	base, head, err := starter.OpenLessons(ctx, caller)
	switch {
	case err != nil:
		return nil, nil, err
	case words == "":
		return base.List(ctx, head)
	default:
		return base.Search(ctx, knowledge.Query{Text: words, Signatures: lang.Signatures(words), At: head})
	}
}

type lessonView struct {
	task.Lesson
	Repo string
}

func (s *Server) lessonPage(w http.ResponseWriter, r *http.Request) {
	view := lessonView{Repo: r.FormValue("repo")}
	err := s.withLessons(r.Context(), view.Repo, s.reader().Env, func(base *knowledge.Base, head task.Commit) (err error) {
		view.Lesson, err = base.Get(r.Context(), r.PathValue("id"), head)
		return err
	})
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.render(w, r, view.Title, "lesson", view)
}

func (s *Server) retireLesson(ctx context.Context, form *postedForm) (string, error) {
	why := cmp.Or(form.text("message"), "retired by the user")
	caller, err := s.callerFor(form) // whose secrets the reason loses
	if err != nil {
		return "", err
	}
	return lessonOfRequest(form.r), s.withLessons(ctx, form.r.FormValue("repo"), caller.Env, func(base *knowledge.Base, _ task.Commit) error {
		_, err := base.Retire(ctx, form.r.PathValue("id"), why)
		return err
	})
}

func (s *Server) withLessons(ctx context.Context, dir string, env []string, use func(*knowledge.Base, task.Commit) error) error {
	if dir == "" {
		return preflight.Refuse("the address names no repository; choose the lesson under Lessons")
	}
	if _, err := s.chooseRepo(ctx, dir); err != nil {
		return err
	}
	base, head, err := starter.OpenLessons(ctx, starter.Caller{Dir: dir, Env: env})
	if err == nil {
		err = use(base, head)
	}
	if errors.Is(err, knowledge.ErrBadInput) {
		return &starter.InputError{Err: err}
	}
	return err
}
