package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// Request is what any of the APIs asks, as one flat list of parts.
type Request struct {
	Model  string
	Stream bool
	// wantsUsage is OpenAI's stream_options.include_usage.
	wantsUsage bool
	// Freeform names the tools of the Responses API whose input is not JSON.
	Freeform []string
	// Namespaces has, for a tool of that API which is in one, the name that a call must give too.
	Namespaces map[string]string
	// Parts are the tools, then the system prompt, then the messages.
	Parts []Part
	// Turns counts the assistant's messages.
	Turns int
}

// PartKind says who a part is from, and what it is.
type PartKind int

// The kinds of part.
const (
	ToolDefinition PartKind = iota
	SystemText
	UserText
	AssistantText
	ToolCall
	ToolResult
)

// Part is one tool, text, call or result of a request.
type Part struct {
	Kind PartKind
	// ID is a tool's name, or the id of a call.
	ID   string
	Text string
	// Pictures are data URLs.
	Pictures []string
	// Breakpoint caches the request up to and including this part.
	Breakpoint bool
}

// check applies the rules that all providers have.
func (r Request) check() error {
	if r.Model == "" {
		return errors.New("model: field required")
	}
	if !slices.ContainsFunc(r.Parts, func(p Part) bool { return p.Kind == UserText }) {
		return errors.New("messages: at least one user message is required")
	}
	return checkPairs(r.Parts)
}

// checkPairs requires that each tool call has one result, straight after the
// message that made it.
func checkPairs(parts []Part) error {
	var open []string
	seen := map[string]bool{}
	answering := false
	for _, p := range parts {
		speaks := p.Kind == ToolCall || p.Kind == AssistantText
		if len(open) > 0 && p.Kind != ToolResult && (answering || !speaks) {
			break
		}
		answering = p.Kind == ToolResult
		switch {
		case p.Kind == ToolCall && (p.ID == "" || seen[p.ID]):
			return fmt.Errorf("tool call id %q is empty or not unique", p.ID)
		case p.Kind == ToolCall:
			seen[p.ID] = true
			open = append(open, p.ID)
		case answering && !slices.Contains(open, p.ID):
			return fmt.Errorf("tool result %q has no call in the message before it", p.ID)
		case answering:
			open = slices.DeleteFunc(open, func(id string) bool { return id == p.ID })
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("tool call %q has no result immediately after it", open[0])
	}
	return nil
}

func (r Request) call(header http.Header, body []byte) Call {
	call := Call{
		Role:   task.Role(header.Get("X-Belay-Role")),
		Task:   task.ID(header.Get("X-Belay-Task")),
		Turn:   r.Turns,
		Header: header.Clone(),
		Body:   body,
	}
	var prompt, last []string
	for _, p := range r.Parts {
		call.Pictures = append(call.Pictures, p.Pictures...)
		switch p.Kind {
		case ToolDefinition:
			call.Tools = append(call.Tools, p.ID)
		case SystemText:
			prompt = append(prompt, p.Text)
		case UserText:
			prompt, last = append(prompt, p.Text), append(last, p.Text)
		case ToolResult:
			call.Results, last = append(call.Results, p.Text), append(last, p.Text)
		case AssistantText, ToolCall:
			last = nil
		}
	}
	call.Prompt, call.Last = strings.Join(prompt, "\n"), strings.Join(last, "\n")
	return call
}

// Content is a list of blocks, which the APIs also accept as a plain string.
type Content []Block

// Block is a piece of a message, with the fields of every API.
type Block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text"`
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Input        json.RawMessage `json:"input"`
	ToolUseID    string          `json:"tool_use_id"`
	Content      Content         `json:"content"`
	IsError      bool            `json:"is_error"`
	CacheControl *struct{}       `json:"cache_control"`
	Source       struct {
		Type string `json:"media_type"`
		Data string `json:"data"`
	} `json:"source"`
	// ImageURL is a string in the Responses API, and an object in Chat Completions.
	ImageURL any `json:"image_url"`
}

// DataURL is the form in which a Call has a picture.
func DataURL(mediaType, base64 string) string { return "data:" + mediaType + ";base64," + base64 }

// Pictures returns those of the blocks, as data URLs.
func (c Content) Pictures() (urls []string) {
	for _, b := range c {
		switch nested, _ := b.ImageURL.(map[string]any); b.Type {
		case "image":
			urls = append(urls, DataURL(b.Source.Type, b.Source.Data))
		case "image_url":
			urls = append(urls, fmt.Sprint(nested["url"]))
		case "input_image":
			urls = append(urls, fmt.Sprint(b.ImageURL))
		}
	}
	return urls
}

// UnmarshalJSON takes either form.
func (c *Content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	if text != "" {
		*c = Content{{Type: "text", Text: text}}
	}
	return nil
}

// Text joins the blocks' text.
func (c Content) Text() string {
	texts := make([]string, len(c))
	for i, b := range c {
		texts[i] = b.Text
	}
	return strings.Join(texts, "\n")
}

// IsObject reports whether data is a JSON object.
func IsObject(data []byte) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(data, &fields) == nil && fields != nil
}
