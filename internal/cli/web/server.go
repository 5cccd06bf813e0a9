// Package web is Belay's own page: what calls for a person, each task with its diff, and
// the forms that steer. It is rendered on the server from the command line's client.
//
// The handler trusts whoever reaches it. The service puts package webui in front of it.
package web

import (
	"net/http"

	"github.com/belay/belay/starter"
)

// Server is the page of one home.
type Server struct {
	Client *starter.Client

	notices noticeBoard
}

// Caller is the shell that last ran belay web. What the page starts or steers gets its environment.
func (s *Server) Caller() (starter.Caller, error) {
	return starter.Caller{}, nil
}

// Handler serves all of the page's routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	if h, ok := any(s).(interface{ taskRoutes(*http.ServeMux) }); ok {
		h.taskRoutes(mux)
	}
	if h, ok := any(s).(interface{ diffRoutes(*http.ServeMux) }); ok {
		h.diffRoutes(mux)
	}
	if h, ok := any(s).(interface{ steerRoutes(*http.ServeMux) }); ok {
		h.steerRoutes(mux)
	}
	if h, ok := any(s).(interface{ startRoutes(*http.ServeMux) }); ok {
		h.startRoutes(mux)
	}
	if h, ok := any(s).(interface{ lessonRoutes(*http.ServeMux) }); ok {
		h.lessonRoutes(mux)
	}
	mux.Handle("GET /static/", http.FileServerFS(files))
	return mux
}
