package task

// Critic is whoever rejected an attempt: a judge's role, or one of the
// constants below.
type Critic string

// The critics that are not judges.
const (
	// ByChecks is a red check.
	ByChecks Critic = "checks"
	// ByItself is a producer that was blocked, or that ran out of steps.
	ByItself Critic = "itself"
)

// Label is the critic as it is written in prose.
func (c Critic) Label() string { return Role(c).Label() }

// Attempt is one round of a producer that did not pass.
type Attempt struct {
	Round    int    `json:"round"`
	Approach string `json:"approach,omitempty"`
	// Summary is the producer's own account, and so its view of the cause.
	Summary string `json:"summary"`
	// Output identifies what was produced: a git tree, or a document's digest.
	Output string `json:"output,omitempty"`
	// Commit is the worker's checkpoint.
	Commit     Commit    `json:"commit,omitempty"`
	RejectedBy Critic    `json:"rejected_by"`
	Findings   []Finding `json:"findings"`
	// Failures counts the failing tests or the blocking findings.
	Failures int `json:"failures"`
}
