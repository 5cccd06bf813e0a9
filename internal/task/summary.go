package task

import (
	"fmt"
	"slices"
	"strings"
)

// Summarise covers every round of a worker, since each builds on the edits before it.
func Summarise(last Submission, earlier []Attempt) string {
	lines := []string{last.Summary}
	told := []string{last.Summary}
	for _, a := range earlier {
		by := "the " + a.RejectedBy.Label()
		if a.RejectedBy == ByPerson {
			by = "you"
		}
		if a.RejectedBy == ByItself || slices.Contains(told, a.Summary) {
			continue
		}
		told = append(told, a.Summary)
		lines = append(lines, fmt.Sprintf("Earlier, in round %d, which %s sent back: %s", a.Round, by, a.Summary))
	}
	return strings.Join(lines, "\n")
}

// Caveats returns what a worker wanted the user to know, the last round's first.
func Caveats(last Submission, earlier []Attempt) []string {
	var caveats, told []string
	add := func(prefix, text string) {
		if text = strings.TrimSpace(text); text != "" && !slices.Contains(told, text) {
			caveats, told = append(caveats, prefix+text), append(told, text)
		}
	}
	add("", Clip(last.Body, MaxEvidence))
	for _, a := range earlier {
		add(fmt.Sprintf("From round %d: ", a.Round), a.Caveats)
	}
	return caveats
}
