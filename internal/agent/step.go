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
	// StepPlaybook is a recovery that Belay has set off. Input names the playbook,
	// and Output says in a line what fired it. It shows in the task's timeline.
	StepPlaybook StepKind = "playbook"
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
	// Args digests all of a call's arguments where Input is only one of them,
	// as for an edit.
	Args string `json:"args,omitempty"`
	// Output is the tool's answer, the message or the fault.
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}
