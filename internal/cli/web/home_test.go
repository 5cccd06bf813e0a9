package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/agenda"
	"github.com/belay/belay/starter"
)

// recordedHome is a page over records alone.
type recordedHome struct {
	*Server
	t *testing.T
}

func newRecordedHome(t *testing.T) recordedHome {
	return recordedHome{&Server{Client: starter.New(starter.Options{StateDir: t.TempDir()})}, t}
}

func (h recordedHome) save(status task.Status) {
	h.t.Helper()
	rec := h.Client.Store().Task(status.ID)
	if err := rec.SaveOrigin(record.Origin{RepoPath: "/nowhere/" + string(status.Repo)}); err != nil {
		h.t.Fatal(err)
	}
	if err := rec.Save(h.t.Context(), status); err != nil {
		h.t.Fatal(err)
	}
}

func (h recordedHome) get(path string, want int) string {
	h.t.Helper()
	w := httptest.NewRecorder()
	h.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if w.Code != want {
		h.t.Errorf("%s: got %d, want %d:\n%s", path, w.Code, want, w.Body)
	}
	return w.Body.String()
}

func TestHomeSaysWhatToDoInEachState(t *testing.T) {
	h := newRecordedHome(t)
	if body := h.get("/", http.StatusOK); !strings.Contains(body, "No tasks yet") {
		t.Errorf("an empty home shows:\n%s", body)
	}
	h.save(task.Status{ID: "fix", Repo: "shop", State: task.Done, Title: "<script>alert(1)</script>\u202e"})
	for _, c := range []struct {
		path, says string
		code       int
	}{
		{"/", `&lt;script&gt;alert(1)&lt;/script&gt;\u202e`, http.StatusOK},
		{"/?q=SHOP+alert", `href="/tasks/fix"`, http.StatusOK},
		{"/?page=9223372036854775807", `href="/tasks/fix"`, http.StatusOK},
		{"/?q=nothing", "No task matches", http.StatusOK},
		{"/?repo=other", "No task matches", http.StatusOK},
		{"/?state=failed", "No task matches", http.StatusOK},
		{"/?state=sleepy", "there is no state", http.StatusBadRequest},
		{"/?page=0", "not a number from 1", http.StatusBadRequest},
		{"/elsewhere", "no such page", http.StatusNotFound},
		{"/static/page.css", "--ink", http.StatusOK},
		{"/static/app.js", "data-live", http.StatusOK},
	} {
		if body := h.get(c.path, c.code); !strings.Contains(body, c.says) {
			t.Errorf("%s lacks %q:\n%s", c.path, c.says, body)
		}
	}
}

func TestHomeGroupsByTheAgendaAndCountsAProjectsCostOnce(t *testing.T) {
	now := time.Now()
	statuses := []task.Status{
		{ID: "all", IsProject: true, State: task.Running, Spent: task.Spend{USD: 3}},
		{ID: "part", Project: "all", State: task.Waiting, Spent: task.Spend{USD: 2}},
		{ID: "new", State: task.Done, Ended: now, Spent: task.Spend{USD: 1}},
		{ID: "old", State: task.Done, Ended: now.Add(-25 * time.Hour), Spent: task.Spend{USD: 10}, Watch: &task.Watch{State: task.Watching}},
	}
	todo := agenda.Agenda{NeedsYou: []agenda.Item{{ID: "part"}}, Ready: []agenda.Item{{ID: "old"}, {ID: "new"}}}
	view := newHomeView(record.Store(t.TempDir()), statuses, todo, homeFilter{Page: 1}, now)
	var got []string
	for _, group := range view.Groups {
		for _, row := range group.Rows {
			got = append(got, group.ID+" "+string(row.ID))
		}
	}
	if want := []string{"needs-you part", "ready old", "ready new", "active all", "watched old"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if view.CostOfDay != "$4.00" || view.CostOfAll != "$14.00" {
		t.Errorf("the costs are %s and %s", view.CostOfDay, view.CostOfAll)
	}
}

func TestHomesPagesKeepTheSearch(t *testing.T) {
	var statuses []task.Status
	for i := range 2*homePageRows + 1 {
		statuses = append(statuses, task.Status{ID: task.ID(fmt.Sprint("fix-", i)), State: task.Done, Title: "a&b"})
	}
	list := newHomeView(record.Store(t.TempDir()), statuses, agenda.Agenda{}, homeFilter{Search: "a&b", State: "done", Page: 2}, time.Now()).List
	if len(list.Rows) != homePageRows || list.Rows[0].ID != "fix-50" || list.Previous != "/?q=a%26b&state=done" || list.Next != "/?page=3&q=a%26b&state=done" {
		t.Errorf("got %+v", list)
	}
}

func TestTheLiveStampChangesWithWhatAPageShows(t *testing.T) {
	h := newRecordedHome(t)
	stamps := func() (all []string) {
		for _, path := range []string{"/", "/tasks/busy", "/tasks/still"} {
			all = append(all, h.get("/live?path="+path, http.StatusOK))
		}
		return all
	}
	h.save(task.Status{ID: "still", Repo: "shop", State: task.Done})
	h.save(task.Status{ID: "busy", Repo: "shop", State: task.Running})
	for _, state := range []task.State{task.Paused, task.Cancelled} {
		before := stamps()
		if again := stamps(); !slices.Equal(again, before) {
			t.Errorf("with no change, %q became %q", before, again)
		}
		h.save(task.Status{ID: "busy", Repo: "shop", State: state})
		if after := stamps(); after[0] == before[0] || after[1] == before[1] || after[2] != before[2] {
			t.Errorf("once busy was %s, %q became %q", state, before, after)
		}
	}
}
