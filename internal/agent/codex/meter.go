package codex

import (
	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/price"
	"github.com/belay/belay/internal/task"
)

// usage is the tokens of one model call, as its server counted them.
type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
	Reasoning  int64 `json:"reasoning_output_tokens"`
	Total      int64 `json:"total_tokens"`
}

// meter prices model calls, which the CLI does not.
type meter struct {
	payer price.Payer
	price *agent.Price
}

func (m meter) cost(model string, u usage) task.Spend {
	return price.For(model, m.price, m.payer).Cost(price.Counts{
		Prompt: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Completion: u.Output, Reasoning: u.Reasoning, Total: u.Total,
	}.Usage())
}

// estimate is for a call whose usage never came, from the bytes that it added
// to the conversation.
func (m meter) estimate(model string, bytes int) task.Spend {
	spend := m.cost(model, usage{Input: price.Tokens(bytes)})
	spend.Unpriced = true
	return spend
}
