package openai

import (
	"encoding/json"

	"github.com/belay/belay/internal/agent/price"
)

// readUsage knows the names that compatible servers use beside OpenAI's.
func readUsage(usage string) price.Usage {
	var u struct { // some servers write a count as 20.0
		Prompt        float64 `json:"prompt_tokens"`
		Completion    float64 `json:"completion_tokens"`
		Total         float64 `json:"total_tokens"`
		PromptDetails struct {
			Cached  float64 `json:"cached_tokens"`
			Written float64 `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
		CompletionDetails struct {
			Reasoning float64 `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`

		Reasoning    float64 `json:"reasoning_tokens"`
		CacheHit     float64 `json:"prompt_cache_hit_tokens"`
		CacheRead    float64 `json:"cache_read_input_tokens"`
		CacheCreated float64 `json:"cache_creation_input_tokens"`
	}
	_ = json.Unmarshal([]byte(usage), &u) // a field of an unexpected type leaves the others usable
	return price.Counts{
		Prompt:     int64(u.Prompt),
		CacheRead:  int64(max(u.PromptDetails.Cached, u.CacheHit, u.CacheRead)),
		CacheWrite: int64(max(u.PromptDetails.Written, u.CacheCreated)),
		Completion: int64(u.Completion),
		Reasoning:  int64(max(u.CompletionDetails.Reasoning, u.Reasoning)),
		Total:      int64(u.Total),
	}.Usage()
}
