package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/belay/belay/internal/sys/proc"
)

// ServeOptions says how a service runs.
type ServeOptions struct {
	// Temporal is needed even with an outside server.
	Temporal EmbeddedServer
	// Background marks the process that Connect starts. It exits when it is
	// idle, and other commands may replace it.
	Background bool
	// AtLogin is Background for the process that the system starts. It exits at once if
	// a service runs already, or if every task has ended.
	AtLogin bool
	// IdleTimeout is how long a background service outlives its last work and
	// its last client. Zero means 30 minutes.
	IdleTimeout time.Duration
	// WorkerOnly refuses to run without an outside server.
	WorkerOnly bool
	// Start starts the Temporal workers. Its stop is called while the server
	// still answers.
	Start func(conn *Conn) (stop func(), err error)
	// Page, if set, returns the routes of Belay's own page. The locator needs no closing.
	Page func(conn *Conn, locator *Locator) http.Handler
	// Ready, if set, is called once the service takes work.
	Ready func(Info)
	// Stderr, if set, shows a foreground service's own log.
	Stderr io.Writer
}

// Info describes a service that is ready.
type Info struct {
	Address, Namespace string
	Log                string // the log file
}

// Serve runs the home's service until ctx ends, Stop is called, its state
// folder is deleted or, in the background, it is idle; none of these is an
// error. In the foreground it takes over from a background service.
func Serve(ctx context.Context, o Options, so ServeOptions) error {
	l, err := newLauncher(o)
	if err != nil {
		return err
	}
	if so.WorkerOnly && l.want.embedded() {
		return configErrorf("a worker alone needs an outside Temporal; set temporal.address or %s, or run `belay serve`", addressVariable)
	}
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer cancel()

	so.Background = so.Background || so.AtLogin
	s := &instance{launcher: l, ServeOptions: so, conn: Conn{temporal: so.Temporal}, state: statusWriter{dir: l.dir}}
	defer s.cleanup.run()
	s.openLog()
	switch err := s.start(ctx); {
	case errors.Is(err, errNotNeeded):
		return nil
	case err != nil:
		s.log.file.Error("the service did not start", zap.Error(err))
		return err
	}
	s.log.Info("service ready", zap.Int("pid", os.Getpid()), zap.String("version", o.Version), zap.String("on", l.want.name()))
	if so.Ready != nil {
		so.Ready(Info{Address: s.conn.address, Namespace: s.conn.Namespace, Log: s.dir.path(logFile)})
	}
	s.log.Info("service stopping", zap.String("reason", s.awaitExit(ctx)))
	return nil
}

// instance is a running service.
type instance struct {
	launcher
	ServeOptions
	log      logs
	state    statusWriter
	conn     Conn
	pagePort net.Listener
	cleanup  cleanup
}

func (s *instance) start(ctx context.Context) error {
	if s.AtLogin {
		if err := s.awaitNeed(ctx); err != nil {
			return err
		}
	}
	// The command that launches a background service holds the lifecycle lock for it.
	if !s.Background || s.AtLogin {
		release, err := s.dir.lockLifecycle(ctx)
		if err != nil {
			return err
		}
		defer release()
		if err := s.takeOver(ctx); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{s.register, s.openPagePort, s.startTemporal, s.startWorkers} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	s.servePage()
	s.cleanup.add(func() { _ = s.state.publish(false) })
	return s.state.publish(true)
}

func (s *instance) takeOver(ctx context.Context) error {
	running, err := s.awaitStable(ctx)
	if running == nil || err != nil {
		return err
	}
	if s.AtLogin {
		return errNotNeeded
	}
	if !s.want.embedded() {
		var probe Conn
		defer probe.Close()
		if err := probe.dialOutside(ctx, s.want, s.log.sdk()); err != nil {
			return err
		}
	}
	return s.stopForReplacement(ctx, running)
}

// register makes this process the home's service, though not yet a ready one.
func (s *instance) register(ctx context.Context) error {
	release, err := s.dir.lockService(ctx)
	if err != nil {
		return err
	}
	s.cleanup.add(release)
	home, err := s.dir.loadHome()
	if err != nil {
		return err
	}
	s.state.status = status{
		PID:        os.Getpid(),
		Background: s.Background,
		Build:      thisBuild(s.Version),
		Target:     s.want.name(),
		Digest:     s.want.digest(),
		Embedded:   s.want.embedded(),
		Home:       home,
	}
	s.conn.describe(&s.state.status)
	s.cleanup.add(s.state.remove)
	return s.state.publish(false)
}

func (s *instance) startWorkers(ctx context.Context) error {
	err := s.conn.registerAttributes(ctx)
	if err != nil {
		s.log.Warn("working without search attributes; an operator can register them as Keyword",
			zap.Strings("names", searchAttributes()), zap.Error(err))
	}
	s.state.Attributes = err == nil
	s.conn.describe(&s.state.status)

	if err := proc.SetProcessOwner(ctx, s.dir.owner()); err != nil {
		s.log.Warn("a process of the last service may still run", zap.Error(err))
	}
	began := time.Now()
	if err := s.conn.reclaim(ctx, time.Time{}); err != nil {
		s.log.Warn("some interrupted work resumes only after its timeout", zap.Error(err))
	}
	stop, err := s.Start(&s.conn)
	if err != nil {
		return fmt.Errorf("start the workers: %w", err)
	}
	s.cleanup.add(stop)
	if s.conn.Embedded {
		s.cleanup.add(goUntilStopped(ctx, func(ctx context.Context) { s.conn.reclaimLate(ctx, began) }))
	}
	return nil
}

const (
	logMegabytes = 10
	logBackups   = 2
)

// logs are a service's loggers. Belay's own also reaches the terminal of a
// foreground service; its libraries write to the file alone.
type logs struct {
	*zap.Logger
	file *zap.Logger
}

func (s *instance) openLog() {
	sink := &lumberjack.Logger{Filename: s.dir.path(logFile), MaxSize: logMegabytes, MaxBackups: logBackups}
	s.cleanup.add(func() { _ = sink.Close() })

	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	console := zapcore.NewConsoleEncoder(format)
	file := zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.AddSync(sink), zap.InfoLevel)
	// A fatal entry ends the process, and whoever started it must learn why.
	fatal := zapcore.NewCore(console, zapcore.Lock(os.Stderr), zap.FatalLevel)

	s.log = logs{Logger: zap.New(file), file: zap.New(zapcore.NewTee(file, fatal))}
	if s.Stderr != nil && !s.Background {
		s.log.Logger = zap.New(zapcore.NewTee(file, zapcore.NewCore(console, zapcore.Lock(zapcore.AddSync(s.Stderr)), zap.InfoLevel)))
	}
}

func (l logs) sdk() slog.Handler {
	return zapslog.NewHandler(l.file.Core(), zapslog.WithName("sdk"))
}
