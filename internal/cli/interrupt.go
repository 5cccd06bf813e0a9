package cli

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// untilSignalled ends with the first Ctrl-C or SIGTERM. A second one ends the process at once.
func (a *app) untilSignalled() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 8)
	a.signals = signals
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case s := <-signals:
				if s == nil {
					a.lent.Store(false)
				} else if s != os.Interrupt || !a.lent.Load() {
					cancel()
				}
			}
		}
	}()
	return ctx, cancel
}

// lendTerminal runs a person's own shell command in dir, for as long as they like. Ctrl-C is
// meanwhile meant for that.
func (a *app) lendTerminal(dir, command string, args ...string) error {
	a.lent.Store(true)
	defer a.takeTerminalBack()
	cmd := exec.CommandContext(context.Background(), "sh", append([]string{"-c", "trap : INT; " + command + ` "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, a.env, a.In, a.Err, a.Err
	return cmd.Run()
}

// takeTerminalBack queues behind any Ctrl-C that was meant for the command and has yet to be read.
func (a *app) takeTerminalBack() {
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, os.Interrupt)
	signal.Stop(flush) // It returns once every signal so far has been passed on.
	select {
	case a.signals <- nil:
	default:
		a.lent.Store(false)
	}
}
