package anthropic

import (
	"encoding/json"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/belay/belay/internal/agent/builtin"
)

func (m *model) request(prompt builtin.Prompt) sdk.MessageNewParams {
	params := sdk.MessageNewParams{
		Model:     m.Model,
		MaxTokens: m.MaxOutput,
		System:    []sdk.TextBlockParam{{Text: prompt.System, CacheControl: sdk.NewCacheControlEphemeralParam()}},
	}
	for _, tool := range prompt.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	params.Messages = conversation(prompt.Messages)
	return params
}

// conversation has a cache breakpoint after each of the user's last two
// messages. The last is for the next request to find. The one before finds the
// previous request, which may lie further back than the API looks by itself.
func conversation(messages []builtin.Message) []sdk.MessageParam {
	params := make([]sdk.MessageParam, len(messages))
	for i, message := range messages {
		blocks := content(message.Blocks)
		if message.From == builtin.Assistant {
			params[i] = sdk.NewAssistantMessage(blocks...)
			continue
		}
		if i >= len(messages)-3 {
			*blocks[len(blocks)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
		}
		params[i] = sdk.NewUserMessage(blocks...)
	}
	return params
}

func content(blocks []builtin.Block) []sdk.ContentBlockParamUnion {
	var params []sdk.ContentBlockParamUnion
	for _, b := range blocks {
		switch {
		case b.Call != nil:
			params = append(params, sdk.NewToolUseBlock(b.Call.ID, json.RawMessage(b.Call.Input), b.Call.Name))
		case b.Result != nil:
			params = append(params, sdk.NewToolResultBlock(b.Result.CallID, b.Result.Text, b.Result.Failed))
		case b.Thought == nil:
			params = append(params, sdk.NewTextBlock(b.Text))
		case b.Thought.Redacted != "":
			params = append(params, sdk.NewRedactedThinkingBlock(b.Thought.Redacted))
		case b.Thought.Signature != "": // unsigned reasoning would be refused
			params = append(params, sdk.NewThinkingBlock(b.Thought.Signature, b.Thought.Text))
		}
	}
	return params
}
