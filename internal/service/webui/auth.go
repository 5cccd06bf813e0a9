package webui

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	keyParameter = "key"
	cookieLife   = 365 * 24 * time.Hour
)

// authHandler passes the owner's requests to a site's routes and refuses all others.
type authHandler struct {
	address netip.AddrPort
	secret  string
	command string // the one that gives the link
	inner   http.Handler
}

func (h authHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !h.isOwnHost(r.Host):
		http.Error(w, "This page is served only as "+h.address.String()+".", http.StatusForbidden)
	case !isOwnOrigin(r):
		http.Error(w, "Requests from other pages are refused.", http.StatusForbidden)
	case r.Method == http.MethodGet && h.isKey(r.URL.Query().Get(keyParameter)):
		h.signIn(w, r)
	case h.isSignedIn(r):
		h.inner.ServeHTTP(w, r)
	default:
		http.Error(w, "Run `"+h.command+"` and open the link that it gives.", http.StatusUnauthorized)
	}
}

// isOwnHost refuses a foreign name that was made to resolve to loopback.
func (h authHandler) isOwnHost(host string) bool {
	return host == h.address.String() || host == fmt.Sprintf("localhost:%d", h.address.Port())
}

func isOwnOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || origin == "http://"+r.Host
}

// signIn moves the key from the address bar into a cookie.
func (h authHandler) signIn(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{
		Name:     h.cookieName(),
		Value:    h.key(),
		Path:     "/",
		MaxAge:   int(cookieLife.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
	query := r.URL.Query()
	query.Del(keyParameter)
	page := url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}
	w.Header().Set("Location", page.String())
	w.WriteHeader(http.StatusSeeOther)
}

func (h authHandler) isSignedIn(r *http.Request) bool {
	cookie, err := r.Cookie(h.cookieName())
	return err == nil && h.isKey(cookie.Value)
}

func (h authHandler) isKey(key string) bool {
	return hmac.Equal([]byte(key), []byte(h.key()))
}

// cookieName holds the port because browsers share cookies between ports, and
// two homes must not sign each other out.
func (h authHandler) cookieName() string {
	return fmt.Sprintf("belay_%d", h.address.Port())
}

// link is the address of a path, with the key that signs a browser in.
func (h authHandler) link(path string) string {
	return "http://" + h.address.String() + path + "?" + keyParameter + "=" + h.key()
}

// key is what browsers hold in place of the secret.
func (h authHandler) key() string {
	mac := hmac.New(sha256.New, []byte(h.secret))
	mac.Write([]byte("web ui"))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
