package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// event is one server-sent event.
type event struct {
	name string
	data string
}

func newEvent(name string, data object) event {
	encoded, _ := json.Marshal(data) // strings, numbers and objects of them
	return event{name: name, data: string(encoded)}
}

// writeEvents ignores errors: a client is free to leave.
func writeEvents(w http.ResponseWriter, events []event) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		if e.name != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", e.name)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", e.data)
		_ = http.NewResponseController(w).Flush()
	}
}

// fragments splits s into a few deltas, so that clients must join them.
func fragments(s string) []string {
	runes := []rune(s)
	var parts []string
	for part := range slices.Chunk(runes, len(runes)/3+1) {
		parts = append(parts, string(part))
	}
	return parts
}
