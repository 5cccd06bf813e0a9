package scripted

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (api responsesAPI) stream(a answer) (content, end []event) {
	named := func(name string, data object) event {
		data["type"] = name
		return newEvent(name, data)
	}
	content = append(content, named("response.created", object{"response": object{"id": a.responseID(), "status": "in_progress"}}))
	for i, item := range a.outputItems() {
		content = append(content, named("response.output_item.done", object{"output_index": i, "item": item}))
	}
	last := "response.completed"
	if a.Truncated {
		last = "response.incomplete"
	}
	return content, []event{named(last, object{"response": api.whole(a)})}
}

func (responsesAPI) whole(a answer) object {
	prompt := a.usage.prompt()
	response := object{
		"id": a.responseID(), "object": "response", "status": "completed", "model": a.request.model, "output": a.outputItems(),
		"usage": object{
			"input_tokens":          prompt,
			"input_tokens_details":  object{"cached_tokens": a.usage.cacheRead},
			"output_tokens":         a.usage.output,
			"total_tokens":          prompt + a.usage.output + a.Reasoning,
			"output_tokens_details": object{"reasoning_tokens": a.Reasoning},
		},
	}
	if a.Truncated {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return response
}

func (responsesAPI) failure(status int, message string) object {
	return chatAPI{}.failure(status, message)
}

func (a answer) atUsageLimit() bool {
	return a.Status == http.StatusTooManyRequests && strings.Contains(a.Text, "usage limit")
}

// usageLimitFailure is how a ChatGPT plan's limit differs from a rate limit.
func (a answer) usageLimitFailure() object {
	limit := object{"type": "usage_limit_reached", "message": a.Text}
	if a.RetryAfter > 0 {
		limit["resets_at"] = time.Now().Add(a.RetryAfter).Unix()
	}
	return object{"error": limit}
}

func (a answer) responseID() string { return fmt.Sprintf("resp_%d", a.serial) }

func (a answer) outputItems() []object {
	items := []object{}
	if a.Text != "" {
		items = append(items, object{
			"type": "message", "id": fmt.Sprintf("msg_%d", a.serial), "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": a.Text}},
		})
	}
	for i, t := range a.Tools {
		kind, input := "function_call", "arguments"
		if slices.Contains(a.request.freeform, t.Name) {
			kind, input = "custom_tool_call", "input"
		}
		items = append(items, object{"type": kind, "call_id": a.callID("call", i), "name": t.Name, input: t.Input})
	}
	return items
}
