package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// chatAPI is OpenAI's Chat Completions API. Like a local server, it asks for
// no key.
type chatAPI struct{}

type chatRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Function struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
			Strict      bool            `json:"strict"`
		} `json:"function"`
	} `json:"tools"`
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role       string  `json:"role"`
	Content    content `json:"content"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (chatAPI) parse(_ http.Header, body []byte) (request, error) {
	var c chatRequest
	if err := json.Unmarshal(body, &c); err != nil {
		return request{}, fmt.Errorf("the body is not a Chat Completions request: %w", err)
	}
	r := request{model: c.Model, stream: c.Stream, wantsUsage: c.StreamOptions.IncludeUsage}
	for _, t := range c.Tools {
		f := t.Function
		if err := checkTool(f.Name, f.Parameters, strictness{closed: f.Strict, allRequired: f.Strict}); err != nil {
			return request{}, err
		}
		r.parts = append(r.parts, part{kind: toolDefinition, id: f.Name, text: f.Description + string(f.Parameters)})
	}
	for i, m := range c.Messages {
		if err := r.addChatMessage(m); err != nil {
			return request{}, fmt.Errorf("messages[%d]: %w", i, err)
		}
		r.parts[len(r.parts)-1].breakpoint = true // this API caches unasked
	}
	return r, nil
}

func (r *request) addChatMessage(m chatMessage) error {
	kinds := map[string]partKind{
		"system": systemText, "developer": systemText, "user": userText, "assistant": assistantText, "tool": toolResult,
	}
	kind, ok := kinds[m.Role]
	switch {
	case !ok:
		return fmt.Errorf("unexpected role %q", m.Role)
	case blank(m.Content.text()) && len(m.ToolCalls) == 0:
		return errors.New("content must not be empty")
	case m.ToolCalls != nil && len(m.ToolCalls) == 0:
		return errors.New("tool_calls must not be an empty array")
	case kind == assistantText:
		r.turns++
	}
	r.parts = append(r.parts, part{kind: kind, id: m.ToolCallID, text: m.Content.text()})
	for _, call := range m.ToolCalls {
		f := call.Function
		if !identifier.MatchString(f.Name) {
			return fmt.Errorf("the name of a tool call must match %s", identifier)
		}
		if !isObject([]byte(f.Arguments)) {
			return errors.New("the arguments of a tool call must be a JSON object")
		}
		r.parts = append(r.parts, part{kind: toolCall, id: call.ID, text: f.Name + f.Arguments})
	}
	return nil
}
