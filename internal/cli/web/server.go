// Package web is Belay's own page: what calls for a person, each task with its diff, and
// the forms that steer. It is rendered on the server from the command line's client.
//
// The handler trusts whoever reaches it. The service puts package webui in front of it.
package web

import (
	"errors"
	"io/fs"
	"net/http"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/starter"
)

// Server is the page of one home.
type Server struct {
	Client *starter.Client
	// Env is the service's own, which has no keys. It serves for reading when no shell is known.
	Env []string

	notices noticeBoard
}

// Caller is the shell that last ran belay web. What the page starts or steers gets its environment.
func (s *Server) Caller() (starter.Caller, error) {
	shell, err := s.Client.Store().WebShell()
	if errors.Is(err, fs.ErrNotExist) {
		err = preflight.Refuse("the page has no shell's environment to work with; run `belay web` in a terminal, then try again")
	}
	return starter.Caller{Dir: shell.Dir, Env: shell.Env}, err
}

// reader is the Caller for what only reads a repository, and so needs no keys.
func (s *Server) reader() starter.Caller {
	if caller, err := s.Caller(); err == nil {
		return caller
	}
	return starter.Caller{Dir: string(s.Client.Store()), Env: s.Env}
}

// Handler serves all of the page's routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	s.taskRoutes(mux)
	s.diffRoutes(mux)
	s.steerRoutes(mux)
	s.startRoutes(mux)
	s.lessonRoutes(mux)
	mux.HandleFunc("GET /{$}", s.home)
	mux.HandleFunc("GET /live", s.live)
	mux.HandleFunc("GET /", s.notFound)
	mux.HandleFunc("GET /static/page.css", serveStylesheet)
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	return mux
}
