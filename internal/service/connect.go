package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"go.temporal.io/api/enums/v1"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
)

// Connect connects to the home's Temporal server and makes sure that a service
// works for it: it starts, reuses or replaces the background process. Until
// Close the service does not idle out, and is started again if it crashes.
// The connection logs nothing.
func Connect(ctx context.Context, o Options) (*Conn, error) { return open(ctx, o, false) }

// ErrStopped says that someone ended the service on purpose.
var ErrStopped = errors.New("the service was stopped")

// Reconnect is Connect for a command that has lost its connection. It restarts the
// service after a crash or an upgrade, but returns ErrStopped rather than undo a stop.
func Reconnect(ctx context.Context, o Options) (*Conn, error) { return open(ctx, o, true) }

func open(ctx context.Context, o Options, respectStop bool) (*Conn, error) {
	l, err := newLauncher(o)
	if err != nil {
		return nil, err
	}
	l.respectStop = respectStop
	for tries := 1; ; tries++ {
		conn := new(Conn)
		err = l.connect(ctx, conn)
		if err == nil {
			return conn, nil
		}
		conn.Close()
		// A service that was ready may die before it is dialled.
		if diedSince := conn.Queue != "" && l.dir.crashed(); !diedSince || tries == maxKilledStarts {
			return nil, err
		}
	}
}

// launcher starts, reuses or replaces a home's service, as a command's settings require.
type launcher struct {
	Options
	dir  serviceDir
	want target
	// respectStop leaves a service that was stopped as it is.
	respectStop bool
}

func newLauncher(o Options) (launcher, error) {
	want, err := resolveTarget(o)
	if err != nil {
		return launcher{}, err
	}
	dir, err := makeServiceDir(o.State)
	return launcher{Options: o, dir: dir, want: want}, err
}

func (l launcher) connect(ctx context.Context, conn *Conn) error {
	// An outside server comes first, so that a wrong address stops nothing.
	if !l.want.embedded() {
		if err := conn.dialOutside(ctx, l.want, slog.DiscardHandler); err != nil {
			return err
		}
	}
	release, err := l.dir.lockAsClient(ctx)
	if err != nil {
		return err
	}
	conn.cleanup.add(release)

	running, started, err := l.ensure(ctx, conn)
	if err != nil {
		return err
	}
	conn.describe(running)
	conn.StartedService = started
	if l.want.embedded() {
		if err := conn.dialEmbedded(ctx, conn.endpoints, slog.DiscardHandler); err != nil {
			return err
		}
	}
	conn.cleanup.add(goUntilStopped(context.WithoutCancel(ctx), func(ctx context.Context) { l.watch(ctx, conn) }))
	return nil
}

// ensure returns a ready service that the command accepts, and says whether none
// ran before. Conn is connected only to an outside server.
func (l launcher) ensure(ctx context.Context, conn *Conn) (running *status, started bool, err error) {
	release, err := l.dir.lockLifecycle(ctx)
	if err != nil {
		return nil, false, err
	}
	defer release()

	running, err = l.awaitStable(ctx)
	started = running == nil
	switch {
	case err != nil:
		return nil, false, err
	case started && l.respectStop && !l.dir.crashed():
		return nil, false, ErrStopped
	case started:
	case l.accepts(running), l.busyOnSameServer(ctx, conn, running):
		return running, false, nil
	default:
		if err := l.stopForReplacement(ctx, running); err != nil {
			return nil, false, err
		}
	}
	running, err = l.launch(ctx)
	return running, started, err
}

// awaitStable waits for a service that is starting or stopping to finish that.
func (l launcher) awaitStable(ctx context.Context) (running *status, err error) {
	err = poll(ctx, startTimeout, func() (bool, error) {
		running, err = l.dir.running()
		return running == nil || running.Ready, err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, fmt.Errorf("the service (pid %d) is stuck; see %s, then run `belay stop`", running.PID, l.dir.path(logFile))
	}
	return running, err
}

// accepts asks less of a service in the foreground, since a person chose it.
func (l launcher) accepts(running *status) bool {
	if !running.Background {
		return running.Target == l.want.name()
	}
	return running.Digest == l.want.digest() && !running.Build.outdated(l.Version)
}

// stopForReplacement stops a background service to make room for another.
func (l launcher) stopForReplacement(ctx context.Context, running *status) error {
	if !running.Background {
		return configErrorf("this home's service already runs in the foreground (pid %d) on %s; "+
			"end it with Ctrl-C there or with `belay stop`", running.PID, running.Target)
	}
	if running.Target != l.want.name() {
		if err := l.checkUnused(ctx, running); err != nil {
			return err
		}
	}
	return l.dir.terminate(ctx, running.PID)
}

// checkUnused refuses to move the service away from a server that has running tasks, which
// would cut off their agents. A server that has only changed its address is the same one.
func (l launcher) checkUnused(ctx context.Context, running *status) error {
	busy, err := l.busy(ctx, running)
	if err != nil {
		return fmt.Errorf("look for running tasks on %s: %w", running.Target, err)
	}
	if !busy {
		return nil
	}
	wanted := NewLocator(l.Options)
	defer wanted.Close()
	if server, err := wanted.Configured(ctx); err != nil || server.Is(running.server()) {
		return err
	}
	current := running.Target
	if running.Embedded {
		current = "the embedded one"
	}
	return configErrorf("the settings name %s, but tasks still run on %s; "+
		"undo the setting until they finish, or run `belay stop` to set them aside", l.want.name(), current)
}

// busy reports whether any task can move without a person. For an outside server it
// goes by the records, since only the service has that server's credentials.
func (l launcher) busy(ctx context.Context, running *status) (bool, error) {
	if running.Embedded {
		conn := new(Conn)
		defer conn.Close()
		conn.describe(running)
		if err := conn.dialEmbedded(ctx, conn.endpoints, slog.DiscardHandler); err != nil {
			return false, err
		}
		return conn.matches(ctx, conn.workingQuery())
	}
	store := record.Store(l.State)
	watches, _ := store.ActiveWatches() // what cannot be read cannot be watched either
	if slices.ContainsFunc(watches, func(w task.Watch) bool { return store.Server(w.ID).Is(running.server()) }) {
		return true, nil
	}
	statuses, err := store.Unfinished()
	return slices.ContainsFunc(statuses, func(s task.Status) bool {
		if s.State != task.Running && s.State != task.Queued {
			return false
		}
		began := store.Server(s.ID)
		return began == record.Server{} || began.Is(running.server())
	}), err
}

// busyOnSameServer reports whether the service has running tasks on conn's server, which
// it reaches under another address.
func (l launcher) busyOnSameServer(ctx context.Context, conn *Conn, running *status) bool {
	if l.want.embedded() || running.Target == l.want.name() || !conn.Server.Is(running.server()) {
		return false
	}
	if busy, _ := l.busy(ctx, running); !busy {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn.describe(running)
	queue, _ := conn.Client.DescribeTaskQueue(ctx, conn.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	return len(queue.GetPollers()) > 0 // none if the old address is dead
}
