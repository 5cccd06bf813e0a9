package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/belay/belay/internal/task"
)

// layer is what one source sets, by key: "limits.max_rounds", "checks[0].run".
type layer map[string]entry

type entry struct {
	value any
	// origin is a file and line, or the name of a variable.
	origin string
}

func (l layer) has(key string) bool {
	_, ok := l[key]
	return ok
}

// errorf blames the place where key was written, or else the nearest key above it.
func (l layer) errorf(key, format string, args ...any) error {
	at := key
	for !l.has(at) && at != "" {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	return fmt.Errorf("%s: %s %s", l[at].origin, printable(key), fmt.Sprintf(format, args...))
}

// merged is the settings that several layers add up to, and where each was written.
type merged struct {
	Config
	layer
}

// merge lays each layer over the ones before it, and all over the defaults.
func merge(layers ...layer) merged {
	m := merged{Config{Limits: task.DefaultLimits()}, layer{}}
	for _, l := range layers {
		maps.Copy(m.layer, l)
	}
	for key := range settingTypes() {
		if e, ok := m.layer[key]; ok {
			in := reflect.ValueOf(&m.Config).Elem()
			if section, name, nested := strings.Cut(key, "."); nested {
				in, key = fieldOf(in, section), name
			}
			setMember(in, key, reflect.ValueOf(e.value))
		}
	}
	return m
}

func fieldOf(v reflect.Value, key string) reflect.Value {
	return v.Field(slices.IndexFunc(slices.Collect(v.Type().Fields()), func(f reflect.StructField) bool { return keyOf(f) == key }))
}

// setMember sets a struct's field or a map's element.
func setMember(in reflect.Value, key string, value reflect.Value) {
	if in.Kind() == reflect.Struct {
		fieldOf(in, key).Set(value)
		return
	}
	if in.IsNil() {
		in.Set(reflect.MakeMap(in.Type()))
	}
	in.SetMapIndex(reflect.ValueOf(key).Convert(in.Type().Key()), value)
}

// sections are the keys that layers override part by part. Any other key is
// replaced whole.
var sections = []string{"limits", "roles", "temporal"}

// settingTypes holds every key that a layer can override, with its type.
var settingTypes = sync.OnceValue(func() map[string]reflect.Type {
	types := keysOf(reflect.TypeFor[Config]())
	for _, section := range sections {
		for key, t := range keysOf(types[section]) {
			types[section+"."+key] = t
		}
		delete(types, section)
	}
	return types
})

// keysOf returns the keys that a mapping of type t may have, with their types,
// or nothing when the user chooses the keys.
func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	switch {
	case t == reflect.TypeFor[task.RoleAgents]():
		for _, role := range task.Roles() {
			keys[string(role)] = t.Elem()
		}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			keys[keyOf(field)] = field.Type
		}
		delete(keys, "-")
	}
	return keys
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

func join(parent, key string) string { return strings.TrimPrefix(parent+"."+key, ".") }

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// userOnly are the keys that a repository may not set.
var userOnly = []string{"agents", "sandbox", "temporal", "remote", "notify", "forges"}

// userSettings is the user's own settings, which bound what the other layers may do.
// A cloned repository must not be able to redirect a key or the bill.
type userSettings struct {
	own  merged
	file string
}

func (u userSettings) permit(repo, variables layer) error {
	for _, key := range userOnly {
		if repo.has(key) {
			return repo.errorf(key, "cannot be set by a repository; move it to %s", u.file)
		}
	}
	return cmp.Or(u.permitAgents(repo), u.refuseRaise(repo), u.refuseRaise(variables))
}

// permitAgents refuses a bare kind too, which would let the repository choose which key pays.
func (u userSettings) permitAgents(repo layer) error {
	for _, key := range sortedKeys(repo) {
		name, _ := repo[key].value.(task.AgentName)
		if _, defined := u.own.Agents[name]; !defined && !isDefault(name) {
			return repo.errorf(key, "names %q, and a repository may choose only among the user's agents; define it under agents in %s", name, u.file)
		}
	}
	return nil
}

func (u userSettings) refuseRaise(l layer) error {
	own, asked := u.own.Limits, merge(u.own.layer, l).Limits
	for _, limit := range []struct {
		key        string
		own, asked float64
		flag       string
	}{
		{"limits.budget_usd", own.BudgetUSD, asked.BudgetUSD, " or with --budget"},
		{"limits.budget_tokens", float64(own.BudgetTokens), float64(asked.BudgetTokens), " or with --budget-tokens"},
		{"limits.project_budget_usd", own.ProjectBudgetUSD, asked.ProjectBudgetUSD, ""},
		{"limits.watch_budget_usd", own.WatchBudgetUSD, asked.WatchBudgetUSD, ""},
		{"limits.daily_budget_usd", own.DailyBudgetUSD, asked.DailyBudgetUSD, ""},
	} {
		if limit.asked > limit.own {
			return l.errorf(limit.key, "may only lower the spending cap of %s here; raise it in %s%s",
				strconv.FormatFloat(limit.own, 'f', -1, 64), u.file, limit.flag)
		}
	}
	return nil
}
