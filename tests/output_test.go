package tests

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/agent/agenttest"
)

// scriptedAgent starts a user's script: it defines the agent of the txtar scripts.
const scriptedAgent = `set -e
printf 'agents:\n  default: {kind: command, command: [sh, "%s/agent.sh"]}\n' "$TESTDATA" >home/config.yaml
`

// TestAFloodOfOutputIsCut prints more than any log keeps. With BELAY_TEST_FLOOD,
// a number of bytes, and -v it is the measurement of the service's memory.
func TestAFloodOfOutputIsCut(t *testing.T) {
	size := cmp.Or(os.Getenv("BELAY_TEST_FLOOD"), "70000000")
	const text = "a line of output, of about the length that a compiler or a test runner prints, over and over"
	for shape, flood := range map[string]string{
		"lines":    fmt.Sprintf(`awk 'BEGIN { for (n = 0; n < %s; n += %d) print "%s" }'`, size, len(text)+1, text),
		"one line": fmt.Sprintf(`head -c %s /dev/zero | tr '\0' x`, size),
	} {
		t.Run("check/"+shape, func(t *testing.T) {
			u := newUser(t)
			u.shell(scriptedAgent + "cd repo\ncat >>test.sh <<'END'\n" + flood + "\nEND\ngit commit -qam 'Print more'")
			u.survives(10 << 20)
		})
		t.Run("command/"+shape, func(t *testing.T) {
			u := newUser(t)
			u.shell(scriptedAgent + "cat >play/worker <<'END'\n" + flood + "\nbehave\nEND")
			u.survives(64 << 20)
		})
		t.Run("shell/"+shape, func(t *testing.T) {
			model := agenttest.Serve(t, competent(agenttest.BuiltinTools, agenttest.BuiltinTools.Exec(flood)))
			newUser(t, "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY="+agenttest.Key).survives(4 << 20)
		})
	}
}

// survives runs the task, and requires that the flood filled one file of its
// record up to the limit, and went no further.
func (u *user) survives(limit int64) {
	u.t.Helper()
	const slack = 128 << 10
	status, _ := u.fix()
	var largest int64
	err := filepath.Walk(status.Dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			largest = max(largest, info.Size())
		}
		return err
	})
	if err != nil || largest < limit || largest > limit+slack {
		u.t.Errorf("the record's largest file has %d bytes, want about %d (%v)", largest, limit, err)
	}
	if shown, _ := u.shell("belay status fix --json && belay logs fix --full"); len(shown) > slack {
		u.t.Errorf("the status and the steps have %d bytes", len(shown))
	}
	if os.Getenv("BELAY_TEST_FLOOD") != "" {
		peak, _ := u.shell(`for p in $(grep -lsz "^BELAY_HOME=$BELAY_HOME$" /proc/[0-9]*/environ); do
			if grep -qsx belay "${p%environ}comm"; then grep VmHWM "${p%environ}status"; fi
		done`)
		u.t.Log("the service's peak memory:", peak)
	}
}
