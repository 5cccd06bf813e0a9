package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// maxRequest is the size limit of the Messages API.
const maxRequest = 32 << 20

// Server is a running scripted model.
type Server struct {
	// URL is the base URL for Anthropic's API. OpenAI's is URL + "/v1".
	URL string

	script func(Call) Reply
	http   *http.Server
	// turn lets one call at a time into the script.
	turn sync.Mutex

	mu         sync.Mutex
	calls      []Call
	violations []string
	cache      cache
}

// api is one provider's wire format.
type api interface {
	// parse reads a request and applies the rules that only this provider has.
	parse(header http.Header, body []byte) (request, error)
	// stream and whole are the two forms of a successful answer.
	stream(a answer) (content, end []event)
	whole(a answer) object
	failure(status int, message string) object
}

// answer is a Reply to one particular request.
type answer struct {
	Reply
	request request
	// serial makes the ids in the answer unique.
	serial int
	usage  usage
}

// object is JSON on its way to the wire.
type object = map[string]any

// Serve starts a model that answers each request with what script returns.
// The script is never called twice at once, so it may keep state.
func Serve(script func(Call) Reply) (*Server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, cache: cache{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(messagesAPI{}))
	mux.Handle("POST /v1/chat/completions", s.handler(chatAPI{}))
	s.routeResponses(mux)
	s.routeGemini(mux)
	mux.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	s.http = &http.Server{Handler: http.MaxBytesHandler(mux, maxRequest), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Calls returns the requests that reached the script, oldest first.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Violations says why each invalid request was refused.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// Close stops the server and breaks its connections.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) handler(format api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			writeJSON(w, http.StatusRequestEntityTooLarge, format.failure(http.StatusRequestEntityTooLarge, err.Error()))
			return
		}
		req, err := format.parse(r.Header, body)
		if err == nil {
			err = req.check()
		}
		if err != nil {
			s.refuse(err)
			writeJSON(w, http.StatusBadRequest, format.failure(http.StatusBadRequest, err.Error()))
			return
		}
		respond(w, r, format, s.answer(req, req.call(r.Header, body)))
	}
}

func (s *Server) refuse(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.violations = append(s.violations, reason.Error())
}

func (s *Server) answer(req request, call Call) answer {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	a := answer{request: req, serial: len(s.calls), usage: s.cache.meter(req)}
	s.mu.Unlock()

	s.turn.Lock()
	defer s.turn.Unlock()
	a.Reply = s.script(call)
	a.usage.output = outputTokens(a.Reply)
	return a
}

func respond(w http.ResponseWriter, r *http.Request, format api, a answer) {
	switch {
	case a.Hang:
		<-r.Context().Done()
	case a.Status != 0:
		if a.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(a.RetryAfter.Seconds()))))
		}
		body := format.failure(a.Status, cmp.Or(a.Text, http.StatusText(a.Status), "Overloaded"))
		if _, ok := format.(responsesAPI); ok && a.atUsageLimit() {
			body = a.usageLimitFailure()
		}
		writeJSON(w, a.Status, body)
	case a.request.stream:
		content, end := format.stream(a)
		writeEvents(w, content)
		if a.Cut {
			panic(http.ErrAbortHandler)
		}
		writeEvents(w, end)
	case a.Cut:
		panic(http.ErrAbortHandler)
	default:
		writeJSON(w, http.StatusOK, format.whole(a))
	}
}

func countTokens(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	writeJSON(w, http.StatusOK, object{"input_tokens": tokens(int(size))})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
