package task

import (
	"fmt"
	"slices"
)

// Fate is what a merge queue made of a task's commit.
type Fate string

// The fates.
const (
	// Landed means that the target contains the commit.
	Landed Fate = "landed"
	// Collided is a conflict with the target, in the text or in behaviour.
	Collided Fate = "collided"
	// Outdated is a commit that has to be made and verified again on the target's tip:
	// the target lacks its base, or has new rules that its exceptions could evade.
	Outdated Fate = "outdated"
	// NeedsPerson is a target that is gone, or a merge that cannot be signed.
	NeedsPerson Fate = "needs_person"
	// Obstructed is a target that cannot be moved, or checks that cannot run.
	Obstructed Fate = "obstructed"
	// Returned is a commit that was withdrawn, or that the queue does not have.
	Returned Fate = "returned"
)

// Landing is a merge queue's answer to a task.
type Landing struct {
	// Number is that of the task's ticket.
	Number int  `json:"number"`
	Fate   Fate `json:"fate"`
	// Tip is the target's, once the commit has landed.
	Tip Commit `json:"tip,omitempty"`
	Why string `json:"why,omitempty"`
	// Conflicts are the files whose text conflicts, and Findings the failures of the
	// merged result.
	Conflicts []string  `json:"conflicts,omitempty"`
	Findings  []Finding `json:"findings,omitempty"`
}

// Collision is what came between a task and its target. The task's base has
// since moved up to the target's tip.
type Collision struct {
	// From is the base that the work was made on.
	From Commit `json:"from"`
	// Conflicts are the files that were left with conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Terms digests how a commit is verified.
func Terms(spec Spec, allowed Exceptions) string {
	parts := append([]string{spec.Suite.Setup, allowed.Setup, fmt.Sprint(spec.Project, spec.NoChecks, spec.Suite.Fixed, spec.Overruled)}, spec.Protect...)
	for _, c := range slices.Concat(spec.Suite.Checks, allowed.Checks) {
		parts = append(parts, c.definition())
	}
	for _, c := range allowed.TestChanges {
		parts = append(parts, "change "+c.Path)
	}
	for _, f := range allowed.KnownFailures {
		parts = append(parts, "failure "+f.Test)
	}
	return Digest(parts...)
}
