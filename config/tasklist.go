package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/task"
)

// The limits of a task list's file, and of what its aliases may expand to.
const (
	MaxListSize  = 8 << 20
	maxListNodes = 200_000
)

// jsonEscape matches the parts of JSON that the YAML parser refuses: an escaped slash
// and a surrogate pair. It matches an escaped backslash so as not to start inside one.
var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)

// ParseTaskList reads a list in YAML or JSON, and makes sure that all its tasks
// could run. Errors name the source.
func ParseTaskList(source, text string) ([]task.Item, error) {
	if json.Valid([]byte(text)) {
		text = jsonEscape.ReplaceAllStringFunc(text, asYAML)
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	var list struct {
		Tasks []task.Item `json:"tasks"`
	}
	d := decoder{source: source, lines: strings.Split(text, "\n"), found: layer{}, room: maxListNodes}
	if root.Kind == yaml.SequenceNode {
		err = d.decode(root, reflect.ValueOf(&list.Tasks).Elem(), "tasks")
	} else {
		err = d.decode(root, reflect.ValueOf(&list).Elem(), "")
	}
	if err == nil {
		err = d.refuseCutText(root)
	}
	if err != nil {
		return nil, err
	}
	size := 0
	for i, item := range list.Tasks {
		if item.ID == "" {
			return nil, d.found.errorf(fmt.Sprintf("tasks[%d]", i), "has no id; give it a short name such as id: fix-total")
		}
		if size += len(item.Task); size > MaxListSize {
			return nil, fmt.Errorf("%s: the tasks are longer than %d MiB once their aliases are expanded; shorten them", source, MaxListSize>>20)
		}
		list.Tasks[i].Task = strings.TrimSpace(item.Task)
	}
	if err := task.ValidateItems(list.Tasks); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return list.Tasks, nil
}

func asYAML(escape string) string {
	var char string
	if json.Unmarshal([]byte(`"`+escape+`"`), &char) != nil {
		return escape
	}
	return strings.Trim(strconv.QuoteToASCII(char), `"`)
}

// refuseCutText catches "task: Fix bug #12 in total()", of which YAML keeps two words.
func (d *decoder) refuseCutText(n *yaml.Node) error {
	for i, child := range n.Content {
		text := n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == "task" && child.Style == 0
		if rest := strings.TrimLeft(child.LineComment, "#"); text && rest != "" && rest[0] != ' ' {
			return d.errorf(child, `YAML drops the text from "%s" on as a comment; put quotes around the task`, printable(task.Clip(child.LineComment, 20)))
		}
		if err := d.refuseCutText(child); err != nil {
			return err
		}
	}
	return nil
}
