package tests

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTaskRunsOnAnOutsideServer(t *testing.T) {
	have, err := available("temporal")
	if err != nil {
		t.Fatal(err)
	}
	if !have {
		t.Skip("BELAY_TEST_TEMPORAL names no Temporal CLI")
	}
	u := newUser(t)
	temporal, port := os.Getenv("BELAY_TEST_TEMPORAL"), freePort(t)
	u.env = append(u.env, "TEMPORAL_ADDRESS=127.0.0.1:"+port)
	u.shell(`printf 'agents: {default: {kind: command, command: [sh, "%s/agent.sh"]}}' "$TESTDATA" >home/config.yaml`)
	u.background("Server:", temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	u.background("Ready for tasks", filepath.Join(binDir, "belay"), "worker")

	u.fix()

	if out, _ := u.shell(temporal + " workflow query --workflow-id belay/task/fix --type status"); !strings.Contains(out, `"state":"done"`) {
		t.Errorf("the outside server says:\n%s", out)
	}
	if _, err := os.Stat(filepath.Join(u.dir, "home", "service", "temporal.db")); err == nil {
		t.Error("an embedded server ran too")
	}
}

// background runs a program until the test ends, and returns once it has printed ready.
func (u *user) background(ready string, argv ...string) {
	u.t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = u.env
	output, err := cmd.StdoutPipe()
	if err != nil {
		u.t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would block the program
			return
		}
	}
	u.t.Fatalf("%s ended before it was ready:\n%s", argv[0], strings.Join(said, "\n"))
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}
