package anthropic

import (
	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/belay/belay/internal/agent/builtin"
)

// reply gathers a stream. Unlike the SDK's accumulator, it keeps malformed
// arguments as the model wrote them.
type reply struct {
	builtin.Reply
	finished bool
	// initialInput holds until a delta comes: some servers send a call whole.
	initialInput bool
}

func (r *reply) add(event sdk.MessageStreamEventUnion) {
	r.Started = true
	switch event.Type {
	case "message_start":
		u := event.Message.Usage
		r.count(u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens)
	case "content_block_start":
		r.begin(event.ContentBlock)
	case "content_block_delta":
		r.extend(event.Delta)
	case "message_delta":
		u := event.Usage
		r.count(u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens)
		r.NoteCost(u.RawJSON())
		r.stop(event.Delta.StopReason)
	case "message_stop":
		r.finished = true
	}
}

// count takes running totals, any of which an event may leave out.
func (r *reply) count(input, cacheRead, cacheWrite, output int64) {
	u := &r.Usage
	u.Input, u.Output = max(u.Input, input), max(u.Output, output)
	u.CacheRead, u.CacheWrite = max(u.CacheRead, cacheRead), max(u.CacheWrite, cacheWrite)
}

func (r *reply) begin(start sdk.ContentBlockStartEventContentBlockUnion) {
	block := builtin.Block{Text: start.Text}
	switch start.Type {
	case "tool_use":
		block.Call = &builtin.Call{ID: start.ID, Name: start.Name, Input: start.JSON.Input.Raw()}
		r.initialInput = true
	case "thinking", "redacted_thinking":
		block.Thought = &builtin.Thought{Text: start.Thinking, Signature: start.Signature, Redacted: start.Data}
	}
	r.Blocks = append(r.Blocks, block)
}

// extend adds to the newest block, since blocks arrive one after another.
func (r *reply) extend(delta sdk.MessageStreamEventUnionDelta) {
	if len(r.Blocks) == 0 {
		return
	}
	switch block := &r.Blocks[len(r.Blocks)-1]; {
	case block.Thought != nil:
		block.Thought.Text += delta.Thinking
		block.Thought.Signature += delta.Signature
	case block.Call == nil:
		block.Text += delta.Text
	case !r.initialInput:
		block.Call.Input += delta.PartialJSON
	case delta.PartialJSON != "":
		block.Call.Input, r.initialInput = delta.PartialJSON, false
	}
}

func (r *reply) stop(reason sdk.StopReason) {
	switch reason {
	case "":
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded, sdk.StopReasonRefusal:
		r.finished, r.Truncated = true, true
	default:
		r.finished = true
	}
}
