package forge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	api, _ := url.Parse(server.URL)
	return api
}

// ask uses a new client each time, as each poll does. The test's name keeps tokens apart when a port is used again.
func ask(t *testing.T, api *url.URL, token, method, path string) (string, http.Header, error) {
	req, _ := http.NewRequestWithContext(t.Context(), method, api.String()+path, nil)
	req.Header.Set("Private-Token", token)
	resp, err := NewHTTPClient(api, token+t.Name(), nil).Do(req)
	if err != nil {
		return "", nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), resp.Header, err
}

func TestARedirectTakesTheTokenNowhere(t *testing.T) {
	var calls atomic.Int32
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, "log", r.Header.Get("Authorization"), r.Header.Get("Private-Token"), r.Referer())
	})
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/log":
			http.Redirect(w, r, other.String(), http.StatusTemporaryRedirect)
		case "/old":
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			fmt.Fprint(w, r.Header.Get("Authorization"))
		}
	})
	for request, want := range map[string]string{"GET /log": "log", "GET /old": "Bearer a" + t.Name(), "POST /log": "", "POST /old": "", "GET /loop": ""} {
		method, path, _ := strings.Cut(request, " ")
		got, _, err := ask(t, api, "a", method, path)
		if refusal, refused := errors.AsType[*Error](err); got != want || refused != (want == "") || refused && refusal.Passing() {
			t.Errorf("%s: got %q, %v", request, got, err)
		}
	}
	if calls.Load() != 1 {
		t.Errorf("the other server had %d calls", calls.Load())
	}
}

func TestAnUnchangedAnswerIsNotSentAgain(t *testing.T) {
	var version, sent atomic.Int32
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		etag := fmt.Sprintf(`W/"%d"`, version.Load())
		w.Header().Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		w.Header().Set("X-Total", "1")
		fmt.Fprintf(w, "[%d]", version.Load())
	})
	for i, step := range []struct {
		token, path   string
		version, sent int32
	}{
		{"a", "/?per_page=2", 0, 1}, {"a", "/?per_page=2", 0, 1}, {"b", "/?per_page=2", 0, 2}, {"a", "/?per_page=2", 1, 3}, {"a", "/?per_page=2", 1, 3},
		{"a", "/?per_page=1", 1, 4}, {"a", "/?per_page=1", 1, 5}, // a full page may have gained a next one
	} {
		version.Store(step.version)
		got, header, err := ask(t, api, step.token, "GET", step.path)
		if err != nil || got != fmt.Sprintf("[%d]", step.version) || header.Get("X-Total") != "1" || sent.Load() != step.sent {
			t.Errorf("step %d: got %q, %v after %d answers", i, got, err, sent.Load())
		}
	}
}

func TestTheCacheForgetsWhatWasUsedLongestAgo(t *testing.T) {
	c := answerCache{room: 2 * answerOverhead}
	for _, name := range []string{"a", "b", "b", "c"} {
		c.get(answerKey{url: "a"})
		c.put(&answer{key: answerKey{url: name}})
	}
	if len(c.byKey) != 2 || c.get(answerKey{url: "b"}) != nil {
		t.Errorf("it has %v", c.byKey)
	}
}

func TestPauseOf(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, c := range []struct {
		status        int
		headers, body string
		want          time.Duration
	}{
		{403, "X-RateLimit-Remaining=0;X-RateLimit-Reset=1600", "", 10 * time.Minute},
		{403, "X-RateLimit-Remaining=0;X-RateLimit-Reset=1600;Date=Thu, 01 Jan 1970 00:25:00 GMT", "", 100 * time.Second},
		{403, "X-RateLimit-Remaining=9;Retry-After=30", "", 30 * time.Second},
		{403, "X-RateLimit-Remaining=9", "You have exceeded a secondary rate limit", time.Minute},
		{403, "X-RateLimit-Remaining=9;X-RateLimit-Reset=1600", "Resource not accessible", 0},
		{429, "RateLimit-Remaining=0;RateLimit-Reset=1005", "", 5 * time.Second},
		{429, "Retry-After=Thu, 01 Jan 1970 00:17:00 GMT", "", 20 * time.Second},
		{429, "", "", time.Minute},
		{200, "X-RateLimit-Remaining=0", "", 0},
	} {
		resp := &http.Response{StatusCode: c.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(c.body))}
		for pair := range strings.SplitSeq(c.headers, ";") {
			name, value, _ := strings.Cut(pair, "=")
			resp.Header.Set(name, value)
		}
		got, limited := pauseOf(resp, now)
		if body, _ := io.ReadAll(resp.Body); limited != (c.want > 0) || limited && got != c.want || string(body) != c.body {
			t.Errorf("%+v: got %v, %v and the body %q", c, got, limited, body)
		}
	}
}

func TestNothingIsSentDuringARateLimit(t *testing.T) {
	var calls atomic.Int32
	api := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Retry-After", "999999")
		w.WriteHeader(http.StatusForbidden)
	})
	for _, token := range []string{"a", "a", "b", "a"} {
		_, _, err := ask(t, api, token, "POST", "/")
		limit, ok := errors.AsType[*Error](new(Client).Explain("post", err))
		if !ok || !limit.Passing() || time.Until(limit.RetryAt) > maxPause || HasStatus(err, http.StatusForbidden) {
			t.Fatalf("got %v", err)
		}
	}
	if calls.Load() != 2 {
		t.Errorf("%d calls for two tokens", calls.Load())
	}
	account := NewHTTPClient(api, "a"+t.Name(), nil).Transport.(*transport).account
	if err := pauses.check(account, time.Now().Add(maxPause)); err != nil {
		t.Errorf("after the limit: %v", err)
	}
}

func TestABrokenAnswerIsAnError(t *testing.T) {
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/cut":
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "[")
		case "/huge":
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(make([]byte, maxJSON+1))
		default:
			panic(http.ErrAbortHandler)
		}
	})
	for path, passing := range map[string]bool{"/none": true, "/cut": true, "/huge": false} {
		_, _, err := ask(t, api, "a", "GET", path)
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Passing() != passing {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
