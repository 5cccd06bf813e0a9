package workflows_test

import (
	"encoding"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"github.com/belay/belay/activities"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/watch"
	"github.com/belay/belay/workflows"
)

const storedNamesFile = "testdata/stored_names.txt"

var addNames = flag.Bool("add-names", false, "add the new names to "+storedNamesFile)

// TestStoredNames pins what Temporal keeps in a history: the types of workflows and
// activities, and each JSON key of what they take and return. Running tasks hold
// these names, so one may be added but never changed.
func TestStoredNames(t *testing.T) {
	names := storedNames{t: t, all: map[string]bool{}, visited: map[keyOfType]bool{}}
	workflows.Register(names)
	new(activities.Activities).Register(names)
	for name, payload := range map[string]any{
		"signal " + workflows.DecisionSignal: task.Answer{},
		"signal " + workflows.GuidanceSignal: task.Guidance{},
		"signal " + workflows.ControlSignal:  task.Control{},
		"signal " + workflows.ReportSignal:   project.Report{},
		"signal " + workflows.WatchSignal:    watch.Order{},
		"signal reply":                       project.Reply{},
		"signal ticket":                      workflows.Ticket{},
		"signal claim":                       workflows.TicketCheck{},
		"signal landing":                     task.Landing{},
		"query " + workflows.StatusQuery:     task.Status{},
		"error details":                      activities.FailureDetails{},
	} {
		names.all[name] = true
		names.addKeys(name, reflect.TypeOf(payload))
	}

	text, err := os.ReadFile(storedNamesFile)
	if err != nil {
		t.Fatal(err)
	}
	pinned := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		name := strings.TrimSpace(line)
		pinned[name] = true
		if !names.all[name] {
			t.Errorf("%q is gone, but running tasks still hold it", name)
		}
	}
	if *addNames {
		maps.Copy(pinned, names.all)
		if err := os.WriteFile(storedNamesFile, []byte(strings.Join(slices.Sorted(maps.Keys(pinned)), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name := range names.all {
		if !pinned[name] {
			t.Errorf("%q is new; pin it with go test ./workflows -run TestStoredNames -add-names", name)
		}
	}
}

// storedNames collects names. A JSON key is written after the key that holds its object.
type storedNames struct {
	t       *testing.T
	all     map[string]bool
	visited map[keyOfType]bool
}

type keyOfType struct {
	key string
	typ reflect.Type
}

func (n storedNames) RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions) {
	n.addFunction("workflow "+options.Name, reflect.TypeOf(fn))
}

func (n storedNames) RegisterActivityWithOptions(fn any, options activity.RegisterOptions) {
	n.addFunction("activity "+options.Name, reflect.TypeOf(fn))
}

func (n storedNames) addFunction(name string, fn reflect.Type) {
	n.all[name] = true
	if last := fn.In(fn.NumIn() - 1); last.Kind() != reflect.Pointer {
		n.addKeys(name+" input", last)
	}
	n.addKeys(name+" result", fn.Out(0))
}

func (n storedNames) addKeys(parent string, typ reflect.Type) {
	if typ.Implements(reflect.TypeFor[json.Marshaler]()) || typ.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return
	}
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		n.addKeys(parent, typ.Elem())
	case reflect.Struct:
		for field := range typ.Fields() {
			n.addField(parent, typ, field)
		}
	default:
	}
}

func (n storedNames) addField(parent string, owner reflect.Type, field reflect.StructField) {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	switch {
	case key == "" && field.Anonymous:
		n.addKeys(parent, field.Type)
	case key == "-" || !field.IsExported():
	case key == "":
		n.t.Errorf("%s.%s is stored under its Go name; give it a json tag", owner, field.Name)
	default:
		n.all[parent+": "+key] = true
		if visit := (keyOfType{key, field.Type}); !n.visited[visit] {
			n.visited[visit] = true
			n.addKeys(key, field.Type)
		}
	}
}
