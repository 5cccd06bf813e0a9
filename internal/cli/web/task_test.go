package web

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/starter"
)

// taskHome has records on disk, and a Temporal that answers with the status last saved.
type taskHome struct {
	client.Client
	t        *testing.T
	store    record.Store
	statuses map[string]task.Status
	down     bool
	// origin is that of the next task.
	origin record.Origin
}

var pageServer = starter.Server{Name: "the embedded server"}

func newTaskHome(t *testing.T) *taskHome {
	return &taskHome{
		t: t, store: record.Store(t.TempDir()), statuses: map[string]task.Status{},
		origin: record.Origin{RepoPath: t.TempDir(), Server: pageServer, Spec: task.Spec{Text: "Add a discount"}},
	}
}

func (h *taskHome) QueryWorkflowWithOptions(_ context.Context, r *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	status, known := h.statuses[r.WorkflowID]
	if !known {
		return nil, serviceerror.NewNotFound("no such workflow")
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(status)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, err
}

func (*taskHome) Configured(context.Context) (starter.Server, error) { return pageServer, nil }

func (*taskHome) Find(context.Context, string) (starter.Server, error) { return pageServer, nil }

func (*taskHome) Status(context.Context, string) (enumspb.WorkflowExecutionStatus, error) {
	return enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, nil
}

func (h *taskHome) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// add saves a task. The entries come after one that starts it.
func (h *taskHome) add(id task.ID, change func(*task.Status), entries ...task.Entry) record.Record {
	h.t.Helper()
	h.origin.Spec.ID = id
	status := task.NewStatus(h.origin.Spec, time.Now().Add(-time.Hour))
	status.Budget = task.Budget{USD: 5, Tokens: 2_000_000}
	rec := h.store.Task(id)
	h.must(rec.Create(h.origin, record.Launch{}, status))
	entries = append([]task.Entry{{Event: task.Event{Kind: task.EventStarted}}}, entries...)
	for i := range entries {
		e := &entries[i]
		e.Seq, e.At, e.Generation = i+1, status.Started.Add(time.Duration(i)*time.Second), max(e.Generation, 1)
		status.Timeline = append(status.Timeline, e.Event)
	}
	change(&status)
	if status.State.Ended() {
		status.Ended = status.Started.Add(3 * time.Minute)
	}
	h.must(rec.Save(h.t.Context(), status, entries...))
	h.statuses[id.WorkflowID()] = status
	return rec
}

func (h *taskHome) get(id string, code int) string {
	h.t.Helper()
	dial := func(context.Context) (starter.Connection, error) {
		if h.down {
			return starter.Connection{}, errors.New("connection refused")
		}
		return starter.Connection{Client: h, Close: func() {}}, nil
	}
	server := &Server{
		Client: starter.New(starter.Options{StateDir: string(h.store), Dial: dial, Locator: h}),
		Env:    []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.t.TempDir()},
	}
	w := httptest.NewRecorder()
	server.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/tasks/"+id, nil))
	if w.Code != code {
		h.t.Fatalf("/tasks/%s answers %d, not %d:\n%s", id, w.Code, code, w.Body)
	}
	return w.Body.String()
}

var markupTag = regexp.MustCompile(`<[^>]*>`)

// saysInOrder looks for each text in the page's words, or in its markup if the text has a quote.
func saysInOrder(t *testing.T, body string, texts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(texts, ""), `"`) {
		body = html.UnescapeString(markupTag.ReplaceAllString(body, ""))
	}
	rest := body
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("the page lacks %q, or has it too early:\n%s", text, body)
		}
	}
}

func deliverTask(s *task.Status) {
	s.State, s.Commit, s.Spent = task.Done, task.Commit(strings.Repeat("a", 40)), task.Spend{USD: 1.25}
	s.Result = &task.Result{
		Summary: "Discounts apply.", Caveats: []string{"Rounding is unchanged."}, Stat: task.DiffStat{Files: 1, Added: 4},
		Proof: &task.Proof{TurnedGreen: []string{"test_discount"}}, Flags: []task.Flag{{Where: "shop.py:9", Detail: "a test is skipped"}},
		Checks:    task.CheckReport{Results: []task.CheckResult{{Name: "unit", Run: "pytest -q", Outcome: task.CheckPassed}}},
		Approvals: []task.Approval{{By: task.Reviewer, Round: 1, Summary: "Sound."}},
	}
}

func TestTaskPageSaysWhatToDoInEveryState(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*task.Status)
		says   []string
	}{
		"queued":  {func(*task.Status) {}, []string{"fix is queued.", "starts by itself", "No plan has passed yet", "None yet"}},
		"running": {func(s *task.Status) { s.State, s.Stage, s.Doing = task.Running, task.Worker, "worker · round 2" }, []string{"Pause", "fix is running: worker · round 2", "plan: passed", "work: now", "review: to come"}},
		"paused":  {func(s *task.Status) { s.State = task.Paused }, []string{"fix is paused.", "Resume it", "belay resume fix"}},
		"open":    {func(s *task.Status) { s.State, s.Open = task.Paused, true }, []string{"held by you", "Hand it back", "belay resume fix"}},
		"waiting": {func(s *task.Status) {
			s.State, s.Question = task.Waiting, &task.Question{Number: 1, Topic: task.TopicStuck, Why: "Which rate?", Options: []task.Action{task.Abandon}}
		}, []string{"Which rate?", "Outcome", "answered the question above"}},
		"done": {deliverTask, []string{
			"$1.25 of $5.00", "3m0s", "Done: belay/fix at aaaaaaaaaa", "Proof", "shop.py:9: a test is skipped", "Discounts apply.",
			"Rounding is unchanged.", "pytest -q", "reviewer approved · round 1: Sound.", "git merge belay/fix", "Your review", "Plan", "Story", "Steps",
		}},
		"no change": {func(s *task.Status) { s.State, s.Result = task.Done, &task.Result{NoChange: true} }, []string{"Done, with no change"}},
		"failed": {func(s *task.Status) {
			s.State, s.Failure = task.Failed, &task.Failure{Reason: "no round passed", Attempts: []task.Attempt{{Round: 3, Approach: "by regex", Findings: []task.Finding{{Where: "unit", Problem: "2 != 3"}}}}}
		}, []string{"Failed: no round passed", "Round 3", "by regex", "2 != 3", "belay retry fix"}},
		"failed amendment": {func(s *task.Status) {
			deliverTask(s)
			s.Previous = s.Delivered()
			s.State, s.Commit, s.Result, s.Failure = task.Failed, "", nil, &task.Failure{Reason: "stuck"}
		}, []string{"Failed: stuck", "delivered before", "Discounts apply.", "still on belay/fix"}},
		"cancelled": {func(s *task.Status) { s.State = task.Cancelled }, []string{"Cancelled.", "belay retry fix"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newTaskHome(t)
			h.add("fix", c.change)
			body := h.get("fix", http.StatusOK)
			saysInOrder(t, body, c.says...)
			if strings.Contains(body, "last record") {
				t.Error("a task that answers is shown as stale")
			}
			seen := map[string]bool{}
			for _, id := range regexp.MustCompile(` id="[^"]*"`).FindAllString(body, -1) {
				if seen[id] {
					t.Errorf("two elements have%s", id)
				}
				seen[id] = true
			}
		})
	}
}

func TestTaskPageStandsWithoutItsSources(t *testing.T) {
	running := func(s *task.Status) { s.State = task.Running }
	t.Run("no service", func(t *testing.T) {
		h := newTaskHome(t)
		h.add("fix", running)
		h.down = true
		saysInOrder(t, h.get("fix", http.StatusOK), "does not answer", "connection refused", "belay doctor", "fix is running")
	})
	t.Run("another server", func(t *testing.T) {
		h := newTaskHome(t)
		h.origin.Server = starter.Server{Name: "temporal.example:7233", ID: "other"}
		h.add("fix", running)
		body := h.get("fix", http.StatusOK)
		saysInOrder(t, body, "on another server", "temporal.example:7233", "TEMPORAL_*")
		if strings.Contains(body, `action="/tasks/`) {
			t.Error("it offers to steer")
		}
	})
	t.Run("moved repository", func(t *testing.T) {
		h := newTaskHome(t)
		h.origin.RepoPath = filepath.Join(h.origin.RepoPath, "gone")
		h.add("fix", deliverTask)
		saysInOrder(t, h.get("fix", http.StatusOK), "no longer at", "Move it back", "Discounts apply.")
	})
	t.Run("collected", func(t *testing.T) {
		h := newTaskHome(t)
		rec := h.add("fix", deliverTask)
		h.must(h.store.Collect(rec, h.statuses[task.ID("fix").WorkflowID()], task.Collected{At: time.Now()}))
		saysInOrder(t, h.get("fix", http.StatusOK), "belay gc removed", "Discounts apply.", "removed with its logs")
	})
	t.Run("damaged record", func(t *testing.T) {
		h := newTaskHome(t)
		h.must(os.WriteFile(filepath.Join(h.add("fix", deliverTask).Dir, "status.json"), []byte("{"), 0o600))
		h.down = true
		saysInOrder(t, h.get("fix", http.StatusInternalServerError), "cannot be read", "is damaged", "belay/fix")
	})
}

func TestTaskPageOfNoTask(t *testing.T) {
	h := newTaskHome(t)
	h.add("fix", deliverTask)
	for _, id := range []string{"other", "..%2Ftasks%2Ffix", "fix%2F", "fix%00", "%3Cscript%3E", strings.Repeat("a", 300)} {
		body := h.get(id, http.StatusNotFound)
		saysInOrder(t, body, "There is no such task", "home page")
		if strings.Contains(body, "<script>") {
			t.Errorf("%s became markup", id)
		}
	}
}

func TestTaskPageLinksAFlagToItsLine(t *testing.T) {
	h := newTaskHome(t)
	git := func(args ...string) task.Commit {
		cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...)
		cmd.Dir, cmd.Env = h.origin.RepoPath, []string{"HOME=" + t.TempDir()}
		out, err := cmd.Output()
		h.must(err)
		return task.Commit(strings.TrimSpace(string(out)))
	}
	git("init", "--initial-branch=belay/fix")
	git("commit", "--allow-empty", "-m", "Start")
	h.origin.Spec.Base = git("rev-parse", "HEAD")
	h.must(os.WriteFile(filepath.Join(h.origin.RepoPath, "shop.py"), []byte(strings.Repeat("pass\n", 8)+"ninth\ntenth\n"), 0o600))
	git("add", ".")
	git("commit", "-m", "Add a shop")
	h.add("fix", func(s *task.Status) {
		deliverTask(s)
		s.Commit, s.Result.Flags = git("rev-parse", "HEAD"), append(s.Result.Flags, task.Flag{Where: "other.py:1"})
	})
	anchor := page.NoteAnchor("fix", "shop.py:9")
	saysInOrder(t, h.get("fix", http.StatusOK), `<a href="#`+anchor+`"><code>shop.py:9`, `"><code>other.py:1</code>:`, "ninth", `id="`+anchor+`"`, "tenth")
}

func TestTaskStoryIsGrouped(t *testing.T) {
	event := func(generation int, kind task.EventKind, actor task.Role, round int, text string) task.Entry {
		return task.Entry{Event: task.Event{Generation: generation, Kind: kind, Actor: actor, Round: round, Text: text}}
	}
	plan, rejection := event(2, task.EventSubmitted, task.Planner, 1, "a plan"), event(1, task.EventRejected, task.Reviewer, 1, "wrong")
	plan.Body, rejection.Findings = "# Approach\n\nUse **integers**.", []task.Finding{{Where: "shop.py:3", Problem: "off by one"}}
	h := newTaskHome(t)
	h.add("fix", deliverTask, event(1, task.EventSubmitted, task.Worker, 1, "first"), rejection, event(1, task.EventSubmitted, task.Worker, 2, "second"),
		event(1, task.EventRecreated, "", 0, "afresh"), plan, event(2, task.EventApproved, task.PlanValidator, 1, "fine"), event(3, task.EventAmended, task.Person, 0, "more"))
	saysInOrder(t, h.get("fix", http.StatusOK), `id="plan"`, "<strong>integers</strong>", `id="story"`,
		">Generation 1</h3>", ">worker · round 1</h4>", "reviewer rejected", "off by one", ">worker · round 2</h4>", "afresh",
		">Generation 2</h3>", ">planner · round 1</h4>", ">Taken up again on ")
}

func TestTaskStepsAreBoundedAndNewestFirst(t *testing.T) {
	h := newTaskHome(t)
	rec := h.add("fix", func(s *task.Status) { s.State = task.Running })
	const steps = 400
	for i := range steps {
		h.must(rec.AddStep(record.Step{At: time.Now(), Run: "001-worker", Role: task.Worker, Round: 1, Step: agent.Step{
			Kind: agent.StepTool, Tool: "bash", Input: fmt.Sprintf("echo %d;", i), Output: strings.Repeat("x", 2000),
		}}))
	}
	body := h.get("fix", http.StatusOK)
	saysInOrder(t, body, "Latest step", "echo 399;", "newest first", "echo 399;", "echo 398;", fmt.Sprintf("echo %d;", steps-maxShownSteps), "belay logs fix")
	if n := strings.Count(body, `id="step-`); n != maxShownSteps {
		t.Errorf("it shows %d steps, not %d", n, maxShownSteps)
	}
}

func TestTaskPageKeepsHostileTextAsText(t *testing.T) {
	const x = "javascript:alert(1)\"'><img src=x onerror=alert(1)></pre></title></svg><script>alert(1)</script> ![i](http://example.invalid/i.png) \u202e\x1b[2J"
	findings := []task.Finding{{Where: x, Problem: x, Expected: x, Reviewer: x}}
	result := &task.Result{
		Summary: x, Caveats: []string{x}, Flags: []task.Flag{{Kind: x, Where: x, Detail: x}}, Notes: findings, PullRequest: x, Sandbox: x, Receipt: x,
		Proof:     &task.Proof{TurnedGreen: []string{x}, NewTests: []string{x}, Uncovered: []string{x}, Incomplete: x},
		Checks:    task.CheckReport{Results: []task.CheckResult{{Name: x, Run: x, Outcome: x, Flaky: []string{x}, Excused: []string{x}}}},
		Approvals: []task.Approval{{By: x, Reviewer: x, Summary: x}},
	}
	failure, question := &task.Failure{Reason: x, Attempts: []task.Attempt{{Approach: x, Findings: findings}}}, &task.Question{Topic: task.TopicStuck, Why: x, Options: []task.Action{task.Abandon}}
	for name, change := range map[string]func(*task.Status){
		"done": func(s *task.Status) { s.State, s.Result = task.Done, result },
		"failed": func(s *task.Status) {
			s.State, s.Failure, s.Previous = task.Failed, failure, &task.Delivered{Branch: x, Result: *result}
		},
		"waiting": func(s *task.Status) { s.State, s.Question, s.Parts = task.Waiting, question, []task.ID{x} },
		"project": func(s *task.Status) {
			s.State, s.IsProject, s.Tasks = task.Running, true, []task.Status{
				{ID: "a", Title: x, State: task.Done, Result: result}, {ID: x, Title: x, State: x, Question: question, After: []task.ID{"a", x}}, {ID: "b", Title: x, Doing: x},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newTaskHome(t)
			h.origin.Spec.Text, h.origin.RepoPath = x, x
			rec := h.add("fix", func(s *task.Status) {
				s.Title, s.Branch, s.Doing, s.Project = x, x, x, x
				s.Rescoped, s.Amendments = &task.Rescoping{Original: x, Task: x, Dropped: []string{x}}, []task.Amendment{{Number: 1, Request: x, Summary: x}}
				s.Kept = []task.Kept{{Kind: task.KeptEdits, Dir: x, Files: []string{x}}}
				change(s)
			}, task.Entry{Event: task.Event{Kind: task.EventSubmitted, Actor: task.Planner, Round: 1, Text: x, Details: []string{x}}, Body: x, Findings: findings},
				task.Entry{Event: task.Event{Kind: task.EventApproved, Actor: task.PlanValidator, Round: 1}}, task.Entry{Event: task.Event{Kind: x, Actor: x}})
			for _, kind := range []agent.StepKind{agent.StepTool, agent.StepMessage, x} {
				h.must(rec.AddStep(record.Step{Run: x, Role: x, Step: agent.Step{Kind: kind, Tool: x, Input: x, Output: x}}))
			}
			body := h.get("fix", http.StatusOK)
			for _, live := range []string{"<img", "<script>", `href="javascript`, "\u202e", "\x1b", `"'>`} {
				if i := strings.Index(body, live); i >= 0 {
					t.Errorf("%q got through, after %q", live, body[max(i-200, 0):i])
				}
			}
			saysInOrder(t, body, "<img src=x onerror=alert(1)>")
		})
	}
}
