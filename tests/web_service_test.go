//go:build acceptance

package tests

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestThePageKeepsItsPortAndChangesItsKeyWhenItMoves(t *testing.T) {
	u := newUser(t)
	u.shell(scriptedAgent)
	u.shell("belay run 'Make the result 42' --repo repo --id fix --approve plan; test $? = 3")
	jar, _ := cookiejar.New(nil) // it fails for no options
	browser := http.Client{Jar: jar, Timeout: time.Minute}
	link := func() *url.URL {
		out, _ := u.shell("belay web")
		parsed, err := url.Parse(strings.TrimSpace(out))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	shows := func(address, want string) {
		t.Helper()
		response, err := browser.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %q (%v):\n%s", address, want, err, body)
		}
	}

	first := link()
	bookmark := "http://" + first.Host + "/"
	shows(bookmark, "Run `belay web`")
	shows(first.String(), "<title>(1) Home")

	// Any command's service serves the bookmark, with no shell's environment.
	u.shell("belay stop && belay decide fix approve && belay wait fix")
	shows(bookmark+"?state=ready", `href="/tasks/fix"`)

	u.shell("belay stop")
	u.take(first.Host)
	moved := link()
	shows("http://"+moved.Host+"/?"+first.RawQuery, "Run `belay web`")
	shows(moved.String(), `href="/tasks/fix"`)
}
