package claude

import (
	"cmp"
	"regexp"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

// listPrices give a running cost, since the CLI names its own only when it ends.
// For a model that is missing here, the whole cost is charged then.
var listPrices = map[string]agent.Price{
	"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: new(0.25)},
	"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: new(0.20)},
	"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: new(0.10)},
	"claude-haiku-4-5":  {Input: 1, Output: 5},
}

var snapshotDate = regexp.MustCompile(`-\d{8}$`)

// unknownCost marks a run that was stopped before its calls had a price.
var unknownCost = task.Spend{Unpriced: true}

// usage is the tokens of one model call so far.
type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u usage) cost(p agent.Price) float64 {
	read, write := cmp.Or(p.CacheRead, new(p.Input*0.1)), cmp.Or(p.CacheWrite, new(p.Input*1.25))
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)**read + float64(u.CacheWrite)**write) / 1e6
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
	m.model, m.call = snapshotDate.ReplaceAllString(model, ""), usage{}
}

// read returns what a reading of the current call adds to the earlier ones.
func (m *meter) read(u usage) task.Spend {
	added := usage{
		Input:      raise(&m.call.Input, u.Input),
		Output:     raise(&m.call.Output, u.Output),
		CacheRead:  raise(&m.call.CacheRead, u.CacheRead),
		CacheWrite: raise(&m.call.CacheWrite, u.CacheWrite),
	}
	spend := task.Spend{Tokens: added.Input + added.CacheWrite + added.Output}
	switch listed, known := listPrices[m.model]; {
	case m.price != nil:
		spend.USD = added.cost(*m.price)
	case !m.billed:
		spend.Unpriced = true
	case known:
		spend.USD = added.cost(listed)
	default:
		m.owes = true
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
