package claude

import (
	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/price"
	"github.com/belay/belay/internal/task"
)

// unknownCost marks a run that was stopped before its calls had a price.
var unknownCost = task.Spend{Unpriced: true}

// usage is the tokens of one model call so far.
type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// meter turns the CLI's running totals into amounts that are charged once.
type meter struct {
	// billed is false when a subscription pays.
	billed bool
	// price is the configured one, which overrides the CLI's.
	price *agent.Price
	// owes marks that there were calls whose cost only the CLI knows.
	owes bool

	model string
	call  usage
}

// noteKey learns of a key that the CLI has from its own settings or login.
func (m *meter) noteKey(source string) { m.billed = m.billed || source != "" && source != "none" }

// begin starts on the next model call.
func (m *meter) begin(model string) {
	m.model, m.call = model, usage{}
}

// read returns what a reading of the current call adds to the earlier ones. The
// CLI names its own cost only when it ends, so list prices give a running one.
func (m *meter) read(u usage) task.Spend {
	added := price.Usage{
		Input:      raise(&m.call.Input, u.Input),
		Output:     raise(&m.call.Output, u.Output),
		CacheRead:  raise(&m.call.CacheRead, u.CacheRead),
		CacheWrite: raise(&m.call.CacheWrite, u.CacheWrite),
	}
	spend := price.Anthropic.Tariff(m.model, m.price).Cost(added)
	switch {
	case m.price == nil && !m.billed:
		spend.USD, spend.Unpriced = 0, true
	case spend.Unpriced:
		m.owes, spend.Unpriced = true, false
	}
	return spend
}

// settle returns what the conversation's totals have beyond what was charged:
// calls that the stream does not show, such as compaction, and unlisted prices.
func (m *meter) settle(totals summary, charged task.Spend) task.Spend {
	var tokens int64
	for _, used := range totals.Models {
		tokens += used.Input + used.CacheWrite + used.Output
	}
	rest := task.Spend{Tokens: max(tokens-charged.Tokens, 0), Unpriced: !m.billed && m.price == nil}
	if m.billed && m.price == nil {
		rest.USD = max(totals.USD-charged.USD, 0)
	}
	return rest
}

// raise lifts a counter to a reading and returns by how much.
func raise(counter *int64, reading int64) int64 {
	by := max(reading-*counter, 0)
	*counter += by
	return by
}
