package web

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/starter"
)

//go:embed templates static
var files embed.FS

// templates are parsed for the first request, so that no command pays for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(page.New().ParseFS(files, "templates/*.html"))
})

// layoutView is what surrounds every page.
type layoutView struct {
	Title, Path     string
	Styles, Scripts []string
	Body            template.HTML
}

// render writes the named template as a page in the layout.
func (s *Server) render(w http.ResponseWriter, r *http.Request, title, name string, data any) {
	s.renderStatus(w, r, http.StatusOK, title, name, data)
}

// renderStatus is render with another status than 200.
func (s *Server) renderStatus(w http.ResponseWriter, r *http.Request, code int, title, name string, data any) {
	var body bytes.Buffer
	if err := page.Write(&body, templates(), name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	view := layoutView{Title: title, Path: r.URL.Path, Body: template.HTML(body.String())}
	view.Styles, _ = fs.Glob(files, "static/*.css") // the patterns are well-formed
	view.Scripts, _ = fs.Glob(files, "static/*.js")
	s.write(w, code, "layout", view)
}

// fragment writes the named template alone, for a script to put into a page.
func (s *Server) fragment(w http.ResponseWriter, name string, data any) {
	s.write(w, http.StatusOK, name, data)
}

func (*Server) write(w http.ResponseWriter, code int, name string, data any) {
	var out bytes.Buffer
	if err := page.Write(&out, templates(), name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = out.WriteTo(w) // the browser has left
}

// failureView is a request that came to nothing. app.js shows the page's #failure beside the form that was sent.
type failureView struct{ Title, Message, Advice string }

// fail says what went wrong and what to do: 400 for a *starter.InputError, 413 for a body
// that is too large, and otherwise 500.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	code, view := http.StatusInternalServerError, failureView{
		Title: "That did not work", Message: err.Error(), Advice: "Try again. If it keeps failing, run belay doctor in a terminal.",
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		code, view = http.StatusRequestEntityTooLarge, failureView{Title: "That is too large", Message: "The form holds too much. Send less text or smaller files."}
	} else if _, refused := errors.AsType[*starter.InputError](err); refused {
		code, view.Title, view.Advice = http.StatusBadRequest, "That cannot be done", ""
	}
	s.renderStatus(w, r, code, view.Title, "failure", view)
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	view := failureView{Title: "There is no such page", Message: "Check the address, or search for the task on the home page."}
	s.renderStatus(w, r, http.StatusNotFound, view.Title, "failure", view)
}

func serveStylesheet(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, page.Stylesheet) // the browser has left
}
