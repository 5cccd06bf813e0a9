package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// responsesAPI is OpenAI's Responses API, for clients that send the whole
// conversation each time. Like a local server, it asks for no key.
type responsesAPI struct{}

func (s *Server) routeResponses(mux *http.ServeMux) {
	mux.Handle("POST /v1/responses", s.handler(responsesAPI{}))
}

type responsesRequest struct {
	Model        string          `json:"model"`
	Stream       bool            `json:"stream"`
	Instructions string          `json:"instructions"`
	Tools        []responsesTool `json:"tools"`
	Input        []responsesItem `json:"input"`
	Text         struct {
		Format struct {
			Type   string          `json:"type"`
			Name   string          `json:"name"`
			Strict bool            `json:"strict"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format"`
	} `json:"text"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
	// Tools are the members of a namespace.
	Tools []responsesTool `json:"tools"`
}

type responsesItem struct {
	Type      string          `json:"type"`
	Role      string          `json:"role"`
	Content   content         `json:"content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"`
	Input     string          `json:"input"`
	Output    content         `json:"output"`
	Tools     []responsesTool `json:"tools"`
}

func (responsesAPI) parse(_ http.Header, body []byte) (request, error) {
	var c responsesRequest
	if err := json.Unmarshal(body, &c); err != nil {
		return request{}, fmt.Errorf("the body is not a Responses request: %w", err)
	}
	if f := c.Text.Format; f.Type == "json_schema" {
		if err := checkTool(f.Name, f.Schema, strictness{closed: f.Strict, allRequired: f.Strict}); err != nil {
			return request{}, fmt.Errorf("text.format: %w", err)
		}
	}
	r := request{model: c.Model, stream: c.Stream}
	if err := r.addResponsesTools(c.Tools); err != nil {
		return request{}, err
	}
	r.parts = append(r.parts, part{kind: systemText, text: c.Instructions})
	for i, item := range c.Input {
		if err := r.addResponsesItem(item); err != nil {
			return request{}, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return r, nil
}

func (r *request) addResponsesTools(tools []responsesTool) error {
	for _, t := range tools {
		switch t.Type {
		case "namespace":
			if err := r.addResponsesTools(t.Tools); err != nil {
				return err
			}
			continue
		case "function":
			if err := checkTool(t.Name, t.Parameters, strictness{closed: t.Strict, allRequired: t.Strict}); err != nil {
				return err
			}
		case "custom":
			r.freeform = append(r.freeform, t.Name)
		default:
			t.Name = t.Type // one of the provider's own, such as web_search
		}
		r.parts = append(r.parts, part{kind: toolDefinition, id: t.Name, text: t.Description + string(t.Parameters)})
	}
	return nil
}

func (r *request) addResponsesItem(item responsesItem) error {
	p := part{id: item.CallID, breakpoint: true} // this API caches unasked
	switch item.Type {
	case "additional_tools":
		return r.addResponsesTools(item.Tools)
	case "message", "":
		kinds := map[string]partKind{"system": systemText, "developer": systemText, "user": userText, "assistant": assistantText}
		kind, ok := kinds[item.Role]
		if !ok {
			return fmt.Errorf("unexpected role %q", item.Role)
		}
		if p.kind, p.text = kind, item.Content.text(); blank(p.text) {
			return errors.New("content must not be empty")
		}
	case "function_call", "custom_tool_call":
		if !identifier.MatchString(item.Name) {
			return fmt.Errorf("the name of a tool call must match %s", identifier)
		}
		p.kind, p.text = toolCall, item.Name+item.Arguments+item.Input
	case "function_call_output", "custom_tool_call_output":
		p.kind, p.text = toolResult, item.Output.text()
	default:
		return fmt.Errorf("unexpected item type %q", item.Type)
	}
	// One reply comes back as a row of items.
	fromModel := func(p part) bool { return p.kind == assistantText || p.kind == toolCall }
	if fromModel(p) && !fromModel(r.parts[len(r.parts)-1]) {
		r.turns++
	}
	r.parts = append(r.parts, p)
	return nil
}
