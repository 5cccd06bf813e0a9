package agent

import (
	"fmt"
	"time"
)

const (
	// A strike is a crash, an invalid result or an unknown fault.
	strikesInARow = 3
	strikesInAll  = 9

	// An outage is a call that the provider could not serve.
	outagesInARow = 8
	outagesInAll  = 40

	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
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

// strike counts a fault, and returns the one that ends the run if it is one too many.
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

// outage is like strike, and also says how long to wait.
func (p *patience) outage(f *Fault) (wait time.Duration, end *Fault) {
	p.outages.add()
	switch {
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
