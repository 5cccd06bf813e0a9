package task

import "slices"

// Grant is something that the work needs and that only a person may allow. A
// model may ask for anything, but its word cannot turn red to green.
type Grant struct {
	// What completes "May it …?". A task asks once for each.
	What string `json:"what"`
	// Without says what Belay saw when it judged the same commit without the grant.
	Without []string `json:"without,omitempty"`
	// Exceptions are the requests that it comes from.
	Exceptions Exceptions `json:"exceptions,omitzero"`
}

// Requested says where a task's exceptions come from.
type Requested struct {
	// Plan holds the plan's own. The others are the worker's.
	Plan Exceptions `json:"plan,omitzero"`
	// Approved means that a person has approved each as it was asked for, which
	// leaves to be granted only what a glob did not spell out.
	Approved bool `json:"approved,omitempty"`
}

// Ungranted returns the grants that a person has not given yet.
func Ungranted(needed []Grant, given []string) []Grant {
	return slices.DeleteFunc(slices.Clone(needed), func(g Grant) bool { return slices.Contains(given, g.What) })
}

// Requests returns the exceptions that the grants come from.
func Requests(grants []Grant) Exceptions {
	var all Exceptions
	for _, g := range grants {
		all = all.Plus(g.Exceptions)
	}
	return all
}
