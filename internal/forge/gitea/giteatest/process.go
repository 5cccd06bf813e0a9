package giteatest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/forge/forgetest"
)

// settings keep Gitea on loopback, away from the network, and quick.
const settings = `
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
LOCAL_ROOT_URL = http://127.0.0.1:%[1]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$32
[oauth2]
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[queue]
TYPE = channel
LENGTH = 10000
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// start runs Gitea until the test ends, and returns its address.
func start(t testing.TB) string {
	t.Helper()
	program := os.Getenv("BELAY_TEST_GITEA")
	if program == "" {
		const why = "set BELAY_TEST_GITEA to the absolute path of gitea"
		if os.Getenv("BELAY_TEST_ALL") == "1" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	dir, port := t.TempDir(), freePort(t)
	config := filepath.Join(dir, "app.ini")
	if err := os.WriteFile(config, fmt.Appendf(nil, settings, port), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(dir, "gitea.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	cmd := exec.Command(program, "web", "--work-path", dir, "--config", config)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "USER=gitea"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-ended
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("Gitea's log ends:\n%s", text[max(len(text)-2000, 0):])
		}
	})

	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	forgetest.Eventually(t, "Gitea to start", func() bool {
		select {
		case <-ended:
			t.Fatalf("Gitea has ended: %s", cmd.ProcessState)
		default:
		}
		resp, err := client.Get(address + "/api/v1/version")
		if err != nil {
			return false
		}
		resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return address
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
