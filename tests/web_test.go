//go:build acceptance

package tests

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/belay/belay/tests/browser"
)

var screenshotsFlag = flag.String("screenshots", "", "write a picture of each page, theme and width to this absolute `folder`")

// TestWeb does each job of belay web in Chromium. Most share the home of belay demo --explore:
// first those that only read it, and then those that each steer a task of their own.
func TestWeb(t *testing.T) {
	u := newUser(t)
	chromium := browser.Start(t)
	demo, _ := u.explore()
	for _, job := range []struct {
		name string
		do   func(*visitor)
	}{
		{"Pages", pagesAreAccessible},
		{"Home", homeListsSearchesAndFilters},
		{"Task", aTaskShowsItsOutcomeAndDiff},
		{"Project", aProjectShowsItsGraph},
		{"Keyboard", theKeyboardReachesATask},
		{"LiveHome", homeUpdatesLive},
		{"Answer", aQuestionIsAnsweredOnce},
		{"Plan", aPlanIsEditedAndApproved},
		{"Review", commentsBecomeOneAmendment},
		{"Land", aTaskLands},
		{"Drafts", typedTextSurvives},
		{"Steer", aRunningTaskIsSteered},
		{"Lessons", aLessonIsReadAndRetired},
		{"Disconnected", aStoppedServiceIsSaid},
	} {
		t.Run(job.name, func(t *testing.T) { job.do(visit(t, chromium, demo)) })
	}
	t.Run("Start", func(t *testing.T) { aTaskStartsWithAScreenshot(t, chromium) })
	t.Run("Hostile", func(t *testing.T) { hostileTextStaysText(t, chromium) })
}

// visitor is a user with a tab that the link of belay web has logged in.
type visitor struct {
	*user
	*browser.Tab
	chromium *browser.Browser
	origin   string
}

// visit opens the home page. The test fails if the tab ever asks for anything from
// elsewhere, breaks the content policy, throws or shows a dialog.
func visit(t *testing.T, chromium *browser.Browser, of *user) *visitor {
	t.Helper()
	v := &visitor{user: &user{t: t, dir: of.dir, env: of.env}, Tab: chromium.Tab(t), chromium: chromium}
	out, _ := v.shell("belay web --json")
	var printed struct{ URL string }
	if err := json.Unmarshal([]byte(out), &printed); err != nil {
		t.Fatal(err)
	}
	link, err := url.Parse(printed.URL)
	if err != nil {
		t.Fatal(err)
	}
	v.origin = "http://" + link.Host
	t.Cleanup(func() {
		for _, request := range v.Requests() {
			if !strings.HasPrefix(strings.TrimPrefix(request, "blob:"), v.origin+"/") && !strings.HasPrefix(request, "data:") {
				t.Errorf("the page asked for %s", request)
			}
		}
		for _, problem := range slices.Concat(v.Problems(), v.Dialogs()) {
			t.Errorf("the page said: %s", problem)
		}
	})
	v.Open(printed.URL)
	v.See("nav a[aria-current]", "Home")
	return v
}

func (v *visitor) goTo(path string) {
	v.t.Helper()
	v.Open(v.origin + path)
}

// require fails unless a browser.Script is true now.
func (v *visitor) require(condition string, args ...any) {
	v.t.Helper()
	if !browser.Eval[bool](v.Tab, "Boolean("+condition+")", args...) {
		v.t.Fatalf("not true: %s", browser.Script(condition, args...))
	}
}

// withoutReload fails if the page is loaded again while do runs.
func (v *visitor) withoutReload(do func()) {
	v.t.Helper()
	v.require("window.sameLoad = true")
	do()
	v.require("window.sameLoad")
}

// inspect holds the page as it is now to the rules for every page, in both themes and widths.
func (v *visitor) inspect(name string) {
	v.t.Helper()
	defer v.Resize(1280, 900)
	for _, theme := range []string{"dark", "light"} {
		for _, width := range []int64{390, 1280} {
			view := fmt.Sprintf("%s-%s-%d", name, theme, width)
			v.Theme(theme)
			v.Unroll(width)
			v.photograph(view)
			if over := browser.Eval[int](v.Tab, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
				v.t.Errorf("%s scrolls sideways by %d px", view, over)
			}
			// Colours follow the theme and layout the width, so two runs see all of both.
			if (theme == "dark") == (width == 390) {
				for _, violation := range v.Inaccessible() {
					v.t.Errorf("%s: %s", view, violation)
				}
			}
		}
	}
}

func (v *visitor) photograph(name string) {
	v.t.Helper()
	if *screenshotsFlag == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*screenshotsFlag, name+".png"), v.Screenshot(), 0o600); err != nil {
		v.t.Fatal(err)
	}
}

func pagesAreAccessible(v *visitor) {
	for _, page := range []struct{ name, path, words string }{
		{"home", "/", "Needs you"},
		{"task", "/tasks/discounts", "percent_off"},
		{"question", "/tasks/tax", "What is the rate?"},
		{"plan", "/tasks/refunds", "Edit the plan"},
		{"running", "/tasks/replay", "jobs/README.md"},
		{"recovered", "/tasks/commas", "recreate"},
		{"project", "/tasks/pages", "4 of 4 landed"},
		{"new", "/new", "Start"},
		{"lessons", "/lessons", "whole cents"},
		{"nomatch", "/?q=zebra", "No task matches"},
		{"missing", "/tasks/zebra", "zebra"},
	} {
		v.goTo(page.path)
		v.See("main", page.words)
		v.inspect(page.name)
	}

	// This one is docs/task-page.png.
	v.goTo("/tasks/discounts")
	v.Resize(1000, browser.Eval[int64](v.Tab, `Math.round(document.querySelectorAll(".file")[1].getBoundingClientRect().bottom) + 8`))
	v.photograph("readme")
}

func homeListsSearchesAndFilters(v *visitor) {
	v.See("#home-needs-you", "Add sales tax")
	v.See("#home-needs-you", "receipt for a refund")
	v.See("#home-ready", "Take discount codes")
	v.See("#home-ready", "red before, green now")
	v.See("#home-ready", "site")
	v.Miss("#home-ready", "group the thousands") // it has landed
	v.See("#home-active", "last month's payouts")
	v.See("#home-tiles", "$0.")

	v.Type("input", "Search tasks", "discount")
	v.Press(kb.Enter)
	v.Miss("main", "Add sales tax")
	v.See(".home-row", "Take discount codes")

	filter := func(field, option string) {
		v.goTo("/")
		v.require(`[...document.querySelector(%s).options].find(o => o.text.includes(%s)).selected = true`, field, option)
		v.Click("button", "Filter")
		v.Miss("main", "Take discount codes")
	}
	filter("#home-state", "Waiting")
	v.See(".home-row", "Add sales tax")
	filter("#home-repo", "site")
	v.See(".home-row", "4 tasks")
}

func aTaskShowsItsOutcomeAndDiff(v *visitor) {
	v.Click("a", "Take discount codes")
	v.See("#outcome", "red before, green now: code in lower case, spring discount, staff discount")
	v.See("#outcome", "silences a check")
	for _, file := range []string{"codes.txt", "discount.sh", "receipt.sh", "test.sh"} {
		v.See(".file > summary", file)
	}
	v.require(`new Set([...document.querySelectorAll('.line[data-path="discount.sh"] span')].map(e => getComputedStyle(e).color)).size > 2`)
	v.See(`.chunk:has(> [data-path="discount.sh"][data-line="14"]:last-child) + .diff-note`, "silences a check")
	v.See(`.chunk:has(> [data-path="receipt.sh"][data-line="4"]:last-child) + .diff-note`, "A mistyped code is ignored")
	v.See("#plan", "rounds in the shop's favour")
	v.See("#story", "Accept codes in lower case too")
	v.require(`["outcome", "changes", "plan", "story", "steps"].map(id => document.getElementById(id).offsetTop).every((top, i, all) => !i || top > all[i - 1])`)

	v.Click("#changes a", "ast amendment")
	v.Miss(".file > summary", "discount.sh")
	v.See(".file > summary", "receipt.sh")
	v.require(`document.querySelectorAll(".line.add").length == 2`)
	v.inspect("amendment")
}

func aProjectShowsItsGraph(v *visitor) {
	v.Click("a", "4 tasks")
	v.See("#project-graph", "")
	v.require(`document.querySelectorAll("#project-graph path").length == 4`)
	left := browser.Eval[map[string]float64](v.Tab, `Object.fromEntries([...document.querySelectorAll("#project-graph a")]
		.map(a => [a.querySelector("text").textContent, a.getBoundingClientRect().left]))`)
	if len(left) != 4 || left["header"] >= left["menu"] || left["menu"] != left["hours"] || left["hours"] >= left["sitemap"] {
		v.t.Errorf("the tasks are drawn at %v", left)
	}
	v.Click("#tasks li a", "opening hours")
	v.See(".file > summary", "pages/hours.sh")
}

func theKeyboardReachesATask(v *visitor) {
	const focused = `document.activeElement.textContent.includes(%s)`
	v.Press(kb.Tab)
	v.require(focused, "Skip to content")
	v.Press("?")
	v.See("dialog", "Keyboard shortcuts")
	v.inspect("keys")
	v.Press(kb.Escape)
	v.Miss("dialog", "")

	v.Press("/")
	v.Press("payouts" + kb.Enter)
	v.Miss("main", "Add sales tax")
	v.Press("j")
	v.require(focused, "last month's payouts")
	v.require(`getComputedStyle(document.activeElement).outlineStyle != "none"`)
	v.Press(kb.Enter)
	v.See("h1", "last month's payouts")
	v.Await(`document.readyState == "complete"`)

	for presses := 0; !browser.Eval[bool](v.Tab, `document.activeElement.matches("#tell summary")`); presses++ {
		if presses == 20 {
			v.t.Fatal("Tab does not reach Tell")
		}
		v.Press(kb.Tab)
	}
	v.Press(kb.Enter)
	v.Press(kb.Tab + "keys work" + kb.Tab + kb.Enter)
	v.See("#story", "keys work")

	v.goTo("/tasks/discounts")
	v.require(`document.querySelector(".file > summary").focus() ?? true`)
	v.Press(kb.Tab + kb.ArrowDown + kb.Enter + "By keyboard")
	v.Press(kb.Enter, kb.ModifierCtrl)
	v.See(`.line[data-path="codes.txt"][data-line="2"] + .comment p`, "By keyboard")
}

func homeUpdatesLive(v *visitor) {
	v.Type("input", "Search tasks", "half a wo")
	v.withoutReload(func() {
		v.shell(`belay run "Add a loyalty card" --repo shop --pipeline quick --detach`)
		v.See("#home-ready", "Add a loyalty card")
	})
	v.require(`document.activeElement.value == "half a wo"`)
}

func aStoppedServiceIsSaid(v *visitor) {
	v.withoutReload(func() {
		v.shell("belay stop")
		v.See(".banners > *", "The service has stopped")
		v.See(".banners > *", "belay web")
		v.inspect("disconnected")
		v.shell("belay web")
		v.Miss(".banners > *", "")
	})
}
