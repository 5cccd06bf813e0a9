package scripted

import (
	"fmt"
	"net/http"
	"time"
)

func (chatAPI) stream(a answer) (content, end []event) {
	const kind = "chat.completion.chunk"
	chunk := func(delta object, finishReason any) event {
		return newEvent("", a.completion(kind, []object{{"index": 0, "delta": delta, "finish_reason": finishReason}}, nil))
	}

	content = append(content, chunk(object{"role": "assistant", "content": ""}, nil))
	for _, fragment := range fragments(a.Text) {
		content = append(content, chunk(object{"content": fragment}, nil))
	}
	for i, t := range a.Tools {
		start := a.functionCall(i, "")
		start["index"] = i
		content = append(content, chunk(object{"tool_calls": []object{start}}, nil))
		for _, fragment := range fragments(t.Input) {
			call := object{"index": i, "function": object{"arguments": fragment}}
			content = append(content, chunk(object{"tool_calls": []object{call}}, nil))
		}
	}

	end = append(end, chunk(object{}, a.finishReason()))
	if a.request.wantsUsage {
		end = append(end, newEvent("", a.completion(kind, []object{}, a.chatUsage())))
	}
	return content, append(end, event{data: "[DONE]"})
}

func (chatAPI) whole(a answer) object {
	var calls []object
	for i, t := range a.Tools {
		calls = append(calls, a.functionCall(i, t.Input))
	}
	message := object{"role": "assistant", "content": a.Text, "tool_calls": calls}
	choice := object{"index": 0, "message": message, "finish_reason": a.finishReason()}
	return a.completion("chat.completion", []object{choice}, a.chatUsage())
}

func (chatAPI) failure(status int, message string) object {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "param": nil, "code": nil}}
}

func (a answer) completion(kind string, choices []object, used object) object {
	return object{
		"id": fmt.Sprintf("chatcmpl-%d", a.serial), "object": kind, "created": time.Now().Unix(),
		"model": a.request.model, "choices": choices, "usage": used,
	}
}

func (a answer) functionCall(i int, arguments string) object {
	return object{"id": a.callID("call", i), "type": "function", "function": object{"name": a.Tools[i].Name, "arguments": arguments}}
}

func (a answer) chatUsage() object {
	prompt := a.usage.prompt()
	used := object{
		"prompt_tokens":             prompt,
		"completion_tokens":         a.usage.output,
		"total_tokens":              prompt + a.usage.output + a.Reasoning,
		"prompt_tokens_details":     object{"cached_tokens": a.usage.cacheRead},
		"completion_tokens_details": object{"reasoning_tokens": a.Reasoning},
	}
	if a.USD > 0 {
		used["cost"] = a.USD
	}
	return used
}

func (a answer) finishReason() string {
	switch {
	case a.Truncated:
		return "length"
	case len(a.Tools) > 0:
		return "tool_calls"
	default:
		return "stop"
	}
}
