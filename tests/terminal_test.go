//go:build acceptance

package tests

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// terminal is a command on a pty, and the screen that an emulator makes of its output.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	pty    *os.File
	screen *vt.Emulator
	output chan []byte
	raw    strings.Builder
}

func (u *user) terminal(columns, rows int, command string) *terminal {
	u.t.Helper()
	term := &terminal{t: u.t, cmd: exec.Command("sh", "-c", "cd repo && exec env TERM=xterm "+command), screen: vt.NewEmulator(columns, rows), output: make(chan []byte)}
	term.cmd.Dir, term.cmd.Env = u.dir, u.env
	var err error
	term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	if err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(term.output)
		for {
			data := make([]byte, 4096)
			n, err := term.pty.Read(data)
			if err != nil {
				return
			}
			term.output <- data[:n]
		}
	}()
	u.t.Cleanup(func() {
		_ = term.cmd.Process.Kill()
		for term.read(time.After(time.Minute)) {
			continue
		}
		_ = term.pty.Close()
	})
	return term
}

// read puts the next output on the screen, and reports whether there was any in time.
func (term *terminal) read(deadline <-chan time.Time) bool {
	select {
	case data, open := <-term.output:
		term.raw.Write(data)
		_, _ = term.screen.Write(data)
		return open
	case <-deadline:
		return false
	}
}

// shows waits until the screen matches, and returns the pattern's last group.
func (term *terminal) shows(pattern string) string {
	term.t.Helper()
	for re, deadline := regexp.MustCompile("(?m)"+pattern), time.After(3*time.Minute); ; {
		if match := re.FindStringSubmatch(term.screen.String()); match != nil {
			return match[len(match)-1]
		}
		if !term.read(deadline) {
			term.t.Fatalf("the screen never matched %s:\n%s", pattern, term.screen)
		}
	}
}

func (term *terminal) types(keys string) { _, _ = io.WriteString(term.pty, keys) }

func (term *terminal) resize(columns, rows int) {
	term.screen.Resize(columns, rows)
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}); err != nil {
		term.t.Fatal(err)
	}
}

// exits waits for the command to end, and to leave nothing of the panel behind.
func (term *terminal) exits(want int) {
	term.t.Helper()
	for deadline := time.After(3 * time.Minute); term.read(deadline); {
		continue
	}
	timer := time.AfterFunc(time.Minute, func() { _ = term.cmd.Process.Kill() })
	defer timer.Stop()
	err := term.cmd.Wait()
	if _, ended := errors.AsType[*exec.ExitError](err); err != nil && !ended || term.cmd.ProcessState.ExitCode() != want {
		term.t.Fatalf("it ended with %v, want exit %d:\n%s", err, want, term.screen)
	}
	if regexp.MustCompile(`\d:\d\d · \$`).MatchString(term.screen.String()) {
		term.t.Errorf("the panel is still there:\n%s", term.screen)
	}
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestATaskIsWatchedAndAnsweredOnATerminal(t *testing.T) {
	u := newUser(t)
	u.shell(scriptedAgent + `
		printf '%s\n' 'reject answer.txt "日本語 \u001b[2J is wrong"' >play/work_validator.1
		echo 'hold; behave' >play/worker.2`)
	term := u.terminal(100, 60, `belay run 'Make the result 42' --id fix --approve land`)
	u.shell("cat held")
	first := term.shows(`✓ plan  ✓ validate  ▸ work  · validate  · review\s+▸ worker · round 2\s+` +
		`✗ work validator rejected · round 1: answer.txt: 日本語 \\x1b\[2J is wrong\s+(\d+:\d\d) · \$0.06 of \$10.00`)
	for term.shows(`(\d+:\d\d) · \$`) == first { // the clock goes on though nothing happens
		if !term.read(time.After(time.Minute)) {
			t.Fatal("the clock stands still")
		}
	}
	term.resize(40, 60)
	term.shows(`^  ✓✓ ✓✓ ▸··  work\s+▸ worker · round 2\s+✗ work validator: .*…\s+\d+:\d\d · \$0.06`)
	term.resize(100, 60)

	// What is typed before a question shows does not answer it.
	term.types("abandon\n")
	u.shell("echo >release")
	term.shows(`(?s)fix waits for you: approve the change.*Your answer`)
	term.types("maybe\n")
	term.shows(`type approve, reject`)
	term.types("reject -m \"Say why\"\n")
	term.shows(`(?s)\(question 2\).*Your answer`)
	term.types("approve\n")
	term.exits(0)
	term.shows(`^Done: belay/fix at \w+, 1 file, \+1 -1\s+Proof +red before, green now: answer\s+Summary +Summary 3 (?s:.*)Caveat +Document 3 (?s:.*)Verified +test passed.*\s+Spent +\$0.\d\d of \$10.00.*\s+Record (?s:.*)Take it +git merge belay/fix\s*\z`)
	if prompt, _ := u.shell("cat seen/worker.3"); !strings.Contains(prompt, "Say why") || strings.Contains(prompt, `-m "`) {
		t.Errorf("the worker was told:\n%s", prompt)
	}
	if !colour.MatchString(term.raw.String()) {
		t.Error("a terminal gets no colour")
	}

	dumb := u.terminal(100, 60, "TERM=dumb belay wait fix")
	dumb.exits(0)
	if strings.Contains(dumb.raw.String(), "\x1b") {
		t.Errorf("a dumb terminal gets %q", dumb.raw.String())
	}
}

func TestAProjectTallerThanTheWindowAsksWhileOthersRun(t *testing.T) {
	u := newUser(t)
	u.shell(scriptedAgent + `
		mkdir play/slow && echo 'hold; behave' >play/slow/planner
		printf 'tasks:\n- {id: slow, task: Wait}\n- {id: quick, task: Ask}\n' >list.yaml
		for n in 1 2 3 4 5 6 7 8 9; do echo "- {id: later$n, task: Follow, after: [slow]}" >>list.yaml; done`)
	term := u.terminal(100, 12, `NO_COLOR=1 belay run -f ../list.yaml --id night --approve plan`)
	u.shell("cat held")
	term.shows(`belay decide quick OPTION\s+Your answer`)
	term.types("\n")
	term.shows(`▸ slow +✓✓ ▸· ···  \$0.02  planner · round 1\s+\? quick .* approve the plan\s+(· later\d .* waiting for slow\s+){3}… 6 more: 6 queued\s+.* 0 of 11 landed`)
	term.types("\x03")
	term.exits(130)
	term.shows(`Detached. The task goes on.`)
	if colour.MatchString(term.raw.String()) {
		t.Errorf("NO_COLOR gets %q", term.raw.String())
	}
}
