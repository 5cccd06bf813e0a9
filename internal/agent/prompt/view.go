package prompt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
)

// view is what the templates see.
type view struct {
	task.Brief
	Context
}

// MaxDocumentKB is the size above which a document is sent back.
func (view) MaxDocumentKB() int { return task.MaxDocument >> 10 }

// TaskIsIssue reports whether Task is an issue or a coordinator's version of one, and neither
// the user's amendment nor a question for research.
func (v view) TaskIsIssue() bool { return v.FromIssue && v.Amends == nil && v.Supports == "" }

// NeedsChecks reports whether the plan has to declare the checks.
func (v view) NeedsChecks() bool { return len(v.Suite.Checks) == 0 && !v.NoChecks }

// JudgesRequest reports whether the plan validator rules on a worker's request for
// exceptions, and not on a plan.
func (v view) JudgesRequest() bool { return v.Role == task.PlanValidator && (v.Plan != "" || v.Quick) }

// ResearchText is the accepted research or, for its validator, the one to judge.
func (v view) ResearchText() string {
	if v.Role == task.ResearchValidator && v.Subject != nil {
		return v.Subject.Body
	}
	return v.Research
}

// citing is the text whose citations are quoted.
func (v view) citing() string {
	switch {
	case v.Role == task.Worker:
		documents := []string{v.Research, v.Plan}
		for _, support := range v.Support {
			documents = append(documents, support.Findings)
		}
		return strings.Join(documents, "\n\n")
	case v.Role == task.ResearchValidator, v.Role == task.Planner, v.Role == task.PlanValidator && !v.JudgesRequest():
		return v.ResearchText()
	default:
		return ""
	}
}

// BaselinePasses reports whether every check passed on the base commit at its first
// try, so that the baseline's report has nothing to tell.
func (v view) BaselinePasses() bool {
	return v.Baseline != nil && v.Baseline.Green() && len(v.Baseline.Replaced)+len(v.Baseline.Findings) == 0 &&
		!slices.ContainsFunc(v.Baseline.Results, func(r task.CheckResult) bool { return r.Outcome != task.CheckPassed || len(r.Flaky) > 0 })
}

// Unchanged reports whether the work leaves the base as it is.
func (v view) Unchanged() bool { return strings.TrimSpace(v.Diff) == "" }

// Located returns the report with each log's whole path.
func (v view) Located(report task.CheckReport) task.CheckReport {
	report.Results = slices.Clone(report.Results)
	for i, result := range report.Results {
		if result.Log != "" {
			report.Results[i].Log = filepath.Join(v.Record, result.Log)
		}
	}
	return report
}

// Offers reports whether a manager may choose the action.
func (v view) Offers(action task.Action) bool { return slices.Contains(v.Offer, action) }

// MaxLessons is how many lessons the librarian may give.
func (view) MaxLessons() int { return task.MaxLessons }

// Recreations returns the decisions by which earlier generations were given up.
func (v view) Recreations() []task.Intervention {
	return v.directions(func(d task.Intervention) bool { return d.Action == task.Recreate })
}

// Orders returns what managers have told this generation.
func (v view) Orders() []task.Intervention {
	return v.directions(func(d task.Intervention) bool { return d.By != task.Person && d.Action != task.Recreate })
}

// Answers returns the user's decisions that came with a message.
func (v view) Answers() []task.Intervention {
	return v.directions(func(d task.Intervention) bool { return d.By == task.Person && d.Instructions != "" })
}

// Replanned reports whether a manager has had the plan made again.
func (v view) Replanned() bool {
	return v.Rescoped != nil || slices.ContainsFunc(v.Directions, func(d task.Intervention) bool { return d.Action == task.Replan })
}

// SentBackByUser reports whether the last attempt was rejected at a gate.
func (v view) SentBackByUser() bool {
	return len(v.Attempts) > 0 && v.Attempts[len(v.Attempts)-1].RejectedBy == task.ByPerson
}

// Diagnosis is that of the last attempt, if its checks were red.
func (v view) Diagnosis() *task.Diagnosis {
	if len(v.Attempts) == 0 {
		return nil
	}
	return v.Attempts[len(v.Attempts)-1].Diagnosis
}

func (v view) directions(keep func(task.Intervention) bool) []task.Intervention {
	return slices.DeleteFunc(slices.Clone(v.Directions), func(d task.Intervention) bool { return !keep(d) })
}

// ProofLines words the proof, unless there is nothing to tell.
func (v view) ProofLines() []string {
	if v.Proof == nil {
		return nil
	}
	p := v.Proof.Proof
	if len(p.TurnedGreen)+len(p.NewTests)+len(p.Uncovered)+p.Mutants.Tried == 0 {
		return nil
	}
	return p.Lines()
}

// FlagLines numbers the flags, as the verdict's answers name them.
func (v view) FlagLines() (lines []string) {
	for i, f := range v.Flags() {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, strings.Join(strings.Fields(f.Where+": "+f.Detail), " ")))
	}
	return lines
}

// FeedbackItems quotes the items under the numbers by which replies name them.
func (v view) FeedbackItems() (items []string) {
	for i, quote := range v.Feedback().Quotes() {
		items = append(items, fmt.Sprintf("Item %d:\n\n%s", i+1, request("feedback", true, quote)))
	}
	return items
}

// FeedbackReplies are those that a judge of the work rules on.
func (v view) FeedbackReplies() (lines []string) {
	if v.Subject != nil {
		for _, r := range v.Subject.Replies {
			lines = append(lines, fmt.Sprintf("Item %d, %s: %s", r.Item, r.Kind, r.Text))
		}
	}
	return lines
}
