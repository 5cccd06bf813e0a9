//go:build acceptance

package tests

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/sys/shell"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/tests/browser"
)

// hostileTextStaysText puts markup in all that a person, a model and a repository can write.
func hostileTextStaysText(t *testing.T, chromium *browser.Browser) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the page fetched %s from another origin", r.URL)
	}))
	defer elsewhere.Close()
	const tag = `<img src=x data-hostile onerror=alert(1)>`
	hostile := tag + `"'></textarea></pre></title><script data-hostile>alert(2)</script> ![picture](` + elsewhere.URL + `/picture) ` +
		`[link](javascript:alert(3)) <iframe data-hostile src=` + elsewhere.URL + `/frame></iframe> ` + strings.Repeat("W", 150)

	tools := agenttest.BuiltinTools
	model := agenttest.Serve(t, func(call scripted.Call) scripted.Reply {
		switch {
		case call.Role == task.Librarian:
			return tools.HandIn(task.LibrarianResult{})
		case call.Role.Judges():
			return tools.HandIn(task.Verdict{Verdict: task.Approved, Summary: hostile, Findings: []task.Finding{
				{Where: "answer.txt:1", Problem: hostile, Expected: hostile, Severity: task.Note},
			}})
		case call.Role == task.Worker && call.Turn == 0:
			return tools.Exec("echo 42 >answer.txt; echo " + shell.Word(hostile) + " >" + shell.Word(`">`+tag+".html") + "; cat ./*.html")
		default:
			return tools.HandIn(task.Submission{Status: task.Submitted, Summary: hostile, Body: hostile, Approach: hostile})
		}
	})
	u := newUser(t)
	u.configure(agents{task.DefaultAgent: builtin(model)})
	if err := os.WriteFile(filepath.Join(u.dir, "lesson.md"), []byte("# "+tag+"\n\n"+hostile+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	u.shell("cd repo && belay kb add -f ../lesson.md")
	u.shell("belay run " + shell.Word(hostile) + " --repo repo --id markup --approve plan; test $? = 3")

	v := visit(t, chromium, u)
	isText := func(places ...string) {
		t.Helper()
		for _, place := range places {
			v.See(place, tag)
		}
		v.require(`!document.querySelector("[data-hostile], main :is(img, iframe, script, a[href^=javascript])")`)
	}
	isText("#home-needs-you")
	v.goTo("/tasks/markup")
	isText("h1", "#question", "#plan .prose")
	v.inspect("hostileplan")

	// What follows reaches the page by its script.
	v.withoutReload(func() {
		v.Type("textarea", "Message to the agents", hostile)
		v.Click("#question button", "Approve")
		v.seeState(task.Done)
		isText("#outcome", ".file > summary", ".line", "#story", "#steps")
		v.comment("answer.txt", 1, hostile)
	})
	v.Reload()
	isText("#outcome", ".line", "#review")
	v.inspect("hostile")

	v.goTo("/?q=" + url.QueryEscape(tag))
	isText(".home-row")
	v.inspect("hostilehome")
	v.goTo("/lessons")
	isText("main")
}
