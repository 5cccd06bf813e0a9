package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
)

// A watcher has a folder of its own, since it outlasts the task's launch and no agent may read it.
const (
	watchesDir     = "watches"
	watchStateFile = "state.json"
	watchEnvFile   = "env.json"
)

func (s Store) watchPath(id task.ID, name string) string {
	return filepath.Join(string(s), watchesDir, filepath.Base(string(id)), name)
}

// Watch returns the copy of a watcher's state. The error is fs.ErrNotExist for a task that was never watched.
func (s Store) Watch(id task.ID) (watch.State, error) {
	return readJSON[watch.State](s.watchPath(id, watchStateFile))
}

// SaveWatch updates that copy. Saving one that has ended deletes its environment.
func (s Store) SaveWatch(state watch.State) error {
	if !state.Active() {
		if err := s.ForgetWatchEnv(state.ID); err != nil {
			return err
		}
	}
	return writeWatchFile(s.watchPath(state.ID, watchStateFile), state)
}

// StopWatch ends the copy of a watcher whose workflow is gone.
func (s Store) StopWatch(id task.ID) error {
	state, err := s.Watch(id)
	if err != nil || !state.Active() {
		return errors.Join(err, s.ForgetWatchEnv(id))
	}
	state.State, state.Doing, state.Question = task.WatchStopped, "", nil
	return s.SaveWatch(state)
}

// WatchEnv is the environment of the shell that last ran belay watch. It holds keys.
func (s Store) WatchEnv(id task.ID) (proc.Env, error) {
	return readJSON[proc.Env](s.watchPath(id, watchEnvFile))
}

// SaveWatchEnv replaces it.
func (s Store) SaveWatchEnv(id task.ID, env proc.Env) error {
	return writeWatchFile(s.watchPath(id, watchEnvFile), env)
}

// ForgetWatchEnv takes a watcher's keys off the disk.
func (s Store) ForgetWatchEnv(id task.ID) error { return os.RemoveAll(s.watchPath(id, watchEnvFile)) }

func writeWatchFile[T any](path string, value T) error {
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	return WriteJSON(path, value)
}

// ActiveWatches returns those that have not ended, by id. Only they have an environment.
func (s Store) ActiveWatches() (watches []task.Watch, err error) {
	entries, err := os.ReadDir(filepath.Join(string(s), watchesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		id := task.ID(entry.Name())
		if _, err := os.Stat(s.watchPath(id, watchEnvFile)); err != nil {
			continue
		}
		if state, _ := s.Watch(id); state.Active() { // its workflow writes a damaged one again
			watches = append(watches, state.Watch)
		}
	}
	return watches, err
}
