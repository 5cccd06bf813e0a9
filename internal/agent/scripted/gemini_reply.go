package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
)

func (geminiAPI) stream(a answer) (content, end []event) {
	for _, fragment := range fragments(a.Text) {
		content = append(content, newEvent("", a.candidate([]object{{"text": fragment}}, "")))
	}
	calls, reason := a.geminiCalls()
	if calls != nil { // this API never splits a call
		content = append(content, newEvent("", a.candidate(calls, "")))
	}
	return content, []event{newEvent("", a.candidate([]object{{"text": ""}}, reason))}
}

func (geminiAPI) whole(a answer) object {
	parts, reason := a.geminiCalls()
	if a.Text != "" {
		parts = append([]object{{"text": a.Text}}, parts...)
	}
	return a.candidate(parts, reason)
}

func (g geminiAPI) failure(status int, message string) object {
	name := map[int]string{
		http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusUnauthorized: "UNAUTHENTICATED",
		http.StatusForbidden: "PERMISSION_DENIED", http.StatusNotFound: "NOT_FOUND",
		http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusServiceUnavailable: "UNAVAILABLE",
	}[status]
	failure := object{"code": status, "message": message, "status": cmp.Or(name, "INTERNAL")}
	if seconds := g.reply.Get("Retry-After"); seconds != "" {
		failure["details"] = []object{{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": seconds + "s"}}
	}
	return object{"error": failure}
}

// geminiCalls returns the reply's calls, and why it ends.
func (a answer) geminiCalls() (calls []object, reason string) {
	for _, t := range a.Tools {
		if !isObject([]byte(t.Input)) {
			return nil, "MALFORMED_FUNCTION_CALL"
		}
		calls = append(calls, object{"functionCall": object{"name": t.Name, "args": json.RawMessage(t.Input)}})
	}
	if calls != nil {
		calls[0]["thoughtSignature"] = "c2lnbmVk"
	}
	if a.Truncated {
		return calls, "MAX_TOKENS"
	}
	return calls, "STOP"
}

// candidate is a piece of a reply. The one with a reason is the last.
func (a answer) candidate(parts []object, reason string) object {
	candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
	piece := object{"candidates": []object{candidate}, "modelVersion": a.request.model, "responseId": strconv.Itoa(a.serial)}
	if reason != "" {
		prompt := a.usage.prompt()
		candidate["finishReason"] = reason
		piece["usageMetadata"] = object{
			"promptTokenCount": prompt, "cachedContentTokenCount": a.usage.cacheRead,
			"candidatesTokenCount": a.usage.output, "thoughtsTokenCount": a.Reasoning,
			"totalTokenCount": prompt + a.usage.output + a.Reasoning,
		}
	}
	return piece
}
