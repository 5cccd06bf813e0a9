package forge

import (
	"errors"
	"net/http"
	"slices"
	"time"
)

// Error is a call that a forge refused or did not answer.
type Error struct {
	// Status is that of HTTP, or 0 if there was no answer.
	Status int
	// RetryAt is set for a rate limit.
	RetryAt time.Time
	Err     error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Passing reports whether waiting may mend it.
func (e *Error) Passing() bool {
	return e.Status == 0 || e.Status >= http.StatusInternalServerError || !e.RetryAt.IsZero()
}

// HasStatus reports whether err is a refusal with one of the statuses. A rate limit is none.
func HasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.RetryAt.IsZero() && slices.Contains(statuses, refusal.Status)
}
