package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/question"
)

func render(show func(*Printer)) string {
	var out strings.Builder
	show(New(&out, nil))
	return out.String()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func waiting(q task.Question) task.Status {
	q.Number, q.Options = 1, q.Topic.Options()
	return task.Status{ID: "fix", State: task.Waiting, Title: "Fix the total", Dir: "/state/tasks/fix", Question: &q, Budget: task.DefaultLimits().Budget()}
}

func TestAnyQuestionFitsOnOneScreen(t *testing.T) {
	topics := append(task.Gates(), task.TopicStuck, task.TopicLost, task.TopicFault, task.TopicBudget)
	pieces := []string{"word ", "x", "日本語", "\n", "\t", "\x1b[2J", "a-b-", "🙂", "\r", strings.Repeat("long", 40)}
	texts := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), ""), rapid.IntRange(1, 12).Draw(t, "times"))
	})
	for seed := range 300 {
		s := rapid.Custom(func(t *rapid.T) task.Status {
			s := waiting(task.Question{
				Topic: rapid.SampledFrom(topics).Draw(t, "topic"), Why: texts.Draw(t, "why"), Evidence: texts.Draw(t, "evidence"),
				Tried: rapid.SliceOfN(texts, 0, 12).Draw(t, "tried"), Asks: rapid.SliceOfN(texts, 0, 12).Draw(t, "asks"),
			})
			if !slices.Contains(task.Gates(), s.Question.Topic) {
				s.Question.Asks = nil // an agent's own are shown whole
			}
			s.ID, s.Dir = task.ID(strings.Repeat("i", rapid.IntRange(1, 64).Draw(t, "id"))), "/"+texts.Draw(t, "dir")
			s.Title, s.Rescoped = texts.Draw(t, "title"), &task.Rescoping{Task: texts.Draw(t, "task")}
			s.Spent = task.Spend{USD: 1e6, Tokens: 1e12, Unpriced: true}
			return s
		}).Example(seed)

		screen, rows := render(func(p *Printer) { p.Question(s) }), 0
		for line := range strings.Lines(screen) {
			rows += strings.Count(ansi.Hardwrap(line, 80, true), "\n")
		}
		if rows > 22 || strings.ContainsAny(screen, "\x1b\r\t") {
			t.Fatalf("seed %d: %d rows:\n%s", seed, rows, screen)
		}
		wantParts(t, screen, fmt.Sprintf("belay decide %s ", s.ID))
		for _, choice := range question.Choices(s) {
			wantParts(t, screen, string(choice.Action), choice.Effect)
		}
	}
}

func TestAnAgentsQuestionsAreShownWhole(t *testing.T) {
	for _, count := range []int{2, 20} {
		q := task.Question{Topic: task.TopicLost, Why: "two totals", Evidence: strings.Repeat("noise\n", 100)}
		for i := range count {
			q.Asks = append(q.Asks, fmt.Sprintf("Is %snumber %d?", strings.Repeat("the gross total or ", 12), i))
		}
		screen := render(func(p *Printer) { p.Question(waiting(q)) })
		wantParts(t, strings.Join(strings.Fields(screen), " "), append(q.Asks, q.Why, "Fix the total", "belay decide fix")...)
		if rows := strings.Count(screen, "\n"); count == 2 && rows > screenRows {
			t.Errorf("%d rows:\n%s", rows, screen)
		}
	}
}

func TestLongEvidenceKeepsBothEnds(t *testing.T) {
	s := waiting(task.Question{
		Topic: task.TopicStuck, Why: "three approaches failed", Tried: []string{"floats", "cents", "decimals"},
		Evidence: "first line\n" + strings.Repeat("noise\n", 100) + "got 41, want 42",
	})
	wantParts(t, render(func(p *Printer) { p.Outcome(s) }),
		"Fix the total", "three approaches failed", "floats", "decimals", "first line", " more\n", "got 41, want 42", "/state/tasks/fix/LAST_ERROR.md")
}

func TestRescopingComesFirst(t *testing.T) {
	s := task.Status{
		State: task.Done, Result: &task.Result{Summary: "Rounded."},
		Rescoped: &task.Rescoping{Original: "Round and\nconvert", Task: "Round", Dropped: []string{"conversion"}},
	}
	lines := strings.Split(render(func(p *Printer) { p.Outcome(s) }), "\n")
	wantParts(t, strings.Join(lines[:4], "\n"), "Done: ", "Original   Round and convert", "Dropped    conversion")
}

func TestTimelineIsSplitByGeneration(t *testing.T) {
	s := task.Status{State: task.Paused, Generation: 2, Timeline: []task.Event{
		{Generation: 1, Kind: task.EventEscalated}, {Generation: 2, Kind: task.EventRecreated},
	}}
	wantParts(t, render(func(p *Printer) { p.Status(s) }), "Generation 1\n   0:00  ↑ escalated\nGeneration 2\n   0:00  ↻ recreated\n")
}

func TestListNeitherHidesNorInventsAPrice(t *testing.T) {
	for want, spent := range map[string]task.Spend{
		" $1.50 ":              {USD: 1.5, Tokens: 20_000},
		" $1.50+, 20k tokens ": {USD: 1.5, Tokens: 20_000, Unpriced: true},
		"  20k tokens ":        {Tokens: 20_000, Unpriced: true},
	} {
		wantParts(t, render(func(p *Printer) { p.List([]task.Status{{Spent: spent}}, false) }), want)
	}
}

func TestCutLineEndsInAnEllipsis(t *testing.T) {
	for line, want := range map[string]string{"12345": "12345", "123456": "1234…", "\x1b[1m123456\x1b[m": "1234…", "日本語": "日本…",
		"a total": "a…", "ab \x1b[1mtotal\x1b[m": "ab…", "abcd ef": "abcd…", "a 日本語": "a 日…", "e\u0301 total": "e\u0301…"} {
		if got := ansi.Strip(cut(line, 5)); got != want {
			t.Errorf("cut(%q) = %q, want %q", line, got, want)
		}
	}
}

func TestAProjectEndsWithItsChangeAndEvidence(t *testing.T) {
	landed := func(tests int, checks ...string) task.Status {
		r := &task.Result{Stat: task.DiffStat{Files: 1, Added: 5, Deleted: 1}}
		for _, name := range checks {
			r.Checks.Results = append(r.Checks.Results, task.CheckResult{Name: name, Outcome: task.CheckPassed, Tests: &task.TestCounts{Passed: tests}})
		}
		return task.Status{State: task.Done, Result: r}
	}
	s := task.Status{ID: "night", Branch: "belay/night", IsProject: true, State: task.Done, Result: &task.Result{}, Tasks: []task.Status{landed(3, "test"), landed(4, "test"), landed(0)}}
	wantParts(t, render(func(p *Printer) { p.Outcome(s) }), "+15 -3, by 3 tasks", "2 tasks: test passed\n", "1 task: no checks ran\n", "git merge belay/night")
}

func TestAPatchIsPrintedAsItComes(t *testing.T) {
	var out strings.Builder
	p := &Printer{w: &out, window: sized{80, 24}, colour: true}
	_ = p.Patch(func(w io.Writer) error {
		_, _ = io.WriteString(w, "diff --git a/f b/f\n--- a/f\n@@ -1 +1 @@\n--- gone\n+\xe6\x97")
		wantParts(t, out.String(), styles[faint].Styled("--- a/f"), styles[bad].Styled("--- gone"))
		return writing("\xa5\n+" + strings.Repeat("x", 2*maxPatchLine))(w)
	})
	wantParts(t, out.String(), styles[good].Styled("+日"), "x… (cut")
	if out.Len() > maxPatchLine+200 {
		t.Errorf("a long line is printed as %d bytes", out.Len())
	}
}
