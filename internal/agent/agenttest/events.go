package agenttest

import (
	"bytes"
	"testing"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/task"
)

// FuzzEvents feeds an adapter's reader any lines. Whatever they are, a line that
// is no event must not stop the CLI, and nothing may be refunded.
func FuzzEvents(f *testing.F, seeds []string, follow func(agent.Request, *headless.Session) func(line []byte) error) {
	f.Helper()
	for _, seed := range seeds {
		f.Add([]byte(seed))
		f.Add([]byte(seed[:len(seed)*2/3]))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		monitor := NewMonitor()
		req := agent.Request{Role: task.Worker, Monitor: monitor, Files: t.TempDir()}
		session, err := headless.OpenSession(req)
		if err != nil {
			t.Fatal(err)
		}
		read := follow(req, session)
		for line := range bytes.Lines(output) {
			if err := read([]byte("Warning: " + string(line))); err != nil {
				t.Fatalf("a line of plain text stops the CLI: %v", err)
			}
			if read(line) != nil {
				break
			}
		}
		if spent := monitor.Spent(); spent.USD < 0 || spent.Tokens < 0 {
			t.Errorf("spent %+v", spent)
		}
	})
}
