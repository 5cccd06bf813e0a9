package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// folder is the service's own part of a state folder.
type folder string

// The files of a folder.
const (
	serviceLock  = "service.lock" // held by the service while it lives
	turnLock     = "turn.lock"    // held by the command that starts, replaces or stops it
	clientsLock  = "clients.lock" // shared by connected commands
	presenceFile = "running.json"
	homeFile     = "home.json"
	databaseFile = "temporal.db"
	logFile      = "service.log"
	outputFile   = "output.log" // the background process's stdout and stderr
)

const (
	pollInterval = 20 * time.Millisecond
	startTimeout = 90 * time.Second
	stopTimeout  = 30 * time.Second
	turnTimeout  = startTimeout + 2*stopTimeout
)

func folderOf(state string) (folder, error) {
	if state == "" {
		return "", configErrorf("no state folder; set BELAY_HOME or HOME")
	}
	dir, err := filepath.Abs(filepath.Join(state, "service"))
	return folder(dir), err
}

// makeFolder returns the folder, created if need be and closed to other users.
func makeFolder(state string) (folder, error) {
	dir, err := folderOf(state)
	if err != nil {
		return "", err
	}
	if err = os.MkdirAll(string(dir), 0o700); err == nil {
		err = os.Chmod(string(dir), 0o700)
	}
	if err != nil {
		return "", configErrorf("cannot use the state folder: %w; set BELAY_HOME to a folder of your own", err)
	}
	return dir, nil
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// takeTurn makes commands that start, replace or stop the service take turns.
func (f folder) takeTurn(ctx context.Context) (release func(), err error) {
	return f.lock(ctx, turnLock, turnTimeout, (*flock.Flock).TryLockContext)
}

// own makes this process the only service of the home. It waits a moment, for
// a killed predecessor's locks do not all vanish at once.
func (f folder) own(ctx context.Context) (release func(), err error) {
	return f.lock(ctx, serviceLock, 2*time.Second, (*flock.Flock).TryLockContext)
}

// lease keeps the service from idling out. The file's time says when a client
// last left.
func (f folder) lease(ctx context.Context) (release func(), err error) {
	unlock, err := f.lock(ctx, clientsLock, stopTimeout, (*flock.Flock).TryRLockContext)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Chtimes(f.path(clientsLock), time.Time{}, time.Now())
		unlock()
	}, nil
}

type lockMode func(*flock.Flock, context.Context, time.Duration) (bool, error)

func (f folder) lock(ctx context.Context, name string, patience time.Duration, take lockMode) (release func(), err error) {
	wait, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(f.path(name))
	switch _, err := take(lock, wait, pollInterval); {
	case err == nil:
		return func() { _ = lock.Close() }, nil
	case ctx.Err() == nil && wait.Err() != nil:
		return nil, fmt.Errorf("another Belay process has held %s for %s; wait for it or end it", lock.Path(), patience)
	default:
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
}

// read decodes a JSON file into v, and leaves v alone when there is none.
func (f folder) read(name string, v any) error {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it", f.path(name), err)
	}
	return nil
}

// publish replaces a JSON file in one step. The new file is locked before it
// appears and until the caller closes it.
func (f folder) publish(name string, v any) (*os.File, error) {
	file, err := os.CreateTemp(string(f), "draft-*.json")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(json.NewEncoder(file).Encode(v), file.Sync(), hold(file)); err == nil {
		err = os.Rename(file.Name(), f.path(name))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// poll calls done until it reports true or fails, or the time is up.
func poll(ctx context.Context, timeout time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
