package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/task"
)

// object is a JSON object, which a tool's structured content must be.
type object = map[string]any

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the commands print the same documents
	return strings.TrimSpace(text.String())
}

// toJSON turns a document into objects, lists, strings and numbers.
func toJSON(document any) (value any) {
	decoder := json.NewDecoder(strings.NewReader(encode(document)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it has just been encoded
	return value
}

// joined adds a struct's fields to a page.
func joined(document any, page object) object {
	fields, _ := toJSON(document).(object)
	maps.Copy(page, fields)
	return page
}

// short cuts a struct's texts and lists until it has about that size. It keeps every
// field, and gives the paths of those that it has cut in "shortened".
func short(document any, size int) object {
	fields, _ := shortAt(toJSON(document), "", size).(object)
	return fields
}

// shortAt is short for the JSON value at a path.
func shortAt(value any, path string, size int) (shortened any) {
	for _, c := range []cutter{{text: size, items: 200}, {text: 2000, items: 20}, {text: 600, items: 8}, {text: 200, items: 3}, {text: 120, items: 1}} {
		shortened = c.cut(value, path)
		if fields, ok := shortened.(object); ok && c.paths != nil {
			slices.Sort(c.paths)
			fields["shortened"] = c.paths
		}
		if len(encode(shortened)) <= size {
			break
		}
	}
	return shortened
}

// latestEvents is how much of a timeline a status shows.
const latestEvents = 8

// cutter copies a JSON value, with at most so many bytes in a text and items in a list.
type cutter struct {
	text, items int
	paths       []string
}

func (c *cutter) cut(value any, path string) any {
	switch value := value.(type) {
	case string:
		if len(value) > c.text {
			c.paths = append(c.paths, path)
			return task.Clip(value, c.text)
		}
	case object:
		fields := object{}
		for name, field := range value {
			fields[name] = c.cut(field, strings.TrimPrefix(path+"."+name, "."))
		}
		return fields
	case []any:
		first, end := 0, min(len(value), c.items)
		if path == "timeline" {
			first, end = len(value)-min(end, latestEvents), len(value)
		}
		if end-first < len(value) {
			c.paths = append(c.paths, path)
		}
		items := []any{}
		for i := first; i < end; i++ {
			items = append(items, c.cut(value[i], path+"."+strconv.Itoa(i)))
		}
		return items
	}
	return value
}
