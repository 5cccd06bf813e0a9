package web

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/starter"
)

func (s *Server) taskRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /tasks/{id}", s.showTask)
}

// taskPage is that of a task or a project.
type taskPage struct {
	Status starter.Status
	Origin record.Origin
	// Moved means that the repository is no longer where the task began.
	Moved bool
	// Stale says why the record stands in for the workflow, and Elsewhere that another server has that.
	Stale     string
	Elsewhere bool

	Spending string
	Outcome  outcomeView
	Project  *projectView
	// Plan is empty while none has passed, and PlanProblem says why it cannot be read.
	Plan, PlanProblem string
	Story             storyView
	Steps             stepsView

	Question questionView
	Actions  actionsView
	Diff     diffView
}

// missingTask is an address under which no task can be shown.
type missingTask struct{ Title, Why, Advice string }

func (s *Server) showTask(w http.ResponseWriter, r *http.Request) {
	missing := func(code int, view missingTask) { s.renderStatus(w, r, code, view.Title, "task-missing", view) }
	unknown := missingTask{Title: "There is no such task", Advice: "Check the address, or search for the task on the home page."}
	id, err := task.ParseID(r.PathValue("id"))
	if err != nil {
		unknown.Why = "The " + err.Error() + "."
		missing(http.StatusNotFound, unknown)
		return
	}
	switch view, err := s.findTask(r.Context(), id); {
	case errors.Is(err, fs.ErrNotExist):
		unknown.Why = "This home has no record of " + string(id) + "."
		missing(http.StatusNotFound, unknown)
	case err != nil:
		missing(http.StatusInternalServerError, missingTask{
			Title: "The record of " + string(id) + " cannot be read", Why: err.Error(),
			Advice: "Work that it has delivered is still on the branch " + id.Branch() + ". Run belay doctor in a terminal, and then load this page again.",
		})
	default:
		s.completeTask(r, &view)
		s.render(w, r, cmp.Or(view.Status.Title, string(id)), "task", &view)
	}
}

// findTask asks where a task stands, and does with its record if there is no answer. The error is the record's.
func (s *Server) findTask(ctx context.Context, id task.ID) (taskPage, error) {
	const patience = 8 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, errAsk := s.Client.Status(ctx, id)
	if errAsk == nil {
		return taskPage{Status: status}, nil
	}
	status, err := s.Client.Recorded(id)
	return taskPage{Status: status, Stale: errAsk.Error(), Elsewhere: starter.IsOnOtherServer(errAsk)}, err
}

// completeTask fills in all but the status. A part that cannot be read says so in its place.
func (s *Server) completeTask(r *http.Request, view *taskPage) {
	view.Status = s.Client.ConfirmLanding(r.Context(), view.Status, s.reader().Env)
	status := view.Status
	rec := s.Client.Store().Task(task.ID(r.PathValue("id")))
	view.Origin, _ = rec.Origin() // another machine's task has none here
	if path := view.Origin.RepoPath; path != "" {
		_, err := os.Stat(path)
		view.Moved = errors.Is(err, fs.ErrNotExist)
	}
	view.Question, view.Actions, view.Diff = s.questionView(status), s.actionsView(status), s.diffView(r, status)
	view.Spending, view.Outcome = display.Spending(status), outcomeOf(status, view.Diff.Diff)
	view.Story, view.Steps = storyOf(status, rec), stepsOf(rec)
	if status.IsProject {
		view.Project = s.projectOf(status)
	} else if plan, err := s.Client.PlanOf(status); err == nil {
		view.Plan = plan.Text
	} else if _, none := errors.AsType[*starter.InputError](err); !none {
		view.PlanProblem = err.Error()
	}
}

// outcomeView is where a task stands, in the terminal's words.
type outcomeView struct {
	Headline display.Field
	// Advice says what to do in a state that the terminal has no next step for.
	Advice string
	Stages []stageView
	Facts  []factView
	// Earlier is about the work that was delivered before a follow-up that has no result.
	Earlier []factView
	Receipt []task.Fact
	Next    []factView
}

type stageView struct {
	Name, Mark, Standing string
	Tone                 display.Tone
}

// factView is a field with the address of its place, if the diff shows that.
type factView struct {
	display.Field
	Link string
}

func outcomeOf(status starter.Status, diff page.Diff) outcomeView {
	view := outcomeView{Headline: display.Headline(status), Advice: adviceOn(status), Stages: stagesOf(status)}
	fields := display.Rescoping(status.Rescoped)
	switch r := status.Result; {
	case status.IsProject:
		fields = slices.Concat(fields, display.Landed(status.Tasks), display.Warnings(status.Tasks))
	case r != nil:
		fields, view.Receipt = append(fields, proofFirst(r)...), r.Facts(status.Commit, status.Base)
	case status.Previous != nil:
		view.Earlier = factsOf(proofFirst(&status.Previous.Result), diff)
	}
	for _, t := range append(slices.Clone(status.Tasks), status) {
		for _, k := range t.Kept {
			kept := display.Field{Label: "Kept", Tone: display.Warning, Text: k.What() + "\n" + k.Where()}
			if t.ID != status.ID {
				kept.Task = t.ID
			}
			fields = append(fields, kept)
		}
	}
	view.Facts = factsOf(append(fields, display.Background(status)...), diff)
	if !status.Unstarted && (status.Question == nil || status.IsProject) {
		view.Next = factsOf(display.NextSteps(status), diff)
	}
	return view
}

// proofFirst orders a result for a page, which is read from the top as a terminal is from the bottom.
func proofFirst(r *task.Result) display.Fields {
	fields := display.Result(r)
	rank := func(f display.Field) int { return slices.Index([]string{"Summary", "Flag", "Proof"}, f.Label) }
	slices.SortStableFunc(fields, func(a, b display.Field) int { return rank(b) - rank(a) })
	return fields
}

func factsOf(fields display.Fields, diff page.Diff) (facts []factView) {
	for _, f := range fields {
		fact := factView{Field: f}
		if anchor := page.NoteAnchor(diff.Task, f.Where); f.Where != "" && diff.HasAnchor(anchor) {
			fact.Link = "#" + anchor
		}
		facts = append(facts, fact)
	}
	return facts
}

func adviceOn(status starter.Status) string {
	switch {
	case status.Open:
		return "You have its worktree open, and it does nothing meanwhile. Resume it to hand your edits back."
	case status.Question != nil:
		return "It goes on once you have answered the question above."
	case status.State == task.Waiting:
		return "It goes on once the tasks that wait for you have their answers."
	case status.State == task.Running && slices.ContainsFunc(status.Tasks, func(t task.Status) bool { return t.Question != nil }):
		return "Some of its tasks wait for you. The others go on meanwhile."
	case status.State == task.Paused:
		return "It spends nothing until you resume it."
	case status.Unstarted:
		return "Its project has not started it."
	case status.State == task.Queued:
		return "It starts by itself when its turn comes."
	case status.State == task.Running:
		return "It needs nothing from you, and goes on if you close this page."
	default:
		return ""
	}
}

var stageStandings = map[display.Tone]string{display.Good: "passed", display.Faint: "to come", display.Bad: "stopped", display.Warning: "now"}

// stagesOf is empty once the stages say nothing that the result does not.
func stagesOf(status starter.Status) (stages []stageView) {
	if status.IsProject || status.State == task.Done {
		return nil
	}
	for i, stage := range task.Stages() {
		if status.Pipeline.Runs(stage) {
			mark, tone := display.StageMark(status, i)
			stages = append(stages, stageView{display.StageNames[i], mark, stageStandings[tone], tone})
		}
	}
	return stages
}
