//go:build acceptance

package report

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/tests/browser"
)

func TestHostileTextStaysTextInChromium(t *testing.T) {
	program := browser.Program(t)
	const harmless = "harmless"
	model, err := html.Parse(strings.NewReader(pageOf(t, harmless)))
	if err != nil {
		t.Fatal(err)
	}
	wantShape, wantText := outline(model)
	wantText = strings.ReplaceAll(wantText, harmless, hostile)

	// The policy is the second line of defence, so each must hold without the other.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy".*\n`)
	unguarded := func(page string) string { return policy.ReplaceAllString(page, "") }
	unescaped := strings.Replace(pageOf(t, harmless), harmless, hostile, 1)

	t.Run("escaping alone", func(t *testing.T) {
		dom, requests := browse(t, program, unguarded(pageOf(t, hostile)))
		if shape, text := outline(dom); shape != wantShape || text != wantText || requests != nil {
			t.Errorf("it asked for %q, and has\n%s\n%s\nwant\n%s\n%s", requests, shape, text, wantShape, wantText)
		}
		for node := range dom.Descendants() {
			for _, a := range node.Attr {
				if a.Key == "src" || a.Key == "href" && !strings.HasPrefix(a.Val, "#") && a.Val != "data:," {
					t.Errorf("<%s> points outside the page, to %s", node.Data, a.Val)
				}
			}
		}
		if strings.Contains(page.Stylesheet, "url(") || strings.Contains(page.Stylesheet, "@import") {
			t.Error("the stylesheet loads something")
		}
	})
	t.Run("policy alone", func(t *testing.T) {
		if _, requests := browse(t, program, unescaped); requests != nil {
			t.Errorf("it asked for %q", requests)
		}
	})
	t.Run("neither, to show that a request is seen", func(t *testing.T) {
		if _, requests := browse(t, program, unguarded(unescaped)); !slices.Contains(requests, "/img") {
			t.Errorf("it asked only for %q", requests)
		}
	})
}

// outline returns a document's elements with the names of their attributes, and its text.
func outline(dom *html.Node) (shape, text string) {
	for node := range dom.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data
		} else if node.Type == html.ElementNode && node.Data != "meta" {
			shape += " " + node.Data
			for _, a := range node.Attr {
				shape += "." + a.Key
			}
		}
	}
	return shape, strings.Join(strings.Fields(text), " ")
}

// browse returns the document once Chromium has loaded the page, and what else it asked for.
func browse(t *testing.T, program, page string) (*html.Node, []string) {
	t.Helper()
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/report.html" {
			_, _ = io.WriteString(w, page)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.URL.Path)
	}))
	defer server.Close()

	// Chromium's helpers may still write while a folder is removed, which would fail a t.TempDir.
	home, err := os.MkdirTemp("", "belay-chromium-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + home, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var diagnostics bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append(args, server.URL+"/report.html")...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, &diagnostics, 30*time.Second
	out, err := cmd.Output()
	if err != nil || !bytes.Contains(out, []byte("Belay report")) {
		t.Fatalf("Chromium did not show the page: %v\n%s", err, &diagnostics)
	}
	dom, err := html.Parse(bytes.NewReader(out))
	if err != nil {
		t.Fatal(err)
	}
	server.Close() // which waits for its handlers
	return dom, requests
}
