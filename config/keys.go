package config

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

// sections are the keys that layers override part by part. Any other key is
// replaced whole.
var sections = []string{"limits", "roles", "temporal"}

// settingTypes holds every key that a layer can override, with its type.
var settingTypes = func() map[string]reflect.Type {
	types := keysOf(reflect.TypeFor[settings]())
	for _, section := range sections {
		for key, t := range keysOf(types[section]) {
			types[section+"."+key] = t
		}
		delete(types, section)
	}
	return types
}()

// keysOf returns the keys that a mapping of type t may have, with their types,
// or nothing when the user chooses the keys.
func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	switch {
	case t == reflect.TypeFor[task.Cast]():
		for _, role := range task.Roles() {
			keys[string(role)] = t.Elem()
		}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			keys[keyOf(field)] = field.Type
		}
	}
	return keys
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// spellKey returns a key of a mapping of type t as Belay spells it. A name that
// the user chose keeps its letter case.
func spellKey(name string, known map[string]reflect.Type, t reflect.Type) string {
	if lower := strings.ToLower(name); known[lower] != nil {
		return lower
	}
	if t.Kind() == reflect.Map {
		return spellValue(name, t.Key(), "")
	}
	return name
}

// spellValue folds the letter case of Belay's own words, and of nothing else.
func spellValue(text string, t reflect.Type, key string) string {
	switch lower := strings.ToLower(text); {
	case t == reflect.TypeFor[agent.Kind](), t == reflect.TypeFor[task.Duration](), key == "sandbox.mode", key == "sandbox.network",
		t == reflect.TypeFor[task.AgentName]() && lower == string(task.DefaultAgent):
		return lower
	default:
		return text
	}
}

func join(parent, key string) string { return strings.TrimPrefix(parent+"."+key, ".") }

// suggest names the key that was probably meant: one of its would-be siblings,
// or the same key at another depth, which is what a slip of indentation leaves.
func suggest(key string, siblings map[string]reflect.Type) string {
	key = strings.ToLower(key)
	best := nearest(key, sortedKeys(siblings))
	advice := fmt.Sprintf("the nearest known key is %q", best)
	if _, ok := keysOf(reflect.TypeFor[settings]())[key]; ok {
		return fmt.Sprintf("%s, and %q belongs at the top level", advice, key)
	}
	for _, section := range sections {
		if _, ok := settingTypes[section+"."+key]; ok {
			return fmt.Sprintf("indent it under %q", section+":")
		}
	}
	return advice
}

// nearest returns the known word that is most like word. A word that was cut
// short, such as "budget", is nearest to one that contains it.
func nearest[T ~string](word T, known []T) T {
	typed := strings.ToLower(task.Clip(string(word), task.MaxLine))
	distance := func(candidate T) int {
		c := strings.ToLower(string(candidate))
		if strings.Contains(c, typed) {
			return len(c) - len(typed) - task.MaxLine
		}
		return levenshtein.ComputeDistance(typed, c)
	}
	return slices.MinFunc(known, func(a, b T) int { return distance(a) - distance(b) })
}

// printable keeps a key that a file made up from driving the terminal.
func printable(s string) string {
	quoted := strconv.Quote(task.Clip(s, task.MaxLine))
	return quoted[1 : len(quoted)-1]
}

func list[T ~string](words []T) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
