package guard

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/source"
)

// Hunks returns the runs of lines that differ. They have no Text, and a change of line endings is none.
func (e Edit) Hunks() []bisect.Hunk {
	lf := func(text []byte) []byte {
		return []byte(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n") + "\n")
	}
	before, after := lf(e.Before), lf(e.After)
	if len(e.Before) == 0 {
		before = nil
	}
	if len(e.After) == 0 {
		after = nil
	}
	_, patch, _ := strings.Cut(string(diff.Diff("a", before, "b", after)), "+++ b\n")
	var hunks []bisect.Hunk
	var old, now int
	open := false
	for line := range strings.Lines(patch) {
		if (line[0] == '-' || line[0] == '+') && !open {
			hunks = append(hunks, bisect.Hunk{Before: old, After: now})
		}
		open = line[0] == '-' || line[0] == '+'
		switch last := len(hunks) - 1; line[0] {
		case '@':
			var oldLines, newLines int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &old, &oldLines, &now, &newLines)
			old, now = old-min(oldLines, 1), now-min(newLines, 1)
		case '-':
			hunks[last].Removed, old = append(hunks[last].Removed, line[1:]), old+1
		case '+':
			hunks[last].Added, now = append(hunks[last].Added, line[1:]), now+1
		default:
			old, now = old+1, now+1
		}
	}
	return hunks
}

// NewLines holds the numbers of the new version's lines that were added or changed.
func (e Edit) NewLines() map[int]bool {
	lines := map[int]bool{}
	for _, h := range e.Hunks() {
		for i := range h.Added {
			lines[h.After+1+i] = true
		}
	}
	return lines
}

// Tokens reads both versions in the file's language.
func (e Edit) Tokens() (before, after source.Tokens) {
	return lex(e.Path, e.Before), lex(e.Path, e.After)
}
