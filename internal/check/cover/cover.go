// Package cover reads which lines ran, from the reports that coverage tools write.
package cover

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

// Lines says of each measured line whether it ran.
type Lines map[int]bool

// Missed reports whether a range has a measured line, and none that ran.
func (l Lines) Missed(first, last int) (missed bool) {
	for line := first; line <= last; line++ {
		ran, measured := l[line]
		if ran {
			return false
		}
		missed = missed || measured
	}
	return missed
}

// Profile holds the lines of each file.
type Profile map[string]Lines

func (p Profile) note(file string, line int, ran bool) {
	if p[file] == nil {
		p[file] = Lines{}
	}
	p[file][line] = p[file][line] || ran
}

// Add merges another run's lines of a file. A line ran if it did in either.
func (p Profile) Add(file string, lines Lines) {
	for line, ran := range lines {
		p.note(file, line, ran)
	}
}

// Request asks a language to measure a check.
type Request struct {
	// Run is the check's command. Dir, in which it runs, and Files are relative to Root.
	Root, Dir, Run string
	// Files are the language's files that matter.
	Files []string
	// Out is an empty folder for reports.
	Out string
	// Getenv reads the check's environment.
	Getenv func(name string) string
	// Write puts a file into a folder of its own, outside the checkout, and returns its path.
	Write func(name, text string) (string, bool)
}

var reportName = lazy.Compile(`(?i)^(lcov[^/]*\.(info|dat)|.*\.lcov|(.*[._-])?(cover(age)?|cobertura|jacoco)[^/]*\.(xml|out|txt|info|cov)|c\.out|.*\.cover(profile)?|profile\.cov)$`)

// MayBeReport goes by the names that reports usually have.
func MayBeReport(file string) bool {
	switch path.Ext(file) {
	case ".info", ".dat", ".lcov", ".xml", ".out", ".txt", ".cov", ".cover", ".coverprofile":
		return reportName.MatchString(path.Base(file))
	default:
		return false
	}
}

// Resolve returns the tracked file that a report of a check in dir means by a name, or "" if that
// is unsure. Reports lead to it from the root, from dir, from an import path or from a folder
// of sources. The list of files is sorted.
func Resolve(name, root, dir string, tracked []string) string {
	has := func(file string) bool {
		_, found := slices.BinarySearch(tracked, file)
		return found
	}
	if path.IsAbs(name) {
		if file, ok := strings.CutPrefix(path.Clean(name), root+"/"); ok && has(file) {
			return file
		}
		return ""
	}
	for _, file := range []string{path.Join(dir, name), path.Clean(name)} {
		if has(file) {
			return file
		}
	}
	longer := slices.DeleteFunc(slices.Clone(tracked), func(file string) bool { return !strings.HasSuffix(file, "/"+name) })
	if len(longer) == 1 {
		return longer[0]
	}
	for rest, more := name, len(longer) == 0 && path.Ext(name) == ".go"; more; {
		if _, rest, more = strings.Cut(rest, "/"); more && has(path.Join(dir, rest)) {
			return path.Join(dir, rest)
		}
	}
	return ""
}
