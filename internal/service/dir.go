package service

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/service/webui"
)

// serviceDir is the service's own part of a state folder.
type serviceDir string

// The files of a folder.
const (
	serviceLock   = "service.lock" // held by the service while it lives
	lifecycleLock = "turn.lock"    // held by the command that starts, replaces or stops it
	clientsLock   = "clients.lock" // shared by connected commands
	statusFile    = "running.json"
	homeFile      = "home.json"
	databaseFile  = "temporal.db"
	logFile       = "service.log"
	outputFile    = "output.log" // the background process's stdout and stderr
)

const (
	pollInterval     = 20 * time.Millisecond
	startTimeout     = 90 * time.Second
	stopTimeout      = 30 * time.Second
	lifecycleTimeout = startTimeout + 2*stopTimeout
)

func serviceDirOf(state string) (serviceDir, error) {
	if state == "" {
		return "", configErrorf("no state folder; set BELAY_HOME or HOME")
	}
	dir, err := filepath.Abs(filepath.Join(state, "service"))
	return serviceDir(dir), err
}

// makeServiceDir returns the folder, created if need be and closed to other users.
func makeServiceDir(state string) (serviceDir, error) {
	dir, err := serviceDirOf(state)
	if err != nil {
		return "", err
	}
	err = os.MkdirAll(string(dir), 0o700)
	if err == nil {
		err = os.Chmod(string(dir), 0o700)
	}
	if err != nil {
		return "", configErrorf("cannot use the state folder: %w; set BELAY_HOME to a folder of your own", err)
	}
	return dir, nil
}

func (d serviceDir) path(name string) string { return filepath.Join(string(d), name) }

// lockLifecycle makes commands that start, replace or stop the service take turns.
func (d serviceDir) lockLifecycle(ctx context.Context) (release func(), err error) {
	return d.lock(ctx, lifecycleLock, lifecycleTimeout, (*flock.Flock).TryLockContext)
}

// lockService makes this process the only service of the home. It waits a moment, for
// a killed predecessor's locks do not all vanish at once.
func (d serviceDir) lockService(ctx context.Context) (release func(), err error) {
	return d.lock(ctx, serviceLock, 2*time.Second, (*flock.Flock).TryLockContext)
}

// lockAsClient keeps the service from idling out. The file's time says when a client
// last left.
func (d serviceDir) lockAsClient(ctx context.Context) (release func(), err error) {
	unlock, err := d.lock(ctx, clientsLock, stopTimeout, (*flock.Flock).TryRLockContext)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Chtimes(d.path(clientsLock), time.Time{}, time.Now())
		unlock()
	}, nil
}

type lockMode func(*flock.Flock, context.Context, time.Duration) (bool, error)

func (d serviceDir) lock(ctx context.Context, name string, timeout time.Duration, take lockMode) (release func(), err error) {
	wait, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lock := flock.New(d.path(name))
	switch _, err := take(lock, wait, pollInterval); {
	case err == nil:
		return func() { _ = lock.Close() }, nil
	case ctx.Err() == nil && wait.Err() != nil:
		return nil, fmt.Errorf("another Belay process has held %s for %s; wait for it or end it", lock.Path(), timeout)
	default:
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
}

// read decodes a JSON file into v, and leaves v alone when there is none.
func (d serviceDir) read(name string, v any) error {
	data, err := os.ReadFile(d.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it", d.path(name), err)
	}
	return nil
}

// publish replaces a JSON file in one step. The new file is locked before it
// appears and until the caller closes it.
func (d serviceDir) publish(name string, v any) (*os.File, error) {
	file, err := os.CreateTemp(string(d), "draft-*.json")
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(file).Encode(v), file.Sync(), lockExclusive(file))
	if err == nil {
		err = os.Rename(file.Name(), d.path(name))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// home is what stays the same from one service of a home to the next.
type home struct {
	ID        string     `json:"id"`
	Endpoints endpoints  `json:"doors,omitzero"`
	Page      webui.Page `json:"page,omitzero"`
}

func (d serviceDir) loadHome() (home, error) {
	h := home{ID: strings.ToLower(rand.Text()[:12])}
	if err := d.read(homeFile, &h); err != nil {
		return home{}, err
	}
	return h, nil
}

func (d serviceDir) saveHome(h home) error {
	file, err := d.publish(homeFile, h)
	if err != nil {
		return err
	}
	return file.Close()
}
