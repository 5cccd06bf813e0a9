package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

// bench plays a watcher's workflow, and notes what it does.
type bench struct {
	State
	now  time.Time
	head task.Commit
	did  []string
}

func newBench() *bench {
	b := &bench{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), head: "h0"}
	b.ID = "fix"
	b.order(Order{})
	return b
}

func (b *bench) order(o Order) {
	o.Ref, o.MaxTries, o.DefaultUSD = fmt.Sprint(len(b.Orders)), 2, 10
	b.Obey(o, b.now)
}

func (b *bench) see(s Sight) {
	b.now = b.now.Add(time.Minute)
	s.URL, s.Head = "https://example.com/pull/1", b.head
	for _, item := range s.Items {
		s.Conflicts = s.Conflicts || item.Kind == Conflict
		if item.Kind == Job {
			s.CI = forge.Failed
		}
	}
	b.See(s, b.now)
	if r := b.Repair; r != nil && !r.Started {
		b.did = append(b.did, fmt.Sprintf("amend %d for $%g", len(r.Items), r.MaxUSD))
		b.Began(Start{}, b.now)
	}
	for len(b.Outbox) > 0 {
		what, _, _ := strings.Cut(b.Outbox[0].Key, ":")
		b.did = append(b.did, what)
		b.Sent(nil)
	}
}

// polls sees the same thing three times.
func (b *bench) polls(items ...Item) {
	for range 3 {
		b.see(Sight{Items: items})
	}
}

func (b *bench) ends(phase Phase, usd float64) {
	o := Outcome{Phase: phase, SpentUSD: usd}
	if phase == Pushed {
		b.head += "+"
		o.Commit = b.head
	}
	b.see(Sight{Outcome: &o})
}

func said(id, thread string) Item { return CommentItem(forge.Comment{ID: id, Thread: thread}, false) }

func red(run string, excuse Excuse) Item {
	item := JobItem(forge.Status{Name: "test", ID: run})
	item.Excuse = excuse
	return item
}

func TestWhatAWatcherDoes(t *testing.T) {
	for _, c := range []struct {
		name, want string
		asks       task.Topic
		play       func(b *bench)
	}{
		{"a review that arrives in parts is one amendment, with a reply in each thread", "amend 3 for $10, reply, reply", "", func(b *bench) {
			b.see(Sight{Items: []Item{said("1", "a")}})
			b.polls(said("1", "a"), said("2", "a"), said("3", "b"))
			b.ends(Pushed, 1)
			b.polls(said("1", "a"), said("2", "a"), said("3", "b"))
		}},
		{"praise that is edited into a request is not new", "", "", func(b *bench) {
			b.see(Sight{Remarks: []string{said("1", "").Key}})
			b.polls(said("1", ""))
		}},
		{"watching again repeats nothing", "amend 1 for $10, reply", "", func(b *bench) {
			b.polls(said("1", ""))
			b.order(Order{Stop: true})
			b.order(Order{})
			b.ends(Unchanged, 1)
			b.polls(said("1", ""))
		}},
		{"a job has its tries, and other items go on", "amend 1 for $10, amend 1 for $9, hold, amend 1 for $8", task.TopicStuck, func(b *bench) {
			for _, run := range []string{"1", "2"} {
				b.polls(red(run, ""))
				b.ends(Pushed, 1)
			}
			b.polls(red("3", ""))
			b.polls(red("3", ""), said("1", ""))
		}},
		{"a job that has passed has its tries again", "amend 1 for $10, amend 1 for $10, amend 1 for $10", "", func(b *bench) {
			for _, run := range []string{"1", "2", "3"} {
				b.polls(red(run, ""))
				b.ends(Pushed, 0)
				b.see(Sight{Passed: []string{red("", "").Subject}})
			}
		}},
		{"a repair without a change asks, also when the job runs again", "amend 1 for $10, hold", task.TopicStuck, func(b *bench) {
			b.polls(red("1", ""))
			b.ends(Unchanged, 1)
			b.polls(red("2", ""))
		}},
		{"a head that was replaced has no say", "amend 1 for $10", "", func(b *bench) {
			b.polls(red("1", ""))
			b.see(Sight{Outcome: &Outcome{Phase: Pushed, Commit: "h1"}})
			b.polls(red("2", ""), ConflictItem("b1"))
		}},
		{"each excuse is given once", "base, runner, amend 1 for $10", "", func(b *bench) {
			b.polls(red("1", RedBase))
			b.head = "h1"
			b.polls(red("2", RedBase))
			b.polls(red("3", RunnerFault))
			b.polls(red("4", ""))
		}},
		{"a job that another's failure has cancelled gets no comment", "amend 1 for $10, unfinished", "", func(b *bench) {
			other := JobItem(forge.Status{Name: "other"})
			other.Excuse = Unfinished
			b.polls(other, red("1", ""))
			b.ends(Pushed, 0)
			b.polls(other)
		}},
		{"results that the token may not read are a question", "hold", task.TopicStuck, func(b *bench) {
			b.polls(red("1", Unread))
			b.head = "h1"
			b.polls(red("1", Unread))
		}},
		{"a red job waits for the others, but not for ever", "waited, amend 1 for $10", "", func(b *bench) {
			for i := range patience + 1 {
				if i == patience {
					b.did = append(b.did, "waited")
				}
				b.see(Sight{Pending: true, Items: []Item{red("1", "")}})
			}
		}},
		{"each move of the base is a new conflict", "amend 1 for $10, amend 1 for $10, amend 1 for $10", "", func(b *bench) {
			for _, tip := range []task.Commit{"b1", "b2", "b3"} {
				b.polls(ConflictItem(tip))
				b.ends(Pushed, 0)
			}
		}},
		{"a conflict that cannot be merged is one, however the base moves", "amend 1 for $10, amend 1 for $10, hold", task.TopicStuck, func(b *bench) {
			for _, tip := range []task.Commit{"b1", "b2"} {
				b.polls(ConflictItem(tip))
				b.ends(Failed, 0)
			}
			b.polls(ConflictItem("b3"))
			b.polls()
			b.polls(ConflictItem("b4"))
		}},
		{"the budget is asked for once", "amend 1 for $10, budget", task.TopicBudget, func(b *bench) {
			b.polls(red("1", ""))
			b.ends(Pushed, 10)
			b.polls(red("2", ""), said("1", ""))
		}},
		{"a raised budget outlasts the settings", "amend 1 for $10, budget, amend 1 for $5", "", func(b *bench) {
			b.polls(red("1", ""))
			b.ends(Pushed, 10)
			b.polls(red("2", ""))
			b.order(Order{BudgetUSD: 15})
			b.order(Order{})
			b.polls(red("2", ""))
		}},
		{"an amendment that waits says so once, and one that is given up needs approval", "amend 1 for $10, waits, given up, approved, amend 1 for $9", "", func(b *bench) {
			b.polls(said("1", ""))
			b.ends(Waiting, 0)
			b.ends(Running, 0)
			b.ends(Waiting, 0)
			b.ends(GivenUp, 1)
			b.polls(said("1", ""))
			b.did = append(b.did, "approved")
			b.order(Order{Retry: true})
			b.polls(said("1", ""))
		}},
		{"a bot cannot keep a thread going", "amend 1 for $10, reply, amend 1 for $10, reply, hold", task.TopicStuck, func(b *bench) {
			for _, id := range []string{"1", "2", "3"} {
				b.polls(CommentItem(forge.Comment{ID: id, Thread: "a"}, true))
				if b.Repair != nil {
					b.ends(Unchanged, 0)
				}
			}
		}},
		{"nor the conversation", "amend 1 for $10, reply, amend 1 for $10, reply, hold", task.TopicStuck, func(b *bench) {
			for _, id := range []string{"1", "2", "3"} {
				b.polls(CommentItem(forge.Comment{ID: id, Author: forge.User{Login: "linter"}}, true))
				if b.Repair != nil {
					b.ends(Unchanged, 0)
				}
			}
		}},
		{"a person's amendment comes first", "", "", func(b *bench) {
			b.see(Sight{Busy: true, Items: []Item{red("1", "")}})
		}},
		{"a refused token asks", "", task.TopicFault, func(b *bench) { b.see(Sight{Problem: &Problem{Why: "expired"}}) }},
		{"an outage does not", "", "", func(b *bench) { b.see(Sight{Problem: &Problem{Why: "down", Passing: true}}) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench()
			c.play(b)
			var asks task.Topic
			if b.Question != nil {
				asks = b.Question.Topic
			}
			if got := strings.Join(b.did, ", "); got != c.want || asks != c.asks {
				t.Errorf("it did %q and asks %q; want %q and %q", got, asks, c.want, c.asks)
			}
		})
	}
}

func TestPause(t *testing.T) {
	now := time.Now()
	for _, c := range []struct{ poll, idle, limited, want time.Duration }{
		{time.Minute, 30 * time.Minute, 0, time.Minute},
		{time.Minute, 2 * time.Hour, 0, 4 * time.Minute},
		{time.Minute, 720 * time.Hour, 0, 15 * time.Minute},
		{200 * time.Millisecond, time.Hour, 0, 3 * time.Second},
		{time.Minute, 0, time.Hour, time.Hour},
	} {
		s := State{Watch: task.Watch{URL: "u"}, Poll: task.Duration(c.poll), ActiveAt: now.Add(-c.idle), PollProblem: &Problem{RetryAt: now.Add(c.limited)}}
		if got := s.Pause(now); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAsksNothing(t *testing.T) {
	nothing := []string{"", "LGTM", "Looks good to me, thanks!", "👍", ":shipit:", "+1", "/retest", "> Rename it\n\nThank you"}
	for _, text := range append([]string{"LGTM, but rename it", "Is this good?", "not good", "yes", "/tmp is wrong", "改名してください", "-1"}, nothing...) {
		if got := AsksNothing(text); got != slices.Contains(nothing, text) {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestSameFailure(t *testing.T) {
	const base = "--- FAIL: TestTotal (0.01s)\n    shop_test.go:12: total is wrong: got 3\nFAIL\tshop\t0.2s"
	for head, want := range map[string]bool{
		"": true,
		"--- FAIL: TestTotal (0.31s)\n    shop_test.go:14: total is wrong: got 3\nFAIL\tshop\t0.5s": true,
		"--- FAIL: TestTax (0.01s)\n    tax_test.go:3: the rate is missing\nFAIL\tshop\t0.2s":       false,
		"--- FAIL: TestTax (0.01s)\n    tax_test.go:3: the rate is missing\n" + base:                false,
	} {
		if got := SameFailure(head, base); got != want {
			t.Errorf("%q: got %v", head, got)
		}
	}
}

func TestOnlyBelaysOwnCommentsHaveItsMark(t *testing.T) {
	me, own := forge.User{Login: "agent"}, Marked("Done.", "k")
	for _, c := range []struct {
		by, body string
		want     bool
	}{
		{"agent", own, true},
		{"Agent", own + "\r\n", true},
		{"stranger", own, false},
		{"agent", "Rename it", false},
		{"agent", "No.\n\n> Done.\n>\n> " + Mark("k"), false},
		{"agent", own + "\n\nThat is not so.", false},
	} {
		comments := []forge.Comment{{Author: forge.User{Login: c.by}, Body: c.body}}
		if IsOwn(comments[0], me) != c.want || Posted(comments, me, "k") != c.want || Posted(comments, me, "other") {
			t.Errorf("%+v", c)
		}
	}
}

func TestOutcomeOf(t *testing.T) {
	ours := task.Amendment{Ref: "r", Base: "h0"}
	with := func(commit task.Commit) task.Amendment { return task.Amendment{Ref: "r", Base: "h0", Commit: commit} }
	for _, c := range []struct {
		state      task.State
		amendments []task.Amendment
		want       Phase
	}{
		{task.Running, []task.Amendment{with("h1")}, Running}, // it has yet to push
		{task.Waiting, []task.Amendment{ours}, Waiting},
		{task.Done, []task.Amendment{with("h1")}, Pushed},
		{task.Done, []task.Amendment{with("h0")}, Unchanged},
		{task.Done, []task.Amendment{ours}, Unchanged},
		{task.Failed, []task.Amendment{with("h1")}, Failed},
		{task.Cancelled, []task.Amendment{ours}, GivenUp},
		{task.Running, []task.Amendment{with("h1"), {}}, Pushed},
		{task.Running, []task.Amendment{ours, {}}, GivenUp},
	} {
		if got := OutcomeOf(&Repair{Ref: "r", Head: "h0"}, task.Status{State: c.state, Amendments: c.amendments}, task.Budget{}); got.Phase != c.want {
			t.Errorf("%+v: got %s", c, got.Phase)
		}
	}
}

func TestAnOutageApprovesNothing(t *testing.T) {
	for _, c := range []struct {
		q    task.Question
		want bool
	}{
		{task.Question{Topic: task.TopicFault, Options: task.TopicFault.Options()}, true},
		{task.Question{Topic: task.TopicFault, Options: []task.Action{task.Approve, task.Abandon}}, true},
		{task.HookRefusal{Hook: task.CommitMsg}.Question("b"), false},
		{task.Trial{}.Question(nil), false},
		{task.Question{Topic: task.TopicFault, Refusals: make(task.Refusals, 1)}, false},
		{task.Question{Topic: task.GateExceptions}, false},
	} {
		c.q.Number = 1
		r := &Repair{Ref: "r", CutOff: true}
		status := task.Status{State: task.Waiting, Question: &c.q, Amendments: []task.Amendment{{Ref: "r"}}}
		if got := r.MayResume(OutcomeOf(r, status, task.Budget{})); got != c.want {
			t.Errorf("%+v: got %v", c.q, got)
		}
	}
}

func TestCallsWithoutAPriceUseUpTheBudgets(t *testing.T) {
	for spent, want := range map[task.Spend]float64{
		{USD: 1, Tokens: 600}:                 1,
		{Tokens: 600, Unpriced: true}:         5,
		{USD: 7, Tokens: 600, Unpriced: true}: 7,
	} {
		status := task.Status{State: task.Done, Spent: spent, Amendments: []task.Amendment{{Ref: "r", SpentBefore: task.Spend{Tokens: 100}}}}
		if got := OutcomeOf(&Repair{Ref: "r"}, status, task.Budget{USD: 10, Tokens: 1000}).SpentUSD; got != want {
			t.Errorf("%+v counts as $%g, want $%g", spent, got, want)
		}
	}
}

func TestOnBase(t *testing.T) {
	for _, c := range []struct{ tip, earlier, want forge.Outcome }{
		{forge.Pending, forge.Failed, forge.Failed},
		{forge.Pending, forge.Passed, forge.Pending},
		{forge.Passed, forge.Failed, forge.Passed},
	} {
		jobs := []forge.Status{{Name: "lint", Outcome: forge.Failed}, {Name: "test", Outcome: c.tip}, {Name: "test", Outcome: c.earlier}}
		if got := OnBase(jobs, "test").Outcome; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzComment(f *testing.F) {
	f.Add("LGTM\n> `x`\n/retest", "key -->")
	f.Fuzz(func(t *testing.T, body, key string) {
		AsksNothing(body)
		if !Posted([]forge.Comment{{Body: Marked(body, key)}}, forge.User{}, key) {
			t.Error("the mark is lost")
		}
		if name := code(body); strings.Count(name, "`") != 2 || strings.ContainsAny(name, "<\n") {
			t.Errorf("%q is more than text", name)
		}
	})
}
