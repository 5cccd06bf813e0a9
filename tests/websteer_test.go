//go:build acceptance

package tests

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/belay/belay/internal/agent/agenttest"
	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/tests/browser"
)

// seeState waits for the task's page to show a state.
func (v *visitor) seeState(state task.State) {
	v.t.Helper()
	v.See("#task-head .pill", string(state))
}

// prints fails unless a command's output has each of the texts.
func (v *visitor) prints(command string, texts ...string) {
	v.t.Helper()
	out, _ := v.shell(command)
	for _, text := range texts {
		if !strings.Contains(out, text) {
			v.t.Errorf("%s does not print %q:\n%s", command, text, out)
		}
	}
}

func aQuestionIsAnsweredOnce(v *visitor) {
	// A hidden tab is not updated, and so still has the form.
	late := visit(v.t, v.chromium, v.user)
	late.goTo("/tasks/tax")
	late.require(`Object.defineProperty(document, "hidden", {value: true})`)
	late.Type("textarea", "Message to the agents", "Twenty percent.")

	v.Click("a", "Add sales tax")
	v.See("#question", "Neither the task nor the repository gives a rate.")
	v.Click("#question button", "Instruct")
	v.See("[role=alert]", "message")
	v.Type("textarea", "Message to the agents", "Eight percent, on top.")
	v.Click("#question button", "Instruct")
	v.seeState(task.Done)
	v.Miss("#question form", "")

	late.Click("#question button", "Instruct")
	late.See("[role=alert]", "answered")
	late.require(`[...document.querySelectorAll("textarea")].some(e => e.value == "Twenty percent.")`)
	if got := v.statusOf("belay status tax").Answered; got == nil || got.Message != "Eight percent, on top." {
		v.t.Errorf("the task took the answer %+v", got)
	}
}

func aPlanIsEditedAndApproved(v *visitor) {
	const plan = "1. Add `refund.sh`, with a test.\n2. Leave the payouts alone, café included."
	v.goTo("/tasks/refunds")
	v.Click("summary", "Edit the plan")
	v.Type("textarea", "Your version of the plan", plan)
	v.inspect("planedit")
	v.Click("#question button", "Approve")
	v.seeState(task.Done)
	v.See("#plan li", "Leave the payouts alone")
	v.See(".file > summary", "refund.sh")
	v.prints("belay plan refunds", plan)
}

func commentsBecomeOneAmendment(v *visitor) {
	v.goTo("/tasks/discounts")
	v.comment("discount.sh", 14, "Quote the code instead.")
	v.comment("codes.txt", 2, "Staff get a third.")
	v.Type("textarea", "Overall note", "Nearly there.")
	v.Reload()
	v.See("#review", "codes.txt")
	v.inspect("review")
	v.Click("button", "Send review")
	v.See(".file > summary", "notes/discounts.sh")
	v.seeState(task.Done)
	v.Miss("#review", "codes.txt")

	if got := v.statusOf("belay wait discounts").Amendments; len(got) != 2 {
		v.t.Fatalf("the demo made one amendment and the review another, but there are %+v", got)
	}
	v.prints("belay status discounts --json", "discount.sh:14", "Quote the code instead.", "codes.txt:2", "Staff get a third.", "Nearly there.")
}

// comment leaves a comment on a line of the diff, with a click on its number.
func (v *visitor) comment(path string, number int, text string) {
	v.t.Helper()
	line := fmt.Sprintf(`.commentable .line[data-path=%q][data-line="%d"][data-side=new]`, path, number)
	v.Click(line, "")
	v.Type("textarea", fmt.Sprintf("Comment on %s:%d", path, number), text)
	v.Click("#diff button", "Add comment")
	v.See(line+" + .comment", text)
}

func aTaskLands(v *visitor) {
	v.goTo("/tasks/pages")
	v.Click("summary", "Land on main")
	v.inspect("land")
	v.Click("#land-form button", "Land")
	v.See("summary", "Land elsewhere")
	v.prints("belay wait pages && git -C site ls-tree -r --name-only main", "pages/sitemap.sh")
	v.goTo("/")
	v.Miss("#home-ready", "4 tasks")
}

func typedTextSurvives(v *visitor) {
	const draft = "Half a thought,\nover two lines"
	v.goTo("/tasks/replay")
	v.Click("summary", "Tell")
	v.Type("textarea", "Guidance", draft)
	v.withoutReload(func() {
		v.shell(`belay tell replay "From the terminal"`)
		v.See("#story", "From the terminal")
	})
	v.require(`document.activeElement.value == %s && document.activeElement.checkVisibility()`, draft)
	v.Reload()
	v.Await(`(e => e.value == %s && e.checkVisibility())(document.getElementById("tell-message"))`, draft)

	v.Click("button", "Send guidance")
	v.See("#story", "Half a thought")
	v.Reload()
	v.require(`document.getElementById("tell-message").value == ""`)
}

func aRunningTaskIsSteered(v *visitor) {
	becomes := func(state task.State) {
		v.t.Helper()
		v.seeState(state)
		if got := v.statusOf("belay status replay").State; got != state {
			v.t.Fatalf("the page says %s, and belay status %s", state, got)
		}
	}
	v.goTo("/tasks/replay")
	v.See("#steps", "jobs/README.md")
	v.Click("button", "Pause")
	becomes(task.Paused)
	v.Click("button", "Resume")
	becomes(task.Running)
	v.Click("summary", "Cancel")
	v.Click("button", "Yes, cancel it")
	becomes(task.Cancelled)
	v.inspect("cancelled")
	v.Click("summary", "Retry")
	v.Type("textarea", "Guidance for the retry", "Start with the dairy.")
	v.Click("#retry-form button", "Retry")
	becomes(task.Running)
	v.See("#story", "Start with the dairy.")
}

func aLessonIsReadAndRetired(v *visitor) {
	v.Click("a", "Lessons")
	v.See("h1", "Lessons")
	v.require(`[...document.getElementById("lessons-repo").options].find(o => o.text.endsWith("shop")).selected = true`)
	v.Type("input", "Search lessons", "payout bank")
	v.Press(kb.Enter)
	v.Miss("main a", "whole cents")
	v.Click("main a", "shares dollars()")
	v.See(".prose", "Change how amounts look at the caller.")
	v.See(".facts a", "commas")
	v.inspect("lesson")
	v.Type("input", "Reason", "The bank takes JSON now.")
	v.Click("button", "Retire")
	v.See("main", "Retired, so no agent is shown it: The bank takes JSON now.")
	v.prints("cd shop && belay kb list --json", "The bank takes JSON now.")
}

func aTaskStartsWithAScreenshot(t *testing.T, chromium *browser.Browser) {
	tools := agenttest.BuiltinTools
	model := agenttest.Serve(t, competent(tools, tools.Exec(`echo "$FLAVOUR" > flavour.txt`)))
	u := newUser(t, "FLAVOUR=wheat")
	u.configure(agents{task.DefaultAgent: builtin(model)})
	visit(t, chromium, u).inspect("empty")

	u.env = append(u.env, "FLAVOUR=rye") // in the shell that runs belay web last
	u.dir = filepath.Join(u.dir, "repo")
	v := visit(t, chromium, u)
	v.Click("a", "New task")
	v.Type("textarea", "Task", "Make the result 42, as in the picture")
	picture := base64.StdEncoding.EncodeToString(agenttest.Picture(t, filepath.Join(t.TempDir(), "shot.png"), 60, 40).Data)
	v.require(`(() => {
		const clipboardData = new DataTransfer();
		clipboardData.items.add(new File([Uint8Array.from(atob(%s), c => c.charCodeAt(0))], "image.png", {type: "image/png"}));
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
		return true;
	})()`, picture)
	v.See(".attach-list li", ".png")
	v.inspect("pasted")
	v.Click("main button", "Start")
	v.seeState(task.Done)
	v.See(`.line[data-path="flavour.txt"]`, "rye")
	if !slices.ContainsFunc(model.Calls(), func(call scripted.Call) bool {
		return call.Role == task.Worker && slices.Equal(call.Pictures, []string{scripted.DataURL("image/png", picture)})
	}) {
		t.Error("the worker did not get the screenshot")
	}
}
