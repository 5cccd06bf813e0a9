// Package gitlabmock imitates the part of GitLab's REST API that Belay uses, after its
// documentation. A request that the documentation does not have fails the test.
package gitlabmock

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitlab"
)

// Server is a forgetest.Server.
type Server struct {
	t     testing.TB
	url   string
	repos *forgetest.Repos

	mu       sync.Mutex
	accounts []string
	projects []*project
	lastID   int64
	// last is the latest time that was given to anything.
	last         time.Time
	quickActions []string
}

var _ forgetest.Server = (*Server)(nil)

// New starts one, which ends with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, repos: forgetest.NewRepos(t), lastID: 1000,
		accounts: []string{forgetest.Owner, forgetest.Agent, forgetest.Writer, forgetest.Stranger},
	}
	api := s.routes()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if repo, ok := forgetest.GitRequest(r); ok {
			s.serveGit(w, r, repo)
			return
		}
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Driver is GitLab's.
func (s *Server) Driver() forge.Driver { return gitlab.Driver }

// URL is that of its pages.
func (s *Server) URL() string { return s.url }

// Token is a made-up one.
func (s *Server) Token(account string) string { return "glpat-made-up-for-" + account }

// Remote has the account's token in it.
func (s *Server) Remote(repo forge.Repo, account string) string {
	return strings.Replace(s.url, "://", "://oauth2:"+s.Token(account)+"@", 1) + "/" + string(repo) + ".git"
}

func (s *Server) account(token string) string {
	for _, account := range s.accounts {
		if s.Token(account) == token {
			return account
		}
	}
	return ""
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, repo forge.Repo) {
	_, token, _ := r.BasicAuth()
	s.mu.Lock()
	account, p := s.account(token), s.find(string(repo))
	mayPush := p != nil && p.members[account] >= Developer
	s.mu.Unlock()
	s.repos.ServeGit(w, r, account, mayPush)
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now has GitLab's precision, and never gives the same time twice.
func (s *Server) now() time.Time {
	s.last = s.last.Add(time.Millisecond)
	if now := time.Now().UTC().Truncate(time.Millisecond); now.After(s.last) {
		s.last = now
	}
	return s.last
}

type object = map[string]any

// refusal is an answer with an error's status.
type refusal struct {
	status  int
	message string
}

func notFound(what string) refusal { return refusal{http.StatusNotFound, "404 " + what + " Not Found"} }

var forbidden = refusal{http.StatusForbidden, "403 Forbidden"}

// request is a call by a known account. It has what its path names.
type request struct {
	*http.Request
	account string
	params  url.Values
	project *project
	item    *item
}

// handle serves a route. Its answer is a refusal, an object, a list to be paged or a text.
// The parameters are those that it takes, with "!" after the ones that it needs.
func (s *Server) handle(mux *http.ServeMux, route, parameters string, answer func(*request) any) {
	method, path, _ := strings.Cut(route, " ")
	mux.HandleFunc(method+" /api/v4"+path, func(w http.ResponseWriter, raw *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		r := &request{Request: raw}
		result := s.admit(r, strings.Fields(parameters))
		if result == nil {
			result = answer(r)
		}
		status := http.StatusOK
		switch v := result.(type) {
		case string:
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, v)
			return
		case refusal:
			status, result = v.status, object{"message": v.message}
		case []object:
			result = s.page(w.Header(), r, v)
		default:
			if method == http.MethodPost {
				status = http.StatusCreated
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(result)
	})
}

// admit fills in a request, and returns a refusal or nil.
func (s *Server) admit(r *request, parameters []string) any {
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if r.account = s.account(token); !bearer || r.account == "" {
		return refusal{http.StatusUnauthorized, "401 Unauthorized"}
	}
	r.params = r.URL.Query()
	if r.Method != http.MethodGet {
		var body object
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.Header.Get("Content-Type") != "application/json" {
			return s.misuse(r, "the body is not JSON")
		}
		for name, value := range body {
			r.params.Set(name, fmt.Sprint(value))
		}
	}
	for name := range r.params {
		if !slices.Contains(parameters, name) && !slices.Contains(parameters, name+"!") {
			return s.misuse(r, name+" is not a parameter")
		}
	}
	for _, parameter := range parameters {
		if name, needed := strings.CutSuffix(parameter, "!"); needed && strings.TrimSpace(r.params.Get(name)) == "" {
			return refusal{http.StatusBadRequest, name + " is missing"}
		}
	}
	if id := r.PathValue("id"); id != "" {
		if r.project = s.find(id); r.project == nil {
			return notFound("Project")
		}
		for name, items := range map[string][]*item{"issue": r.project.issues, "merge": r.project.mergeRequests} {
			if r.PathValue(name) == "" {
				continue
			}
			iid, _ := strconv.Atoi(r.PathValue(name))
			if iid < 1 || iid > len(items) {
				return refusal{http.StatusNotFound, "404 Not found"}
			}
			r.item = items[iid-1]
		}
	}
	return nil
}

func (s *Server) misuse(r *request, what string) refusal {
	s.t.Errorf("%s %s: %s", r.Method, r.URL, what)
	return refusal{http.StatusBadRequest, what}
}

// page sends no totals, as GitLab does for a long list.
func (s *Server) page(header http.Header, r *request, items []object) []object {
	size, _ := strconv.Atoi(r.params.Get("per_page"))
	if size < 1 {
		size = 20
	}
	size = min(size, 100)
	page, _ := strconv.Atoi(r.params.Get("page"))
	page = max(page, 1)
	header.Set("X-Page", strconv.Itoa(page))
	header.Set("X-Per-Page", strconv.Itoa(size))
	header.Set("X-Next-Page", "")
	if page*size < len(items) {
		next := r.URL.Query()
		next.Set("page", strconv.Itoa(page+1))
		header.Set("X-Next-Page", next.Get("page"))
		header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.url, r.URL.EscapedPath(), next.Encode()))
	}
	return append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...)
}

// sorted takes a list that has the oldest first. GitLab's default is the newest.
func sorted(r *request, items []object) []object {
	if r.params.Get("sort") != "asc" {
		slices.Reverse(items)
	}
	return items
}

func (s *Server) routes() http.Handler {
	const (
		paged   = " page per_page"
		ordered = " order_by sort" + paged
	)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.t.Errorf("%s %s is not a route of the imitated GitLab", r.Method, r.URL)
		http.NotFound(w, r)
	})
	s.handle(mux, "GET /user", "", func(r *request) any { return s.user(r.account) })
	s.handle(mux, "GET /users", "username!"+paged, s.listUsers)
	s.handle(mux, "GET /projects/{id}", "", s.getProject)
	s.handle(mux, "GET /projects/{id}/members/all/{user}", "", s.getMember)
	s.handle(mux, "GET /projects/{id}/repository/branches/{branch}", "", s.getBranch)
	s.handle(mux, "GET /projects/{id}/repository/merge_base", "refs[]!", s.getMergeBase)
	s.handle(mux, "GET /projects/{id}/repository/commits/{sha}", "", s.getCommit)

	s.handle(mux, "GET /projects/{id}/issues", "state labels"+ordered, s.listIssues)
	s.handle(mux, "GET /projects/{id}/issues/{issue}", "", func(r *request) any { return s.issue(r.item) })
	s.handle(mux, "GET /projects/{id}/issues/{issue}/resource_label_events", paged, func(r *request) any { return r.item.labelEvents })
	s.handle(mux, "GET /projects/{id}/issues/{issue}/notes", ordered, s.listNotes)
	s.handle(mux, "POST /projects/{id}/issues/{issue}/notes", "body!", s.createNote)
	s.handle(mux, "GET /projects/{id}/issues/{issue}/discussions", paged, s.listDiscussions)

	s.handle(mux, "GET /projects/{id}/merge_requests", "state source_branch"+ordered, s.listMergeRequests)
	s.handle(mux, "POST /projects/{id}/merge_requests", "source_branch! target_branch! title! description target_project_id", s.createMergeRequest)
	s.handle(mux, "GET /projects/{id}/merge_requests/{merge}", "", s.getMergeRequest)
	s.handle(mux, "PUT /projects/{id}/merge_requests/{merge}", "description", s.updateMergeRequest)
	s.handle(mux, "POST /projects/{id}/merge_requests/{merge}/notes", "body!", s.createNote)
	s.handle(mux, "GET /projects/{id}/merge_requests/{merge}/discussions", paged, s.listDiscussions)
	s.handle(mux, "POST /projects/{id}/merge_requests/{merge}/discussions/{thread}/notes", "body!", s.createNote)

	s.handle(mux, "GET /projects/{id}/repository/commits/{sha}/statuses", paged, s.ci(s.listStatuses))
	s.handle(mux, "GET /projects/{id}/pipelines", "sha"+ordered, s.ci(s.listPipelines))
	s.handle(mux, "GET /projects/{id}/pipelines/{pipeline}", "", s.ci(s.getPipeline))
	s.handle(mux, "GET /projects/{id}/pipelines/{pipeline}/jobs", paged, s.ci(s.listJobs(false)))
	s.handle(mux, "GET /projects/{id}/pipelines/{pipeline}/bridges", paged, s.ci(s.listJobs(true)))
	s.handle(mux, "GET /projects/{id}/jobs/{job}/trace", "", s.ci(s.getTrace))
	return mux
}
