package price

import (
	"strings"

	"github.com/belay/belay/internal/agent"
)

// Only the Pro models charge more for a long prompt.
var (
	geminiPro = List{
		CacheRead:  0.1,
		LongPrompt: 200_000,
		Models: map[string]agent.Price{
			"gemini-3.1-pro-preview":             {Input: 2, Output: 12},
			"gemini-3.1-pro-preview-customtools": {Input: 2, Output: 12},
			"gemini-2.5-pro":                     {Input: 1.25, Output: 10},
		},
	}
	geminiFlash = List{
		CacheRead: 0.1,
		Models: map[string]agent.Price{
			"gemini-3.5-flash":       {Input: 1.50, Output: 9},
			"gemini-3.1-flash-lite":  {Input: 0.25, Output: 1.50},
			"gemini-3-flash-preview": {Input: 0.50, Output: 3},
			"gemini-2.5-flash":       {Input: 0.30, Output: 2.50},
			"gemini-2.5-flash-lite":  {Input: 0.10, Output: 0.40},
		},
	}
)

// Google returns the list that a Gemini model would be on.
func Google(model string) List {
	if strings.Contains(model, "-pro") {
		return geminiPro
	}
	return geminiFlash
}
