package agent

import (
	"fmt"
	"time"
)

const (
	// A strike is a crash or an invalid result.
	strikesInARow = 3
	strikesInAll  = 9

	// An outage is a call that the provider could not serve.
	outagesInARow = 8
	outagesInAll  = 40

	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait worth keeping a run open for. The caller
	// has better ways to spend a longer one.
	maxRetryAfter = 2 * time.Minute
)

// patience decides how many faults one run may survive. The zero value is ready.
type patience struct {
	strikes, outages tally
}

type tally struct{ inARow, inAll int }

func (t *tally) add() {
	t.inARow++
	t.inAll++
}

// forgive notes that the agent got somewhere since its last fault.
func (p *patience) forgive() { p.strikes.inARow, p.outages.inARow = 0, 0 }

// meet counts a fault. It returns how long to wait before the next try, or the
// fault that ends the run.
func (p *patience) meet(f *Fault) (wait time.Duration, end *Fault) {
	switch f.Kind {
	case Crashed, Invalid:
		return 0, p.strike(f)
	case Unavailable:
		return p.outage(f)
	default:
		return 0, f
	}
}

func (p *patience) strike(f *Fault) (end *Fault) {
	p.strikes.add()
	switch {
	case p.strikes.inARow == strikesInARow:
		return f.prefixed("the agent's third fault in a row")
	case p.strikes.inAll == strikesInAll:
		return f.prefixed(fmt.Sprintf("the agent had %d faults in one run; the last", strikesInAll))
	default:
		return nil
	}
}

func (p *patience) outage(f *Fault) (wait time.Duration, end *Fault) {
	p.outages.add()
	switch {
	case f.RetryAfter > maxRetryAfter:
		return 0, f
	case p.outages.inARow == outagesInARow, p.outages.inAll == outagesInAll:
		return 0, f.prefixed(fmt.Sprintf("the provider failed %d calls; the last", p.outages.inAll))
	default:
		backoff := min(firstBackoff<<(p.outages.inARow-1), maxBackoff)
		return max(backoff, f.RetryAfter), nil
	}
}

func (f *Fault) prefixed(why string) *Fault {
	return &Fault{Kind: f.Kind, Detail: why + ": " + f.Detail, RetryAfter: f.RetryAfter}
}
