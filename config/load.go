package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/textfile"
	"github.com/belay/belay/internal/task"
)

// ReadRules returns the set-up, checks and protected paths of a belay.yaml that is in
// a commit, under env's variables. Errors call the file by name.
func ReadRules(env proc.Env, name string, content []byte) (task.Rules, error) {
	repo, errRepo := decodeRepoFile(name, content)
	variables, errVariables := readVariables(env)
	if err := cmp.Or(errRepo, errVariables); err != nil {
		return task.Rules{}, err
	}
	all := merge(repo, variables)
	if err := cmp.Or(all.validateChecks(), all.validateKnownFailures(), all.validateGlobs("protect", all.Protect)); err != nil {
		return task.Rules{}, err
	}
	return all.tidied().Rules(), nil
}

// ReadReviewers returns the reviewers of a belay.yaml that is in a commit. They may
// name the agents that c defines.
func (c Config) ReadReviewers(name string, content []byte) ([]task.ExtraReviewer, error) {
	repo, err := decodeRepoFile(name, content)
	if err != nil {
		return nil, err
	}
	user := layer{"agents": {value: c.Agents}}
	all := merge(repo, user)
	err = cmp.Or(userSettings{merge(user), c.Home.File()}.permitAgents(repo), all.validateReviewers())
	return all.tidied().Reviewers, err
}

func decodeRepoFile(name string, content []byte) (layer, error) {
	text, err := textfile.Read(bytes.NewReader(content), maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return decodeSettings(name, text)
}

const maxFileSize = 1 << 20

// readFile reads a settings file. A missing or empty one sets nothing.
func readFile(path string) (layer, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return layer{}, refuseMisnamed(path)
	}
	if err := cmp.Or(err, refusePasteMarks(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return decodeSettings(path, text)
}

func decodeSettings(source, text string) (layer, error) {
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	d := newDecoder(source, text, maxNodes)
	return d.found, cmp.Or(d.decode(root, reflect.ValueOf(&Config{}).Elem(), ""), d.refuseCutText(root, "instructions"), d.refuseCutNames(root))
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
func refusePasteMarks(text string) error {
	for i, line := range strings.Split(text, "\n") {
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
	for key := range settingTypes() {
		keys[variableFor(key)] = key
	}
	delete(keys, variableFor("agents"))
	delete(keys, variableFor("forges"))

	found := layer{}
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		text := strings.TrimSpace(env.Get(name))
		key, known := keys[name]
		switch {
		case text == "", !strings.HasPrefix(name, variableFor("")):
		case key == "reviewers":
			return nil, fmt.Errorf("%s: reviewers are listed only in %s or config.yaml; unset the variable", name, RepoFile)
		case known:
			d := decoder{source: name, found: found, nodesLeft: maxNodes}
			node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
			if err := d.decode(node, reflect.New(settingTypes()[key]).Elem(), key); err != nil {
				return nil, err
			}
		case inSection(name, "agents"):
			return nil, fmt.Errorf("%s: agents are defined only in the user's config.yaml; unset the variable", printable(name))
		case inSection(name, "forges"):
			return nil, fmt.Errorf("%s: forges are listed only in the user's config.yaml; unset the variable", printable(name))
		case partOf(name) != "":
			return nil, fmt.Errorf("%s would be ignored; set %s, or write the longer form in config.yaml", name, variableFor(partOf(name)))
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

// partOf returns the setting of which a variable such as BELAY_SANDBOX_NETWORK
// names a part, though that setting is only ever replaced whole.
func partOf(variable string) string {
	for key, t := range settingTypes() {
		for part := range keysOf(t) {
			if variable == variableFor(join(key, part)) {
				return key
			}
		}
	}
	return ""
}
