// Package suspect reads a change's text for signs that it does not do its job.
package suspect

import (
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/task"
)

// Change is a commit against its base.
type Change struct {
	Edits []guard.Edit
	// Tests reads the commit's tests and test data, and Code its product code.
	Tests, Code func() map[string][]byte
}

// Read returns what is likely as flags, and what is certain as findings.
func Read(c Change) (flags []task.Flag, findings []task.Finding) { return nil, nil }
