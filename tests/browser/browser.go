// Package browser drives a headless Chromium for tests, and records what its pages ask
// for and complain of. It can reach nothing but loopback.
package browser

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience bounds each action and each wait, and holds on a loaded machine.
const patience = 2 * time.Minute

// Browser is a running Chromium with a fresh profile.
type Browser struct{ ctx context.Context }

// Program returns the Chromium of BELAY_TEST_CHROMIUM or PATH. Without one it skips the test.
func Program(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("BELAY_TEST_CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lack(t, "install Chromium, or set BELAY_TEST_CHROMIUM to its path")
	return ""
}

// lack skips a test whose tool is missing, or fails it if every test must run.
func lack(t testing.TB, fix string) {
	t.Helper()
	if os.Getenv("BELAY_TEST_ALL") == "1" {
		t.Fatal(fix)
	}
	t.Skip(fix)
}

// Start runs Chromium until the test and its subtests have ended.
func Start(t testing.TB) *Browser {
	t.Helper()
	program := Program(t)
	// Chromium's helpers may still write while a folder is removed, which would fail a t.TempDir.
	home, err := os.MkdirTemp("", "belay-chromium-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })

	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program), chromedp.UserDataDir(home), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH=/usr/bin:/bin"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // it does not start as root otherwise
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start %s: %v", program, err)
	}
	return &Browser{ctx: ctx}
}
