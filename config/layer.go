package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/textfile"
)

const maxFileSize = 1 << 20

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

// readFile reads a settings file. A missing or empty one sets nothing.
func readFile(path string) (layer, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return layer{}, refuseMisnamed(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := refusePasteMarks(strings.Split(text, "\n")); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d := newDecoder(path, text, maxNodes)
	return d.found, d.decode(root, reflect.ValueOf(&settings{}).Elem(), "")
}

func readText(path string) (string, error) {
	// Opening a named pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("not a regular file; replace it with a YAML file or remove it")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return textfile.Read(f, maxFileSize)
}

func refuseMisnamed(path string) error {
	other := strings.TrimSuffix(path, ".yaml") + ".yml"
	if _, err := os.Stat(other); err == nil {
		return fmt.Errorf("%s would be ignored; rename it to %s", other, path)
	}
	return nil
}

// refusePasteMarks names what text copied from a web page brings along. YAML
// would blame something else, or hand a no-break space on to the shell.
func refusePasteMarks(lines []string) error {
	for i, line := range lines {
		switch code, _, _ := strings.Cut(line, "#"); {
		case strings.HasPrefix(code, "```"):
			return fmt.Errorf("line %d is a Markdown fence; remove it", i+1)
		case strings.ContainsRune(code, '\u00a0'):
			return fmt.Errorf("line %d has a no-break space; retype its spaces", i+1)
		}
	}
	return nil
}

// parse returns the one document of text that has any content.
func parse(text string) (*yaml.Node, error) {
	root := &yaml.Node{}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf(`%w; indent with spaces, and put quotes around a value that starts with * or contains ": "`, err)
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, fmt.Errorf(`line %d starts a second YAML document; remove the "---" and keep all settings in one`, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// readVariables reads the variables that are named after a setting. An empty
// one is the same as none.
func readVariables(env proc.Env) (layer, error) {
	keys := map[string]string{}
	for key := range settingTypes {
		keys[variableFor(key)] = key
	}
	delete(keys, variableFor("agents"))

	found := layer{}
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		text := strings.TrimSpace(env.Get(name))
		key, known := keys[name]
		switch {
		case text == "":
		case known:
			d := decoder{source: name, found: found, room: maxNodes}
			node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
			if err := d.decode(node, reflect.New(settingTypes[key]).Elem(), key); err != nil {
				return nil, err
			}
		case inSection(name, "agents"):
			return nil, fmt.Errorf("%s: agents are defined only in the user's config.yaml; unset the variable", printable(name))
		case inSection(name, sections...):
			return nil, fmt.Errorf("unknown variable %q; the nearest known one is %s", name, nearest(name, sortedKeys(keys)))
		}
	}
	return found, nil
}

func variableFor(key string) string {
	return "BELAY_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// inSection tells a misspelt setting from the BELAY_* variables that are not
// settings at all, such as BELAY_HOME and BELAY_ROLE.
func inSection(variable string, sections ...string) bool {
	return slices.ContainsFunc(sections, func(section string) bool {
		return strings.HasPrefix(variable+"_", variableFor(section)+"_")
	})
}
