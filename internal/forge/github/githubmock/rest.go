package githubmock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// call is a request about a repository, and about the issue or check that its path names.
type call struct {
	*Server
	w      http.ResponseWriter
	req    *http.Request
	caller *account
	repo   *repository
	issue  *issue
	check  *check
}

func (s *Server) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	mux.HandleFunc("POST "+graphQLPath, s.graphQL)
	mux.HandleFunc("GET "+restRoot+"/user", func(w http.ResponseWriter, req *http.Request) {
		if caller := s.caller(req); caller.isBot() {
			refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		} else {
			write(w, http.StatusOK, s.profileJSON(caller))
		}
	})
	for route, handle := range map[string]func(call){
		"GET ":                                     func(c call) { c.ok(c.repoJSON(c.repo)) },
		"GET /compare/{basehead...}":               call.compare,
		"GET /git/ref/heads/{branch...}":           call.ref,
		"GET /collaborators/{login}/permission":    call.permission,
		"GET /issues":                              call.issues,
		"GET /issues/{issue}":                      func(c call) { c.ok(c.issueJSON(c.issue)) },
		"GET /issues/{issue}/events":               func(c call) { c.ok(page(c, c.issue.events, c.eventJSON)) },
		"GET /issues/{issue}/comments":             func(c call) { c.ok(page(c, c.issue.comments, c.commentJSON)) },
		"POST /issues/{issue}/comments":            call.addComment,
		"GET /pulls":                               call.pulls,
		"POST /pulls":                              call.open,
		"GET /pulls/{pull}":                        func(c call) { c.ok(c.fullPullJSON(c.issue)) },
		"PATCH /pulls/{pull}":                      call.editPull,
		"GET /pulls/{pull}/reviews":                func(c call) { c.ok(page(c, c.visible(c.issue.pull.reviews), c.commentJSON)) },
		"GET /pulls/{pull}/comments":               func(c call) { c.ok(page(c, c.visible(c.issue.pull.lines), c.commentJSON)) },
		"POST /pulls/{pull}/comments/{to}/replies": call.reply,
		"GET /commits/{commit}/status":             call.combinedStatus,
		"GET /commits/{commit}/check-runs":         call.checkRuns,
		"GET /check-runs/{check}":                  func(c call) { c.ok(c.checkJSON(c.check)) },
		"GET /check-runs/{check}/annotations":      func(c call) { c.ok(page(c, c.check.Annotations, c.annotationJSON)) },
		"GET /actions/runs":                        call.workflowRuns,
		"GET /actions/runs/{check}/jobs":           func(c call) { c.counted("jobs", []*check{c.check}, c.jobJSON) },
		"GET /actions/jobs/{check}/logs":           call.log,
	} {
		method, path, _ := strings.Cut(route, " ")
		mux.HandleFunc(method+" "+restRoot+"/repos/{owner}/{name}"+path, func(w http.ResponseWriter, req *http.Request) {
			if c := (call{Server: s, w: w, req: req, caller: s.caller(req)}); c.find() {
				handle(c)
			} else {
				c.notFound()
			}
		})
	}
	return mux
}

// find looks up what the path names.
func (c *call) find() bool {
	value := c.req.PathValue
	number, _ := strconv.Atoi(value("issue") + value("pull") + value("check"))
	c.repo = c.repos[key(forge.Repo(value("owner")+"/"+value("name")))]
	switch {
	case c.repo == nil:
		return false
	case value("check") != "":
		c.check = c.checks[int64(number)]
		return c.check != nil
	case value("issue") != "" || value("pull") != "":
		c.issue = c.repo.issue(number)
		return c.issue != nil && (value("pull") == "" || c.issue.pull != nil)
	default:
		return true
	}
}

func (c call) ok(body any)              { write(c.w, http.StatusOK, body) }
func (c call) notFound()                { refuse(c.w, http.StatusNotFound, "Not Found") }
func (c call) invalid(message string)   { refuse(c.w, http.StatusUnprocessableEntity, message) }
func (c call) query(name string) string { return c.req.URL.Query().Get(name) }

// maxBody is the most characters that GitHub takes in a comment or a description.
const maxBody = 65536

type fields struct {
	Title, Body, Head, Base string
	HeadRepo                string `json:"head_repo"`
}

// read refuses a request that is not valid.
func (c call) read(needsBody bool) (f fields, ok bool) {
	if json.NewDecoder(c.req.Body).Decode(&f) != nil || needsBody && f.Body == "" || len([]rune(f.Body)) > maxBody {
		c.invalid("Validation Failed")
		return f, false
	}
	return f, true
}

// page returns the part of a list that is asked for, and links to the next.
func page[T any](c call, all []T, render func(T) object) []object {
	size, _ := strconv.Atoi(c.query("per_page"))
	number, _ := strconv.Atoi(c.query("page"))
	size, number = min(cmp.Or(max(size, 0), 30), 100), max(number, 1)
	if number*size < len(all) {
		query := c.req.URL.Query()
		query.Set("page", strconv.Itoa(number+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.URL(), c.req.URL.EscapedPath(), query.Encode()))
	}
	items := []object{}
	for _, item := range all[min((number-1)*size, len(all)):min(number*size, len(all))] {
		items = append(items, render(item))
	}
	return items
}

// counted answers with a page of checks, newest first.
func (c call) counted(name string, checks []*check, render func(*check) object) {
	checks = slices.Clone(checks)
	slices.Reverse(checks)
	c.ok(object{"total_count": len(checks), name: page(c, checks, render)})
}

func (c call) compare() {
	from, to, _ := strings.Cut(c.req.PathValue("basehead"), "...")
	base, head := c.git.Resolve(c.repo.name, from), c.git.Resolve(c.repo.name, to)
	common := c.git.MergeBase(c.repo.name, base, head)
	status := "diverged"
	switch {
	case common == "":
		c.notFound()
		return
	case base == head:
		status = "identical"
	case common == head:
		status = "behind"
	case common == base:
		status = "ahead"
	}
	c.ok(c.comparisonJSON(status, base, common))
}

func (c call) ref() {
	branch := c.req.PathValue("branch")
	tip := c.git.Tip(c.repo.name, branch)
	if tip == "" {
		c.notFound()
		return
	}
	c.ok(object{"ref": "refs/heads/" + branch, "node_id": "REF", "url": c.URL(), "object": object{"type": "commit", "sha": tip, "url": c.URL()}})
}

func (c call) permission() {
	a := c.accounts[c.req.PathValue("login")]
	switch {
	case c.repo.permission(c.caller.login) == "read":
		refuse(c.w, http.StatusForbidden, "Must have push access to view collaborator permission.")
	case a == nil:
		c.notFound()
	default:
		level := c.repo.permission(a.login)
		c.ok(object{"permission": level, "role_name": level, "user": with(c.userJSON(a), object{"role_name": level})})
	}
}

// listed returns those in the state that is asked for, newest first unless asked otherwise.
func (c call) listed(keep func(*issue) bool) (found []*issue) {
	state := cmp.Or(c.query("state"), "open")
	for _, i := range c.repo.issues {
		if (state == "all" || state == i.state()) && keep(i) {
			found = append(found, i)
		}
	}
	if c.query("direction") != "asc" {
		slices.Reverse(found)
	}
	return found
}

func (c call) issues() {
	c.ok(page(c, c.listed(func(i *issue) bool {
		for _, wanted := range strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' }) {
			if !slices.ContainsFunc(i.labels, func(label string) bool { return strings.EqualFold(label, wanted) }) {
				return false
			}
		}
		return true
	}), c.issueJSON))
}

func (c call) addComment() {
	if f, ok := c.read(true); ok {
		write(c.w, http.StatusCreated, c.commentJSON(c.newComment(c.issue, issueComment, c.caller, f.Body)))
	}
}

func (c call) pulls() {
	head := c.query("head")
	c.ok(page(c, c.listed(func(i *issue) bool {
		return i.pull != nil && (head == "" || head == i.pull.head.owner.login+":"+i.pull.branch)
	}), c.pullJSON))
}

func (c call) open() {
	f, ok := c.read(false)
	if !ok {
		return
	}
	owner, branch, named := strings.Cut(f.Head, ":")
	if !named {
		owner, branch = c.repo.owner.login, f.Head
	}
	_, name := c.repo.name.Split()
	head := c.repos[key(forge.Repo(owner+"/"+cmp.Or(f.HeadRepo, name)))]
	if f.Title == "" || head == nil || c.git.Tip(head.name, branch) == "" || c.git.Tip(c.repo.name, f.Base) == "" {
		c.invalid("Validation Failed")
		return
	}
	for _, i := range c.repo.issues {
		if p := i.pull; p != nil && i.closed.IsZero() && p.head == head && p.branch == branch && p.base == f.Base {
			c.invalid("A pull request already exists for " + f.Head)
			return
		}
	}
	i := c.newIssue(c.repo, c.caller, f.Title, f.Body)
	i.pull = &pull{head: head, branch: branch, base: f.Base}
	write(c.w, http.StatusCreated, c.fullPullJSON(i))
}

func (c call) editPull() {
	if f, ok := c.read(false); ok {
		c.issue.body, c.issue.updated = f.Body, c.time()
		c.ok(c.fullPullJSON(c.issue))
	}
}

// visible leaves out other people's drafts.
func (c call) visible(comments []*comment) []*comment {
	return slices.DeleteFunc(slices.Clone(comments), func(m *comment) bool {
		return cmp.Or(m.review, m).state == "PENDING" && m.author != c.caller
	})
}

// reply takes only a thread's first comment, and makes a review without a text.
func (c call) reply() {
	first := c.comments[lineComment+"_"+c.req.PathValue("to")]
	if !slices.Contains(c.issue.pull.lines, first) || first.first != nil {
		c.notFound()
		return
	}
	if f, ok := c.read(true); ok {
		r := c.newComment(c.issue, review, c.caller, "")
		m := c.newComment(c.issue, lineComment, c.caller, f.Body)
		m.review, m.first, m.path, m.line = r, first, first.path, first.line
		write(c.w, http.StatusCreated, c.commentJSON(m))
	}
}

func (c call) combinedStatus() {
	commit := task.Commit(c.req.PathValue("commit"))
	statuses := c.repo.statuses[commit]
	has := func(o forge.Outcome) bool {
		return slices.ContainsFunc(statuses, func(s commitStatus) bool { return s.Outcome == o })
	}
	state := "success"
	if has(forge.Failed) {
		state = "failure"
	} else if has(forge.Pending) || len(statuses) == 0 {
		state = "pending"
	}
	c.ok(c.linked("commit", object{
		"state": state, "sha": commit, "total_count": len(statuses), "statuses": page(c, statuses, c.statusJSON), "repository": c.repoJSON(c.repo),
	}))
}

func (c call) checkRuns() {
	c.counted("check_runs", c.repo.checks[task.Commit(c.req.PathValue("commit"))], c.checkJSON)
}

func (c call) workflowRuns() {
	checks := slices.Clone(c.repo.checks[task.Commit(c.query("head_sha"))])
	c.counted("workflow_runs", slices.DeleteFunc(checks, func(k *check) bool { return k.Workflow == 0 }), c.runJSON)
}

func (c call) log() {
	if c.check.Log == "" {
		refuse(c.w, http.StatusGone, "Gone")
		return
	}
	c.w.Header().Set("Location", fmt.Sprintf("%s/%d?sig=made-up-signature", c.storage.URL, c.check.id))
	c.w.WriteHeader(http.StatusFound)
}
