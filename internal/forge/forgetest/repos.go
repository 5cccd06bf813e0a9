package forgetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// Repos are the real, bare repositories of an imitated forge. Its methods may be called from a
// handler: where git breaks, they fail the test without stopping it.
type Repos struct {
	t    testing.TB
	root string
}

// NewRepos has no repository yet.
func NewRepos(t testing.TB) *Repos { return &Repos{t: t, root: t.TempDir()} }

// Create makes an empty one, whose default branch is main.
func (r *Repos) Create(repo forge.Repo) {
	r.must("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", r.dir(repo))
}

// Fork makes a copy.
func (r *Repos) Fork(from, to forge.Repo) {
	r.must("", "clone", "--quiet", "--bare", "--template=", r.dir(from), r.dir(to))
}

// Tip is where a branch stands, or "" if there is no such branch.
func (r *Repos) Tip(repo forge.Repo, branch string) task.Commit {
	out, _ := r.git(repo, "show-ref", "--verify", "--hash", "refs/heads/"+branch)
	return task.Commit(out)
}

// Resolve returns the commit that a branch, tag or hash names, or "".
func (r *Repos) Resolve(repo forge.Repo, name string) task.Commit {
	out, _ := r.git(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return task.Commit(out)
}

// MergeBase returns the newest common ancestor, or "".
func (r *Repos) MergeBase(repo forge.Repo, a, b task.Commit) task.Commit {
	out, _ := r.git(repo, "merge-base", "--end-of-options", string(a), string(b))
	return task.Commit(out)
}

// Publish copies a branch of head to a ref of repo, as a forge does for a pull request, and
// returns its commit. If the branch is gone, the ref stays where it was.
func (r *Repos) Publish(repo forge.Repo, ref string, head forge.Repo, branch string) task.Commit {
	tip, published := r.Tip(head, branch), r.Resolve(repo, ref)
	if tip == "" || tip == published {
		return published
	}
	r.must(repo, "fetch", "--quiet", "--no-tags", r.dir(head), "+refs/heads/"+branch+":"+ref)
	return r.Resolve(repo, ref)
}

// TryMerge makes the merge of a commit into a branch, and moves nothing. It returns "" for a conflict.
func (r *Repos) TryMerge(repo forge.Repo, base string, commit task.Commit) task.Commit {
	tip := string(r.Tip(repo, base))
	tree, code := r.git(repo, "merge-tree", "--write-tree", tip, string(commit))
	if code != 0 {
		return ""
	}
	return task.Commit(r.must(repo, "commit-tree", "-m", "Merge into "+base, "-p", tip, "-p", string(commit), tree))
}

// Merge merges a commit into a branch, and returns false for a conflict.
func (r *Repos) Merge(repo forge.Repo, base string, commit task.Commit) bool {
	merged := r.TryMerge(repo, base, commit)
	if merged != "" {
		r.must(repo, "update-ref", "refs/heads/"+base, string(merged))
	}
	return merged != ""
}

// GitRequest returns the repository of a request for /OWNER/NAME.git/…, or false for any other.
func GitRequest(req *http.Request) (forge.Repo, bool) {
	for _, end := range []string{".git/info/refs", ".git/git-upload-pack", ".git/git-receive-pack"} {
		if name, ok := strings.CutSuffix(req.URL.Path, end); ok {
			return forge.Repo(strings.TrimPrefix(name, "/")), true
		}
	}
	return "", false
}

// ServeGit answers a GitRequest. Anyone may fetch. The account is "" for a request without a valid token.
func (r *Repos) ServeGit(w http.ResponseWriter, req *http.Request, account string, mayPush bool) {
	pushes := strings.HasSuffix(req.URL.Path, "/git-receive-pack") || req.URL.Query().Get("service") == "git-receive-pack"
	switch {
	case pushes && account == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "Access denied", http.StatusUnauthorized)
		return
	case pushes && !mayPush:
		http.Error(w, "You may not push to this repository", http.StatusForbidden)
		return
	}
	git, err := exec.LookPath("git")
	if err != nil {
		r.t.Error(err)
		return
	}
	// git sends a large push in chunks, which CGI does not take.
	body, err := io.ReadAll(req.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	req = req.Clone(req.Context())
	req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: r.root, Stderr: io.Discard,
		Env: append(r.env(), "GIT_PROJECT_ROOT="+r.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+account),
	}
	backend.ServeHTTP(w, req)
}

func (r *Repos) dir(repo forge.Repo) string { return filepath.Join(r.root, string(repo)+".git") }

func (r *Repos) env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.root, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=" + Owner, "GIT_AUTHOR_EMAIL=owner@example.com",
		"GIT_COMMITTER_NAME=" + Owner, "GIT_COMMITTER_EMAIL=owner@example.com",
		// Nothing may go on in the background while the test removes the directory.
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=receive.autogc", "GIT_CONFIG_VALUE_0=false",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
	}
}

// git returns the exit code, and the output if that is 0.
func (r *Repos) git(repo forge.Repo, args ...string) (string, int) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if repo != "" {
		args = append([]string{"--git-dir=" + r.dir(repo)}, args...)
	}
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = r.root, r.env()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() == usageError {
			r.t.Errorf("git %v: %s", args, exit.Stderr)
		}
		return "", exit.ExitCode()
	}
	if err != nil {
		r.t.Errorf("git %v: %v", args, err)
		return "", -1
	}
	return strings.TrimSpace(string(out)), 0
}

// usageError is how a git that is too old for an option exits, which must not pass for a "no".
const usageError = 129

func (r *Repos) must(repo forge.Repo, args ...string) string {
	out, code := r.git(repo, args...)
	if code != 0 {
		r.t.Errorf("git %v exited with %d", args, code)
	}
	return out
}
