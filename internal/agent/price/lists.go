package price

import "github.com/belay/belay/internal/agent"

// Anthropic is the list for the Claude models.
var Anthropic = List{
	CacheRead:  0.1,
	CacheWrite: 1.25,
	Models: map[string]agent.Price{
		"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: new(0.25)},
		"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: new(0.20)},
		"claude-opus-5":     {Input: 5, Output: 25},
		"claude-opus-4-8":   {Input: 5, Output: 25},
		"claude-opus-4-7":   {Input: 5, Output: 25},
		"claude-opus-4-6":   {Input: 5, Output: 25},
		"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: new(0.10)},
		"claude-sonnet-5":   {Input: 2, Output: 10},
		"claude-sonnet-4-6": {Input: 3, Output: 15},
		"claude-haiku-4-5":  {Input: 1, Output: 5},
	},
}

// OpenAI is the list for the GPT models.
var OpenAI = List{
	CacheRead:  0.1,
	CacheWrite: 1.25,
	LongPrompt: 272_000,
	Models: map[string]agent.Price{
		"gpt-6.1-terra": {Input: 1, Output: 5, CacheRead: new(0.05)},
		"gpt-6-sol":     {Input: 2, Output: 10},
		"gpt-5.5":       {Input: 5, Output: 30},
		"gpt-5.4":       {Input: 2.50, Output: 15},
		"gpt-5.4-mini":  {Input: 0.75, Output: 4.50},
	},
}
