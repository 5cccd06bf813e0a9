package gitlabmock

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
	"github.com/belay/belay/internal/task"
)

// Some of GitLab's access levels.
const (
	Reporter  = 20
	Developer = 30
	Owner     = 50
)

type project struct {
	id       int64
	path     forge.Repo
	upstream *project
	members  map[string]int
	noCI     bool

	issues, mergeRequests []*item
	pipelines             []*pipeline
}

// find takes an ID or a path.
func (s *Server) find(id string) *project {
	for _, p := range s.projects {
		if p.path.Is(forge.Repo(id)) || strconv.FormatInt(p.id, 10) == id {
			return p
		}
	}
	return nil
}

func (s *Server) project(repo forge.Repo) *project {
	p := s.find(string(repo))
	if p == nil {
		s.t.Fatalf("there is no project %s", repo)
	}
	return p
}

// NewRepo takes a name with slashes for a project in subgroups.
func (s *Server) NewRepo(name string) forge.Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &project{
		id: s.nextID(), path: forge.Repo(forgetest.Owner + "/" + name),
		members: map[string]int{forgetest.Owner: Owner, forgetest.Agent: Developer, forgetest.Writer: Developer},
	}
	s.repos.Create(p.path)
	s.projects = append(s.projects, p)
	return p.path
}

// Fork has no member but its owner.
func (s *Server) Fork(repo forge.Repo, by string) forge.Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, name := repo.Split()
	p := &project{id: s.nextID(), path: forge.Repo(by + "/" + name), upstream: s.project(repo), members: map[string]int{by: Owner}}
	s.repos.Fork(repo, p.path)
	s.projects = append(s.projects, p)
	return p.path
}

// SetMember gives an account an access level, and makes the account if it is new.
func (s *Server) SetMember(repo forge.Repo, account string, level int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.accounts, account) {
		s.accounts = append(s.accounts, account)
	}
	s.project(repo).members[account] = level
}

func (s *Server) user(account string) object {
	return object{"id": slices.Index(s.accounts, account) + 1, "username": account, "name": account, "state": "active", "web_url": s.url + "/" + account}
}

func (s *Server) listUsers(r *request) any {
	if name := r.params.Get("username"); slices.Contains(s.accounts, name) {
		return []object{s.user(name)}
	}
	return []object{}
}

func (s *Server) getProject(r *request) any {
	p, builds := r.project, "enabled"
	if p.noCI {
		builds = "disabled"
	}
	return object{"id": p.id, "path_with_namespace": p.path, "default_branch": "main", "archived": false, "builds_access_level": builds}
}

func (s *Server) getMember(r *request) any {
	id, _ := strconv.Atoi(r.PathValue("user"))
	if id < 1 || id > len(s.accounts) || r.project.members[s.accounts[id-1]] == 0 {
		return notFound("Member")
	}
	return with(s.user(s.accounts[id-1]), object{"access_level": r.project.members[s.accounts[id-1]]})
}

func (s *Server) getBranch(r *request) any {
	tip := s.repos.Tip(r.project.path, r.PathValue("branch"))
	if tip == "" {
		return notFound("Branch")
	}
	return object{"name": r.PathValue("branch"), "commit": object{"id": tip}}
}

func (s *Server) getCommit(r *request) any {
	commit := s.repos.Resolve(r.project.path, r.PathValue("sha"))
	if commit == "" {
		return notFound("Commit")
	}
	parents := []task.Commit{}
	for _, nth := range []string{"^1", "^2"} {
		if parent := s.repos.Resolve(r.project.path, string(commit)+nth); parent != "" {
			parents = append(parents, parent)
		}
	}
	return object{"id": commit, "parent_ids": parents}
}

func (s *Server) getMergeBase(r *request) any {
	refs := r.params["refs[]"]
	if len(refs) != 2 {
		return s.misuse(r, "provide two refs")
	}
	a, b := s.repos.Resolve(r.project.path, refs[0]), s.repos.Resolve(r.project.path, refs[1])
	if a == "" || b == "" {
		return refusal{http.StatusBadRequest, "Could not find ref"}
	}
	base := s.repos.MergeBase(r.project.path, a, b)
	if base == "" {
		return notFound("Merge Base")
	}
	return object{"id": base}
}

func with(o, more object) object {
	maps.Copy(o, more)
	return o
}
