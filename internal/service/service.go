// Package service keeps one process per home that runs Belay's workers and page, with
// an embedded Temporal and its Web UI unless an outside server is configured.
// Commands reach it through Connect, which starts it on demand.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
)

// Options says which home's service is meant and which Temporal it uses.
type Options struct {
	// State is the home's state folder.
	State string
	// Address and Namespace name an outside server. Where they are empty,
	// Temporal's own environment configuration in Env decides, and without an
	// address there either the server is embedded.
	Address, Namespace string
	Env                proc.Env
	// Version is this binary's. It decides which of two releases is newer.
	Version string
}

// ConfigError reports settings that cannot work. Nothing was started.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

func configErrorf(format string, args ...any) error {
	return &ConfigError{fmt.Errorf(format, args...)}
}

// Stop ends the home's service, in the background or foreground, and returns
// once it is gone. Unfinished tasks go on when a service next starts.
func Stop(ctx context.Context, o Options) (wasRunning bool, err error) {
	dir, err := serviceDirOf(o.State)
	if err != nil {
		return false, err
	}
	if _, err := os.Stat(string(dir)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	release, err := dir.lockLifecycle(ctx)
	if err != nil {
		return false, err
	}
	defer release()

	running, err := dir.running()
	if err != nil {
		return false, err
	}
	if running == nil {
		err = dir.forgetCrash()
	} else {
		err = dir.terminate(ctx, running.PID)
	}
	if err == nil {
		err = proc.Reap(ctx, dir.owner()) // One that crashed or had to be killed has left its processes.
	}
	return running != nil, errors.Join(err, record.Store(o.State).ForgetWebShell())
}

// owner marks every process that the folder's service starts.
func (d serviceDir) owner() proc.Owner {
	resolved, _ := filepath.EvalSymlinks(string(d))
	return proc.Owner("service " + cmp.Or(resolved, string(d)))
}

// UI returns the link to a workflow in the Web UI, or to the list of them for
// an empty id, and starts the service if need be. The link is a credential.
func UI(ctx context.Context, o Options, workflowID string) (url string, err error) {
	want, err := resolveTarget(o)
	if err != nil {
		return "", err
	}
	if !want.embedded() {
		return "", configErrorf("tasks run on %s; open that server's own Web UI", want.name())
	}
	conn, err := Connect(ctx, o)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.endpoints.site().Link(workflowID), nil
}

// Variables returns the KEY=value pairs with which the Temporal CLI reaches
// the service, and starts it if need be. For an outside server they hold no
// credentials: those are in the user's own Temporal configuration already.
func Variables(ctx context.Context, o Options) ([]string, error) {
	want, err := resolveTarget(o)
	if err != nil {
		return nil, err
	}
	if !want.embedded() {
		return []string{addressVariable + "=" + want.Address, namespaceVariable + "=" + want.Namespace}, nil
	}
	conn, err := Connect(ctx, o)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.endpoints.variables(), nil
}

// Running returns the pid of the service of the home with this state folder, or
// 0 when none lives, and whether it takes work.
func Running(state string) (pid int, ready bool) {
	dir, err := serviceDirOf(state)
	if err != nil {
		return 0, false
	}
	if running, _ := dir.running(); running != nil {
		return running.PID, running.Ready
	}
	return 0, false
}

// poll calls done until it reports true or fails, or the time is up.
func poll(ctx context.Context, timeout time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// goUntilStopped runs f in a goroutine. Stop cancels it and waits for it.
func goUntilStopped(ctx context.Context, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
