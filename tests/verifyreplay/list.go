package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/belay/belay/tests/corpus"
)

const (
	header = "repository\tcommit\tsetup\tcheck"
	// detected is the cell that leaves a command to Belay.
	detected = "-"
)

// change is a commit to verify, and the commands to verify it with.
type change struct {
	corpus.Ref
	Setup string `json:"setup"`
	Check string `json:"check"`
}

// name is that of the change's files among the results.
func (c change) name() string {
	return fmt.Sprintf("%s-%.12s", strings.ReplaceAll(c.Repository, "/", "+"), c.Commit)
}

// readList returns the rows of one repository, or with none named all.
func readList(file, only string) ([]change, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the list: %w", err)
	}
	seen := map[corpus.Ref]bool{}
	changes, err := corpus.ParseList(string(text), header, func(ref corpus.Ref, cells []string) (change, error) {
		if seen[ref] {
			return change{}, fmt.Errorf("%.7s is listed twice; remove one", ref.Commit)
		}
		seen[ref] = true
		return change{Ref: ref, Setup: cells[0], Check: cells[1]}, nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	changes = slices.DeleteFunc(changes, func(c change) bool { return only != "" && !strings.EqualFold(c.Repository, only) })
	if len(changes) == 0 {
		return nil, fmt.Errorf("%s has no %q; name one of its repositories as OWNER/NAME", file, only)
	}
	return changes, nil
}
