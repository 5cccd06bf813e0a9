package web

import (
	"context"
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/starter"
)

// steeredHome has records and no service, so a form that is not refused fails otherwise.
type steeredHome struct {
	*Server
	t      *testing.T
	caller starter.Caller
}

func newSteeredHome(t *testing.T) steeredHome {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	down := func(context.Context) (starter.Connection, error) {
		return starter.Connection{}, errors.New("no service")
	}
	h := steeredHome{&Server{Client: starter.New(starter.Options{StateDir: t.TempDir(), Dial: down})}, t, starter.Caller{Dir: dir}}
	h.caller.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BELAY_HOME=" + t.TempDir()}
	h.ok(errors.Join(err, h.Client.Store().SaveWebShell(record.WebShell{Dir: dir, Env: h.caller.Env})))
	return h
}

func (h steeredHome) ok(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h steeredHome) record(id task.ID, change func(*task.Status)) task.Status {
	h.t.Helper()
	spec := task.Spec{ID: id, Text: "Fix it", From: "main"}
	status := task.NewStatus(spec, time.Now())
	change(&status)
	h.ok(h.Client.Store().Task(id).Create(record.Origin{Spec: spec}, record.Launch{}, status))
	return status
}

// send gets the path if the form is nil.
func (h steeredHome) send(path string, form url.Values, code int, says ...string) {
	h.t.Helper()
	r := httptest.NewRequestWithContext(h.t.Context(), http.MethodGet, path, http.NoBody)
	if form != nil {
		r = httptest.NewRequestWithContext(h.t.Context(), http.MethodPost, path, strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	w := httptest.NewRecorder()
	h.Handler().ServeHTTP(w, r)
	body := html.UnescapeString(w.Body.String())
	if w.Code != code {
		h.t.Fatalf("%s %v answers %d, not %d:\n%s", path, form, w.Code, code, body)
	}
	for _, text := range says {
		if !strings.Contains(body, text) {
			h.t.Errorf("%s %v does not say %q:\n%s", path, form, text, body)
		}
	}
}

func askingOn(topic task.Topic) func(*task.Status) {
	return func(s *task.Status) {
		s.State, s.Question = task.Waiting, &task.Question{Number: 2, Topic: topic, Options: topic.Options(), Plan: "One\nTwo\n"}
	}
}

func doneAfterAmendment(s *task.Status) {
	s.State, s.Commit, s.Result, s.Reopened = task.Done, "abc", &task.Result{}, task.Reopening{Number: 1, Kind: task.Amend}
}

func TestStaleAndFaultyFormsAreRefusedWithTheirText(t *testing.T) {
	h := newSteeredHome(t)
	h.record("plan", askingOn(task.GatePlan))
	h.record("poor", askingOn(task.TopicBudget))
	h.record("done", doneAfterAmendment)
	h.record("told", func(s *task.Status) { s.State, s.Guidance = task.Running, 1 })
	const stale, faulty = http.StatusConflict, http.StatusBadRequest
	for _, c := range []struct {
		path, form string
		code       int
		says       string
	}{
		{"plan/decide", "question=task-1&answer=approve", stale, "now asks another"},
		{"plan/decide", "question=watcher-2&answer=approve", stale, "now asks another"},
		{"plan/decide", "answer=approve", stale, "now asks another"},
		{"done/decide", "question=task-2&answer=approve", stale, "no longer open"},
		{"plan/decide", "question=task-2&answer=reject&plan=Mine", faulty, "only Approve takes an edited plan"},
		{"poor/decide", "question=task-2&answer=extend", faulty, "needs the new cap"},
		{"poor/decide", "question=task-2&answer=extend&budget=NaN", faulty, "not an amount"},
		{"told/tell", "followup=0&messages=0", stale, "has had a message since"},
		{"done/amend", "followup=0&commit=abc", stale, "an amendment of done has begun"},
		{"done/cancel", "followup=0", stale, "an amendment of done has begun"},
		{"done/land", "followup=1&commit=old&into=main", stale, "other work than was shown"},
		{"done/land", "followup=1&commit=abc", faulty, "name the branch"},
		{"done/amend", "followup=1&commit=abc&budget=0", faulty, "not an amount"},
		{"done/amend", "followup=1&commit=abc&comments=[{}]", faulty, "lacks its file"},
		{"done/retry", "followup=1&commit=abc", faulty, "nothing to retry"},
	} {
		form, err := url.ParseQuery(c.form + "&message=my+words")
		h.ok(err)
		h.send("/tasks/"+c.path, form, c.code, c.says, "my words")
	}
}

func TestAPlanThatOnlyTheBrowserChangedIsNotEdited(t *testing.T) {
	h := newSteeredHome(t)
	status := h.record("plan", askingOn(task.GatePlan))
	sent := func(plan string) *string {
		return h.editedPlan(status, &postedForm{r: &http.Request{PostForm: url.Values{"plan": {plan}}}})
	}
	if plan := sent("One\r\nTwo\r\n"); plan != nil {
		t.Errorf("the proposed plan counts as edited: %q", *plan)
	}
	if plan := sent("One\r\nThree"); plan == nil || *plan != "One\nThree" {
		t.Errorf("the edited plan is %v", plan)
	}
}

func TestOnlyWhatTheStateAllowsIsOffered(t *testing.T) {
	h := newSteeredHome(t)
	watched := &task.Watch{State: task.Watching, Question: &task.Question{Number: 1, Options: []task.Action{task.Extend, task.Abandon}}}
	for id, c := range map[task.ID]struct {
		change func(*task.Status)
		want   string
	}{
		"running":   {func(s *task.Status) { s.State = task.Running }, "tell pause cancel"},
		"paused":    {func(s *task.Status) { s.State = task.Paused }, "tell resume cancel"},
		"unstarted": {func(s *task.Status) { s.Unstarted = true }, "cancel"},
		"failed":    {func(s *task.Status) { s.State = task.Failed }, "retry"},
		"done":      {doneAfterAmendment, "amend land"},
		"plan":      {askingOn(task.GatePlan), "decide tell cancel approve reject instruct recreate abandon"},
		"watched":   {func(s *task.Status) { doneAfterAmendment(s); s.Watch = watched }, "decide amend land extend abandon"},
	} {
		status := h.record(id, c.change)
		var page strings.Builder
		h.ok(templates().ExecuteTemplate(&page, "question", h.questionView(status)))
		h.ok(templates().ExecuteTemplate(&page, "actions", h.actionsView(status)))
		h.ok(templates().ExecuteTemplate(&page, "review", h.actionsView(status)))
		var offered []string
		for word := range strings.FieldsSeq("decide tell pause resume cancel retry amend land approve reject instruct recreate extend abandon") {
			if strings.Contains(page.String(), `action="/tasks/`+string(id)+"/"+word+`"`) || strings.Contains(page.String(), `name="answer" value="`+word+`"`) {
				offered = append(offered, word)
			}
		}
		if got := strings.Join(offered, " "); got != c.want {
			t.Errorf("%s offers %q, not %q", id, got, c.want)
		}
	}
}

func TestAnActionRunsWholeOrNotAtAll(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	runs := 0
	handler := newSteeredHome(t).act(taskOfRequest, func(ctx context.Context, _ *postedForm) (string, error) {
		runs++
		leave()
		return "/", ctx.Err()
	})
	post := func(body io.Reader) int {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		handler(w, r)
		return w.Code
	}
	if code := post(io.MultiReader(strings.NewReader("message=Do+not"), iotest.ErrReader(io.ErrUnexpectedEOF))); code != http.StatusBadRequest || runs != 0 {
		t.Errorf("half a form answers %d, after %d runs", code, runs)
	}
	if code := post(strings.NewReader("message=Do")); code != http.StatusSeeOther || runs != 1 {
		t.Errorf("an action whose browser has left answers %d, after %d runs", code, runs)
	}
}

func TestCommentsBecomeOneRequest(t *testing.T) {
	comments, err := parseComments(`[{"file":"b\n.go","line":3,"removed":true,"code":"old()","text":"Keep it"},{"file":"a.go","line":7,"code":"x := 1","text":"Name it\r\nwell"}]`)
	const want = "Nearly there\n\nAddress 2 review comments on commit abc. Each quotes the line that it is about.\n\n" +
		"a.go:7\n> x := 1\n\nName it\nwell\n\n" +
		"b\\n.go:3 (a removed line, numbered as before the change)\n> old()\n\nKeep it"
	if got := amendmentText("abc", "Nearly there", comments); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzComments(f *testing.F) {
	f.Add(`[{"file":"a.go","line":7,"code":"x\ny","text":"Name it"}]`)
	f.Fuzz(func(t *testing.T, sent string) {
		comments, _ := parseComments(sent)
		text := amendmentText("abc", "", comments)
		for _, c := range comments {
			if c.Text == "" || !strings.Contains(text, c.Text) {
				t.Errorf("%q lacks %q", text, c.Text)
			}
		}
	})
}

func TestOnlyKnownRepositoriesAreTouched(t *testing.T) {
	h := newSteeredHome(t)
	h.send("/new", nil, http.StatusOK, "No repository is known yet")
	h.send("/lessons", nil, http.StatusOK, "No repository is known yet")
	git := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m First")
	git.Dir, git.Env = h.caller.Dir, h.caller.Env
	h.ok(git.Run())
	h.send("/new", nil, http.StatusOK, h.caller.Dir, "Start task")

	const unknown = "not a repository that this page knows"
	other := url.Values{"repo": {t.TempDir()}, "ref": {"r"}, "message": {"my words"}}
	h.send("/new", other, http.StatusBadRequest, unknown, "my words")
	h.send("/lessons/any/retire", other, http.StatusBadRequest, unknown)
	h.send("/lessons?"+other.Encode(), nil, http.StatusBadRequest, unknown)

	base, _, err := starter.OpenLessons(t.Context(), h.caller)
	h.ok(err)
	added, err := base.Add(t.Context(), task.Lesson{LessonText: task.LessonText{Title: "Generate the mocks", Body: "Run **make**."}})
	h.ok(err)
	repo, lesson := url.Values{"repo": {h.caller.Dir}}, "/lessons/"+string(added[0].ID)
	h.send("/lessons?q=mocks", nil, http.StatusOK, "Generate the mocks")
	h.send("/lessons?q=zebra", nil, http.StatusOK, "No lesson matches")
	h.send(lesson+"/retire", repo, http.StatusSeeOther)
	h.send(lesson+"?"+repo.Encode(), nil, http.StatusOK, "<strong>make</strong>", "retired by the user")
}
