package agent

// StepKind says what sort of thing a step is.
type StepKind string

// The kinds of step.
const (
	// StepMessage is text that the agent wrote.
	StepMessage StepKind = "message"
	// StepTool is a finished tool call.
	StepTool StepKind = "tool"
	// StepFault is a fault that the run met and may yet survive.
	StepFault StepKind = "fault"
)

// Step is one thing that an agent did, in the same terms for every kind.
type Step struct {
	Kind StepKind `json:"kind"`
	// Tool is the tool's name in lower case: bash, read, search, edit, write
	// or another.
	Tool string `json:"tool,omitempty"`
	// Input is the tool's main argument, such as a command or a path, or the
	// fault's kind.
	Input string `json:"input,omitempty"`
	// Output is the tool's answer, the message or the fault.
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}
