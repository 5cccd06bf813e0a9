package builtin

import (
	"regexp"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/task"
)

const bytesPerToken = 4

// Usage counts a call's tokens. The three kinds of input do not overlap.
type Usage struct {
	Input, CacheRead, CacheWrite, Output int64
}

func (u Usage) prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// billed is the reported usage, with an estimate for what the server left out
// or a broken stream never delivered.
func (r Reply) billed(prompt Prompt, broken bool) Usage {
	u := r.Usage
	if u.prompt() == 0 {
		u.Input = prompt.estimate()
	}
	if u.Output == 0 || broken {
		u.Output = max(u.Output, estimate(r.Blocks))
	}
	return u
}

func (p Prompt) estimate() int64 {
	size := len(p.System)
	for _, tool := range p.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	tokens := int64(size / bytesPerToken)
	for _, m := range p.Messages {
		tokens += estimate(m.Blocks)
	}
	return tokens
}

func estimate(blocks []Block) int64 {
	size := 0
	for _, b := range blocks {
		switch {
		case b.Thought != nil:
			size += len(b.Thought.Text)
		case b.Call != nil:
			size += len(b.Call.Name) + len(b.Call.Input)
		case b.Result != nil:
			size += len(b.Result.Text)
		default:
			size += len(b.Text)
		}
	}
	return int64(size/bytesPerToken + 1)
}

// PriceList is what a provider charges.
type PriceList struct {
	// Models is keyed by a model's name without its date.
	Models map[string]agent.Price
	// CacheRead and CacheWrite are multiples of the input price, for a Price
	// that does not state its own.
	CacheRead, CacheWrite float64
	// LongPrompt, if set, is the number of tokens above which a listed model
	// charges twice as much for input and half as much again for output.
	LongPrompt int64
}

// tariff is one model's prices in USD per million tokens.
type tariff struct {
	known                                bool
	input, cacheRead, cacheWrite, output float64
	longPrompt                           int64
}

var snapshotDate = regexp.MustCompile(`-\d{4}-?\d{2}-?\d{2}$`)

func (l PriceList) tariff(model string, override *agent.Price) tariff {
	price, known := l.Models[snapshotDate.ReplaceAllString(model, "")]
	t := tariff{known: known, longPrompt: l.LongPrompt}
	if override != nil {
		price, t = *override, tariff{known: true}
	}
	t.input, t.output = price.Input, price.Output
	t.cacheRead, t.cacheWrite = price.Input*l.CacheRead, price.Input*l.CacheWrite
	if price.CacheRead != nil {
		t.cacheRead = *price.CacheRead
	}
	if price.CacheWrite != nil {
		t.cacheWrite = *price.CacheWrite
	}
	return t
}

func (t tariff) cost(u Usage) task.Spend {
	input := float64(u.Input)*t.input + float64(u.CacheRead)*t.cacheRead + float64(u.CacheWrite)*t.cacheWrite
	output := float64(u.Output) * t.output
	if t.longPrompt > 0 && u.prompt() > t.longPrompt {
		input, output = input*2, output*1.5
	}
	return task.Spend{USD: (input + output) / 1e6, Tokens: u.Input + u.CacheWrite + u.Output, Unpriced: !t.known}
}
