package config_test

import (
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/config"
)

const reference = "../docs/configuration.md"

var codeSpan = regexp.MustCompile("`([^`]+)`")

func spans(text string) (words []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(text, -1) {
		words = append(words, match[1])
	}
	return words
}

// column reads the reference's tables whose first heading is first, and maps each name in
// their first column to its cell under other. A heading "key under `x`" puts x before it.
func column(t *testing.T, first, other string) map[string]string {
	cells := func(row string) []string { return strings.Split(strings.ReplaceAll(row, "| ", "|"), "|")[1:] }
	found := map[string]string{}
	for block := range strings.SplitSeq(read(t, reference), "\n\n") {
		if !strings.HasPrefix(block, "| "+first+" ") {
			continue
		}
		rows := strings.Split(strings.TrimSpace(block), "\n")
		headings := cells(rows[0])
		for _, row := range rows[2:] {
			for _, name := range spans(cells(row)[0]) {
				name = strings.Join(append(spans(headings[0]), name), ".")
				found[name] = ""
				if i := slices.Index(headings, other+" "); i >= 0 {
					found[name] = strings.TrimSpace(cells(row)[i])
				}
			}
		}
	}
	return found
}

func TestTheReferenceHasEveryKeyAndDefault(t *testing.T) {
	documented, want := column(t, "key", "default"), map[string]string{}
	for key, s := range kindOf(t, config.UserSchema).keys() {
		_, listed := documented[key]
		switch isValue := s.Properties == nil && s.PropertyNames == nil; {
		case strings.HasPrefix(key, "roles."):
			want[key] = "" // The page has the order in which a role's agent is chosen.
		case isValue && !strings.HasSuffix(key, "[]"), listed:
			want[key] = strings.Trim(string(s.Default), `"`)
		}
	}
	wantEqual(t, want, documented)

	for _, kind := range kindOf(t, config.UserSchema).keys()["agents.NAME.kind"].Enum {
		if !slices.Contains(spans(column(t, "key", "meaning")["agents.NAME.kind"]), kind.(string)) {
			t.Errorf("the kind %s is missing", kind)
		}
	}
}

func TestTheReferenceSaysWhatARepositoryMaySet(t *testing.T) {
	allowed := slices.Sorted(maps.Keys(kindOf(t, config.RepoSchema).resolved.Schema().Properties))
	listed, _, _ := strings.Cut(column(t, "source", "may set")[config.RepoFile], ";")
	wantEqual(t, allowed, slices.Sorted(slices.Values(spans(listed))))
}

func variableFor(key string) string {
	return "BELAY_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// settingVariables tries the variable of every key, and returns those that have an effect.
func settingVariables(t *testing.T) (names []string) {
	home := "BELAY_HOME=" + t.TempDir()
	plain, _ := config.Load([]string{home}, "")
	for key := range kindOf(t, config.UserSchema).keys() {
		name := variableFor(key)
		if slices.ContainsFunc([]string{"7", "7m", "none", "claude", "quick"}, func(value string) bool {
			c, err := config.Load([]string{home, name + "=" + value}, "")
			return err == nil && !reflect.DeepEqual(c, plain)
		}) {
			names = append(names, name)
		}
	}
	return names
}

// namedVariables are those that the product's own code spells out.
func namedVariables(t *testing.T) (names []string) {
	literal := regexp.MustCompile(`"(BELAY_[A-Z_]*[A-Z])["=]`)
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.IsDir() && slices.Contains([]string{".git", ".ci", "tests", "testdata", "agenttest", "giteatest"}, entry.Name()) {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range literal.FindAllStringSubmatch(read(t, path), -1) {
				names = append(names, match[1])
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestTheReferenceHasEveryVariable(t *testing.T) {
	want := slices.Compact(slices.Sorted(slices.Values(append(settingVariables(t), namedVariables(t)...))))
	keys := column(t, "key", "")
	var documented []string
	for name := range column(t, "variable", "") {
		// BELAY_LIMITS_* stands for the variable of each key under limits.
		prefix, isFamily := strings.CutSuffix(name, "*")
		if !isFamily {
			documented = append(documented, name)
		}
		for key := range keys {
			if variable := variableFor(key); isFamily && strings.HasPrefix(variable, prefix) {
				documented = append(documented, variable)
			}
		}
	}
	wantEqual(t, want, slices.Sorted(slices.Values(documented)))
	for _, name := range regexp.MustCompile(`BELAY_[A-Z_]*[A-Z]\b`).FindAllString(read(t, reference), -1) {
		if !slices.Contains(want, name) {
			t.Errorf("%s names %s, which does not exist", reference, name)
		}
	}
}

func TestEveryYAMLExampleIsValid(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	fence, list := regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```"), regexp.MustCompile(`(?m)^(tasks:|- )`)
	seen := map[config.SchemaName]bool{}
	for _, page := range append(pages, "../README.md") {
		for _, match := range fence.FindAllStringSubmatch(read(t, page), -1) {
			name := config.UserSchema
			if strings.HasPrefix(match[1], "# "+config.RepoFile) {
				name = config.RepoSchema
			} else if list.MatchString(match[1]) {
				name = config.TaskListSchema
			}
			seen[name] = true
			t.Run(filepath.Base(page), func(t *testing.T) { kindOf(t, name).bothAccept(match[1]) })
		}
	}
	wantEqual(t, len(config.SchemaNames()), len(seen))
}
