package record

import (
	"errors"
	"io/fs"
	"os"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/notify"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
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
}

// Launch is what a task takes from the shell that started it. It holds keys,
// so it never enters a history and is deleted when the task ends.
type Launch struct {
	Env    proc.Env                            `json:"env"`
	Agents map[task.AgentName]agent.Definition `json:"agents"`
	Notify notify.Target                       `json:"notify,omitzero"`
}

// Origin returns fs.ErrNotExist for a task that this home never started.
func (r Record) Origin() (Origin, error) { return readJSON[Origin](r.path(originFile)) }

// SaveOrigin stores what was asked.
func (r Record) SaveOrigin(origin Origin) error {
	if err := os.MkdirAll(r.Dir, dirMode); err != nil {
		return err
	}
	return writeJSON(r.path(originFile), origin)
}

// Launch returns fs.ErrNotExist once the task has ended.
func (r Record) Launch() (Launch, error) { return readJSON[Launch](r.path(launchFile)) }

// SaveLaunch stores the environment and agents for the task's next stages.
func (r Record) SaveLaunch(launch Launch) error { return writeJSON(r.path(launchFile), launch) }

func (r Record) forgetLaunch() error {
	if err := os.Remove(r.path(launchFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
