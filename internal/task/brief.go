package task

// Brief is all that a workflow tells one agent run. Each run starts from a
// fresh context, so what is not here or in the repository is unknown to it.
type Brief struct {
	Role Role `json:"role"`
	// Task is what to do: the user's words, unless Rescoped or Supports is set.
	Task string `json:"task"`
	// Rescoped is set when Task is a coordinator's version of the request.
	Rescoped *Rescoping `json:"rescoped,omitempty"`
	// Supports is the text of the stuck task, when Task is a research question
	// asked on its behalf.
	Supports string `json:"supports,omitempty"`
	// Amends is set when Task follows up on work that was delivered.
	Amends *Background `json:"amends,omitempty"`
	// Attachments are the task's. The librarian gets none, since what it writes is committed.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Unseen names the files whose uncommitted changes the worktree lacks.
	Unseen []string `json:"unseen,omitempty"`
	// ByPerson is what a person has changed in the worktree.
	ByPerson []PersonEdit `json:"by_person,omitempty"`
	// Goal means that Task is a project's goal, which is being divided into tasks.
	Goal bool `json:"goal,omitempty"`
	// Sizing asks the researcher for the task's Size.
	Sizing bool `json:"sizing,omitempty"`
	// Proposing asks the researcher for commands that run the tests, in the place of research.
	Proposing *Proposing `json:"proposing,omitempty"`
	// Quick means that the task has no Plan and no work validator, and perhaps no Research.
	// A Subject that the plan validator gets is then the worker's request for exceptions.
	Quick bool `json:"quick,omitempty"`
	// Stuck tells the researcher, the planner and their validators how the task got stuck
	// while it was quick.
	Stuck *Escalation `json:"stuck,omitempty"`
	// Reviewer is set when the role reviewer runs as one of belay.yaml's.
	Reviewer *ExtraReviewer `json:"reviewer,omitempty"`
	// Round counts on after an intervention, and MaxRounds with it.
	Round     int `json:"round"`
	MaxRounds int `json:"max_rounds"`

	// Directions are the decisions in force, oldest first: what managers and the
	// user told this generation, and why earlier generations were given up.
	Directions []Intervention `json:"directions,omitempty"`
	// Guidance is what the user has said while the task ran.
	Guidance []string `json:"guidance,omitempty"`
	// Support is the research that a coordinator ordered.
	Support []Support `json:"support,omitempty"`

	// Research and Plan are the approved documents, as far as they exist.
	Research string `json:"research,omitempty"`
	Plan     string `json:"plan,omitempty"`
	// PlanEdited means that a person wrote some of the Plan, or of the Draft or Subject that it was.
	PlanEdited bool `json:"plan_edited,omitempty"`
	// Earlier are the tasks that will land before one that is planned ahead, and EarlierOmitted
	// counts those that are left out.
	Earlier        []EarlierTask `json:"earlier,omitempty"`
	EarlierOmitted int           `json:"earlier_omitted,omitempty"`
	// Recheck means that a person has approved the Subject, and what it rests on has changed since.
	Recheck bool `json:"recheck,omitempty"`
	// Notes are what judges remarked on as they approved those, or the Subject.
	Notes []Finding `json:"notes,omitempty"`
	// Allowed holds the approved exceptions.
	Allowed Exceptions `json:"allowed,omitzero"`

	// Suite is what Belay runs on the work. When it has no checks and NoChecks
	// is false, the plan must declare them.
	Suite    Suite `json:"suite,omitzero"`
	NoChecks bool  `json:"no_checks,omitempty"`
	// Protect lists the user's globs of files that change only by exception.
	Protect []string `json:"protect,omitempty"`
	// Baseline is the suite's result on the base commit. The researcher and its
	// validator do not get it, because it is still running.
	Baseline *CheckReport `json:"baseline,omitempty"`

	// Attempts are a producer's earlier rounds, oldest first. A judge gets only
	// those that it rejected itself.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Draft is the researcher's or planner's last document: rejected, or
	// approved and then reopened by a direction.
	Draft string `json:"draft,omitempty"`
	// ChangeApproach tells a producer that the same failure has come back.
	ChangeApproach bool `json:"change_approach,omitempty"`

	// Collision is set once other work has landed under the task.
	Collision *Collision `json:"collision,omitempty"`

	// Subject is what a judge rules on. When the plan validator gets one
	// together with an approved Plan, it is the worker's request for exceptions.
	Subject *Submission `json:"subject,omitempty"`
	// Checks is the suite's result on the commit that a judge of the work sees.
	Checks *CheckReport `json:"checks,omitempty"`
	// Proof is what was known of that commit when the judge began. Its verdict answers the flags.
	Proof *ProofReport `json:"proof,omitempty"`

	// Escalation is what a manager decides on, and Offer the actions open to it.
	Escalation *Escalation `json:"escalation,omitempty"`
	Offer      []Action    `json:"offer,omitempty"`
	// Project is the task's project, if it has one.
	Project *ProjectView `json:"outlook,omitempty"`

	// Ending tells the librarian how the task ended.
	Ending *Ending `json:"ending,omitempty"`
}

// Flags are those that a judge is asked to answer.
func (b Brief) Flags() []Flag {
	if b.Proof == nil {
		return nil
	}
	return b.Proof.Flags
}
