// Package githubmock imitates, on loopback, as much of GitHub Enterprise Server as Belay uses.
package githubmock

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
)

// HourlyQuota is what GitHub gives a person's token, in REST and again in GraphQL.
const HourlyQuota = 5000

// Resource is a quota.
type Resource string

// The quotas.
const (
	REST    Resource = "core"
	GraphQL Resource = "graphql"
)

const (
	restRoot    = "/api/v3"
	graphQLPath = "/api/graphql"
)

// Server is a forgetest.Server.
type Server struct {
	t   testing.TB
	git *forgetest.Repos
	// web has the API and git, and storage the logs.
	web, storage *httptest.Server
	routes       *http.ServeMux

	mu       sync.Mutex
	now      func() time.Time
	lastID   int64
	accounts map[string]*account
	repos    map[string]*repository
	// comments are by node id.
	comments map[string]*comment
	checks   map[int64]*check

	down, dropWrite bool
	refused         map[string]int
	observe         func(Exchange)
}

var _ forgetest.Server = (*Server)(nil)

type account struct {
	id      int64
	login   string
	token   string
	expired bool
	quotas  map[Resource]*quota
}

type quota struct {
	Usage
	// used is what has been spent of the hour that ends at reset.
	used  int
	reset time.Time
}

// Usage is what an account has done with a quota.
type Usage struct {
	// Requests includes those that were free, and Spent does not.
	Requests, Spent int
	// Peak is the most that was spent in one of the quota's hours.
	Peak int
}

// Exchange is a request to the API, and its answer.
type Exchange struct {
	Request     *http.Request
	RequestBody []byte
	Status      int
	Header      http.Header
	Body        []byte
}

// New starts one, which ends with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, git: forgetest.NewRepos(t), now: time.Now, refused: map[string]int{},
		accounts: map[string]*account{}, repos: map[string]*repository{}, comments: map[string]*comment{}, checks: map[int64]*check{},
	}
	s.routes = s.newRoutes()
	s.web, s.storage = httptest.NewServer(http.HandlerFunc(s.serve)), httptest.NewServer(http.HandlerFunc(s.serveLog))
	t.Cleanup(s.web.Close)
	t.Cleanup(s.storage.Close)
	for _, login := range []string{forgetest.Owner, forgetest.Agent, forgetest.Writer, forgetest.Stranger} {
		s.account(login)
	}
	return s
}

// lock returns its undoing.
func (s *Server) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

func (s *Server) time() time.Time { return s.now().UTC().Truncate(time.Second) }

// account makes one that is new. A login that ends in "[bot]" is an app's.
func (s *Server) account(login string) *account {
	if s.accounts[login] == nil {
		// Belay remembers quotas by address and token, and a later server may get this port.
		token := fmt.Sprintf("made-up-token-%d", time.Now().UnixNano()+s.nextID())
		s.accounts[login] = &account{id: s.nextID(), login: login, token: token, quotas: map[Resource]*quota{REST: {}, GraphQL: {}}}
	}
	return s.accounts[login]
}

func (a *account) isBot() bool { return strings.HasSuffix(a.login, "[bot]") }

func (s *Server) holder(token string) *account {
	for _, a := range s.accounts {
		if a.token == token && !a.expired {
			return a
		}
	}
	return nil
}

// SetClock replaces the server's clock, which dates all that happens and renews the quotas.
func (s *Server) SetClock(now func() time.Time) {
	defer s.lock()()
	s.now = now
}

// SetOutage makes the API and git answer 503.
func (s *Server) SetOutage(down bool) {
	defer s.lock()()
	s.down = down
}

// SetExpired makes an account's token invalid.
func (s *Server) SetExpired(login string, expired bool) {
	defer s.lock()()
	s.account(login).expired = expired
}

// DropNextWrite carries out the next write to the REST API, and hangs up instead of answering.
func (s *Server) DropNextWrite() {
	defer s.lock()()
	s.dropWrite = true
}

// Refuse answers with a status for all of the API's paths that end in suffix, as to a token
// that lacks a right. The status 0 ends that.
func (s *Server) Refuse(suffix string, status int) {
	defer s.lock()()
	s.refused[suffix] = status
}

// Observe shows each exchange with the API to a function, which must not call the server.
func (s *Server) Observe(observe func(Exchange)) {
	defer s.lock()()
	s.observe = observe
}

// Usage counts from the server's start.
func (s *Server) Usage(login string, r Resource) Usage {
	defer s.lock()()
	return s.account(login).quotas[r].Usage
}

// Exhaust uses up a quota, and returns when it is renewed.
func (s *Server) Exhaust(login string, r Resource) time.Time {
	defer s.lock()()
	q := s.quota(s.account(login), r)
	q.used = HourlyQuota
	return q.reset
}

func (s *Server) quota(a *account, r Resource) *quota {
	q := a.quotas[r]
	if now := s.time(); !now.Before(q.reset) {
		q.used, q.reset = 0, now.Add(time.Hour)
	}
	return q
}

func (s *Server) serve(w http.ResponseWriter, req *http.Request) {
	if repo, ok := forgetest.GitRequest(req); ok {
		s.serveGit(w, req, repo)
		return
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	answer, dropped := s.exchange(req, body)
	if dropped {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func (s *Server) serveGit(w http.ResponseWriter, req *http.Request, name forge.Repo) {
	user, password, _ := req.BasicAuth()
	s.mu.Lock()
	down, repo, login := s.down, s.repos[strings.ToLower(string(name))], ""
	for _, token := range []string{user, password} {
		if a := s.holder(token); a != nil {
			login = a.login
		}
	}
	s.mu.Unlock()
	switch {
	case down:
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
	case repo == nil:
		http.NotFound(w, req)
	default:
		s.git.ServeGit(w, req, login, repo.permission(login) != "read")
	}
}

func (s *Server) exchange(req *http.Request, body []byte) (answer *httptest.ResponseRecorder, dropped bool) {
	defer s.lock()()
	answer = httptest.NewRecorder()
	answer.Header().Set("Date", s.time().Format(http.TimeFormat))
	switch caller := s.caller(req); {
	case s.down:
		refuse(answer, http.StatusServiceUnavailable, "Service Unavailable")
	case caller == nil:
		refuse(answer, http.StatusUnauthorized, "Bad credentials")
	default:
		s.meter(answer, req, caller)
	}
	if s.observe != nil {
		s.observe(Exchange{req, body, answer.Code, answer.Header(), answer.Body.Bytes()})
	}
	if s.dropWrite && req.Method != http.MethodGet && req.URL.Path != graphQLPath && answer.Code < http.StatusMultipleChoices {
		s.dropWrite, dropped = false, true
	}
	return answer, dropped
}

func (s *Server) caller(req *http.Request) *account {
	return s.holder(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))
}

// meter charges for every answer but a 304, and for refusals too. A spent quota refuses all.
func (s *Server) meter(answer *httptest.ResponseRecorder, req *http.Request, caller *account) {
	resource := REST
	if req.URL.Path == graphQLPath {
		resource = GraphQL
	}
	q := s.quota(caller, resource)
	q.Requests++
	switch {
	case q.used < HourlyQuota:
		if s.route(answer, req); answer.Code != http.StatusNotModified {
			q.used++
			q.Spent++
			q.Peak = max(q.Peak, q.used)
		}
	case resource == GraphQL:
		write(answer, http.StatusOK, object{"errors": []object{{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}}})
	default:
		refuse(answer, http.StatusForbidden, "API rate limit exceeded")
	}
	for name, value := range map[string]any{"Limit": HourlyQuota, "Used": q.used, "Remaining": HourlyQuota - q.used, "Reset": q.reset.Unix(), "Resource": resource} {
		answer.Header().Set("X-RateLimit-"+name, fmt.Sprint(value))
	}
}

func (s *Server) route(answer *httptest.ResponseRecorder, req *http.Request) {
	for suffix, status := range s.refused {
		if status != 0 && strings.HasSuffix(req.URL.Path, suffix) {
			refuse(answer, status, http.StatusText(status))
			return
		}
	}
	s.routes.ServeHTTP(answer, req)
	if req.Method != http.MethodGet || answer.Code != http.StatusOK {
		return
	}
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(answer.Body.Bytes()))
	answer.Header().Set("ETag", tag)
	if req.Header.Get("If-None-Match") == tag {
		answer.Code = http.StatusNotModified
		answer.Body.Reset()
		answer.Header().Del("Link")
		answer.Header().Del("Content-Type")
	}
}

type object = map[string]any

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	write(w, status, object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(status)})
}

func (s *Server) serveLog(w http.ResponseWriter, req *http.Request) {
	defer s.lock()()
	if req.Header.Get("Authorization") != "" {
		s.t.Error("a token was sent to the storage of logs")
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(req.URL.Path, "/"), 10, 64)
	if s.checks[id] == nil {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, s.checks[id].Log)
}
