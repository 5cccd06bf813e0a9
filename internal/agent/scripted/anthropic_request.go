package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

const maxBreakpoints = 4

// messagesAPI is Anthropic's Messages API.
type messagesAPI struct{}

type messagesRequest struct {
	Model        string    `json:"model"`
	MaxTokens    int       `json:"max_tokens"`
	Stream       bool      `json:"stream"`
	CacheControl *struct{} `json:"cache_control"`
	System       content   `json:"system"`
	Tools        []struct {
		Type         string          `json:"type"`
		Name         string          `json:"name"`
		Description  string          `json:"description"`
		InputSchema  json.RawMessage `json:"input_schema"`
		Strict       bool            `json:"strict"`
		CacheControl *struct{}       `json:"cache_control"`
	} `json:"tools"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
}

func (messagesAPI) parse(header http.Header, body []byte) (request, error) {
	var m messagesRequest
	switch err := json.Unmarshal(body, &m); {
	case err != nil:
		return request{}, fmt.Errorf("the body is not a Messages request: %w", err)
	case header.Get("X-Api-Key") == "" && header.Get("Authorization") == "":
		return request{}, errors.New("the x-api-key header is required")
	case header.Get("Anthropic-Version") == "":
		return request{}, errors.New("the anthropic-version header is required")
	case m.MaxTokens < 1:
		return request{}, errors.New("max_tokens: field required")
	}
	r := request{model: m.Model, stream: m.Stream}
	for _, add := range []func(*request) error{m.addTools, m.addMessages, m.countBreakpoints} {
		if err := add(&r); err != nil {
			return request{}, err
		}
	}
	return r, nil
}

func (m messagesRequest) addTools(r *request) error {
	for _, t := range m.Tools {
		// The provider's own tools have a type in place of a schema.
		if t.Type == "" || t.Type == "custom" {
			if err := checkTool(t.Name, t.InputSchema, strictness{closed: t.Strict}); err != nil {
				return err
			}
		}
		r.parts = append(r.parts, part{toolDefinition, t.Name, t.Description + string(t.InputSchema), t.CacheControl != nil})
	}
	return nil
}

func (m messagesRequest) addMessages(r *request) error {
	if err := r.addBlocks(systemText, m.System); err != nil {
		return fmt.Errorf("system: %w", err)
	}
	speakers := map[string]partKind{"system": systemText, "user": userText, "assistant": assistantText}
	for i, message := range m.Messages {
		speaker, ok := speakers[message.Role]
		switch {
		case !ok:
			return fmt.Errorf("messages.%d: unexpected role %q", i, message.Role)
		case len(message.Content) == 0 && speaker != systemText:
			return fmt.Errorf("messages.%d: content must not be empty", i)
		case speaker == assistantText:
			r.turns++
		}
		if err := r.addBlocks(speaker, message.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

func (r *request) addBlocks(speaker partKind, blocks content) error {
	for _, b := range blocks {
		if err := b.check(speaker); err != nil {
			return err
		}
		p := part{kind: speaker, text: b.Text, breakpoint: b.CacheControl != nil}
		switch b.Type {
		case "tool_use":
			p.kind, p.id, p.text = toolCall, b.ID, b.Name+string(b.Input)
		case "tool_result":
			p.kind, p.id, p.text = toolResult, b.ToolUseID, b.Content.text()
		}
		r.parts = append(r.parts, p)
	}
	return nil
}

func (b block) check(speaker partKind) error {
	use, result := b.Type == "tool_use", b.Type == "tool_result"
	switch {
	case b.Type == "text" && blank(b.Text):
		return errors.New("a text block must not be empty")
	case use && speaker != assistantText, result && speaker != userText:
		return fmt.Errorf("this role may not send a %s block", b.Type)
	case use && !isObject(b.Input):
		return errors.New("tool_use.input must be an object")
	case use && (!identifier.MatchString(b.ID) || b.Name == ""):
		return fmt.Errorf("tool_use needs a name, and an id that matches %s", identifier)
	case result && b.IsError && len(b.Content) == 0:
		return errors.New("tool_result content must not be empty when is_error is set")
	}
	for _, inner := range b.Content {
		if err := inner.check(speaker); err != nil {
			return err
		}
	}
	return nil
}

func (m messagesRequest) countBreakpoints(r *request) error {
	if m.CacheControl != nil && len(r.parts) > 0 {
		r.parts[len(r.parts)-1].breakpoint = true
	}
	count := 0
	for _, p := range r.parts {
		if p.breakpoint {
			count++
		}
	}
	if count > maxBreakpoints {
		return fmt.Errorf("at most %d blocks may have cache_control; found %d", maxBreakpoints, count)
	}
	return nil
}
