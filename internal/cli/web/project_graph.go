package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/task"
)

// The graph's measures, in pixels.
const (
	nodeWidth, nodeHeight = 176, 44
	columnGap, rowGap     = 48, 10
	graphMargin           = 4
	// nodeLetters is how much of an id fits.
	nodeLetters = 21
)

// projectGraph has a column for each layer, so that a task stands to the right of all that it comes after.
type projectGraph struct {
	Width, Height int
	Nodes         []graphNode
	// Lines are the data of SVG paths.
	Lines []string
	// Free are the tasks without any link, which wrap as words do and so need no room in a column.
	Free []*projectMember
}

type graphNode struct {
	*projectMember
	Label               string
	X, Y, Width, Height int
}

// graphSlot is a task's place in one column: its node, or in later columns the line that leads on from it.
type graphSlot struct {
	member *projectMember
	isNode bool
	// from are the heights at which its lines leave the column before, and level their mean.
	from  []int
	level int
}

func drawGraph(members []*projectMember) (g projectGraph) {
	layer, after := layersOf(members)
	reach, last := map[task.ID]int{}, 0
	for id, earlier := range after {
		for _, e := range earlier {
			reach[e], last = max(reach[e], layer[id]), max(last, layer[id])
		}
	}
	var exits map[task.ID]int
	for column := range last + 1 {
		var slots []graphSlot
		for _, m := range members {
			switch own := layer[m.ID]; {
			case column == 0 && own == 0 && reach[m.ID] == 0:
				g.Free = append(g.Free, m)
			case own == column:
				slots = append(slots, newSlot(m, true, after[m.ID], exits))
			case own < column && column < reach[m.ID]:
				slots = append(slots, newSlot(m, false, []task.ID{m.ID}, exits))
			}
		}
		exits = g.addColumn(graphMargin+column*(nodeWidth+columnGap), slots)
	}
	return g
}

func newSlot(m *projectMember, isNode bool, sources []task.ID, exits map[task.ID]int) graphSlot {
	slot := graphSlot{member: m, isNode: isNode}
	for _, id := range sources {
		slot.from, slot.level = append(slot.from, exits[id]), slot.level+exits[id]
	}
	slot.level /= max(len(sources), 1)
	return slot
}

// addColumn puts each slot as level with its sources as those above it allow. No line runs behind a
// node, where it would seem to end. It returns the height at which each task's lines leave the column.
func (g *projectGraph) addColumn(x int, slots []graphSlot) map[task.ID]int {
	slices.SortStableFunc(slots, func(a, b graphSlot) int { return cmp.Compare(a.level, b.level) })
	exits, top := map[task.ID]int{}, graphMargin
	for _, slot := range slots {
		half, end := 0, x+nodeWidth
		if slot.isNode {
			half, end = nodeHeight/2, x
		}
		y := max(slot.level, top+half)
		for _, from := range slot.from {
			bend := x - columnGap/2
			g.Lines = append(g.Lines, fmt.Sprintf("M%d %dC%d %d %d %d %d %dH%d", x-columnGap, from, bend, from, bend, y, x, y, end))
		}
		if slot.isNode {
			g.Nodes = append(g.Nodes, graphNode{slot.member, nodeLabel(slot.member.ID), x, y - half, nodeWidth, nodeHeight})
		}
		exits[slot.member.ID], top = y, y+half+rowGap
		g.Width, g.Height = x+nodeWidth+graphMargin, max(g.Height, y+half+graphMargin)
	}
	return exits
}

// nodeLabel keeps both ends of a long id, since either may be what tells it from its neighbours.
func nodeLabel(id task.ID) string {
	if len(id) <= nodeLetters {
		return string(id)
	}
	return string(id[:nodeLetters/2] + "…" + id[len(id)-nodeLetters/2:])
}

// layersOf gives each task the length of the longest chain before it, and the links that can be
// drawn: all but those to an unknown task, and those that would close a cycle.
func layersOf(members []*projectMember) (layer map[task.ID]int, after map[task.ID][]task.ID) {
	layer, after = map[task.ID]int{}, map[task.ID][]task.ID{}
	unvisited := map[task.ID]*projectMember{}
	for _, m := range members {
		unvisited[m.ID] = m
	}
	var visit func(task.ID)
	visit = func(id task.ID) {
		m := unvisited[id]
		if m == nil {
			return
		}
		delete(unvisited, id)
		own := 0
		for _, earlier := range m.After {
			visit(earlier)
			if n, placed := layer[earlier]; placed {
				own, after[id] = max(own, n+1), append(after[id], earlier)
			}
		}
		layer[id] = own
	}
	for _, m := range members {
		visit(m.ID)
	}
	return layer, after
}
