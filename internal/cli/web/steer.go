package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
	"github.com/belay/belay/internal/ui/question"
	"github.com/belay/belay/starter"
)

// steerer does one thing to a task, given how that stands now.
type steerer func(context.Context, starter.Status, *postedForm) error

func (s *Server) steerRoutes(mux *http.ServeMux) {
	for name, do := range map[string]steerer{
		"decide": s.decide,
		"pause":  control(s.Client.Pause),
		"resume": control(s.Client.Resume),
		"cancel": control(s.Client.Cancel),
		"amend":  s.amend,
		"retry":  s.retry,
		"land":   s.land,
	} {
		mux.Handle("POST /tasks/{id}/"+name, s.act(taskOfRequest, s.onTask(do)))
	}
	mux.Handle("POST /tasks/{id}/tell", s.act(taskOfRequest, inTurn(s.onTask(s.tell))))
}

func taskOfRequest(r *http.Request) string { return "/tasks/" + url.PathEscape(r.PathValue("id")) }

func (s *Server) onTask(do steerer) action {
	return func(ctx context.Context, form *postedForm) (string, error) {
		id := starter.ID(form.r.PathValue("id"))
		// If no worker answers, the record does, and what is sent can wait for one.
		status, err := s.Client.StatusAtStart(ctx, id)
		if err != nil {
			return "", err
		}
		return taskOfRequest(form.r), do(ctx, status, form)
	}
}

// inTurn runs one action at a time for each task, so that a second click sees what the first did.
func inTurn(do action) action {
	var turns sync.Map
	return func(ctx context.Context, form *postedForm) (string, error) {
		stored, _ := turns.LoadOrStore(form.r.PathValue("id"), new(sync.Mutex))
		turn, _ := stored.(*sync.Mutex)
		turn.Lock()
		defer turn.Unlock()
		return do(ctx, form)
	}
}

// checkRun refuses a form that was shown before the task was last taken up again.
func checkRun(status starter.Status, form *postedForm) error {
	if form.word("followup") == strconv.Itoa(status.Reopened.Number) {
		return nil
	}
	began := map[task.FollowUpKind]string{task.Amend: "an amendment", task.Retry: "a retry", task.Land: "a landing"}[status.Reopened.Kind]
	if began == "" {
		return staleError(fmt.Sprintf("the form is not for %s as it is now. Reload the page.", status.ID))
	}
	return staleError(fmt.Sprintf("%s of %s has begun since this was shown, here or elsewhere. Look at the task as it is now, and send it again if it still applies.", began, status.ID))
}

func (s *Server) decide(ctx context.Context, status starter.Status, form *postedForm) error {
	switch open := sightOf(status).Question; {
	case open == "":
		return staleError(fmt.Sprintf("that question is no longer open: it was already answered, or %s has ended.", status.ID))
	case open != form.word("question"):
		return staleError(fmt.Sprintf("that question was already answered, and %s now asks another. Read that one first.", status.ID))
	}
	answer := starter.Answer{Action: task.Action(form.word("answer")), Message: form.text("message"), Question: withWatcherQuestion(status).Question.Number}
	switch answer.Action {
	case task.Extend:
		answer.BudgetUSD, answer.BudgetTokens = form.caps()
	case task.Approve, task.Reject, task.Instruct:
		answer.Plan = s.editedPlan(status, form)
	default:
	}
	if answer.Action != task.Abandon {
		answer.Base = task.Commit(form.word("base"))
	}
	// The client would refuse these too, but in the words of the command line.
	switch {
	case answer.Plan != nil && answer.Action != task.Approve:
		form.refuse("only Approve takes an edited plan; approve your version, or undo your edits and say in the message what should change")
	case answer.Message == "" && question.NeedsMessage(answer.Action):
		form.refuse("%s needs a message that says what to do differently", capitalized(string(answer.Action)))
	case answer.Action == task.Extend && answer.BudgetUSD == 0 && answer.BudgetTokens == 0:
		form.refuse("Extend needs the new cap, which includes what is spent")
	}
	caller, err := s.callerFor(form)
	if err == nil {
		_, err = s.Client.Decide(ctx, status.ID, answer, caller.Env)
	}
	return err
}

// callerFor fails for a form that has a fault. All of its fields must have been read.
func (s *Server) callerFor(form *postedForm) (starter.Caller, error) {
	if form.err != nil {
		return starter.Caller{}, form.err
	}
	return s.Caller()
}

// editedPlan is nil for the plan as it was proposed.
func (s *Server) editedPlan(status starter.Status, form *postedForm) *string {
	if !form.r.PostForm.Has("plan") {
		return nil
	}
	edited := form.text("plan")
	proposed, _ := s.Client.PlanOf(status) // without one, any text is the person's own
	if edited == strings.TrimSpace(display.Safe(proposed.Text)) {
		return nil
	}
	return &edited
}

func (s *Server) tell(ctx context.Context, status starter.Status, form *postedForm) error {
	if err := checkRun(status, form); err != nil {
		return err
	}
	if form.word("messages") != strconv.Itoa(status.Guidance) {
		return staleError(fmt.Sprintf("%s has had a message since this was shown, perhaps this very one. Look at its story, and send it again if it is new.", status.ID))
	}
	message := form.text("message")
	caller, err := s.callerFor(form)
	if err == nil {
		_, err = s.Client.Tell(ctx, status.ID, message, caller.Env...)
	}
	return err
}

func control(send func(context.Context, starter.ID) (starter.Status, error)) steerer {
	return func(ctx context.Context, status starter.Status, form *postedForm) error {
		err := checkRun(status, form)
		if err == nil {
			_, err = send(ctx, status.ID)
		}
		return err
	}
}

func (s *Server) amend(ctx context.Context, status starter.Status, form *postedForm) error {
	text := amendmentText(sightOf(status).Commit, form.text("message"), form.comments())
	return s.followUp(ctx, status, form, s.Client.Amend, starter.Request{Text: text, Attachments: form.attachments()})
}

func (s *Server) retry(ctx context.Context, status starter.Status, form *postedForm) error {
	return s.followUp(ctx, status, form, s.Client.Retry, starter.Request{Text: form.text("message"), Base: form.word("base")})
}

func (s *Server) land(ctx context.Context, status starter.Status, form *postedForm) error {
	req := starter.Request{Into: form.word("into")}
	if req.Into == "" {
		form.refuse("name the branch to land on")
	}
	return s.followUp(ctx, status, form, s.Client.Land, req)
}

type followUpStarter func(context.Context, starter.ID, starter.Request) (starter.FollowUpResult, error)

func (s *Server) followUp(ctx context.Context, status starter.Status, form *postedForm, start followUpStarter, req starter.Request) error {
	if err := checkRun(status, form); err != nil {
		return err
	}
	if form.word("commit") != string(sightOf(status).Commit) {
		return staleError(fmt.Sprintf("%s has delivered other work than was shown. Look at that, and send it again if it still applies.", status.ID))
	}
	req.BudgetUSD, req.BudgetTokens = form.caps()
	caller, err := s.callerFor(form)
	if err != nil {
		return err
	}
	req.Env, req.After = caller.Env, &status.Reopened.Number
	started, err := start(ctx, status.ID, req)
	switch {
	case err != nil:
		return err
	case started.Needless != "":
		return preflight.Refuse("%s", started.Needless)
	}
	s.notices.post(status.ID, status.Reopened.Number+1, started.Notices)
	return nil
}
