package builtin

import "github.com/belay/belay/internal/agent/price"

const bytesPerToken = 4

// Usage counts a call's tokens.
type Usage = price.Usage

// billed is the reported usage, with an estimate for what the server left out
// or a broken stream never delivered.
func (r Reply) billed(prompt Prompt, broken bool) Usage {
	u := r.Usage
	if u.Prompt() == 0 {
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
