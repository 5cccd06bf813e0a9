package agent

import (
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/secret"
)

// redacted takes credentials out of a fault, which quotes what a program or a
// server said, and ends up in a workflow history.
func (f *Fault) redacted(env proc.Env) *Fault {
	clean := *f
	clean.Detail = secret.FromEnv(env).Redact(f.Detail)
	return &clean
}
