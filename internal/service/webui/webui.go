// Package webui serves Temporal's Web UI and Belay's own page to the owner's browser alone.
//
// Their routes answer anyone, so they have no port and hold no credential. A handler in
// front of them recognises the owner.
package webui

import (
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// Site is where a Web UI is found and what it shows.
type Site struct {
	Address   netip.AddrPort
	Namespace string
	Token     string // the API key of Temporal's frontend
}

// Serve offers the UI's routes on a listener at the site's address, until stop is called.
// It adds the token to the owner's requests.
func (s Site) Serve(listener net.Listener, routes http.Handler, errorLog *log.Logger) (stop func()) {
	return serve(listener, s.auth(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+s.Token)
		routes.ServeHTTP(w, r)
	})), errorLog)
}

// Link returns the address of a workflow's page, or of the list for an empty
// id. Opening it signs the browser in to the whole site.
func (s Site) Link(workflowID string) string {
	path := "/namespaces/" + url.PathEscape(s.Namespace) + "/workflows"
	if workflowID != "" {
		path += "/" + url.PathEscape(workflowID)
	}
	return s.auth(nil).link(path)
}

func (s Site) auth(inner http.Handler) authHandler {
	return authHandler{address: s.Address, secret: s.Token, command: "belay ui", inner: inner}
}

func serve(listener net.Listener, handler http.Handler, errorLog *log.Logger) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: errorLog}
	go func() { _ = server.Serve(listener) }() // returns once it is stopped
	return func() { _ = server.Close() }
}
