package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

func TestProjectPage(t *testing.T) {
	h := newTaskHome(t)
	h.origin.Spec.Project = "shop"
	h.add("model", deliverTask)
	h.add("api", func(s *task.Status) {
		s.State, s.Question = task.Waiting, &task.Question{Topic: task.TopicStuck, Why: "Which route?"}
	})
	h.origin.Spec.Project, h.origin.Spec.ProjectSpec, h.origin.Spec.Into = "", &task.ProjectSpec{}, "belay/shop"
	h.add("shop", func(s *task.Status) {
		s.State, s.Spent, s.Tasks = task.Waiting, task.Spend{USD: 1.75}, []task.Status{
			{ID: "model", State: task.Done, Spent: task.Spend{USD: 1.25}},
			{ID: "api", State: task.Waiting, After: []task.ID{"model"}},
			{ID: "docs", State: task.Queued, Unstarted: true, After: []task.ID{"api"}, Doing: "waiting for api"},
		}
	})
	body := h.get("shop", http.StatusOK)
	saysInOrder(t, body, "Waiting for you: 1 task", "api: Which route?", "model: shop.py:9: a test is skipped", "1 of 3 landed",
		"$1.25", "After model", "waiting for api", "$0.50 beside these tasks", "In all $1.75")
	saysInOrder(t, body, `id="project-graph"`, `href="/tasks/model" tabindex="-1" class="good"`, `href="/tasks/api" tabindex="-1" class="wary"`, `href="#row-docs"`, `id="row-docs"`)
	if strings.Contains(body, "/tasks/docs") {
		t.Error("it links to a task that has no page")
	}
	saysInOrder(t, h.get("api", http.StatusOK), `Project <a href="/tasks/shop">`)
}

func TestProjectGraph(t *testing.T) {
	const size = 100
	id := func(i int) task.ID { return task.ID(fmt.Sprint("t", i)) }
	for name, c := range map[string]struct {
		after  func(i int) []int
		nodes  int
		cyclic bool
	}{
		"no links": {after: func(int) []int { return nil }},
		"chain":    {after: func(i int) []int { return []int{i + 1} }, nodes: size},
		"fan":      {after: func(i int) []int { return []int{min(i-1, 0)} }, nodes: size},
		"tangle":   {after: func(i int) []int { return []int{i/2 - 1, i - 7, i - 30} }, nodes: size},
		"cycle":    {after: func(i int) []int { return []int{(i + 1) % size} }, nodes: size, cyclic: true},
	} {
		t.Run(name, func(t *testing.T) {
			var members []*projectMember
			for i := range size {
				m := &projectMember{Status: &task.Status{ID: id(i)}}
				for _, earlier := range c.after(i) {
					m.After = append(m.After, id(earlier)) // some are of no task
				}
				members = append(members, m)
			}
			g := drawGraph(members)
			if len(g.Nodes) != c.nodes || len(g.Free) != size-c.nodes {
				t.Fatalf("%d nodes and %d free tasks", len(g.Nodes), len(g.Free))
			}
			for i, n := range g.Nodes {
				if n.X < 0 || n.Y < 0 || n.X+n.Width > g.Width || n.Y+n.Height > g.Height {
					t.Errorf("%s is outside the picture", n.ID)
				}
				for j, o := range g.Nodes {
					if i != j && n.X == o.X && max(n.Y-o.Y, o.Y-n.Y) < n.Height {
						t.Errorf("%s covers %s", n.ID, o.ID)
					}
					for _, earlier := range n.After {
						if earlier == o.ID && o.X >= n.X && !c.cyclic {
							t.Errorf("%s is not to the right of %s", n.ID, o.ID)
						}
					}
				}
			}
		})
	}
}
