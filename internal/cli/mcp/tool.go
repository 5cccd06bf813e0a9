package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// tool is a definition with its handler.
type tool struct {
	*sdk.Tool
	call func(context.Context, json.RawMessage) (object, error)
}

// newTool takes the schema from the type of the handler's arguments.
func newTool[Args any](name string, hints sdk.ToolAnnotations, description string, handle func(context.Context, Args) (object, error)) tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // the types are this package's
	}
	for _, property := range schema.Properties {
		if n := len(property.Types); n > 0 { // Not every provider takes a union with null.
			property.Type, property.Types = property.Types[n-1], nil
		}
	}
	definition := &sdk.Tool{Name: name, Title: hints.Title, Description: description, InputSchema: schema, Annotations: &hints}
	return tool{definition, func(ctx context.Context, raw json.RawMessage) (object, error) {
		var args Args
		if err := decode(raw, schema, &args); err != nil {
			return nil, fmt.Errorf("%s did nothing: %w", name, err)
		}
		return handle(ctx, args)
	}}
}

// withClient makes a handler of one that reaches tasks.
func withClient[Args any](s *Server, handle func(context.Context, *starter.Client, Args) (object, error)) func(context.Context, Args) (object, error) {
	return func(ctx context.Context, args Args) (document object, err error) {
		err = s.WithClient(func(client *starter.Client) (err error) {
			document, err = handle(ctx, client, args)
			return err
		})
		return document, err
	}
}

// personsArguments are the commands' arguments that no tool has, each with what it would do.
var personsArguments = map[string]string{
	"check": "choose the checks", "no_checks": "do without checks", "into": "have work landed", "pr": "have work pushed",
}

// decode refuses an argument that it does not know, since the caller would think that it had effect.
func decode(raw json.RawMessage, schema *jsonschema.Schema, args any) error {
	var given map[string]any
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	if json.Unmarshal(raw, &given) != nil {
		return errors.New("the arguments must be a JSON object, with no number out of range")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if does, ok := personsArguments[name]; ok {
			return fmt.Errorf("%s is refused, since only a person may %s; leave it out, or ask the user to run the command", name, does)
		}
		if schema.Properties[name] == nil {
			return fmt.Errorf("it has no argument %q; it takes %s", task.OneLine(name), strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
		if number, ok := given[name].(float64); ok && number < 0 {
			return fmt.Errorf("%s cannot be below zero", name)
		}
	}
	for _, name := range schema.Required {
		if text, isText := given[name].(string); given[name] == nil || isText && strings.TrimSpace(text) == "" {
			return fmt.Errorf("%s is missing or empty", name)
		}
	}
	// Only what was checked is decoded: of a repeated name, raw has an earlier value too.
	err := json.Unmarshal([]byte(encode(given)), args)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		if property := schema.Properties[name]; property != nil {
			return fmt.Errorf("%s must be of the type %s", name, property.Type)
		}
	}
	return err
}
