package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/notify"
)

// These bound the work on a file whose aliases multiply or form a cycle.
const (
	maxNodes    = 20_000
	maxExpanded = MaxListSize
)

// decoder reads YAML into typed values and notes where each was written.
// A YAML library's own decoder would forget the lines, and guess a scalar's type.
type decoder struct {
	// source is a file's path or a variable's name.
	source string
	lines  [][]rune
	found  layer
	// nodesLeft is how many more nodes may be read, and size is the text read so far.
	nodesLeft, size int
}

// newDecoder splits text into characters once, as a JSON file may be one long line.
func newDecoder(source, text string, nodesLeft int) *decoder {
	d := &decoder{source: source, found: layer{}, nodesLeft: nodesLeft}
	for line := range strings.SplitSeq(text, "\n") {
		d.lines = append(d.lines, []rune(line))
	}
	return d
}

// pair is one key of a mapping, with its value.
type pair struct{ key, value *yaml.Node }

// decode reads n, the value of key, into v. Null is the same as missing.
func (d *decoder) decode(n *yaml.Node, v reflect.Value, key string) error {
	n, err := d.follow(n)
	if err != nil || isNull(n) {
		return err
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	n = expand(n, v.Type(), key)
	switch v.Kind() {
	case reflect.Struct, reflect.Map:
		err = d.mapping(n, v, key)
	case reflect.Slice:
		err = d.sequence(n, v, key)
	default:
		err = d.scalar(n, v, key)
	}
	d.found[key] = entry{v.Interface(), d.origin(n)}
	return err
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value, key string) error {
	if n.Kind != yaml.MappingNode {
		return d.errorf(n, "%s must hold keys with values, such as %s", printable(cmp.Or(key, "the file")), example(v.Type(), n))
	}
	pairs, err := d.pairs(n)
	if err != nil {
		return err
	}
	known := keysOf(v.Type())
	for _, p := range pairs {
		name := spellKey(p.key.Value, known, v.Type())
		if _, ok := known[name]; !ok && len(known) > 0 {
			advice := suggest(name, known)
			if n.Style == yaml.FlowStyle && isNull(p.value) {
				advice += "; between { and }, put quotes around text that has a comma"
			}
			return d.errorf(p.key, `unknown key "%s"; %s`, printable(join(key, name)), advice)
		}
		t := known[name]
		if t == nil {
			t = v.Type().Elem() // the user chooses this map's keys
		}
		member, value := join(key, name), reflect.New(t).Elem()
		if err := d.decode(p.value, value, member); err != nil {
			return err
		}
		setMember(v, name, value)
		if e, ok := d.found[member]; ok {
			// A nested value starts on the line after its key.
			d.found[member] = entry{e.value, d.origin(p.key)}
		}
	}
	return nil
}

// pairs lists a mapping's own keys, then those that "<<" merges in and that it
// does not override.
func (d *decoder) pairs(n *yaml.Node) ([]pair, error) {
	var pairs []pair
	var bases []*yaml.Node
	seen := map[string]*yaml.Node{}
	for kv := range slices.Chunk(n.Content, 2) {
		key, value := kv[0], kv[1]
		switch first := seen[strings.ToLower(key.Value)]; {
		case key.Kind != yaml.ScalarNode:
			return nil, d.errorf(key, "a key must be a plain word; put quotes around a value that starts with { or [")
		case first != nil:
			return nil, d.errorf(key, `key "%s" repeats "%s" of line %d; keep one`, printable(key.Value), printable(first.Value), first.Line)
		case key.Tag != "!!merge":
			seen[strings.ToLower(key.Value)] = key
			pairs = append(pairs, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		default:
			bases = append(bases, value)
		}
	}
	for _, base := range bases {
		base, err := d.follow(base)
		if err != nil {
			return nil, err
		}
		if base.Kind != yaml.MappingNode {
			return nil, d.errorf(base, `"<<" merges only keys with values; point it at a mapping`)
		}
		inherited, err := d.pairs(base)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if name := strings.ToLower(p.key.Value); seen[name] == nil {
				seen[name] = p.key
				pairs = append(pairs, p)
			}
		}
	}
	return pairs, nil
}

func (d *decoder) sequence(n *yaml.Node, v reflect.Value, key string) error {
	if n.Kind != yaml.SequenceNode {
		return d.errorf(n, `%s must be a list; write [a, b], or start each item on a line with "- "`, printable(key))
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if isNull(item) {
			return d.errorf(item, "%s has an empty item; fill it in or remove it", printable(key))
		}
		if err := d.decode(item, v.Index(i), fmt.Sprintf("%s[%d]", key, i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, key string) error {
	if n.Kind != yaml.ScalarNode {
		return d.errorf(n, `%s must be a single value; put quotes around text that starts with { or [ or contains ": "`, printable(key))
	}
	if err := parseScalar(spellValue(n.Value, v.Type()), v); err != nil {
		return d.errorf(n, "%s: %w", printable(key), err)
	}
	return nil
}

// follow resolves an alias, and refuses what would not be read as it was meant.
func (d *decoder) follow(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.nodesLeft -= 1 + len(n.Content)
	d.size += len(n.Value)
	if d.nodesLeft < 0 {
		return nil, d.errorf(n, "the file has too many values once its aliases are expanded; write the settings out, and fewer of them")
	}
	if d.size > maxExpanded {
		return nil, d.errorf(n, "the file is longer than %d MiB once its aliases are expanded; shorten it", maxExpanded>>20)
	}
	if d.startsWithBang(n) {
		return nil, d.errorf(n, `YAML drops a leading "!" from a value; put quotes around the value`)
	}
	return n, nil
}

// startsWithBang looks at the text itself, since the parser keeps no trace of
// the "!" in `run: ! grep TODO`, and the check would mean its opposite.
func (d *decoder) startsWithBang(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode || n.Line < 1 || n.Line > len(d.lines) {
		return false
	}
	line := d.lines[n.Line-1]
	text := string(line[min(n.Column-1, len(line)):min(n.Column+1, len(line))])
	return strings.HasPrefix(text, "!") && !strings.HasPrefix(text, "!!")
}

func (d *decoder) origin(n *yaml.Node) string {
	if n.Line == 0 {
		return d.source
	}
	return fmt.Sprintf("%s:%d", d.source, n.Line)
}

func (d *decoder) errorf(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s: %w", d.origin(n), fmt.Errorf(format, args...))
}

func isNull(n *yaml.Node) bool { return n.IsZero() || n.ShortTag() == "!!null" }

// refuseCutText catches "task: Fix bug #12 in total()", of which YAML keeps two words,
// in every value under that key.
func (d *decoder) refuseCutText(n *yaml.Node, key string) error {
	for i, child := range n.Content {
		text := n.Kind == yaml.MappingNode && i%2 == 1 && strings.EqualFold(n.Content[i-1].Value, key) && child.Kind == yaml.ScalarNode && child.Style == 0
		if rest := strings.TrimLeft(child.LineComment, "#"); text && rest != "" && rest[0] != ' ' {
			return d.errorf(child, `YAML drops the text from "%s" on as a comment; put quotes around the %s`, printable(task.Clip(child.LineComment, 20)), key)
		}
		if err := d.refuseCutText(child, key); err != nil {
			return err
		}
	}
	return nil
}

// refuseCutNames catches the known failure "adds #2", of which YAML keeps another test's name.
func (d *decoder) refuseCutNames(root *yaml.Node) error {
	for i := 1; i < len(root.Content); i += 2 {
		if !strings.EqualFold(root.Content[i-1].Value, "known_failures") {
			continue
		}
		for _, name := range append([]*yaml.Node{root.Content[i]}, root.Content[i].Content...) {
			if _, err := strconv.ParseUint(strings.TrimPrefix(name.LineComment, "#"), 10, 64); err == nil && name.Kind == yaml.ScalarNode && name.Style == 0 {
				return d.errorf(name, `YAML drops "%s" as a comment; put quotes around the test's name, or a space after the #`, name.LineComment)
			}
		}
	}
	return nil
}

// maxNumber is the largest whole number that survives JSON.
const maxNumber = 1 << 53

// parseScalar reads text by the type of v and not by YAML's guess, so that
// `model: 4.10` and `run: true` stay as they were written.
func parseScalar(text string, v reflect.Value) error {
	if duration, ok := v.Addr().Interface().(*task.Duration); ok {
		if err := duration.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil || *duration > 0 {
			return err
		}
		return errors.New("the duration must be more than zero; write it like 90s, 5m or 1h30m")
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	switch shown := task.OneLine(text); {
	case err != nil || math.IsNaN(number):
		return fmt.Errorf("%q is not a number; write digits with no unit or commas, like 10 or 2.5", shown)
	case number < 0:
		return fmt.Errorf("%q is negative; give a positive number", shown)
	case number > maxNumber:
		return fmt.Errorf("%q is too large; give at most %d", shown, int64(maxNumber))
	case v.CanFloat():
		v.SetFloat(number)
	case number != math.Trunc(number):
		return fmt.Errorf("%q is not a whole number; leave out the fraction", shown)
	default:
		v.SetInt(int64(number))
	}
	return nil
}

// spellKey returns a key of a mapping of type t as Belay spells it. A name that
// the user chose keeps its letter case.
func spellKey(name string, known map[string]reflect.Type, t reflect.Type) string {
	if lower := strings.ToLower(name); known[lower] != nil {
		return lower
	}
	if t.Kind() == reflect.Map {
		return spellValue(name, t.Key())
	}
	return name
}

// spellValue folds the letter case of Belay's own words, and of nothing else.
func spellValue(text string, t reflect.Type) string {
	switch lower := strings.ToLower(text); {
	case t == reflect.TypeFor[agent.Kind](), t == reflect.TypeFor[task.Duration](), t == reflect.TypeFor[task.PipelineName](),
		t == reflect.TypeFor[sandbox.Mode](), t == reflect.TypeFor[sandbox.Network](), t == reflect.TypeFor[agent.API](), t == reflect.TypeFor[agent.Effort](),
		t == reflect.TypeFor[task.AgentName]() && lower == string(task.DefaultAgent):
		return lower
	default:
		return text
	}
}

// expand writes out the short form of a value of type t: a check given as its
// command, a list given as its only item, and notify given as one string.
func expand(n *yaml.Node, t reflect.Type, key string) *yaml.Node {
	if n.Kind != yaml.ScalarNode || key == "reviewers" || key == "forges" {
		return n
	}
	of := func(kind yaml.Kind, words ...string) *yaml.Node {
		long := &yaml.Node{Kind: kind, Line: n.Line}
		for _, word := range words {
			long.Content = append(long.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word, Line: n.Line, Column: n.Column})
		}
		return long
	}
	switch {
	case t == reflect.TypeFor[notify.Target]() && n.Value == "":
		return of(yaml.MappingNode)
	case t.Kind() == reflect.Slice && n.Value == "":
		return of(yaml.SequenceNode)
	case t == reflect.TypeFor[sandbox.Settings]():
		return of(yaml.MappingNode, "mode", n.Value)
	case t == reflect.TypeFor[task.Check]():
		return of(yaml.MappingNode, "name", task.OneLine(n.Value), "run", n.Value)
	case t == reflect.TypeFor[notify.Target]() && isWebURL(n.Value):
		return of(yaml.MappingNode, "webhook", n.Value)
	case t == reflect.TypeFor[notify.Target]():
		return of(yaml.MappingNode, "command", n.Value)
	case key == "notify.command":
		return of(yaml.SequenceNode, proc.Shell(n.Value)...)
	case key == "checks", t.Kind() == reflect.Slice && !strings.ContainsAny(n.Value, ", \t\n"):
		// With a comma or a space, one string may be meant as several items.
		return of(yaml.SequenceNode, n.Value)
	default:
		return n
	}
}

// suggest names the key that was probably meant: one of its would-be siblings,
// or the same key at another depth, which is what a slip of indentation leaves.
func suggest(key string, siblings map[string]reflect.Type) string {
	key = strings.ToLower(key)
	best := nearest(key, sortedKeys(siblings))
	advice := fmt.Sprintf("the nearest known key is %q", best)
	if _, ok := keysOf(reflect.TypeFor[Config]())[key]; ok {
		return fmt.Sprintf("%s, and %q belongs at the top level", advice, key)
	}
	if _, inSandbox := siblings["allow"]; inSandbox && key == "hosts" {
		return `list hosts under "allow"`
	}
	if _, ok := keysOf(reflect.TypeFor[sandbox.Settings]())[key]; ok && siblings["sandbox"] != nil {
		return `indent it under "sandbox:"`
	}
	for _, section := range sections {
		if _, ok := settingTypes()[section+"."+key]; ok {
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

func list[T ~string](words []T) string { return task.Join(words, ", ") }

// example shows how a mapping of type t is written, in place of n.
func example(t reflect.Type, n *yaml.Node) string {
	switch t {
	case reflect.TypeFor[Config]():
		// Both config.yaml and belay.yaml may set it.
		return "{checks: [make test]}"
	case reflect.TypeFor[agent.Definition]():
		return fmt.Sprintf("{kind: %s}", nearest(agent.Kind(n.Value), kinds.Names()))
	case reflect.TypeOf(Config{}.Agents):
		return "{default: {kind: claude}}"
	case reflect.TypeFor[task.RoleAgents]():
		return "{reviewer: NAME}"
	case reflect.TypeFor[Forge]():
		return "{url: URL, kind: gitea, token_env: NAME}"
	case reflect.TypeFor[task.ExtraReviewer]():
		return "{name: money, instructions: Amounts are whole cents.}"
	default:
		return fmt.Sprintf("{%s: …}", keyOf(t.Field(0)))
	}
}
