package dialect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/agent/scripted"
)

// responsesAPI is OpenAI's Responses API, for clients that send the whole
// conversation each time. Like a local server, it asks for no key.
type responsesAPI struct{}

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
	Type      string           `json:"type"`
	Role      string           `json:"role"`
	Content   scripted.Content `json:"content"`
	CallID    string           `json:"call_id"`
	Name      string           `json:"name"`
	Arguments string           `json:"arguments"`
	Input     string           `json:"input"`
	Encrypted string           `json:"encrypted_content"`
	Output    scripted.Content `json:"output"`
	Tools     []responsesTool  `json:"tools"`
}

func (responsesAPI) Parse(_ http.Header, body []byte) (scripted.Request, error) {
	var c responsesRequest
	if err := json.Unmarshal(body, &c); err != nil {
		return scripted.Request{}, fmt.Errorf("the body is not a Responses request: %w", err)
	}
	if f := c.Text.Format; f.Type == "json_schema" {
		if err := scripted.CheckTool(f.Name, f.Schema, scripted.Strictness{Closed: f.Strict, AllRequired: f.Strict}); err != nil {
			return scripted.Request{}, fmt.Errorf("text.format: %w", err)
		}
	}
	r := scripted.Request{Model: c.Model, Stream: c.Stream}
	if err := addResponsesTools(&r, c.Tools); err != nil {
		return scripted.Request{}, err
	}
	r.Parts = append(r.Parts, scripted.Part{Kind: scripted.SystemText, Text: c.Instructions})
	for i, item := range c.Input {
		if err := addResponsesItem(&r, item); err != nil {
			return scripted.Request{}, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return r, nil
}

func addResponsesTools(r *scripted.Request, tools []responsesTool) error {
	if r.Namespaces == nil {
		r.Namespaces = map[string]string{}
	}
	for _, t := range tools {
		switch t.Type {
		case "namespace":
			if err := addResponsesTools(r, t.Tools); err != nil {
				return err
			}
			for _, member := range t.Tools {
				r.Namespaces[member.Name] = t.Name
			}
			continue
		case "function":
			if err := scripted.CheckTool(t.Name, t.Parameters, scripted.Strictness{Closed: t.Strict, AllRequired: t.Strict}); err != nil {
				return err
			}
		case "custom":
			r.Freeform = append(r.Freeform, t.Name)
		default:
			t.Name = t.Type // one of the provider's own, such as web_search
		}
		r.Parts = append(r.Parts, scripted.Part{Kind: scripted.ToolDefinition, ID: t.Name, Text: t.Description + string(t.Parameters)})
	}
	return nil
}

func addResponsesItem(r *scripted.Request, item responsesItem) error {
	p := scripted.Part{ID: item.CallID, Breakpoint: true} // this API caches unasked
	switch item.Type {
	case "additional_tools":
		return addResponsesTools(r, item.Tools)
	case "message", "":
		kinds := map[string]scripted.PartKind{"system": scripted.SystemText, "developer": scripted.SystemText, "user": scripted.UserText, "assistant": scripted.AssistantText}
		kind, ok := kinds[item.Role]
		if !ok {
			return fmt.Errorf("unexpected role %q", item.Role)
		}
		p.Kind, p.Text, p.Pictures = kind, item.Content.Text(), item.Content.Pictures()
		if strings.TrimSpace(p.Text) == "" {
			return errors.New("content must not be empty")
		}
	case "function_call", "custom_tool_call":
		if !scripted.Identifier.MatchString(item.Name) {
			return fmt.Errorf("the name of a tool call must match %s", scripted.Identifier)
		}
		p.Kind, p.Text = scripted.ToolCall, item.Name+item.Arguments+item.Input
	case "function_call_output", "custom_tool_call_output":
		p.Kind, p.Text = scripted.ToolResult, item.Output.Text()
	case "reasoning":
		if item.Encrypted == "" {
			return errors.New("items are not persisted when store is false, so reasoning needs its encrypted_content")
		}
		return nil
	default:
		return fmt.Errorf("unexpected item type %q", item.Type)
	}
	// One reply comes back as a row of items.
	fromModel := func(p scripted.Part) bool { return p.Kind == scripted.AssistantText || p.Kind == scripted.ToolCall }
	if fromModel(p) && !fromModel(r.Parts[len(r.Parts)-1]) {
		r.Turns++
	}
	r.Parts = append(r.Parts, p)
	return nil
}

func (api responsesAPI) Stream(a scripted.Answer) (content, end []scripted.Event) {
	named := func(name string, data scripted.Object) scripted.Event {
		data["type"] = name
		return scripted.NewEvent(name, data)
	}
	content = append(content, named("response.created", scripted.Object{"response": scripted.Object{"id": responseID(a), "status": "in_progress"}}))
	for i, item := range outputItems(a) {
		begun := maps.Clone(item)
		if item["type"] == "message" {
			begun["content"] = []any{}
		}
		content = append(content, named("response.output_item.added", scripted.Object{"output_index": i, "item": begun}))
		if item["type"] == "message" {
			content = append(content, named("response.output_text.delta", scripted.Object{"output_index": i, "item_id": item["id"], "content_index": 0, "delta": a.Text}))
		}
		content = append(content, named("response.output_item.done", scripted.Object{"output_index": i, "item": item}))
	}
	last := "response.completed"
	if a.Truncated {
		last = "response.incomplete"
	}
	return content, []scripted.Event{named(last, scripted.Object{"response": api.Whole(a)})}
}

func (responsesAPI) Whole(a scripted.Answer) scripted.Object {
	prompt := a.Usage.Prompt()
	response := scripted.Object{
		"id": responseID(a), "object": "response", "status": "completed", "model": a.Request.Model, "output": outputItems(a),
		"usage": scripted.Object{
			"input_tokens":          prompt,
			"input_tokens_details":  scripted.Object{"cached_tokens": a.Usage.CacheRead},
			"output_tokens":         a.Usage.Output,
			"total_tokens":          prompt + a.Usage.Output + a.Reasoning,
			"output_tokens_details": scripted.Object{"reasoning_tokens": a.Reasoning},
		},
	}
	if a.Truncated {
		response["status"], response["incomplete_details"] = "incomplete", scripted.Object{"reason": "max_output_tokens"}
	}
	return response
}

func responseID(a scripted.Answer) string { return fmt.Sprintf("resp_%d", a.Serial) }

func outputItems(a scripted.Answer) []scripted.Object {
	items := []scripted.Object{}
	if a.Text != "" {
		items = append(items, scripted.Object{
			"type": "message", "id": fmt.Sprintf("msg_%d", a.Serial), "role": "assistant", "status": "completed",
			"content": []scripted.Object{{"type": "output_text", "text": a.Text}},
		})
	}
	for i, t := range a.Tools {
		kind, input := "function_call", "arguments"
		if slices.Contains(a.Request.Freeform, t.Name) {
			kind, input = "custom_tool_call", "input"
		}
		call := scripted.Object{"type": kind, "id": a.CallID("fc", i), "status": "completed", "call_id": a.CallID("call", i), "name": t.Name, input: t.Input}
		if namespace, ok := a.Request.Namespaces[t.Name]; ok {
			call["namespace"] = namespace
		}
		items = append(items, call)
	}
	return items
}

// Failure tells a ChatGPT plan's limit from a rate limit, as the API does.
func (responsesAPI) Failure(r scripted.Reply) scripted.Object {
	if r.Status != http.StatusTooManyRequests || !strings.Contains(r.Text, "usage limit") {
		return scripted.ChatAPI{}.Failure(r)
	}
	limit := scripted.Object{"type": "usage_limit_reached", "message": r.Text}
	if r.RetryAfter > 0 {
		limit["resets_at"] = time.Now().Add(r.RetryAfter).Unix()
	}
	return scripted.Object{"error": limit}
}
