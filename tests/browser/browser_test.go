//go:build acceptance

package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Other tests pass when a tab has recorded nothing, so it must be seen to record.
func TestATabNoticesWhatAPageDoesWrong(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		_, _ = io.WriteString(w, `<!doctype html><img src=/picture><p style="color: red">Hello</p>
			<script>alert("a dialog"); console.error("logged"); throw new Error("thrown")</script>`)
	}))
	defer server.Close()
	tab := Start(t).Tab(t)
	tab.Open(server.URL)

	for want, got := range map[string][]string{
		"image-alt": tab.Inaccessible(), "/picture": tab.Requests(), "a dialog": tab.Dialogs(),
		"logged": tab.Problems(), "thrown": tab.Problems(), "style-src": tab.Problems(),
	} {
		if !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}
