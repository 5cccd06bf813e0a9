package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

// sight is what a person had before them. Each form carries it, so that nothing is applied
// to a later question or to later work.
type sight struct {
	ID task.ID
	// FollowUp is the number of the latest one, and Commit the work that was last delivered.
	FollowUp int
	Commit   task.Commit
	// Question is named as in "task-2" or "watcher-1", since each of the two counts its own.
	Question string
	Messages int
}

func sightOf(status starter.Status) sight {
	seen := sight{ID: status.ID, FollowUp: status.Reopened.Number, Messages: status.Guidance}
	if work := status.Delivered(); work != nil {
		seen.Commit = work.Commit
	}
	switch status = withWatcherQuestion(status); {
	case question.WatcherAsks(status):
		seen.Question = fmt.Sprint("watcher-", status.Question.Number)
	case status.Question != nil:
		seen.Question = fmt.Sprint("task-", status.Question.Number)
	}
	return seen
}

// withWatcherQuestion gives a status the question that an answer would go to, as the inbox does.
func withWatcherQuestion(status starter.Status) starter.Status {
	if status.Question == nil && status.Watch.Active() {
		status.Question = status.Watch.Question
	}
	return status
}

// questionView is for the template "question". It has no Choices unless something is asked.
type questionView struct {
	Seen         sight
	Number       int
	Subject, Why string
	Sections     []questionSection
	// Plan is the whole of one that waits. A goal's is a task list.
	Plan       string
	PlanIsList bool
	Choices    []choiceView
	// Open means that a person has the worktree, and must hand it back before they answer.
	Open bool
	// The answer's fields. NeedMessage names the choices that need one.
	TakesMessage, TakesBase, TakesDollars, TakesTokens bool
	NeedMessage, Spent                                 string
}

type questionSection struct {
	Label string
	Items []string
	// Verbatim sets output and settings apart from sentences.
	Verbatim bool
}

type choiceView struct {
	Action               task.Action
	Label, Effect, Class string
}

func (s *Server) questionView(status starter.Status) questionView {
	status = withWatcherQuestion(status)
	view, q := questionView{Seen: sightOf(status), Open: status.Open}, status.Question
	if q == nil {
		return view
	}
	view.Number, view.Subject, view.Why = q.Number, question.Subject(q.Topic), display.Safe(q.Why)
	var needMessage []task.Action
	for i, c := range question.Choices(status) {
		choice := choiceView{Action: c.Action, Label: capitalized(string(c.Action)), Effect: capitalized(c.Effect)}
		if c.Action == task.Abandon {
			choice.Class = "danger"
		} else if i == 0 {
			choice.Class = "primary"
		}
		if question.NeedsMessage(c.Action) {
			needMessage = append(needMessage, c.Action)
		}
		view.Choices = append(view.Choices, choice)
	}
	view.NeedMessage = task.Join(needMessage, " and ")
	extends := slices.Contains(q.Options, task.Extend)
	if question.WatcherAsks(status) {
		view.Subject, view.TakesDollars = "its pull request", extends
		view.Spent = display.Dollars(status.Watch.SpentUSD) + " of " + display.Dollars(status.Watch.BudgetUSD)
		view.add("Watch", false, status.Watch.Line(), status.Watch.URL)
		return view
	}
	view.TakesMessage, view.TakesBase = true, status.CheckMovable() == nil
	view.Spent = display.Spending(status)
	if extends {
		view.TakesDollars, view.TakesTokens = question.Reached(status)
	}
	label, evidence := question.Evidence(q)
	if status.AsksAboutPlan() {
		plan, _ := s.Client.PlanOf(status) // without it, the evidence has its start
		view.Plan, view.PlanIsList = display.Safe(plan.Text), status.IsProject
		evidence = beforePlan(evidence, plan.Text)
	}
	view.add("Asks", false, q.Asks...)
	view.add(label, true, evidence)
	view.add(question.RefusalsLabel(q), false, q.Refusals.String())
	view.add("Remedy", true, strings.Join(slices.Concat(q.Refusals.Remedy(), q.Remedy), "\n"))
	view.add("Tried", false, q.Tried...)
	return view
}

// beforePlan is what a plan's evidence says apart from the plan, with which it ends. Only the
// plan's start is sure to be there, since long evidence loses its middle.
func beforePlan(evidence, plan string) string {
	const enough = 200
	if plan == "" {
		return evidence
	}
	before, _, _ := strings.Cut("\n"+evidence, "\n"+plan[:min(len(plan), enough)])
	return strings.TrimPrefix(before, "\n")
}

// add leaves out a section that has nothing to say.
func (v *questionView) add(label string, verbatim bool, items ...string) {
	section := questionSection{Label: label, Verbatim: verbatim}
	for _, item := range items {
		if strings.TrimSpace(item) != "" {
			section.Items = append(section.Items, display.Safe(item))
		}
	}
	if section.Items != nil {
		v.Sections = append(v.Sections, section)
	}
}

// capitalized is for Belay's own words, which begin with an ASCII letter.
func capitalized(words string) string {
	first := min(1, len(words))
	return strings.ToUpper(words[:first]) + words[first:]
}

// actionsView is for the templates "actions" and "review": what a task's state allows.
type actionsView struct {
	Seen sight
	// Noun is "task" or "project".
	Noun string

	Tell, Pause, Resume, Cancel, Amend, Retry, Land bool
	// Movable means that a retry can take a new base.
	Movable bool
	// Branch would land on Into, which is empty if the person has to name it.
	Branch, Into string
	// Landed means that the work is on a target already.
	Landed bool
	// Notices say what Belay chose when the page started the run that is under way.
	Notices []string
}

func (s *Server) actionsView(status starter.Status) actionsView {
	steerable := !status.State.Ended() && !status.Unstarted
	view := actionsView{
		Seen:    sightOf(status),
		Noun:    "task",
		Tell:    steerable && task.Guidance{Message: "any"}.Check(status) == nil,
		Resume:  steerable && (status.State == task.Paused || status.Open),
		Cancel:  !status.State.Ended(),
		Amend:   task.Amend.Check(status) == nil,
		Retry:   task.Retry.Check(status) == nil,
		Movable: !status.IsProject && status.Delivered() == nil,
	}
	view.Pause = steerable && !view.Resume && status.State != task.Waiting
	if status.IsProject {
		view.Noun = "project"
	}
	if steerable {
		view.Notices = s.notices.of(status)
	}
	if work := status.Delivered(); task.Land.Check(status) == nil && !work.Result.NoChange {
		view.Land, view.Branch = true, work.Branch
		view.Landed = !task.IsOwnBranch(cmp.Or(work.Result.Landed, work.Branch))
		if !view.Landed {
			view.Into = s.landingTarget(status.ID)
		}
	}
	return view
}

// landingTarget only fills in the form. What lands is the name that the person sends.
func (s *Server) landingTarget(id task.ID) string {
	origin, _ := s.Client.Store().Task(id).Origin() // without one, the person names it
	if into := origin.Spec.Into; into != "" && !task.IsOwnBranch(into) {
		return into
	}
	return origin.Spec.From
}
