package testlog

import "slices"

// outline nests tests for the formats in which a group's verdict follows its
// members, less deeply indented.
type outline []outlined

type outlined struct {
	indent int
	entry  *entry
}

// place makes e the parent of the deeper tests just before it. A parent is
// hidden, unless it failed where none of its members did.
func (o *outline) place(e *entry, indent int) {
	members, failed := 0, false
	for i := len(*o) - 1; i >= 0 && (*o)[i].indent > indent; i-- {
		member := &(*o)[i]
		member.indent = indent
		if len(member.entry.Path) < maxDepth {
			member.entry.Path = slices.Insert(member.entry.Path, 0, e.Path[0])
		}
		members++
		failed = failed || member.entry.Status == Failed
	}
	e.hidden = members > 0 && (failed || e.Status != Failed)
	if len(*o) < maxTests {
		*o = append(*o, outlined{min(indent, 4*maxDepth), e})
	}
}
