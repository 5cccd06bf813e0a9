// Package corpus has what the measurements on other people's repositories share:
// lists of their commits, and a user who has nothing but toolchains.
package corpus

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Ref names a commit of a repository on GitHub.
type Ref struct {
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
}

// Source is where to clone from: GitHub, or OWNER/NAME in a folder of mirrors if one is given.
func (r Ref) Source(mirrors string) string {
	if mirrors == "" {
		return "https://github.com/" + r.Repository
	}
	return filepath.Join(mirrors, r.Repository)
}

var (
	repositoryName = regexp.MustCompile(`^\w[\w-]*/\w[\w.-]*$`)
	commitHash     = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ParseList reads tab-separated rows below a header whose first columns are the repository and
// the commit. parseRow gets those and the other cells. Empty lines and comments are passed over.
func ParseList[Row any](text, header string, parseRow func(Ref, []string) (Row, error)) ([]Row, error) {
	var rows []Row
	begun := false
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case !begun && line != header:
			return nil, fmt.Errorf("line %d: begin with the header %q", i+1, header)
		case !begun:
			begun = true
		default:
			var row Row
			ref, cells, err := split(line, strings.Count(header, "\t")+1)
			if err == nil {
				row, err = parseRow(ref, cells)
			}
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no rows")
	}
	return rows, nil
}

func split(line string, columns int) (Ref, []string, error) {
	cells := strings.Split(line, "\t")
	switch {
	case len(cells) != columns:
		return Ref{}, nil, fmt.Errorf("it has %d cells; give %d, separated by tabs", len(cells), columns)
	case !repositoryName.MatchString(cells[0]):
		return Ref{}, nil, fmt.Errorf("%q is no repository; write OWNER/NAME", cells[0])
	case !commitHash.MatchString(cells[1]):
		return Ref{}, nil, fmt.Errorf("%q is no commit; give all 40 digits", cells[1])
	}
	return Ref{Repository: cells[0], Commit: cells[1]}, cells[2:], nil
}
