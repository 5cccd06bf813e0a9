package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/notify"
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/task"
)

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

// expand writes out the short form of a value of type t: a check given as its
// command, a list given as its only item, and notify given as one string.
func expand(n *yaml.Node, t reflect.Type, key string) *yaml.Node {
	if n.Kind != yaml.ScalarNode {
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

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
