package drill

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
)

// patience bounds one command, and so one task.
const patience = 5 * time.Minute

// belay runs the binary and tells started its pid. proc.Run would end the
// service that the command leaves behind.
func (g *ground) belay(ctx context.Context, env proc.Env, started func(pid int), args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var out bytes.Buffer
	diagnostics := proc.NewCapture(2 << 10)
	cmd := exec.CommandContext(ctx, g.Binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = g.dir, env, &out, diagnostics, time.Second
	err := cmd.Start()
	if err == nil {
		if started != nil {
			started(cmd.Process.Pid)
		}
		err = cmd.Wait()
	}
	if err != nil {
		err = fmt.Errorf("belay %s: %w: %s", args[0], err, task.OneLine(diagnostics.String()))
	}
	return out.Bytes(), err
}

// strays lists the living processes that this drill's tasks started.
func (g *ground) strays() []int { return proc.Inheritors(g.badge) }

// endStrays kills them, and returns those that there were.
func (g *ground) endStrays() []int {
	pids := g.strays()
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended just now.
	}
	return pids
}

// crash is a kill from which work has yet to go on.
type crash struct {
	pid       int
	at, ready time.Time
	// orphans were the task's processes just after the kill.
	orphans []int
}

// kill ends the service without warning, and reports whether one lived.
func (t *trial) kill() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	pid, _ := t.Service(t.home)
	if pid == 0 || t.crash != nil && t.crash.pid == pid || syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	t.crash = &crash{pid: pid, at: time.Now()}
	t.crash.orphans = slices.DeleteFunc(t.strays(), func(pid int) bool { return slices.Contains(t.commands, pid) })
	t.seen.kills++
	t.seen.injected = true
	return true
}

// observe times the way back from a kill. working says that the caller has seen
// a sign of work, which counts once a new service lives.
func (t *trial) observe(working bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.crash
	if c == nil {
		return
	}
	pid, ready := t.Service(t.home)
	if pid == 0 || pid == c.pid {
		return
	}
	if c.ready.IsZero() && (ready || working) {
		c.ready = time.Now()
	}
	if c.ready.IsZero() || !working && !t.shim.ranSince(c.ready) {
		return
	}
	t.crash = nil
	t.seen.restarts = append(t.seen.restarts, Restart{Down: seconds(c.ready.Sub(c.at)), Idle: seconds(time.Since(c.ready))})
	if left := slices.DeleteFunc(t.strays(), func(pid int) bool { return !slices.Contains(c.orphans, pid) }); len(left) > 0 {
		t.seen.losses = append(t.seen.losses, fmt.Sprintf("processes %v of the killed service still ran when work went on", left))
	}
}

func (t *trial) recovered() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.crash == nil
}

// until waits for a condition, and reports whether it came before ctx ended.
func until(ctx context.Context, holds func() bool) bool {
	for ctx.Err() == nil {
		if holds() {
			return true
		}
		pause(ctx, 10*time.Millisecond)
	}
	return false
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
