package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/attachment"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/textfile"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/starter"
)

const (
	// actionTimeout bounds an action, which goes on when its browser has left.
	actionTimeout = 10 * time.Minute
	// formMemory is enough for all that can be attached, so that no upload is written to disk unmasked.
	formMemory = 96 << 20
)

// postedForm reads the fields of a form that has arrived whole. It keeps the first fault that it meets.
type postedForm struct {
	r   *http.Request
	err error
}

// action does what a form asks, and says which page shows the result.
type action func(context.Context, *postedForm) (next string, err error)

// act serves a form. Nothing begins until all of it has arrived, and from then on nothing that
// the browser does cuts the action short. After a refusal, the person is led to back.
func (s *Server) act(back func(*http.Request) string, do action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, formMemory)
		err := r.ParseForm()
		if err == nil {
			err = r.ParseMultipartForm(formMemory)
		}
		if err != nil && !errors.Is(err, http.ErrNotMultipart) {
			s.fail(w, r, preflight.Refuse("the form did not arrive whole (%w); send it again", err))
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), actionTimeout)
		defer cancel()
		next, err := do(ctx, &postedForm{r: r})
		if err != nil {
			s.refuse(w, r, back(r), err)
			return
		}
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

// refusedView gives the typed text back to a browser that has left its form for this page.
type refusedView struct {
	Message, Back string
	Typed         []string
}

// staleError refuses a form whose task has moved on since it was shown.
type staleError string

func (e staleError) Error() string { return "Nothing was done, since " + string(e) }

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, back string, err error) {
	code := http.StatusInternalServerError
	if _, stale := errors.AsType[staleError](err); stale {
		code = http.StatusConflict
	} else if _, refused := errors.AsType[*starter.InputError](err); refused {
		code = http.StatusBadRequest
	}
	view := refusedView{Message: display.Safe(err.Error()), Back: back}
	for _, name := range []string{"message", "plan"} {
		if text := r.PostFormValue(name); strings.TrimSpace(text) != "" {
			view.Typed = append(view.Typed, text)
		}
	}
	s.renderStatus(w, r, code, "That cannot be done", "refused", view)
}

func (f *postedForm) refuse(format string, args ...any) {
	if f.err == nil {
		f.err = preflight.Refuse(format, args...)
	}
}

func (f *postedForm) word(name string) string { return strings.TrimSpace(f.r.PostFormValue(name)) }

// text is a text area's, without the carriage returns that a browser adds.
func (f *postedForm) text(name string) string {
	text, err := textfile.Decode([]byte(f.r.PostFormValue(name)))
	if err != nil {
		f.refuse("the %s cannot be used: %w", name, err)
	}
	return strings.TrimSpace(text)
}

// caps are zero where the person left the field empty. A typed zero would pass for that, and is refused.
func (f *postedForm) caps() (usd float64, tokens int64) {
	var err error
	if typed := f.word("budget"); typed != "" {
		usd, err = strconv.ParseFloat(strings.TrimPrefix(typed, "$"), 64)
		if err != nil || usd == 0 || preflight.CheckCaps(usd, 0) != nil {
			f.refuse("%q is not an amount above zero; write it like 12.50", typed)
		}
	}
	if typed := f.word("tokens"); typed != "" {
		tokens, err = strconv.ParseInt(typed, 10, 64)
		if err != nil || tokens <= 0 {
			f.refuse("%q is not a count above zero; write it like 8000000", typed)
		}
	}
	return usd, tokens
}

// attachments are checked where those of the command line are.
func (f *postedForm) attachments() (sources []starter.Attachment) {
	if f.r.MultipartForm == nil {
		return nil
	}
	for _, header := range f.r.MultipartForm.File["attach"] {
		data, err := readUpload(header)
		if err != nil {
			f.refuse("%w; attach it again", err)
		}
		sources = append(sources, starter.Attachment{Path: header.Filename, Data: data})
	}
	if err := attachment.CheckSizes(sources); err != nil {
		f.refuse("%w", err)
	}
	return sources
}

func readUpload(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot read %q: %w", header.Filename, err)
	}
	defer file.Close()
	return io.ReadAll(file)
}
