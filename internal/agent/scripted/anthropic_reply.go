package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

func (messagesAPI) stream(a answer) (content, end []event) {
	emit := func(name string, data object) {
		data["type"] = name
		content = append(content, newEvent(name, data))
	}
	index := 0
	emitBlock := func(start object, deltaType, field, text string) {
		emit("content_block_start", object{"index": index, "content_block": start})
		for _, fragment := range fragments(text) {
			emit("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: fragment}})
		}
		emit("content_block_stop", object{"index": index})
		index++
	}

	emit("message_start", object{"message": a.message([]object{}, nil, 1)})
	emit("ping", object{})
	if a.Text != "" {
		emitBlock(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	for i, t := range a.Tools {
		emitBlock(a.toolUse(i, object{}), "input_json_delta", "partial_json", t.Input)
	}
	return content, []event{
		newEvent("message_delta", object{
			"type":  "message_delta",
			"delta": object{"stop_reason": a.stopReason(), "stop_sequence": nil},
			"usage": object{"output_tokens": a.usage.output},
		}),
		newEvent("message_stop", object{"type": "message_stop"}),
	}
}

func (messagesAPI) whole(a answer) object {
	blocks := []object{}
	if a.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.Text})
	}
	for i, t := range a.Tools {
		input := json.RawMessage(t.Input)
		if !isObject(input) { // only a stream can carry malformed input
			input = json.RawMessage("{}")
		}
		blocks = append(blocks, a.toolUse(i, input))
	}
	return a.message(blocks, a.stopReason(), a.usage.output)
}

func (messagesAPI) failure(status int, message string) object {
	const statusOverloaded = 529
	types := map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusUnauthorized:          "authentication_error",
		http.StatusPaymentRequired:       "billing_error",
		http.StatusForbidden:             "permission_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
		statusOverloaded:                 "overloaded_error",
	}
	return object{"type": "error", "error": object{"type": cmp.Or(types[status], "api_error"), "message": message}}
}

func (a answer) message(blocks []object, stopReason any, output int) object {
	return object{
		"id": fmt.Sprintf("msg_%d", a.serial), "type": "message", "role": "assistant", "model": a.request.model,
		"content": blocks, "stop_reason": stopReason, "stop_sequence": nil,
		"usage": object{
			"input_tokens":                a.usage.input,
			"cache_read_input_tokens":     a.usage.cacheRead,
			"cache_creation_input_tokens": a.usage.cacheWrite,
			"output_tokens":               output,
		},
	}
}

func (a answer) toolUse(i int, input any) object {
	return object{"type": "tool_use", "id": a.callID("toolu", i), "name": a.Tools[i].Name, "input": input}
}

// callID includes the turn, so that ids stay unique in a conversation that
// began on another server.
func (a answer) callID(prefix string, i int) string {
	return fmt.Sprintf("%s_%d_%d_%d", prefix, a.serial, a.request.turns, i)
}

func (a answer) stopReason() string {
	switch {
	case a.Truncated:
		return "max_tokens"
	case len(a.Tools) > 0:
		return "tool_use"
	default:
		return "end_turn"
	}
}
