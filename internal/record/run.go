package record

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// RunName names one agent run within a task, as in "005-worker".
type RunName string

// Run is the folder of one agent run.
type Run struct {
	Dir string
}

// Run returns the folder of a run, which it creates if need be.
func (r Record) Run(name RunName) (Run, error) {
	run := Run{Dir: filepath.Join(r.Dir, "runs", string(name))}
	return run, os.MkdirAll(run.Dir, dirMode)
}

// Write stores a file for the agent or for people to read, and returns its path.
func (r Run) Write(name string, data []byte) (string, error) {
	path := filepath.Join(r.Dir, name)
	return path, writeFile(path, data)
}

// Result returns the accepted result of a run that has finished, so that a
// retry does not pay for it again.
func (r Run) Result() (json.RawMessage, bool) {
	result, err := os.ReadFile(filepath.Join(r.Dir, acceptedFile))
	return result, err == nil
}

// SaveResult marks the run as finished.
func (r Run) SaveResult(result json.RawMessage) error {
	_, err := r.Write(acceptedFile, result)
	return err
}

// Clear empties the folder, so that the run starts over.
func (r Run) Clear() error {
	if err := os.RemoveAll(r.Dir); err != nil {
		return err
	}
	return os.MkdirAll(r.Dir, dirMode)
}

const acceptedFile = "accepted.json"
