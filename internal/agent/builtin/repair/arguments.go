package repair

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/belay/belay/internal/sys/lazy"
)

// otherNames are what other agents call the same tool or argument, in the form that fold gives. A name whose
// meaning differs between them is not here: timeout is in seconds for some, and in milliseconds for others.
var otherNames = map[string][]string{
	"bash":  {"shell", "runshellcommand", "executebash"},
	"read":  {"readfile"},
	"write": {"writefile"},
	"edit":  {"editfile", "strreplace"},

	"path":       {"filepath", "file", "filename", "absolutepath", "dirpath", "directory"},
	"command":    {"cmd"},
	"content":    {"contents", "filetext", "text"},
	"old_string": {"oldstr", "oldtext", "old"},
	"new_string": {"newstr", "newtext", "new"},
	"pattern":    {"regex", "query"},
	"offset":     {"startline"},
	"question":   {"query", "prompt"},
}

// remarks are arguments in which a model only explains itself.
var remarks = []string{"description", "explanation", "justification", "reason", "reasoning", "thought", "why"}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// meant finds the known name for which name stands.
func meant(name string, known []string) (string, bool) {
	folded := fold(name)
	for _, matches := range []func(string) bool{
		func(k string) bool { return fold(k) == folded },
		func(k string) bool { return slices.Contains(otherNames[k], folded) },
	} {
		if i := slices.IndexFunc(known, matches); i >= 0 {
			return known[i], true
		}
	}
	return name, false
}

var namespace = lazy.Compile(`(?i)^(?:functions?|tools?|default_api)[.:]|:\d+$`)

// Name returns the tool for which name stands, or else name.
func Name(name string, tools []string) string {
	if tool, ok := meant(namespace.ReplaceAllString(strings.TrimSpace(name), ""), tools); ok {
		return tool
	}
	return name
}

// Arguments gives the arguments of a call the names and types of the tool's schema. Those that have them
// come back byte for byte. Whether one is missing, and what a value says, is for the tool to judge.
func Arguments(tool, input string, schema json.RawMessage) (string, error) {
	value, err := wholeJSON(cmp.Or(strings.TrimSpace(input), "{}"))
	given, ok := members(value)
	if err == nil && !ok {
		err = errors.New("it is a list")
	}
	if err != nil {
		return "", fmt.Errorf("the arguments are not a valid JSON object, as %w: %s", reason(err), excerpt(input))
	}
	s := readSchema(schema)
	if inner, wrapped := envelope(given); wrapped && (inner.Name == "" || Name(inner.Name, []string{tool}) == tool) && s.Properties[given[0].name] == nil {
		if value, err = wholeJSON(inner.Input); err != nil {
			return "", fmt.Errorf("the arguments are not a valid JSON object, as %w: %s", reason(err), excerpt(inner.Input))
		}
	}
	if tool == "submit" {
		allowRemarks(value, s)
	}
	value, err = fit(value, s, "")
	return string(value), err
}

// allowRemarks lets a result have further words and numbers, which act on nothing. An unknown
// list or object is still refused, since it may hold the findings under another name.
func allowRemarks(result json.RawMessage, s *jsonschema.Schema) {
	given, _ := members(result)
	names := properties(s)
	for _, m := range given {
		if _, known := meant(m.name, names); !known && s.Properties != nil && !startsWith(string(m.value), "{[") {
			s.Properties[m.name] = &jsonschema.Schema{}
		}
		// A verdict stands without its answers to flags, so those that do not fit are left to its parser.
		if m.name == "answers" && s.Properties["verdict"] != nil {
			if _, err := fit(m.value, cmp.Or(s.Properties[m.name], &jsonschema.Schema{}), ""); err != nil || s.Properties[m.name] == nil {
				s.Properties[m.name] = &jsonschema.Schema{}
			}
		}
	}
}

// reason words a decoder's error as a clause.
func reason(err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it has an %w", err)
	}
	return err
}

func readSchema(schema json.RawMessage) *jsonschema.Schema {
	var s jsonschema.Schema
	_ = json.Unmarshal(schema, &s) // it is Belay's own
	s.Type = "object"
	return &s
}

func typeOf(s *jsonschema.Schema) string {
	for _, t := range s.Types {
		if t != "null" {
			return t
		}
	}
	return s.Type
}

var wholeNumber = lazy.Compile(`^(-?(?:0|[1-9]\d*))(?:\.0+)?$`)

// fit converts a value to the schema's type. The schema's depth bounds the recursion.
func fit(value json.RawMessage, s *jsonschema.Schema, path string) (json.RawMessage, error) {
	text, isString := asString(value)
	if !isString {
		text = string(value)
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch want := typeOf(s); {
	case want == "", want == "string" && isString:
		return value, nil
	case word == "null", word == "":
		return json.RawMessage("null"), nil
	case want == "boolean" && (word == "true" || word == "false"):
		return json.RawMessage(word), nil
	case want == "integer" && wholeNumber.MatchString(word):
		return json.RawMessage(wholeNumber.ReplaceAllString(word, "$1")), nil
	case want == "number" && strings.Trim(word, "0123456789+-.e") == "" && json.Valid([]byte(word)):
		return json.RawMessage(word), nil
	case want == "array" && isString && !startsWith(text, "{[") && word != "none" && s.Items != nil && typeOf(s.Items) == "string":
		return slices.Concat([]byte("["), value, []byte("]")), nil
	case want == "array", want == "object":
		inner, err := wholeJSON(text)
		if err == nil && want == "array" {
			return fitList(inner, cmp.Or(s.Items, &jsonschema.Schema{}), path)
		}
		if err == nil && startsWith(string(inner), "{") {
			return fitObject(inner, s, path)
		}
	}
	return nil, fmt.Errorf("%q has the wrong type: it must be %s, and is %s", cmp.Or(path, "arguments"), shape(s), excerpt(string(value)))
}

// fitList takes a lone object for a list of one.
func fitList(value json.RawMessage, item *jsonschema.Schema, path string) (json.RawMessage, error) {
	var items []json.RawMessage
	changed := json.Unmarshal(value, &items) != nil
	if changed {
		items = []json.RawMessage{value}
	}
	fitted := make([][]byte, len(items))
	for i := range items {
		var err error
		if fitted[i], err = fit(items[i], item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return nil, err
		}
		changed = changed || !bytes.Equal(fitted[i], items[i])
	}
	if !changed {
		return value, nil
	}
	return slices.Concat([]byte("["), bytes.Join(fitted, []byte(",")), []byte("]")), nil
}

var emptyValue = lazy.Compile(`^(?:null|""|\[\s*\]|\{\s*\})$`)

// fitObject refuses an unknown member unless it says nothing, since to ignore "append" or "cwd" would change the call.
func fitObject(value json.RawMessage, s *jsonschema.Schema, path string) (json.RawMessage, error) {
	if s.Properties == nil {
		return value, nil
	}
	given, _ := members(value)
	names, seen, changed := properties(s), map[string]json.RawMessage{}, false
	for i, m := range given {
		name, known := meant(m.name, names)
		at := strings.TrimPrefix(path+"."+name, ".")
		if !known && (emptyValue.MatchString(string(m.value)) || slices.Contains(remarks, fold(name))) {
			continue
		}
		if !known {
			return nil, fmt.Errorf("there is no argument %q", excerpt(at))
		}
		fitted, err := fit(m.value, s.Properties[name], at)
		if err != nil {
			return nil, err
		}
		if earlier, twice := seen[name]; twice && !bytes.Equal(earlier, fitted) {
			return nil, fmt.Errorf("%q is given twice, with different values", at)
		}
		changed = changed || name != m.name || !bytes.Equal(fitted, m.value)
		seen[name], given[i] = fitted, member{name, fitted}
	}
	if !changed {
		return value, nil
	}
	return given.encode(), nil
}

// properties has the required ones first.
func properties(s *jsonschema.Schema) []string {
	names := slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool { return s.Properties[name] == nil })
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Shape shows what a schema takes, in one line. A question mark follows what is optional.
func Shape(schema json.RawMessage) string { return shape(readSchema(schema)) }

func shape(s *jsonschema.Schema) string {
	var parts []string
	switch {
	case len(s.Enum) > 0:
		for _, word := range s.Enum {
			if word != nil {
				parts = append(parts, fmt.Sprintf("%q", word))
			}
		}
		return strings.Join(parts, " or ")
	case s.Items != nil:
		return "[" + shape(s.Items) + "]"
	case s.Properties == nil:
		return typeOf(s)
	}
	for _, name := range properties(s) {
		optional := "?"
		if slices.Contains(s.Required, name) {
			optional = ""
		}
		parts = append(parts, fmt.Sprintf("%q%s: %s", name, optional, shape(s.Properties[name])))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
