package record

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// IntakeRequest is what `watch --label` was given. It holds keys, so it never enters a
// history and is deleted when the watcher is stopped.
type IntakeRequest struct {
	Label string `json:"label"`
	// Host is the forge that has Repo, of which RepoID is the clone at RepoPath.
	Host     string      `json:"host"`
	Repo     string      `json:"repo"`
	RepoID   task.RepoID `json:"repo_id"`
	RepoPath string      `json:"repo_path"`
	Env      proc.Env    `json:"env"`

	// The rest is for each task, as `run` takes it.
	Agent     string   `json:"agent,omitempty"`
	Pipeline  string   `json:"pipeline,omitempty"`
	Checks    []string `json:"checks,omitempty"`
	NoChecks  bool     `json:"no_checks,omitempty"`
	BudgetUSD float64  `json:"budget_usd,omitempty"`
	Approve   []string `json:"approve,omitempty"`
}

// Key is the same for one label of one repository, in whichever clone it is watched.
func (r IntakeRequest) Key() string {
	return task.Digest(strings.ToLower(r.Host), strings.ToLower(r.Repo), strings.ToLower(r.Label))
}

// Intake is the folder of a label's watcher.
type Intake struct{ dir string }

const (
	intakeRequestFile  = "request.json"
	intakeStandingFile = "standing.json"
)

func (s Store) intakeDir() string { return filepath.Join(string(s), "intake") }

// Intake returns a watcher's folder, whether or not it exists.
func (s Store) Intake(key string) Intake {
	return Intake{filepath.Join(s.intakeDir(), filepath.Base(key))}
}

// Intakes lists the watchers of labels.
func (s Store) Intakes() (all []Intake, err error) {
	entries, err := os.ReadDir(s.intakeDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		in := s.Intake(entry.Name())
		if _, err := os.Stat(in.path(intakeRequestFile)); err == nil {
			all = append(all, in)
		}
	}
	return all, err
}

// LockIntakes keeps two labels from starting one issue, and a watcher from starting any once it is stopped.
func (s Store) LockIntakes(ctx context.Context) (unlock func(), err error) {
	return Record{Dir: s.intakeDir()}.Lock(ctx)
}

func (in Intake) path(name string) string { return filepath.Join(in.dir, name) }

// Request returns fs.ErrNotExist once the watcher is stopped.
func (in Intake) Request() (IntakeRequest, error) {
	return readJSON[IntakeRequest](in.path(intakeRequestFile))
}

// SaveRequest creates the folder if need be.
func (in Intake) SaveRequest(req IntakeRequest) error {
	if err := os.MkdirAll(in.dir, dirMode); err != nil {
		return err
	}
	return WriteJSON(in.path(intakeRequestFile), req)
}

// Standing is empty until the first poll.
func (in Intake) Standing() watch.IntakeStanding {
	standing, err := readJSON[watch.IntakeStanding](in.path(intakeStandingFile))
	if err != nil {
		return watch.IntakeStanding{Issues: []watch.IssueStanding{}}
	}
	return standing
}

// SaveStanding does nothing for a watcher that is stopped.
func (in Intake) SaveStanding(standing watch.IntakeStanding) error {
	if err := WriteJSON(in.path(intakeStandingFile), standing); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remove takes the request and its keys off the disk.
func (in Intake) Remove() error { return os.RemoveAll(in.dir) }

// IssueTasks returns the tasks that were started for the repository's issues, by anyone and under
// any id, with those that gc has collected. Of several for one issue, it prefers a label's.
func (s Store) IssueTasks(req IntakeRequest) (map[int]task.Spec, error) {
	ids, err := s.Tasks()
	if err != nil {
		return nil, err
	}
	collected, err := os.ReadDir(s.remnant("").Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range collected {
		ids = append(ids, task.ID(entry.Name()))
	}
	found := map[int]task.Spec{}
	for _, id := range ids {
		origin, _ := s.Task(id).Origin() // a damaged record still keeps its id from being used
		spec, pr := origin.Spec, origin.Spec.PullRequest
		here := spec.Repo == req.RepoID || pr != nil && strings.EqualFold(pr.Host, req.Host) && strings.EqualFold(pr.Repo, req.Repo)
		if here && spec.Issue != 0 && found[spec.Issue].Label == "" {
			found[spec.Issue] = spec
		}
	}
	return found, nil
}
