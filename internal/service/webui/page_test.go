package webui

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

const pageOrigin = "http://127.0.0.1:4000"

var testPage = Page{Address: netip.MustParseAddrPort("127.0.0.1:4000"), Secret: "made up"}

// answer is that of a page whose routes read the body, and then say 204.
func answer(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	testPage.protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})).ServeHTTP(w, r)
	return w
}

func signIn(t *testing.T) *http.Cookie {
	t.Helper()
	w := answer(httptest.NewRequest(http.MethodGet, testPage.Link("/tasks/fix"), nil))
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if to := w.Header().Get("Location"); err != nil || to != pageOrigin+"/tasks/fix" || !cookie.HttpOnly {
		t.Fatalf("the link leads to %q with the cookie %v: %v", to, cookie, err)
	}
	return cookie
}

func TestThePageAnswersOnlyItsOwner(t *testing.T) {
	own := signIn(t)
	wrong := &http.Cookie{Name: own.Name, Value: "0" + own.Value}
	other := Page{Address: testPage.Address, Secret: "another"}
	for _, c := range []struct {
		name, method, url, origin string
		cookie                    *http.Cookie
		want                      int
	}{
		{"a read", http.MethodGet, pageOrigin + "/", "", own, http.StatusNoContent},
		{"a form", http.MethodPost, pageOrigin + "/new", pageOrigin, own, http.StatusNoContent},
		{"no cookie", http.MethodGet, pageOrigin + "/", "", nil, http.StatusUnauthorized},
		{"a wrong cookie", http.MethodGet, pageOrigin + "/", "", wrong, http.StatusUnauthorized},
		{"another home's link", http.MethodGet, other.Link("/"), "", nil, http.StatusUnauthorized},
		{"a form with only the key", http.MethodPost, testPage.Link("/new"), pageOrigin, nil, http.StatusUnauthorized},
		{"a foreign host", http.MethodGet, "http://example.com:4000/", "", own, http.StatusForbidden},
		{"a form from another port", http.MethodPost, pageOrigin + "/new", "http://127.0.0.1:4001", own, http.StatusForbidden},
		{"a form from a hidden origin", http.MethodPost, pageOrigin + "/new", "null", own, http.StatusForbidden},
		{"a form with no origin", http.MethodPost, pageOrigin + "/new", "", own, http.StatusForbidden},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := httptest.NewRequest(c.method, c.url, nil)
			if c.origin != "" {
				r.Header.Set("Origin", c.origin)
			}
			if c.cookie != nil {
				r.AddCookie(c.cookie)
			}
			w := answer(r)
			if w.Code != c.want || w.Code == http.StatusUnauthorized && !strings.Contains(w.Body.String(), "belay web") {
				t.Errorf("got %d %q, want %d", w.Code, w.Body, c.want)
			}
			policy := w.Header().Get("Content-Security-Policy")
			if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("the content policy is %q", policy)
			}
			for name, want := range map[string]string{"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"} {
				if got := w.Header().Get(name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
		})
	}
}

func TestThePageBoundsWhatIsSent(t *testing.T) {
	const form, upload = "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"
	text := strings.Repeat("x", maxUpload+1)
	for _, c := range []struct {
		kind       string
		size, want int
	}{
		{form, maxForm, http.StatusNoContent}, {form, maxForm + 1, http.StatusRequestEntityTooLarge},
		{upload, maxUpload, http.StatusNoContent}, {upload, maxUpload + 1, http.StatusRequestEntityTooLarge},
	} {
		r := httptest.NewRequest(http.MethodPost, pageOrigin+"/new", strings.NewReader(text[:c.size]))
		r.Header.Set("Origin", pageOrigin)
		r.Header.Set("Content-Type", c.kind)
		r.AddCookie(signIn(t))
		if got := answer(r).Code; got != c.want {
			t.Errorf("%d bytes of %s: got %d, want %d", c.size, c.kind, got, c.want)
		}
	}
}
