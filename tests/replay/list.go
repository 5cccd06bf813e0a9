package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/tests/corpus"
)

// header is a list's first line that is no comment.
const header = "repository\tcommit\tlanguage\ttests\ttest_files\ttask"

// fix refers to a commit that mends a bug and adds a test of it.
type fix struct {
	corpus.Ref
	Language string `json:"language"`
	// Tests is how many pass on the commit when the project's own suite is run in a shell.
	Tests int `json:"tests"`
	// TestFiles are those of the commit's files that make up its test. The list
	// names them, so that Belay's own idea of a test file is not taken on trust.
	TestFiles []string `json:"test_files"`
	Task      string   `json:"task"`
}

func parseList(text string) ([]fix, error) { return corpus.ParseList(text, header, parseRow) }

func parseRow(ref corpus.Ref, cells []string) (fix, error) {
	tests, err := strconv.Atoi(cells[1])
	f := fix{Ref: ref, Language: cells[0], Tests: tests, TestFiles: strings.Fields(cells[2]), Task: cells[3]}
	switch {
	case err != nil || tests < 1:
		return fix{}, fmt.Errorf("%q is no number of tests; give how many pass on the commit", cells[1])
	case len(f.TestFiles) == 0:
		return fix{}, errors.New("it names no test file; give their paths, separated by spaces")
	}
	return f, nil
}

// choose returns the rows of the named repositories and languages, or with no names all.
func choose(fixes []fix, names []string) ([]fix, error) {
	if len(names) == 0 {
		return fixes, nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(fixes, func(f fix) bool { return f.is(name) }) {
			return nil, fmt.Errorf("the list has no %q; name a repository as OWNER/NAME, or a language", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(fixes), func(f fix) bool { return !slices.ContainsFunc(names, f.is) }), nil
}

func (f fix) is(name string) bool {
	return strings.EqualFold(name, f.Repository) || strings.EqualFold(name, f.Language)
}
