package codex

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// strict rewrites a schema for OpenAI's strict mode, in which every object is
// closed and requires all its fields. One that was optional may be null.
func strict(raw json.RawMessage) (json.RawMessage, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, fmt.Errorf("the result's schema is unreadable: %w", err)
	}
	tighten(&schema)
	return json.Marshal(&schema)
}

func tighten(s *jsonschema.Schema) {
	if s.Items != nil {
		tighten(s.Items)
	}
	if s.Properties == nil {
		return
	}
	s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // written as false
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		tighten(s.Properties[name])
		if !slices.Contains(s.Required, name) {
			allowNull(s.Properties[name])
			s.Required = append(s.Required, name)
		}
	}
	s.PropertyOrder = s.Required
}

func allowNull(field *jsonschema.Schema) {
	if field.Type != "" {
		field.Types, field.Type = []string{field.Type}, ""
	}
	if field.Types != nil && !slices.Contains(field.Types, "null") {
		field.Types = append(field.Types, "null")
	}
	if field.Enum != nil && !slices.Contains(field.Enum, nil) {
		field.Enum = append(field.Enum, nil)
	}
}
