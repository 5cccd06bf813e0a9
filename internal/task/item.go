package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The size of a project, which its workflow must be able to carry in one payload.
const (
	MaxItems = 2000
	maxLinks = 10_000
)

// Item is one task of a project, as a list or a manager states it.
type Item struct {
	ID ID `json:"id"`
	// Task is the text. An item that only names an existing task has none.
	Task string `json:"task,omitempty"`
	// After names the tasks that must land first.
	After []ID `json:"after,omitempty"`
}

// UnmarshalJSON also takes a bare id, which is how models name an existing task.
func (i *Item) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &i.ID) == nil {
		return nil
	}
	type fields Item
	return json.Unmarshal(data, (*fields)(i))
}

// ValidateItems refuses new tasks that could not all run, and names the cause.
// They may come after the existing ones.
func ValidateItems(items []Item, existing ...ID) error {
	if len(items) == 0 {
		return errors.New("there are no tasks; give at least one, with an id and a task")
	}
	all := make([]Item, 0, len(existing)+len(items))
	for _, id := range existing {
		all = append(all, Item{ID: id})
	}
	for _, item := range items {
		if _, err := ParseID(string(item.ID)); err != nil {
			return err
		}
		if blank(item.Task) {
			return fmt.Errorf(`the task %q has no text; say under "task" what to do`, item.ID)
		}
		if len(item.Task) > MaxText {
			return fmt.Errorf("the task %q is longer than %d KiB; commit the details to the repository and refer to them", item.ID, MaxText>>10)
		}
	}
	return checkGraph(append(all, items...))
}

func checkGraph(items []Item) error {
	after, spelt, links := map[ID][]ID{}, map[string]ID{}, 0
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
				return fmt.Errorf("the task %q comes after %q, which is not one of the tasks; correct the id or add that task", item.ID, OneLine(string(id)))
			}
		}
	}
	if cycle := findCycle(items, after); cycle != nil {
		return fmt.Errorf("these tasks wait for each other in a cycle: %s; remove one of them from after", JoinIDs(cycle, " → "))
	}
	return nil
}

// findCycle returns a path that ends where it began, if there is one.
func findCycle(items []Item, after map[ID][]ID) []ID {
	var path []ID
	entered, left := map[ID]bool{}, map[ID]bool{}
	var visit func(ID) bool
	visit = func(id ID) bool {
		if left[id] {
			return false
		}
		if path = append(path, id); entered[id] {
			return true
		}
		if entered[id] = true; slices.ContainsFunc(after[id], visit) {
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

// IDs returns the items' ids.
func IDs(items []Item) []ID {
	ids := make([]ID, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	return ids
}

// JoinIDs writes the first of the ids in a line.
func JoinIDs(ids []ID, separator string) string {
	const shown = 20
	var words []string
	for _, id := range ids[:min(len(ids), shown)] {
		words = append(words, string(id))
	}
	if len(ids) > shown {
		words = append(words, fmt.Sprintf("and %d more", len(ids)-shown))
	}
	return strings.Join(words, separator)
}

// ListItems writes tasks out for a reader.
func ListItems(items []Item) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintf(&text, "## %s\n\n", item.ID)
		if len(item.After) > 0 {
			fmt.Fprintf(&text, "After: %s\n\n", JoinIDs(item.After, ", "))
		}
		fmt.Fprintf(&text, "%s\n\n", strings.TrimSpace(item.Task))
	}
	return strings.TrimSpace(text.String())
}
