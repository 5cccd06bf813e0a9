package watch

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/belay/belay/internal/task"
)

// Repair is an amendment of the watcher's, from when it is planned until it has ended.
type Repair struct {
	Ref string `json:"ref"`
	// Items have their texts until it has Started.
	Items   []Item      `json:"items"`
	Head    task.Commit `json:"head"`
	MaxUSD  float64     `json:"max_usd"`
	Started bool        `json:"started,omitempty"`
	// Waits means that it has stopped for a person.
	Waits bool `json:"waits,omitempty"`
	// CutOff means that the forge was out of reach meanwhile, which may be why it waits.
	CutOff bool `json:"cut_off,omitempty"`
}

func newRepair(ref string, items []Item, head task.Commit, maxUSD float64) *Repair {
	for i := range items {
		items[i].Feedback.Key = string(items[i].Kind) + "-" + strconv.Itoa(i+1) // which a model has to repeat
	}
	return &Repair{Ref: ref, Items: items, Head: head, MaxUSD: maxUSD}
}

// Feedback is the amendment's request.
func (r *Repair) Feedback() *task.Feedback {
	var f task.Feedback
	for _, item := range r.Items {
		if item.Kind == Conflict {
			f.Merge = true
		} else {
			f.Items = append(f.Items, item.Feedback)
		}
	}
	return &f
}

// Start is what came of a try to start a Repair. The zero Start is a success.
type Start struct {
	// Busy means that a person has just followed the task up.
	Busy bool `json:"busy,omitempty"`
	// DailyCap means that limits.daily_budget_usd leaves nothing for it.
	DailyCap bool `json:"daily_cap,omitempty"`
	// A Problem that is passing leaves it open whether it has started.
	Problem *Problem `json:"problem,omitempty"`
}

// Began takes in a try to start the Repair. Each amendment is one try for each of its
// subjects, however it ends and however often it asks.
func (s *State) Began(start Start, now time.Time) {
	defer s.describe()
	retryAt := now.Add(patience * s.poll())
	switch {
	case start.Busy:
		s.Repair = nil
	case start.DailyCap:
		s.Repair = nil
		s.StartProblem = &Problem{Why: "the daily cap is reached; it goes on when there is room, or raise limits.daily_budget_usd", RetryAt: retryAt}
		s.sayOnce(fmt.Sprintf("daily:%d", s.Amendments), Paragraph{Text: "Belay has reached its daily cap on spending, and goes on when there is room."})
	case start.Problem != nil && start.Problem.Passing:
		s.StartProblem = start.Problem.after(s.StartProblem)
	case start.Problem != nil:
		s.Repair, s.StartProblem = nil, &Problem{Why: start.Problem.Why, RetryAt: retryAt}
	default:
		s.started()
	}
}

func (s *State) started() {
	if s.Tries == nil {
		s.Tries = map[string]int{}
	}
	counted := map[string]bool{}
	for i, item := range s.Repair.Items {
		if !counted[item.Subject] {
			counted[item.Subject] = true
			s.Tries[item.Subject]++
		}
		s.Repair.Items[i].Feedback = task.FeedbackItem{Key: item.Feedback.Key}
	}
	s.Repair.Started, s.StartProblem = true, nil
	s.Amendments++
}

// Phase is how far an amendment has come.
type Phase string

// The phases. All but the first two are ends.
const (
	Running Phase = "running"
	Waiting Phase = "waiting"
	// Pushed means that the pull request has its commit.
	Pushed    Phase = "pushed"
	Unchanged Phase = "unchanged"
	Failed    Phase = "failed"
	// GivenUp is one that a person has cancelled or abandoned.
	GivenUp Phase = "given_up"
)

// Ended reports whether the amendment is over.
func (p Phase) Ended() bool { return p != Running && p != Waiting }

// Outcome is where the amendment of a Repair stands.
type Outcome struct {
	Phase    Phase                `json:"phase"`
	Commit   task.Commit          `json:"commit,omitempty"`
	SpentUSD float64              `json:"spent_usd,omitempty"`
	Replies  []task.FeedbackReply `json:"replies,omitempty"`
	// Fault is the number of the question at which it waits, if approving that only tries again.
	Fault int `json:"fault,omitempty"`
}

// OutcomeOf is nil if the task has no such amendment. That one is Pushed is for the forge to confirm.
// The limit is the task's first.
func OutcomeOf(r *Repair, status task.Status, limit task.Budget) *Outcome {
	at := slices.IndexFunc(status.Amendments, func(a task.Amendment) bool { return a.Ref == r.Ref })
	if at < 0 {
		return nil
	}
	a, latest := status.Amendments[at], at == len(status.Amendments)-1 && status.Reopened.Kind != task.Land
	spent := a.Spent
	if latest {
		spent = spent.Max(status.Spent.Minus(a.SpentBefore))
	} else if at+1 < len(status.Amendments) {
		spent = spent.Max(status.Amendments[at+1].SpentBefore.Minus(a.SpentBefore))
	}
	o := &Outcome{Phase: Failed, SpentUSD: spent.USD, Replies: a.Replies}
	if spent.Unpriced && limit.Tokens > 0 { // or no budget would ever end a watcher on a subscription
		o.SpentUSD = max(spent.USD, limit.USD*float64(spent.Tokens)/float64(limit.Tokens))
	}
	switch {
	case latest && status.Question != nil && onlyRetries(*status.Question):
		return &Outcome{Phase: Waiting, Fault: status.Question.Number}
	case latest && (status.State == task.Waiting || status.State == task.Paused):
		return &Outcome{Phase: Waiting}
	case latest && !status.State.Ended():
		return &Outcome{Phase: Running}
	case latest && status.GivenUp():
		o.Phase = GivenUp
	case latest && status.State != task.Done:
	case a.Commit != "" && a.Commit != r.Head && (a.Commit != a.Base || r.Feedback().Merge):
		o.Phase, o.Commit = Pushed, a.Commit
	case latest || a.Commit != "" || a.Summary != "":
		o.Phase = Unchanged
	default:
		o.Phase = GivenUp // a person has gone on from it
	}
	return o
}

// onlyRetries reports whether approving a question allows nothing. That of a hook, which can be
// instructed but not recreated, goes on without the hook.
func onlyRetries(q task.Question) bool {
	waives := slices.Contains(q.Options, task.Instruct) && !slices.Contains(q.Options, task.Recreate)
	return q.Topic == task.TopicFault && len(q.Refusals) == 0 && len(q.Remedy) == 0 && !waives
}

// MayResume reports whether a fault that the amendment has met may have passed with the forge's.
func (r *Repair) MayResume(o *Outcome) bool { return r.CutOff && o != nil && o.Fault > 0 }

// Finish takes in where the Repair stands, and closes it if it has ended.
func (s *State) Finish(o Outcome) {
	defer s.describe()
	r := s.Repair
	if !r.Started {
		s.started()
	}
	r.Waits = o.Phase == Waiting
	if r.Waits && !r.MayResume(&o) {
		s.sayOnce("waits:"+r.Ref, Paragraph{Text: "Belay's amendment waits for whoever runs it; `belay inbox` has the question."})
	}
	if !o.Phase.Ended() {
		return
	}
	s.Repair = nil
	s.SpentUSD += o.SpentUSD
	switch {
	case o.Phase == Pushed || o.Phase == Unchanged:
		s.delivered(r, o)
	case o.Phase == GivenUp && s.Active():
		s.giveUp(r)
	default: // Its items are due again, for as long as they have tries.
	}
}

// giveUp asks in one comment, however many items there were.
func (s *State) giveUp(r *Repair) {
	for _, item := range r.Items {
		if !s.IsHeld(item) {
			s.Holds = append(s.Holds, Hold{Kind: item.Kind, Subject: item.Subject, Why: "the amendment for " + item.Label + " was given up"})
		}
	}
	s.sayOnce("given up:"+r.Ref, Paragraph{Text: fmt.Sprintf(
		"Belay's amendment was given up. Whoever runs it can have it try again with `belay decide %s approve`.", s.ID)})
}

func (s *State) delivered(r *Repair, o Outcome) {
	if o.Phase == Pushed {
		s.Replaced = r.Head
	}
	posts := map[string]int{} // by thread, the place in the Outbox
	for _, item := range r.Items {
		var reply task.FeedbackReply
		if at := slices.IndexFunc(o.Replies, func(reply task.FeedbackReply) bool { return reply.Key == item.Feedback.Key }); at >= 0 {
			reply = o.Replies[at]
		}
		switch {
		case item.Kind == Comment:
			s.once(item.Key)
			at, ok := posts[item.Thread]
			if !ok {
				at, posts[item.Thread] = len(s.Outbox), len(s.Outbox)
				s.Outbox = append(s.Outbox, Post{Key: "reply:" + item.Key, Comment: item.Comment})
			}
			s.Outbox[at].Paragraphs = append(s.Outbox[at].Paragraphs, replyTo(item, reply, o.Commit))
			if item.Subject == item.Key {
				delete(s.Tries, item.Subject)
			}
		case o.Phase == Pushed:
			if item.Kind == Conflict {
				s.MergedBase = item.Base
			}
		case s.Head != r.Head: // someone has pushed meanwhile
		case item.Kind == Conflict: // the forge was behind
			s.HandledAtHead = append(s.HandledAtHead, item.Key)
		default:
			s.hold(item, "fails, and the worker found nothing to change", reply.Text)
			s.Holds[len(s.Holds)-1].AtHead = true
		}
	}
}

func replyTo(item Item, reply task.FeedbackReply, commit task.Commit) Paragraph {
	text := "No change was made."
	switch {
	case reply.Kind == task.ReplyDeclined:
		text = "Declined:"
	case reply.Kind == task.ReplyAnswered:
		text = "Answer:"
	case commit != "":
		text = fmt.Sprintf("Changed in %s.", commit)
	}
	if item.Thread == "" {
		text = fmt.Sprintf("On %s: %s", item.Label, text)
	}
	return Paragraph{Text: text, Quoted: reply.Text}
}
