package prompt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent/prompt"
	"github.com/belay/belay/internal/agent/prompt/excerpt"
	"github.com/belay/belay/internal/task"
)

// pipelineCases returns the stages as they run in quick and auto, and an extra reviewer.
func pipelineCases(all map[string]promptCase, say func(string) string) map[string]promptCase {
	quick := func(name string) promptCase {
		c := all[name]
		c.brief.Quick, c.brief.Research, c.brief.Plan, c.context.Cited = true, "", "", ""
		return c
	}
	sizing, small, extra, stuck, asking := all["researcher"], all["worker"], all["reviewer"], all["planner"], all["coordinator"]
	sizing.brief.Sizing = true
	flagged := all["reviewer"]
	flagged.brief.Proof = &task.ProofReport{
		Flags: []task.Flag{{Where: say("slug.go:8"), Detail: say("It answers a test's input.")}},
		Proof: task.Proof{TurnedGreen: []string{say("TestSlug")}, Mutants: task.MutantCounts{Tried: 3, Caught: 2}},
	}
	small.brief.Quick, small.brief.Plan = true, ""
	small.brief.Baseline = &task.CheckReport{Results: []task.CheckResult{{Name: say("test"), Outcome: task.CheckPassed}}}
	extra.brief.Reviewer = &task.ExtraReviewer{Name: say("links"), Instructions: say("Old slugs must still resolve.")}
	extra.context.Cited, small.context.NotQuoted = say("post.go (50 lines):\n40\tSlug(title)\n"), say("ghost.go:3: no such file in the repository")
	extra.context.DiffLeftOut = []string{say("slugs.json: 900 lines")}
	stuck.brief.Stuck, stuck.context.Diff = asking.brief.Escalation, extra.context.Diff
	asking.brief.Offer = []task.Action{task.Instruct, task.Ask, task.Escalate}
	small.brief.Suite.KnownFailures = []string{say("TestLive")}
	proposing := all["researcher"]
	proposing.brief.Proposing = &task.Proposing{Doubtful: true, Problems: []task.Finding{{Where: say("check go"), Problem: say("`go test` cannot start")}}}
	return map[string]promptCase{
		"researcher-proposing": proposing,
		"worker-quick":         quick("worker"), "reviewer-quick": quick("reviewer"), "plan_validator-quick": quick("plan_validator-request"),
		"reviewer-flagged":  flagged,
		"researcher-sizing": sizing, "worker-small": small, "reviewer-extra": extra, "planner-stuck": stuck, "coordinator-ask": asking,
	}
}

func TestQuickPromptsSpeakOfNoPlan(t *testing.T) {
	for name, c := range cases(verbatim) {
		if text := strings.ReplaceAll(render(t, c), "plan validator", ""); c.brief.Quick && strings.Contains(text, "plan") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestARoleBeginsAsOneBeforeIt(t *testing.T) {
	all := cases(verbatim)
	for _, pair := range []struct{ first, next, sharedText string }{
		{"researcher", "planner", "Keep functions short."},
		{"research_validator", "plan_validator", "8\treturn old"},
		{"plan_validator", "work_validator", "Keep functions short."},
		{"work_validator", "reviewer", "+new"},
	} {
		c := all[pair.next]
		c.brief.Round = 1
		before, _ := schemaOf(t, all[pair.first].brief.Role)
		if after, _ := schemaOf(t, c.brief.Role); string(after) != string(before) {
			t.Errorf("the %s and the %s have different schemas", pair.first, pair.next)
		}
		first, next := prompt.Layers(render(t, all[pair.first])), layers(render(t, c))
		var shared, cached string
		for i := 0; first[i].Text == next[i]; i++ {
			shared += first[i].Text
			if first[i].Cache {
				cached = shared
			}
		}
		if !strings.Contains(cached, pair.sharedText) {
			t.Errorf("after the %s, the %s can read from the cache only:\n%s", pair.first, pair.next, cached)
		}
	}
}

func TestWhoIsQuotedWhat(t *testing.T) {
	all, files := cases(verbatim), []string{"slug.go", "post.go"}
	list := func() ([]string, error) { return files, nil }
	src := excerpt.Source{List: list, Redact: verbatim, Read: func([]string) (map[string][]byte, error) {
		return map[string][]byte{"slug.go": []byte(strings.Repeat("in slug.go\n", 50)), "post.go": []byte(strings.Repeat("in post.go\n", 50))}, nil
	}}
	for name, want := range map[string][]string{
		"research_validator": {"slug.go"}, "planner": {"slug.go"}, "plan_validator": {"slug.go"}, "worker-small": {"slug.go"}, "worker-directed": files,
		"researcher-again": nil, "plan_validator-request": nil, "reviewer": {"post.go"}, "coordinator": nil,
	} {
		c := all[name]
		if name == "reviewer" {
			c.brief.Research += " Publish calls it (post.go:40)."
		}
		if err := c.context.Quote(c.brief, src, excerpt.ParseDiff("diff --git a/slug.go b/slug.go\n")); err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			if got := strings.Contains(render(t, c), "\tin "+file); got != slices.Contains(want, file) {
				t.Errorf("%s is quoted %s: %t", name, file, got)
			}
		}
	}
	small := prompt.Context{Window: 500}
	if err := small.Quote(all["planner"].brief, src, nil); err != nil || small.Cited == "" || len(small.Cited) > 200 {
		t.Errorf("want a tenth of a small window; got %v and:\n%s", err, small.Cited)
	}
}

func TestTheResearcherMayGiveASize(t *testing.T) {
	for _, size := range []string{`,"size":"small"`, `,"size":"large"`, `,"size":null`, ""} {
		wantAccepted(t, task.Researcher, `{"status":"done","summary":"…","body":"…"`+size+`}`)
	}
	if validate(t, task.Researcher, `{"status":"done","summary":"…","size":"medium"}`) == nil {
		t.Error("the schema accepts any size")
	}
}
