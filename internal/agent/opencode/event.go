package opencode

import (
	"cmp"
	"encoding/json"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
)

// event is one line from the CLI or from plugin.js.
type event struct {
	Type      string  `json:"type"`
	SessionID string  `json:"sessionID"`
	Part      part    `json:"part"`
	Error     failure `json:"error"`
	// Message and WaitMS describe a retry that the CLI means to make.
	Message string `json:"message"`
	WaitMS  int64  `json:"wait_ms"`
}

// part is a piece of a reply: its text, a tool call or its end.
type part struct {
	ID   string `json:"id"`
	Text string `json:"text"`

	Tool  string `json:"tool"`
	State struct {
		Status   string          `json:"status"`
		Input    json.RawMessage `json:"input"`
		Output   string          `json:"output"`
		Error    string          `json:"error"`
		Metadata struct {
			// Exit is null for a command that was killed.
			Exit *int `json:"exit"`
		} `json:"metadata"`
	} `json:"state"`

	Reason string  `json:"reason"`
	Cost   float64 `json:"cost"`
	Tokens tokens  `json:"tokens"`
}

// step puts a finished tool call in the common terms.
func (p part) step() agent.Step {
	step := headless.ToolStep(p.Tool, p.State.Input)
	step.Output, step.Failed = cmp.Or(p.State.Error, p.State.Output), p.State.Status == "error"
	switch exit := p.State.Metadata.Exit; p.Tool {
	case "bash":
		step.Failed = step.Failed || exit == nil || *exit != 0
	case "grep", "glob":
		step.Tool = "search"
	case "apply_patch":
		step.Tool = "edit"
	case "invalid":
		step.Failed = true
	}
	return step
}
