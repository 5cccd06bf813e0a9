package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// The size of a project, which its workflow must be able to carry in one payload.
const (
	MaxItems = 2000
	maxLinks = 10_000
	// MaxGraphItems is the most with which a status has room for the links too.
	MaxGraphItems = 500
)

// ValidateItems refuses new tasks that could not all run, and names the cause.
// They may come after the existing ones.
func ValidateItems(items []task.Item, existing ...task.ID) error {
	if len(items) == 0 {
		return errors.New("there are no tasks; give at least one, with an id and a task")
	}
	all := make([]task.Item, 0, len(existing)+len(items))
	for _, id := range existing {
		all = append(all, task.Item{ID: id})
	}
	for _, item := range items {
		if _, err := task.ParseID(string(item.ID)); err != nil {
			return err
		}
		if strings.TrimSpace(item.Task) == "" {
			return fmt.Errorf(`the task %q has no text; say under "task" what to do`, item.ID)
		}
		if len(item.Task) > task.MaxText {
			return fmt.Errorf("the task %q is longer than %d KiB; commit the details to the repository and refer to them", item.ID, task.MaxText>>10)
		}
	}
	return checkGraph(append(all, items...))
}

func checkGraph(items []task.Item) error {
	after, spelt, links := map[task.ID][]task.ID{}, map[string]task.ID{}, 0
	for _, item := range items {
		// Ids name folders and refs, and some file systems ignore case.
		folded := strings.ToLower(string(item.ID))
		if other, twice := spelt[folded]; twice && other == item.ID {
			return fmt.Errorf("the id %q is used twice; give each task its own", item.ID)
		} else if twice {
			return fmt.Errorf("the ids %q and %q differ only in letter case; rename one", other, item.ID)
		}
		after[item.ID], spelt[folded], links = item.After, item.ID, links+len(item.After)
	}
	if len(items) > MaxItems || links > maxLinks {
		return fmt.Errorf("a project holds at most %d tasks, with %d ids under after; divide it", MaxItems, maxLinks)
	}
	for _, item := range items {
		for _, id := range item.After {
			if _, known := after[id]; !known {
				return fmt.Errorf("the task %q comes after %q, which is not one of the tasks; correct the id or add that task", item.ID, task.OneLine(string(id)))
			}
		}
	}
	if cycle := findCycle(items, after); cycle != nil {
		return fmt.Errorf("these tasks wait for each other in a cycle: %s; remove one of them from after", task.JoinIDs(cycle, " → "))
	}
	return nil
}

// findCycle returns a path that ends where it began, if there is one.
func findCycle(items []task.Item, after map[task.ID][]task.ID) []task.ID {
	var path []task.ID
	entered, left := map[task.ID]bool{}, map[task.ID]bool{}
	var visit func(task.ID) bool
	visit = func(id task.ID) bool {
		if left[id] {
			return false
		}
		path = append(path, id)
		if entered[id] {
			return true
		}
		entered[id] = true
		if slices.ContainsFunc(after[id], visit) {
			return true
		}
		path, left[id] = path[:len(path)-1], true
		return false
	}
	for _, item := range items {
		if visit(item.ID) {
			return path[slices.Index(path, path[len(path)-1]):]
		}
	}
	return nil
}

// CheckEditedList refuses a person's version of the tasks of a project's goal.
func CheckEditedList(project task.ID, items []task.Item) error {
	if len(items) > MaxGoalItems {
		return fmt.Errorf("a goal has at most %d tasks; run a longer list as a project of its own, with belay run -f", MaxGoalItems)
	}
	for _, item := range items {
		if strings.EqualFold(string(item.ID), string(project)) {
			return fmt.Errorf("the project and one of its tasks are both named %s; rename the task", project)
		}
		if _, err := task.ParsePipelineName(string(item.Pipeline)); item.Pipeline != "" && err != nil {
			return err
		}
	}
	return ValidateItems(items)
}

// CheckDecision says why the project could not carry a decision out. Its error is written
// for the agent.
func CheckDecision(o *task.ProjectView, d task.Decision) error {
	awaitable := o.Awaitable()
	switch {
	case d.Action == task.Wait:
		for _, item := range d.Tasks {
			if !slices.Contains(awaitable, item.ID) {
				return fmt.Errorf("this task cannot wait for %q; choose from %s", task.OneLine(string(item.ID)), task.JoinIDs(awaitable, ", "))
			}
		}
		return nil
	case len(d.Tasks) == 0:
		return nil
	case len(d.Tasks) > o.Capacity:
		return fmt.Errorf(`"tasks" has %d entries; give at most %d`, len(d.Tasks), o.Capacity)
	default:
		return ValidateItems(d.Tasks, awaitable...)
	}
}
