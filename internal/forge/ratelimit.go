package forge

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// defaultPause is GitHub's advice for a limit that names no time.
	defaultPause = time.Minute
	// maxPause keeps a wrong clock or header from silencing a forge. Quotas are hourly.
	maxPause = time.Hour + time.Minute
)

// pauses has the rate limits in force. GitHub may ban a token that keeps asking during one.
var pauses pauseTable

type pauseTable struct {
	mu    sync.Mutex
	until map[account]time.Time
}

func rateLimited(status int, until time.Time) error {
	return &Error{Status: status, RetryAt: until, Err: fmt.Errorf("the token has reached its rate limit; try again after %s", until.Format("15:04:05 MST"))}
}

// check returns the error of a limit that is still in force.
func (p *pauseTable) check(a account, now time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := p.until[a]; until.After(now) {
		return rateLimited(http.StatusTooManyRequests, until)
	}
	return nil
}

// note returns an error for an answer that is a rate limit, and remembers it.
func (p *pauseTable) note(a account, resp *http.Response, now time.Time) error {
	wait, limited := pauseOf(resp, now)
	if !limited {
		return nil
	}
	until := now.Add(min(max(wait, time.Second), maxPause))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.until == nil {
		p.until = map[account]time.Time{}
	}
	maps.DeleteFunc(p.until, func(_ account, t time.Time) bool { return t.Before(now) })
	if until.After(p.until[a]) {
		p.until[a] = until
	}
	return rateLimited(resp.StatusCode, p.until[a])
}

// pauseOf reads GitHub's headers, which start with X-, and GitLab's. Both are on every
// answer, so only a quota that is used up makes a 403 a rate limit.
func pauseOf(resp *http.Response, now time.Time) (wait time.Duration, limited bool) {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	header := resp.Header
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs // the times below are on the server's clock
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return at.Sub(now), true
	}
	quota := func(part string) string {
		return cmp.Or(header.Get("X-RateLimit-"+part), header.Get("RateLimit-"+part))
	}
	if quota("Remaining") == "0" {
		if reset, err := strconv.ParseInt(quota("Reset"), 10, 64); err == nil {
			return time.Unix(reset, 0).Sub(now), true
		}
		return defaultPause, true
	}
	// GitHub's secondary limit may show only in the message.
	message, _ := peek(resp, 4<<10)
	return defaultPause, resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(bytes.ToLower(message), []byte("secondary rate limit"))
}
