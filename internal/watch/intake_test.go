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

func TestIntakeSteps(t *testing.T) {
	now := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	lately, earlier := now.Add(-time.Minute), now.Add(-time.Hour)
	open := func(numbers ...int) (seen []Sighting) {
		for _, n := range numbers {
			seen = append(seen, Sighting{Number: n})
		}
		return seen
	}
	started := IssueOutcome{State: IssueStarted, Task: "t"}
	overCap := IssueOutcome{State: IssueHeld, Why: WhyOverCap, OverCap: true}
	running := LabelledIssue{Number: 1, State: IssueStarted, Task: "t", Asked: 1, Tried: lately, Why: "it waits"}
	refused := LabelledIssue{Number: 1, State: IssueRefused, Tried: lately}
	fresh := IssueVersion{Updated: lately.Unix()}
	for name, c := range map[string]struct {
		known []LabelledIssue
		seen  []Sighting
		take  IssueOutcome
		want  string
	}{
		"the oldest first, and only so many":    {nil, open(3, 1, 2), started, "take 1, take 2"},
		"a working task takes a place":          {[]LabelledIssue{running}, append(open(2, 3), Sighting{Number: 1, Task: "t", Working: true}), started, "take 2"},
		"a waiting task takes none":             {[]LabelledIssue{running}, append(open(2, 3), Sighting{Number: 1, Task: "t", Question: 1}), started, "take 2, take 3"},
		"a handled issue is left alone":         {[]LabelledIssue{{Number: 1, State: IssueHandled}}, []Sighting{{Number: 1, Version: fresh}}, started, ""},
		"a refusal stands":                      {[]LabelledIssue{refused}, open(1), started, ""},
		"until the issue changes":               {[]LabelledIssue{refused}, []Sighting{{Number: 1, Version: fresh}}, started, "take 1"},
		"or may have within that second":        {[]LabelledIssue{{Number: 1, State: IssueRefused, Tried: lately, Version: fresh}}, []Sighting{{Number: 1, Version: fresh}}, started, "take 1"},
		"none overtakes one at the cap":         {nil, open(1, 2), overCap, "take 1"},
		"which is not tried at each poll":       {[]LabelledIssue{{Number: 1, State: IssueHeld, OverCap: true, Tried: lately}}, open(1, 2), started, ""},
		"but now and then":                      {[]LabelledIssue{{Number: 1, State: IssueHeld, OverCap: true, Tried: earlier}}, open(1), started, "take 1"},
		"and when a task ends":                  {[]LabelledIssue{running, {Number: 2, State: IssueHeld, OverCap: true, Tried: lately}}, append(open(2), Sighting{Number: 1, Task: "t", Ended: true}), started, "conclude 1, take 2"},
		"one that cannot start holds no other":  {[]LabelledIssue{{Number: 1, State: IssueHeld, Tried: lately}}, open(1, 2), started, "take 2"},
		"a new question is relayed":             {[]LabelledIssue{running}, []Sighting{{Number: 1, Task: "t", Question: 2}}, started, "relay 1"},
		"and an old one after a comment":        {[]LabelledIssue{running}, []Sighting{{Number: 1, Task: "t", Question: 1, Version: IssueVersion{Comments: 2}}}, started, "relay 1"},
		"a closed issue stops its task":         {[]LabelledIssue{running}, []Sighting{{Number: 1, Task: "t", Question: 2, Closed: true}}, started, "cancel 1"},
		"an earlier watcher's task is taken on": {nil, []Sighting{{Number: 1, Task: "t", Question: 1}}, started, "relay 1"},
	} {
		t.Run(name, func(t *testing.T) {
			var steps []string
			in := Intake{Issues: c.known}
			in.Advance(IntakePoll{Issues: c.seen, Interval: time.Minute, Parallel: 2}, now, func(step IssueStep) IssueOutcome {
				steps = append(steps, fmt.Sprint(step.Action, " ", step.Number))
				if step.Action == ConcludeIssue {
					return IssueOutcome{State: IssueHandled}
				}
				return c.take
			})
			if got := strings.Join(steps, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if slices.ContainsFunc(in.Issues, func(i LabelledIssue) bool { return i.State == IssueHeld && i.Why == "" && i.Tried.IsZero() }) {
				t.Errorf("one is held for no reason: %+v", in.Issues)
			}
		})
	}
}

func TestIntakeLosesNothingToAnOutage(t *testing.T) {
	in := Intake{Issues: []LabelledIssue{{Number: 1, State: IssueStarted, Task: "t"}}}
	asking := IntakePoll{Issues: []Sighting{{Number: 1, Task: "t", Question: 1}}}
	tries := 0
	for _, poll := range []IntakePoll{{Problem: "down"}, asking, asking} {
		in.Advance(poll, time.Now(), func(IssueStep) IssueOutcome {
			tries++
			return IssueOutcome{Why: "down"}
		})
	}
	if tries != 2 || len(in.Followed()) != 1 || in.Problem != "" {
		t.Errorf("%d tries, and %+v", tries, in)
	}
}

func TestOnePollVetsOnlyAFewIssues(t *testing.T) {
	poll := IntakePoll{Parallel: 1}
	for n := range 100 {
		poll.Issues = append(poll.Issues, Sighting{Number: n + 1})
	}
	var in Intake
	var last int
	for polls := 1; polls <= 2; polls++ {
		in.Advance(poll, time.Now(), func(step IssueStep) IssueOutcome {
			last = step.Number
			return IssueOutcome{State: IssueRefused}
		})
		if last != polls*maxTakes {
			t.Errorf("poll %d got to issue %d", polls, last)
		}
	}
}

func TestVetLabel(t *testing.T) {
	writer, stranger := forge.User{Login: "writer"}, forge.User{Login: "stranger"}
	for name, c := range map[string]struct {
		labelling        forge.Labelling
		refused, comment bool
	}{
		"by a writer":               {labelling: forge.Labelling{By: writer, Editors: []forge.User{writer}}},
		"by a stranger":             {labelling: forge.Labelling{By: stranger, Editors: []forge.User{stranger}}, refused: true},
		"by nobody named":           {refused: true},
		"edited by a stranger":      {forge.Labelling{By: writer, Editors: []forge.User{stranger, writer}}, true, true},
		"edited by somebody hidden": {forge.Labelling{By: writer, Editors: []forge.User{{}}}, true, true},
	} {
		got := VetLabel(c.labelling, func(u forge.User) bool { return u != stranger })
		if (got != nil) != c.refused || got != nil && (got.Comment != "") != c.comment {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRepliesFollowBelaysQuestion(t *testing.T) {
	me, other := forge.User{Login: "me"}, forge.User{Login: "other"}
	var got []string
	for _, c := range Replies([]forge.Comment{
		{ID: "forged", Author: other, Body: Marked("Which?", "q")},
		{ID: "early", Author: other},
		{ID: "question", Author: me, Body: Marked("Which?", "q")},
		{ID: "own", Author: me, Body: Marked("More.", "x")},
		{ID: "another Belay's", Author: other, Body: Marked("More.", "y")},
		{ID: "bot", Author: forge.User{Login: "b", Bot: true}},
		{ID: "hidden", Author: other, Hidden: true},
		{ID: "quoting", Author: other, Body: "> " + Mark("q") + "\n\nThe first."},
		{ID: "same account", Author: me, Body: "The second."},
	}, me, "q") {
		got = append(got, c.ID)
	}
	if !slices.Equal(got, []string{"quoting", "same account"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAQuestionAboutTheWorkTakesAReply(t *testing.T) {
	for _, topic := range append(task.Gates(), task.TopicBudget, task.TopicFault, task.TopicStuck, task.TopicLost) {
		q := task.Question{Topic: topic, Options: topic.Options()}
		if got := TakesReply(q); got != (topic == task.TopicStuck || topic == task.TopicLost) {
			t.Errorf("%s: got %v", topic, got)
		}
		refused, remedied := q, q
		refused.Refusals, remedied.Remedy = make(task.Refusals, 1), []string{"checks:"}
		if TakesReply(refused) || TakesReply(remedied) {
			t.Errorf("%s: a reply could waive a refusal or a remedy", topic)
		}
	}
}

func TestFirstRunCost(t *testing.T) {
	for want, s := range map[float64]task.Status{
		2:  {Spent: task.Spend{USD: 2}},
		10: {Spent: task.Spend{USD: 1, Unpriced: true}},
		3:  {Spent: task.Spend{USD: 7}, Amendments: []task.Amendment{{SpentBefore: task.Spend{USD: 3}}}},
	} {
		if got := FirstRunCost(s, 10); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestOnlyAnEndWithoutAPullRequestIsAnnounced(t *testing.T) {
	for name, c := range map[string]struct {
		status task.Status
		want   string
	}{
		"failed":       {task.Status{State: task.Failed, Failure: &task.Failure{Reason: "no way"}}, "NO WAY"},
		"no change":    {task.Status{State: task.Done, Result: &task.Result{NoChange: true, Summary: "it holds"}}, "IT HOLDS"},
		"proposed":     {task.Status{State: task.Done, Result: &task.Result{PullRequest: "url"}}, ""},
		"cancelled":    {task.Status{State: task.Cancelled}, ""},
		"an amendment": {task.Status{State: task.Failed, Failure: &task.Failure{}, Amendments: make([]task.Amendment, 1)}, ""},
	} {
		if got := EndComment(c.status, strings.ToUpper); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
