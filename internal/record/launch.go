package record

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/notify"
)

const (
	originFile = "task.json"
	launchFile = "launch.json"
)

// Origin is what was asked, and where this machine keeps the repository.
type Origin struct {
	Spec     task.Spec `json:"spec"`
	RepoPath string    `json:"repo_path"`
	// Remote is where a shared task's work is pushed.
	Remote string `json:"remote,omitempty"`
	// Server is the one that the task was started on. Read it with Store.Server.
	Server Server `json:"server,omitzero"`
}

// Launch is what a task takes from the shell that started it. It holds keys,
// so it never enters a history and is deleted when the task ends.
type Launch struct {
	Env     proc.Env                            `json:"env"`
	Agents  map[task.AgentName]agent.Definition `json:"agents"`
	Notify  notify.Target                       `json:"notify,omitzero"`
	Sandbox sandbox.Settings                    `json:"sandbox,omitzero"`
	Forges  []config.Forge                      `json:"forges,omitempty"`
	// ConfigDir holds the user's settings, which the sandbox hides.
	ConfigDir string `json:"config_dir,omitempty"`
}

// storedLaunch is a Launch on the disk. One without ClosedByDefault is from a release
// whose sandbox hid only what it listed.
type storedLaunch struct {
	Launch
	ClosedByDefault bool `json:"closed_by_default,omitempty"`
}

// openSandbox gives a task of such a release what it had, since nobody was asked what it needs.
func openSandbox(s sandbox.Settings, checkout string) sandbox.Settings {
	if s.Mode == sandbox.None {
		return s
	}
	s.Network, s.Env, s.Read = cmp.Or(s.Network, sandbox.On), []string{"*"}, append(s.Read, "~/", checkout)
	return s
}

// CommandEnv is the environment of all but Belay's own git and calls. It has a forge's
// token only if the sandbox's settings name it, or also does.
func (l Launch) CommandEnv(also ...string) proc.Env {
	return forge.WithoutTokens(l.Env, config.TokenVariables(l.Forges), slices.Concat(l.Sandbox.Env, also)...)
}

// SecretVariables name the agents' keys and the forges' tokens.
func (l Launch) SecretVariables() []string {
	return config.Config{Agents: l.Agents, Forges: l.Forges}.SecretVariables()
}

// Origin returns fs.ErrNotExist for a task that this home never started.
func (r Record) Origin() (Origin, error) { return readJSON[Origin](r.path(originFile)) }

// SaveOrigin stores what was asked.
func (r Record) SaveOrigin(origin Origin) error {
	if err := os.MkdirAll(r.Dir, dirMode); err != nil {
		return err
	}
	return WriteJSON(r.path(originFile), origin)
}

// Launch returns fs.ErrNotExist once the task has ended.
func (r Record) Launch() (Launch, error) {
	stored, err := readJSON[storedLaunch](r.path(launchFile))
	if err != nil || stored.ClosedByDefault {
		return stored.Launch, err
	}
	origin, err := r.Origin()
	stored.Sandbox = openSandbox(stored.Sandbox, origin.RepoPath)
	return stored.Launch, err
}

// SaveLaunch stores the environment and agents for the task's next stages.
func (r Record) SaveLaunch(launch Launch) error {
	return WriteJSON(r.path(launchFile), storedLaunch{Launch: launch, ClosedByDefault: true})
}

// UpdateLaunch changes the launch of a task that has not ended, or replaces one that is lost.
// It does nothing for a task of another home, or one that runs with its worker's settings.
func (r Record) UpdateLaunch(ctx context.Context, change func(Origin, *Launch) error) error {
	origin, err := r.Origin()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	unlock, err := r.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	launch, err := r.Launch()
	if origin.Spec.Shared && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if status, err := r.Status(); err != nil || status.State.Ended() {
		return err // an ended task keeps no keys
	}
	if err := change(origin, &launch); err != nil || launch.Agents == nil {
		return err
	}
	return r.SaveLaunch(launch)
}

// Readable lists what the task's agents may read of the record. It names the entries
// and not the folder, where a launch may be written at any time.
func (r Record) Readable() (paths []string) {
	entries, _ := os.ReadDir(r.Dir) // an agent can work without them
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() && r.path(name) != r.KeptDir() || name == originFile || name == statusFile || strings.HasSuffix(name, ".md") || strings.HasSuffix(name, ".jsonl") {
			paths = append(paths, r.path(name))
		}
	}
	return paths
}

// ForgetLaunch takes the task's keys off the disk.
func (r Record) ForgetLaunch() error {
	if err := os.Remove(r.path(launchFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Server is one namespace of a Temporal server. The zero Server is an unknown one.
type Server struct {
	// Name is for people, and has the address by which the server was reached.
	Name string `json:"name"`
	// ID is the namespace's own, which is the same under every address. The embedded
	// server needs none, since a home has only one.
	ID string `json:"id,omitempty"`
}

// Is reports whether both are the same server.
func (s Server) Is(other Server) bool {
	if s.ID != "" && other.ID != "" {
		return s.ID == other.ID
	}
	return s.Name == other.Name
}

// Server returns the one on which a task or its project began. It is unknown for a task
// that another home or an early Belay started.
func (s Store) Server(id task.ID) Server {
	origin, _ := s.Task(id).Origin()
	if origin.Spec.Project != "" {
		origin, _ = s.Task(origin.Spec.Project).Origin()
	}
	return origin.Server
}
