package task

import (
	"fmt"
	"slices"
)

// identicalLimit is how often a producer may hand in the very same thing.
const identicalLimit = 5

// Loop is the memory of one producer's rejection loop.
type Loop struct {
	// Round counts the rounds begun.
	Round int `json:"round,omitempty"`
	// Attempts are the rounds that failed, oldest first.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Draft is the last rejected document.
	Draft string `json:"draft,omitempty"`
	// Passed is the submission that every critic let through.
	Passed *Submission `json:"passed,omitempty"`
}

// Exhausted says why another round is not worth its price, or returns "" while
// it is.
func (l *Loop) Exhausted(limits Limits) string {
	approaches := len(Approaches(l.Attempts))
	switch {
	case approaches >= limits.MinApproaches && l.stalled():
		return fmt.Sprintf("%s failed, and the last round made no progress", Count(approaches, "approach"))
	case l.identical() >= identicalLimit:
		return fmt.Sprintf("it handed in the same thing %d times and could not find another approach", identicalLimit)
	case len(l.Attempts) < limits.MaxRounds:
		return ""
	case approaches < limits.MinApproaches:
		return fmt.Sprintf("it used all %s and could not find another approach", Count(limits.MaxRounds, "round"))
	default:
		return "it used all " + Count(limits.MaxRounds, "round")
	}
}

// Repeating reports whether the last failure had been seen before, so that
// revising the same approach has stopped working.
func (l *Loop) Repeating() bool {
	n := len(l.Attempts)
	return n > 1 && slices.ContainsFunc(l.Attempts[:n-1], l.Attempts[n-1].failedLike)
}

// RejectedBy returns the attempts that one critic turned down.
func (l *Loop) RejectedBy(critic Critic) []Attempt {
	return slices.DeleteFunc(slices.Clone(l.Attempts), func(a Attempt) bool { return a.RejectedBy != critic })
}

// stalled reports whether the last round got no further than the one before.
func (l *Loop) stalled() bool {
	n := len(l.Attempts)
	if n < 2 {
		return n == 1
	}
	last, before := l.Attempts[n-1], l.Attempts[n-2]
	if last.RejectedBy != before.RejectedBy {
		return last.RejectedBy.depth() <= before.RejectedBy.depth()
	}
	return last.Failures >= before.Failures
}

// identical counts the attempts whose output is that of the last one.
func (l *Loop) identical() int {
	count := 0
	for _, a := range l.Attempts {
		if a.Output == l.Attempts[len(l.Attempts)-1].Output {
			count++
		}
	}
	return count
}
