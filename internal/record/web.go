package record

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// WebShell is the shell that last ran belay web. It holds keys, as a Launch does.
type WebShell struct {
	Dir string   `json:"dir"`
	Env proc.Env `json:"env"`
}

func (s Store) webShellFile() string { return filepath.Join(string(s), "web", "shell.json") }

// WebShell returns fs.ErrNotExist if there is none.
func (s Store) WebShell() (WebShell, error) { return readJSON[WebShell](s.webShellFile()) }

// SaveWebShell replaces it.
func (s Store) SaveWebShell(shell WebShell) error {
	if err := os.MkdirAll(filepath.Dir(s.webShellFile()), dirMode); err != nil {
		return err
	}
	return WriteJSON(s.webShellFile(), shell)
}

// ForgetWebShell takes its keys off the disk.
func (s Store) ForgetWebShell() error { return os.RemoveAll(filepath.Dir(s.webShellFile())) }

// Stamp writes to a hash what differs once a task's record or its watcher has changed. It opens no file.
func (s Store) Stamp(hash io.Writer, id task.ID) {
	rec := s.Task(id)
	stamp := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == rec.KeptDir() {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			_, _ = fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	}
	_ = filepath.WalkDir(rec.Dir, stamp) // what is missing leaves no stamp
	_ = filepath.WalkDir(s.watchPath(id, watchStateFile), stamp)
}
