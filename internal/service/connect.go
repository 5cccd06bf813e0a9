package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

// Connect connects to the home's Temporal server and makes sure that a service
// works for it: it starts, reuses or replaces the background process. Until
// Close the service does not idle out, and is started again if it crashes.
// The connection logs nothing.
func Connect(ctx context.Context, o Options) (*Conn, error) { return open(ctx, o, false) }

// ErrStopped says that someone ended the service on purpose.
var ErrStopped = errors.New("the service was stopped")

// Reconnect is Connect for a command that has lost its connection. It rides out
// a crash or an upgrade, but returns ErrStopped rather than undo a stop.
func Reconnect(ctx context.Context, o Options) (*Conn, error) { return open(ctx, o, true) }

func open(ctx context.Context, o Options, heedStop bool) (*Conn, error) {
	k, err := newKeeper(o)
	if err != nil {
		return nil, err
	}
	k.heedStop = heedStop
	for tries := 1; ; tries++ {
		conn := new(Conn)
		if err = k.connect(ctx, conn); err == nil {
			return conn, nil
		}
		conn.Close()
		// A service that was ready may die before it is dialled.
		if diedSince := conn.Queue != "" && k.dir.crashed(); !diedSince || tries == maxKilledStarts {
			return nil, err
		}
	}
}

// keeper brings a home's service into line with what a command wants.
type keeper struct {
	Options
	dir  folder
	want target
	// heedStop leaves a service that was stopped as it is.
	heedStop bool
}

func newKeeper(o Options) (keeper, error) {
	want, err := resolveTarget(o)
	if err != nil {
		return keeper{}, err
	}
	dir, err := makeFolder(o.State)
	return keeper{Options: o, dir: dir, want: want}, err
}

func (k keeper) connect(ctx context.Context, conn *Conn) error {
	// An outside server comes first, so that a wrong address stops nothing.
	if !k.want.embedded() {
		if err := conn.dialOutside(ctx, k.want, slog.DiscardHandler); err != nil {
			return err
		}
	}
	release, err := k.dir.lease(ctx)
	if err != nil {
		return err
	}
	conn.cleanup.add(release)

	running, woke, err := k.ensure(ctx, conn)
	if err != nil {
		return err
	}
	conn.describe(running)
	conn.Woke = woke
	if k.want.embedded() {
		if err := conn.dialEmbedded(ctx, conn.doors, slog.DiscardHandler); err != nil {
			return err
		}
	}
	conn.cleanup.add(k.watch(ctx, conn))
	return nil
}

// ensure returns a ready service that suits the command, and says whether none
// ran before. Conn is connected only to an outside server.
func (k keeper) ensure(ctx context.Context, conn *Conn) (running *presence, woke bool, err error) {
	release, err := k.dir.takeTurn(ctx)
	if err != nil {
		return nil, false, err
	}
	defer release()

	running, err = k.settled(ctx)
	switch woke = running == nil; {
	case err != nil:
		return nil, false, err
	case woke && k.heedStop && !k.dir.crashed():
		return nil, false, ErrStopped
	case woke:
	case k.suits(running), k.busyOnSameServer(ctx, conn, running):
		return running, false, nil
	default:
		if err := k.retire(ctx, running); err != nil {
			return nil, false, err
		}
	}
	running, err = k.launch(ctx)
	return running, woke, err
}

// settled waits for a service that is starting or stopping to finish that.
func (k keeper) settled(ctx context.Context) (running *presence, err error) {
	err = poll(ctx, startTimeout, func() (bool, error) {
		running, err = k.dir.running()
		return running == nil || running.Ready, err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, fmt.Errorf("the service (pid %d) is stuck; see %s, then run `belay stop`", running.PID, k.dir.path(logFile))
	}
	return running, err
}

// suits holds a service in the foreground to less, since a person chose it.
func (k keeper) suits(running *presence) bool {
	if !running.Background {
		return running.Place == k.want.place()
	}
	return running.Digest == k.want.digest() && !running.Build.outdated(k.Version)
}

// retire stops a background service to make room for another.
func (k keeper) retire(ctx context.Context, running *presence) error {
	if !running.Background {
		return configErrorf("this home's service already runs in the foreground (pid %d) on %s; "+
			"end it with Ctrl-C there or with `belay stop`", running.PID, running.Place)
	}
	if running.Place != k.want.place() {
		if err := k.checkUnused(ctx, running); err != nil {
			return err
		}
	}
	return k.dir.terminate(ctx, running.PID)
}
