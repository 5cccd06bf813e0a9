// Package giteatest runs a real Gitea on loopback, and plays the people on it.
package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/forge/gitea"
	"github.com/belay/belay/internal/task"
)

const password = "made-up-password"

var client = &http.Client{Timeout: 2 * time.Minute}

// Object is the JSON of a request.
type Object = map[string]any

// Server is a forgetest.Server. None of its accounts is the site's administrator, and each token
// but the owner's has only the scopes that Belay's documentation asks for.
type Server struct {
	t      testing.TB
	url    string
	tokens map[string]string
	labels map[string]int64
}

var _ forgetest.Server = (*Server)(nil)

// New starts the program that BELAY_TEST_GITEA names, or skips the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, url: start(t), tokens: map[string]string{}, labels: map[string]int64{}}
	// The first to sign up becomes the administrator.
	s.signUp("first")
	for _, account := range []string{forgetest.Owner, forgetest.Agent, forgetest.Writer, forgetest.Stranger} {
		s.signUp(account)
		s.tokens[account] = s.NewToken(account, "write:repository", "write:issue", "read:user")
	}
	s.tokens[forgetest.Owner] = s.NewToken(forgetest.Owner, "all")
	return s
}

func (s *Server) signUp(account string) {
	s.t.Helper()
	resp, err := client.PostForm(s.url+"/user/sign_up", url.Values{"user_name": {account}, "email": {account + "@example.com"}, "password": {password}, "retype": {password}})
	if err != nil {
		s.t.Fatal(err)
	}
	resp.Body.Close()
}

// NewToken gives an account another token.
func (s *Server) NewToken(account string, scopes ...string) string {
	s.t.Helper()
	var token struct{ SHA1 string }
	req := s.request("POST /api/v1/users/"+account+"/tokens", Object{"name": strings.Join(scopes, " "), "scopes": scopes})
	req.SetBasicAuth(account, password)
	s.must(send(req, &token))
	return token.SHA1
}

// Call sends a request such as "POST /orgs" to the API, and decodes the answer into out unless that is nil.
func (s *Server) Call(by, route string, in, out any) {
	s.t.Helper()
	s.must(s.try(by, route, in, out))
}

func (s *Server) try(by, route string, in, out any) error {
	req := s.request(strings.Replace(route, " ", " /api/v1", 1), in)
	req.Header.Set("Authorization", "Bearer "+s.tokens[by])
	return send(req, out)
}

func (s *Server) request(route string, in any) *http.Request {
	method, target, _ := strings.Cut(route, " ")
	body, err := json.Marshal(in)
	s.must(err)
	req, err := http.NewRequest(method, s.url+target, bytes.NewReader(body))
	s.must(err)
	req.Header.Set("Content-Type", "application/json")
	return req
}

func send(req *http.Request, out any) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &forge.Error{Status: resp.StatusCode, Err: fmt.Errorf("%s %s: %s: %s", req.Method, req.URL.Path, resp.Status, body)}
	case out == nil:
		return nil
	}
	return json.Unmarshal(body, out)
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Driver implements forgetest.Server.
func (s *Server) Driver() forge.Driver { return gitea.Driver }

// URL implements forgetest.Server.
func (s *Server) URL() string { return s.url }

// Token implements forgetest.Server.
func (s *Server) Token(account string) string { return s.tokens[account] }

// Remote implements forgetest.Server.
func (s *Server) Remote(repo forge.Repo, account string) string {
	return fmt.Sprintf("http://%s:%s@%s/%s.git", account, password, strings.TrimPrefix(s.url, "http://"), repo)
}

// NewRepo implements forgetest.Server.
func (s *Server) NewRepo(name string) forge.Repo {
	s.Call(forgetest.Owner, "POST /user/repos", Object{"name": name, "default_branch": "main"}, nil)
	repo := forge.Repo(forgetest.Owner + "/" + name)
	for _, account := range []string{forgetest.Agent, forgetest.Writer} {
		s.Call(forgetest.Owner, fmt.Sprintf("PUT /repos/%s/collaborators/%s", repo, account), Object{"permission": "write"}, nil)
	}
	return repo
}

// Fork implements forgetest.Server.
func (s *Server) Fork(repo forge.Repo, by string) forge.Repo {
	s.Call(by, fmt.Sprintf("POST /repos/%s/forks", repo), Object{}, nil)
	return forge.Repo(by + "/" + path.Base(string(repo)))
}

// NewIssue implements forgetest.Server.
func (s *Server) NewIssue(repo forge.Repo, by, title, body string) int {
	var issue struct{ Number int }
	s.Call(by, fmt.Sprintf("POST /repos/%s/issues", repo), Object{"title": title, "body": body}, &issue)
	return issue.Number
}

// EditIssue implements forgetest.Server. Like the page, it sends only what has changed.
func (s *Server) EditIssue(repo forge.Repo, number int, by, title, body string) {
	var old struct{ Body string }
	s.Call(by, fmt.Sprintf("GET /repos/%s/issues/%d", repo, number), nil, &old)
	edit := Object{"title": title}
	if body != old.Body {
		edit["body"] = body
	}
	s.Call(by, fmt.Sprintf("PATCH /repos/%s/issues/%d", repo, number), edit, nil)
}

// Label implements forgetest.Server.
func (s *Server) Label(repo forge.Repo, number int, by, label string) {
	key := string(repo) + " " + label
	if s.labels[key] == 0 {
		var made struct{ ID int64 }
		s.Call(forgetest.Owner, fmt.Sprintf("POST /repos/%s/labels", repo), Object{"name": label, "color": "#00aabb"}, &made)
		s.labels[key] = made.ID
	}
	s.Call(by, fmt.Sprintf("POST /repos/%s/issues/%d/labels", repo, number), Object{"labels": []int64{s.labels[key]}}, nil)
}

// CommentOnIssue implements forgetest.Server.
func (s *Server) CommentOnIssue(repo forge.Repo, number int, by, body string) {
	s.Call(by, fmt.Sprintf("POST /repos/%s/issues/%d/comments", repo, number), Object{"body": body}, nil)
}

// CommentOnPullRequest implements forgetest.Server.
func (s *Server) CommentOnPullRequest(repo forge.Repo, number int, by, body string) {
	s.CommentOnIssue(repo, number, by, body)
}

// Review implements forgetest.Server.
func (s *Server) Review(repo forge.Repo, number int, by, body string, comments ...forgetest.LineComment) {
	var lines []Object
	for _, c := range comments {
		lines = append(lines, Object{"path": c.Path, "new_position": c.Line, "body": c.Body})
	}
	s.Call(by, fmt.Sprintf("POST /repos/%s/pulls/%d/reviews", repo, number), Object{"event": "COMMENT", "body": body, "comments": lines}, nil)
}

// EditComment implements forgetest.Server. Gitea's API edits only the comments of the conversation.
func (s *Server) EditComment(repo forge.Repo, _ int, c forge.Comment, body string) {
	s.Call(c.Author.Login, fmt.Sprintf("PATCH /repos/%s/issues/comments/%s", repo, c.ID), Object{"body": body}, nil)
}

// SetStatus implements forgetest.Server. Only a job has a log: see RunJob.
func (s *Server) SetStatus(repo forge.Repo, commit task.Commit, status forge.Status, _ string) bool {
	state := map[forge.Outcome]string{forge.Pending: "pending", forge.Passed: "success", forge.Failed: "failure", forge.Broken: "error"}[status.Outcome]
	s.Call(forgetest.Owner, fmt.Sprintf("POST /repos/%s/statuses/%s", repo, commit), Object{"context": status.Name, "state": state, "description": status.Description, "target_url": status.URL}, nil)
	return false
}

// Merge implements forgetest.Server. Gitea refuses while it is looking for conflicts.
func (s *Server) Merge(repo forge.Repo, number int) {
	forgetest.Eventually(s.t, "Gitea to allow the merge", func() bool {
		err := s.try(forgetest.Owner, fmt.Sprintf("POST /repos/%s/pulls/%d/merge", repo, number), Object{"Do": "merge"}, nil)
		if !forge.HasStatus(err, http.StatusMethodNotAllowed) {
			s.must(err)
		}
		return err == nil
	})
}

// Close implements forgetest.Server.
func (s *Server) Close(repo forge.Repo, number int) {
	s.Call(forgetest.Owner, fmt.Sprintf("PATCH /repos/%s/pulls/%d", repo, number), Object{"state": "closed"}, nil)
}
