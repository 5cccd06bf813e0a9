package forge

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// requestTime bounds a request with its redirects and the reading of its answer.
	requestTime  = 2 * time.Minute
	maxRedirects = 5
	// maxJSON bounds what a driver decodes, and maxStream a log, of which it keeps only the end.
	maxJSON   = 32 << 20
	maxStream = 1 << 30
)

// NewHTTPClient returns the client for one token at one API. What it remembers of answers
// and of rate limits, it shares with all of the process's clients for the same two.
func NewHTTPClient(api *url.URL, token string, base http.RoundTripper) *http.Client {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &transport{api: api, token: token, base: base, account: sha256.Sum256([]byte(api.String() + "\x00" + token))}
	return &http.Client{Transport: t, CheckRedirect: t.checkRedirect}
}

// account stands for a token at an API.
type account [sha256.Size]byte

// AccountOf is the same for all of NewHTTPClient's clients for one token at one API, so that a
// driver can remember things from poll to poll. Any other client has one of its own.
func AccountOf(client *http.Client) any {
	if t, ok := client.Transport.(*transport); ok {
		return t.account
	}
	return client
}

type transport struct {
	api     *url.URL
	token   string
	account account
	base    http.RoundTripper
}

func (t *transport) isAPI(u *url.URL) bool {
	return u.Scheme == t.api.Scheme && strings.EqualFold(u.Host, t.api.Host)
}

func (t *transport) checkRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer")
	var err error
	switch first := via[0]; {
	case len(via) > maxRedirects:
		err = errors.New("it redirects too often")
	case first.Method != http.MethodGet && !t.isAPI(req.URL), !IsPrivate(req.URL):
		err = fmt.Errorf("it redirects to %s, which gets no token; check the forge's address", req.URL.Host)
	case first.Method != req.Method:
		// The answer to the GET that this becomes would pass for success.
		err = errors.New("it has moved; check the forge's address and the remote")
	default:
		return nil
	}
	return &Error{Status: req.Response.StatusCode, Err: err}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	// A maker's client may have a header of its own for the token.
	for _, name := range []string{"Authorization", "Private-Token", "Job-Token"} {
		req.Header.Del(name)
	}
	req.Header.Set("User-Agent", "belay")
	switch {
	case t.isAPI(req.URL):
		return t.call(req)
	case req.Method != http.MethodGet:
		closeBody(req)
		return nil, &Error{Status: http.StatusMisdirectedRequest, Err: fmt.Errorf("%s is not the forge's API, and gets no token", req.URL.Host)}
	default:
		return t.send(req)
	}
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}

// call sends a request to the API itself.
func (t *transport) call(req *http.Request) (*http.Response, error) {
	if err := pauses.check(t.account, time.Now()); err != nil {
		closeBody(req)
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+t.token)
	key := answerKey{t.account, req.URL.String(), req.Header.Get("Accept")}
	conditional := req.Method == http.MethodGet && req.Header.Get("Range") == "" && req.Header.Get("If-None-Match") == ""
	var known *answer
	if conditional {
		known = answers.get(key)
	}
	if known != nil {
		req.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	resp, err := t.send(req)
	if err != nil {
		return nil, err
	}
	if err := pauses.note(t.account, resp, time.Now()); err != nil {
		resp.Body.Close()
		return nil, err
	}
	switch {
	case known != nil && resp.StatusCode == http.StatusNotModified:
		resp.Body.Close()
		known.restore(resp)
	case conditional && resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		start, err := peek(resp, maxAnswer+1)
		if err != nil {
			resp.Body.Close()
			return nil, err
		}
		if len(start) <= maxAnswer && !isFullLastPage(req, resp.Header, start) {
			answers.put(&answer{key, resp.Header.Clone(), start})
		}
	}
	return resp, nil
}

// peek returns up to n bytes of a body, and leaves them to be read again.
func peek(resp *http.Response, n int64) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(resp.Body, n))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	return start, err
}

// send has the deadline, since http.Client's own would replace the type of the error.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), requestTime)
	resp, err := t.base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, &Error{Err: err}
	}
	body := &boundedBody{ReadCloser: resp.Body, cancel: cancel, left: maxStream}
	if strings.Contains(resp.Header.Get("Content-Type"), "json") {
		body.left = maxJSON
	}
	resp.Body = body
	return resp, nil
}

// boundedBody fails rather than pass a part of an answer for the whole.
type boundedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
	left   int64
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= int64(n)
	switch {
	case b.left < 0:
		return 0, &Error{Status: http.StatusRequestEntityTooLarge, Err: errors.New("the answer is too large")}
	case err != nil && !errors.Is(err, io.EOF):
		return n, &Error{Err: err}
	}
	return n, err
}

func (b *boundedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// IsPrivate reports whether a token that is sent to u is hidden from the network.
func IsPrivate(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && (strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback())
}
