package task

import (
	"fmt"
	"time"
)

// Spec is a task as it was asked for. It is frozen into the workflow's input,
// so it holds no key, agent definition or local path.
type Spec struct {
	ID   ID     `json:"id"`
	Repo RepoID `json:"repo"`
	Text string `json:"text"`
	Base Commit `json:"base"`
	// Into is a branch on which the result also lands.
	Into string `json:"into,omitempty"`

	// From is the branch that the task started from, if it had a name.
	From string `json:"from,omitempty"`
	// Folder is the one of the repository in which the task was given, unless that is the root.
	Folder string `json:"folder,omitempty"`
	// Snapshot is set when Base is, or stands on, the user's uncommitted work. Without one,
	// Unseen names the files that had such work when the task started.
	Snapshot *CheckoutSnapshot `json:"snapshot,omitempty"`
	Unseen   []string          `json:"unseen,omitempty"`
	// Issue is the number of the one that Text came from.
	Issue int `json:"issue,omitempty"`
	// Label is the one on that issue for which a watcher started the task.
	Label string `json:"label,omitempty"`
	// Delegated means that a calling agent wrote Text or an amendment, so naming a file there is not the user's word.
	Delegated bool `json:"delegated,omitempty"`
	// Amends is set when Text is an amendment's request. Guidance up to the event
	// GuidanceAfter was for the runs before it.
	Amends        *Background `json:"amends,omitempty"`
	GuidanceAfter int         `json:"guidance_after,omitempty"`

	// Attachments have the latest request's first. A project's go to each of its tasks.
	Attachments []Attachment `json:"attachments,omitempty"`

	// Project is the one that the task belongs to. A project itself has a ProjectSpec.
	Project     ID           `json:"project,omitempty"`
	ProjectSpec *ProjectSpec `json:"charter,omitempty"`

	// Pipeline is the steps to take. A project's is the default for its tasks.
	Pipeline Pipeline `json:"pipeline,omitzero"`

	Suite Suite `json:"suite"`
	// Discovery, if set, has the suite tried before any work, and mended if it cannot run the tests.
	Discovery *Discovery `json:"discovery,omitempty"`
	// Trusted stays the owner's, while the base and the suite come to hold agents' work.
	Trusted Trusted `json:"trusted,omitzero"`
	// NoChecks is the user's consent to a result that only judges verified.
	NoChecks bool `json:"no_checks,omitempty"`
	// Copy lists untracked files that the task needs and never commits.
	Copy []string `json:"copy,omitempty"`
	// Protect lists globs of files that the work may not change unasked.
	Protect []string `json:"protect,omitempty"`
	// Overruled is what the user's uncommitted belay.yaml had taken out of the committed
	// one. That is their word, so the target does not bring it back.
	Overruled Rules `json:"overruled,omitzero"`

	// Approve lists the gates at which the task waits for a person.
	Approve []Topic `json:"approve,omitempty"`
	// PullRequest, if set, is opened for the result.
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	// Notify says that the user wants to be told of a question or the end.
	Notify bool `json:"notify,omitempty"`

	Agents RoleAgents `json:"cast"`
	// Stronger names the agent to which a role can be promoted from another.
	Stronger map[AgentName]AgentName `json:"stronger,omitempty"`
	// Fallback names the agent that stands in while another's provider is out.
	Fallback map[AgentName]AgentName `json:"fallback,omitempty"`
	Limits   Limits                  `json:"limits"`
	// Queue is the task queue of the worker that holds the task's worktree.
	Queue string `json:"queue"`
	// Shared means that its work travels through a git remote, so that any worker
	// with that remote can take it over.
	Shared bool `json:"shared,omitempty"`
}

// Budget is the cap that the task or project starts with.
func (s Spec) Budget() Budget {
	if s.ProjectSpec != nil {
		return s.ProjectSpec.Budget
	}
	return s.Limits.Budget()
}

// FromIssue reports whether the task began as an issue. Before Issue, only a pull request told.
func (s Spec) FromIssue() bool {
	return s.Issue != 0 || s.PullRequest != nil && s.PullRequest.Issue != 0
}

// Destination names where the work of a task in that status goes beyond Belay's own branches, if anywhere.
func (s Spec) Destination(status *Status) string {
	if s.PullRequest != nil || status.PullRequestURL() != "" {
		return "a pull request"
	}
	branches := []string{s.Into}
	if work := status.Delivered(); work != nil {
		branches = append(branches, work.Result.Landed)
	}
	for _, branch := range branches {
		if branch != "" && !IsOwnBranch(branch) {
			return "the branch " + branch
		}
	}
	return ""
}

// WithAgentsOf returns the spec with another's choice of agents.
func (s Spec) WithAgentsOf(o Spec) Spec {
	s.Agents, s.Stronger, s.Fallback, s.Pipeline.Reviewers = o.Agents, o.Stronger, o.Fallback, o.Pipeline.Reviewers
	return s
}

// MergeQueueID is the name in Temporal of the merge queue of the task's target.
func (s Spec) MergeQueueID() string { return "belay/queue/" + string(s.Repo) + "/" + s.Into }

// Suite is how a repository is verified.
type Suite struct {
	// Setup is a shell command that readies a fresh checkout.
	Setup  string  `json:"setup,omitempty"`
	Checks []Check `json:"checks,omitempty"`
	// Fixed marks checks that the user gave for this very task. A plan may add to
	// them, but never replace one.
	Fixed bool `json:"fixed,omitempty"`
	// Optional and LeftOut come from detection, and go only with detected Checks.
	Optional []OptionalCheck `json:"optional,omitempty"`
	LeftOut  []LeftOut       `json:"left_out,omitempty"`
	// KnownFailures are the owner's own, from belay.yaml. They need no exception and no grant.
	KnownFailures []string `json:"known_failures,omitempty"`
	// Proposed is the part of the suite that a researcher gave it.
	Proposed *Proposal `json:"proposed,omitempty"`
}

// Check is a shell command that exits 0 when the code is good.
type Check struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	// Dir is relative to the repository's root.
	Dir string `json:"dir,omitempty"`
	// Paths, when given, limits the check to changes that match one of these globs.
	Paths []string `json:"paths,omitempty"`
	// Timeout replaces Limits.CheckTimeout for this check.
	Timeout Duration `json:"timeout,omitempty"`
}

// Limits bounds every loop of a task and what it may spend.
type Limits struct {
	MaxRounds        int      `json:"max_rounds"`
	MinApproaches    int      `json:"min_approaches"`
	MaxInterventions int      `json:"max_interventions"`
	MaxRecreations   int      `json:"max_recreations"`
	MaxSteps         int      `json:"max_steps"`
	BudgetUSD        float64  `json:"budget_usd"`
	BudgetTokens     int64    `json:"budget_tokens"`
	ProjectBudgetUSD float64  `json:"project_budget_usd"`
	CheckTimeout     Duration `json:"check_timeout"`
	ParallelChecks   int      `json:"parallel_checks"`
	Parallel         int      `json:"parallel"`
	// TakeoverAfter is how long a shared task waits for its worker.
	TakeoverAfter Duration `json:"takeover_after"`
	// Mutants and ProofTimeout bound the proof that follows green checks.
	Mutants      int      `json:"mutants"`
	ProofTimeout Duration `json:"proof_timeout"`
	// WatchTries is for one comment, failing job or conflict, and WatchBudgetUSD for all amendments of one pull request.
	WatchTries     int     `json:"watch_tries"`
	WatchBudgetUSD float64 `json:"watch_budget_usd"`
	// DailyBudgetUSD caps all that watchers start in any 24 hours.
	DailyBudgetUSD float64 `json:"daily_budget_usd"`
}

// DefaultLimits are the limits of a user who configured none.
func DefaultLimits() Limits {
	return Limits{
		MaxRounds:        8,
		MinApproaches:    3,
		MaxInterventions: 3,
		MaxRecreations:   2,
		MaxSteps:         100,
		BudgetUSD:        10,
		BudgetTokens:     5_000_000,
		ProjectBudgetUSD: 100,
		CheckTimeout:     Duration(30 * time.Minute),
		ParallelChecks:   1,
		Parallel:         4,
		TakeoverAfter:    Duration(2 * time.Minute),
		Mutants:          8,
		ProofTimeout:     Duration(5 * time.Minute),
		WatchTries:       3,
		WatchBudgetUSD:   10,
		DailyBudgetUSD:   50,
	}
}

// Budget is the cap that these limits put on one task.
func (l Limits) Budget() Budget { return Budget{USD: l.BudgetUSD, Tokens: l.BudgetTokens} }

// PullRequest is what the user asked for with --pr.
type PullRequest struct {
	// Host is the forge that has Repo, an "owner/name" whose branch Base is to get the work.
	Host string `json:"host"`
	Repo string `json:"repo"`
	Base string `json:"base"`
	// Remote is the git remote that is pushed to, and Head its "owner/name". That
	// differs from Repo for a fork.
	Remote string `json:"remote"`
	Head   string `json:"head"`
	// Issue is the one of Repo that the task came from, if any.
	Issue int `json:"issue,omitempty"`
}

// Duration is a time.Duration that is written as people write it: "5m".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text means none.
func (d *Duration) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*d = 0
		return nil
	}
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; write it like 90s, 5m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}
