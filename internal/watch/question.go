package watch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
)

// Order is what a person tells a watcher. Any but Stop also says that it has a new environment.
type Order struct {
	Ref  string `json:"ref"`
	Stop bool   `json:"stop,omitempty"`
	// Retry gives all that is held its tries again.
	Retry bool `json:"retry,omitempty"`
	// BudgetUSD is the person's own figure, which outlasts the limits.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// MaxTries and DefaultUSD are the limits as they are configured.
	MaxTries   int     `json:"max_tries,omitempty"`
	DefaultUSD float64 `json:"default_usd,omitempty"`
}

// Obey applies an order, once.
func (s *State) Obey(o Order, now time.Time) {
	const remembered = 10
	if slices.Contains(s.Orders, o.Ref) {
		return
	}
	defer s.describe()
	s.Orders = task.Last(append(s.Orders, o.Ref), remembered)
	if o.Stop {
		if s.Active() {
			s.State = task.WatchStopped
		}
		return
	}
	s.State, s.MaxTries, s.ActiveAt = task.Watching, max(o.MaxTries, 1), now
	s.PollProblem, s.PostProblem, s.StartProblem = nil, nil, nil
	if o.BudgetUSD > 0 {
		s.BudgetUSD, s.OwnBudget = o.BudgetUSD, true
	} else if !s.OwnBudget {
		s.BudgetUSD = o.DefaultUSD
	}
	s.OverBudget = s.OverBudget && s.BudgetUSD <= s.SpentUSD
	if o.Retry {
		for _, h := range s.Holds {
			delete(s.Tries, h.Subject)
		}
		s.Holds = nil
		s.Approvals++
	}
}

// OrderFor turns an answer to a watcher's question into an order, or says why it is none.
func OrderFor(a task.Answer, w task.Watch) (Order, error) {
	q := w.Question
	switch {
	case a.Question != 0 && a.Question != q.Number:
		return Order{}, fmt.Errorf("question %d is not open; belay inbox shows what is", a.Question)
	case !slices.Contains(q.Options, a.Action):
		return Order{}, fmt.Errorf("%q does not answer this question; choose %s", task.OneLine(string(a.Action)), task.Either(q.Options))
	case a.Message != "" || a.Base != "" || a.Plan != nil || a.BudgetTokens != 0:
		return Order{}, fmt.Errorf(`its watcher takes no message, base, plan or tokens; to say how to mend something, use belay amend %s "TEXT"`, w.ID)
	case a.Action != task.Extend && a.BudgetUSD != 0:
		return Order{}, errors.New("only extend takes a budget")
	case a.Action == task.Extend && a.BudgetUSD <= w.SpentUSD:
		return Order{}, fmt.Errorf("extend takes the new cap for all amendments of the pull request; give --budget above the $%.2f spent", w.SpentUSD)
	}
	return Order{Stop: a.Action == task.Abandon, Retry: a.Action == task.Approve && q.Topic == task.TopicStuck, BudgetUSD: a.BudgetUSD}, nil
}

// ExtendCommand doubles a pull request's budget.
func ExtendCommand(w task.Watch) string {
	return fmt.Sprintf("belay decide %s extend --budget %.0f", w.ID, math.Ceil(max(2*w.BudgetUSD, w.SpentUSD+w.BudgetUSD)))
}

// describe brings what people see up to date.
func (s *State) describe() {
	s.Doing = ""
	if !s.Active() {
		s.Question = nil
		return
	}
	switch p := cmp.Or(s.PollProblem, s.PostProblem, s.StartProblem); {
	case p != nil && p.Passing:
		s.Doing = "tries again after: " + p.Why
	case s.URL == "":
		s.Doing = "waits for the pull request"
	case s.Repair != nil && s.Repair.Waits:
		s.Doing = "its amendment waits for you"
	case s.Repair != nil:
		s.Doing = "amends for " + s.Repair.Items[0].Label
		if more := len(s.Repair.Items) - 1; more > 0 {
			s.Doing += fmt.Sprintf(" and %d more", more)
		}
	}
	q := s.question()
	if q != nil && (s.Question == nil || s.Question.Why != q.Why) {
		s.Questions++
	}
	if q != nil {
		q.Number = s.Questions
	}
	s.Question = q
}

// question is the one whose answer lets the most go on.
func (s *State) question() *task.Question {
	for _, p := range []*Problem{s.PollProblem, s.PostProblem, s.StartProblem} {
		if p != nil && !p.Passing {
			return &task.Question{Topic: task.TopicFault, Why: p.Why, Options: []task.Action{task.Approve, task.Abandon}}
		}
	}
	if s.OverBudget {
		why := fmt.Sprintf("the pull request's amendments have spent $%.2f of $%.2f, and there is more to do", s.SpentUSD, s.BudgetUSD)
		return &task.Question{Topic: task.TopicBudget, Why: why, Options: task.TopicBudget.Options()}
	}
	if len(s.Holds) == 0 {
		return nil
	}
	whys := make([]string, len(s.Holds))
	for i, h := range s.Holds {
		whys[i] = h.Why
	}
	return &task.Question{Topic: task.TopicStuck, Why: task.Clip(strings.Join(whys, "; "), task.MaxSummary), Options: []task.Action{task.Approve, task.Abandon}}
}
