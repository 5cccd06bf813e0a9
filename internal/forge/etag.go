package forge

import (
	"bytes"
	"cmp"
	"container/list"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// The most that is kept of one answer, and of all.
const (
	maxAnswer  = 2 << 20
	maxAnswers = 64 << 20
	// answerOverhead is about what an answer's address and headers take.
	answerOverhead = 2 << 10
)

// answers outlives clients, each of which serves one poll. GitHub does not count a
// request against the quota if its answer is unchanged.
var answers = answerCache{room: maxAnswers}

type answerKey struct {
	account     account
	url, accept string
}

// answer is a success that has an ETag. It never changes.
type answer struct {
	key    answerKey
	header http.Header
	body   []byte
}

// restore turns a "304 Not Modified" into the answer. The fresh headers win.
func (a *answer) restore(resp *http.Response) {
	header := a.header.Clone()
	resp.Header.Del("Content-Length")
	resp.Header.Del("Content-Type")
	maps.Copy(header, resp.Header)
	resp.StatusCode, resp.Status, resp.Header = http.StatusOK, "200 OK", header
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(a.body)), int64(len(a.body))
}

// isFullLastPage reports whether a list may gain a next page while this one stays the same. The
// ETag covers only the body, and a 304 need not repeat the links, so such a page is not kept.
func isFullLastPage(req *http.Request, header http.Header, body []byte) bool {
	if strings.Contains(header.Get("Link"), `rel="next"`) {
		return false
	}
	query := req.URL.Query()
	size, err := strconv.Atoi(cmp.Or(query.Get("per_page"), query.Get("limit")))
	var items []json.RawMessage
	return err == nil && json.Unmarshal(body, &items) == nil && len(items) >= size
}

// answerCache forgets what was used longest ago.
type answerCache struct {
	mu     sync.Mutex
	room   int
	recent list.List
	byKey  map[answerKey]*list.Element
}

func (c *answerCache) get(key answerKey) *answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.byKey[key]
	if e == nil {
		return nil
	}
	c.recent.MoveToFront(e)
	return e.Value.(*answer)
}

func (c *answerCache) put(a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[answerKey]*list.Element{}
	}
	if old := c.byKey[a.key]; old != nil {
		c.remove(old)
	}
	c.byKey[a.key] = c.recent.PushFront(a)
	c.room -= len(a.body) + answerOverhead
	for c.room < 0 {
		c.remove(c.recent.Back())
	}
}

func (c *answerCache) remove(e *list.Element) {
	a := c.recent.Remove(e).(*answer)
	delete(c.byKey, a.key)
	c.room += len(a.body) + answerOverhead
}
