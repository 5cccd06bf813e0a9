package webui

import (
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// Page is where Belay's own page is found. A home stores it.
type Page struct {
	Address netip.AddrPort `json:"address"`
	Secret  string         `json:"secret"`
}

// Link returns the address of a path, which is escaped. Opening it signs the browser in to all of the page.
func (p Page) Link(path string) string { return p.auth(nil).link(path) }

// Serve offers the page's routes on a listener at its address, until stop is called.
func (p Page) Serve(listener net.Listener, routes http.Handler, errorLog *log.Logger) (stop func()) {
	return serve(listener, p.protect(routes), errorLog)
}

func (p Page) auth(inner http.Handler) authHandler {
	return authHandler{address: p.Address, secret: p.Secret, command: "belay web", inner: inner}
}

var pageHeaders = map[string]string{
	// A pasted picture is shown from a blob before it is sent.
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	// No other site gets a referrer. Under no-referrer, the page's own forms would post with "Origin: null".
	"Referrer-Policy":        "same-origin",
	"X-Content-Type-Options": "nosniff",
	"X-Frame-Options":        "DENY",
}

// The most bytes in a form, and in one that may also have a task's attachments.
const (
	maxForm   = 2 << 20
	maxUpload = maxForm + 64<<20
)

func (p Page) protect(routes http.Handler) http.Handler {
	owner := p.auth(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range pageHeaders {
			w.Header().Set(name, value)
		}
		// Every port of this host is the same site, so the cookie alone does not show who posts.
		if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Header.Get("Origin") == "" {
			http.Error(w, "Only the page itself may send this, and the request names no origin.", http.StatusForbidden)
			return
		}
		limit := int64(maxForm)
		if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
			limit = maxUpload
		}
		http.MaxBytesHandler(owner, limit).ServeHTTP(w, r)
	})
}
