package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Tab is a page with cookies and storage of its own. Its methods end the test if they fail.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu                          sync.Mutex
	requests, problems, dialogs []string
}

// Tab opens an empty one, 1280 by 900 and light, which accepts every dialog.
func (b *Browser) Tab(t testing.TB) *Tab {
	t.Helper()
	tab := &Tab{t: t}
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(tab.record))
	t.Cleanup(closeTab)
	tab.ctx = ctx
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("open a tab: %v", err)
	}
	call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	tab.Resize(1280, 900)
	tab.Theme("light")
	return tab
}

func (tab *Tab) record(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		tab.requests = append(tab.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		tab.problems = append(tab.problems, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			text, _ := json.Marshal(e.Args) // they came as JSON
			tab.problems = append(tab.problems, "console.error: "+string(text))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" && e.Entry.Source != "network" {
			tab.problems = append(tab.problems, e.Entry.Text)
		}
	case *page.EventJavascriptDialogOpening:
		tab.dialogs = append(tab.dialogs, e.Message)
		go func() {
			_, _ = chromedp.Call(tab.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}()
	}
}

// Requests returns the address of all that the tab has asked for.
func (tab *Tab) Requests() []string { return tab.recorded(&tab.requests) }

// Problems returns the uncaught exceptions, console errors and breaches of a content
// policy so far. A failed request is none.
func (tab *Tab) Problems() []string { return tab.recorded(&tab.problems) }

// Dialogs returns the message of each alert, confirm and prompt so far.
func (tab *Tab) Dialogs() []string { return tab.recorded(&tab.dialogs) }

func (tab *Tab) recorded(list *[]string) []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(*list)
}

// Run performs any of chromedp's actions. What says which, if it fails.
func Run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := try(tab, action)
	if err != nil {
		tab.t.Fatalf("%s: %v\n%s", what, err, tab.describe())
	}
	return result
}

func try[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func call[P, R any](tab *Tab, command cdp.Command[P, R], params P) {
	tab.t.Helper()
	Run(tab, fmt.Sprintf("%T", params), func(ctx context.Context, _ *chromedp.Target) (R, error) {
		return chromedp.Call(ctx, command, params)
	})
}

func (tab *Tab) describe() string {
	text, _ := try(tab, chromedp.Evaluate[string](`location.pathname + location.search + "\n" + document.body.innerText.slice(0, 1500)`))
	return fmt.Sprintf("problems: %q\nthe page: %s", tab.Problems(), text)
}

// Script fills each %s of a JavaScript expression with an argument, as JSON.
func Script(expression string, args ...any) string {
	if len(args) == 0 {
		return expression
	}
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i], _ = json.Marshal(arg) // what cannot be encoded makes a syntax error
	}
	return fmt.Sprintf(expression, encoded...)
}

// Eval returns the value of a Script, or of its promise.
func Eval[T any](tab *Tab, expression string, args ...any) T {
	tab.t.Helper()
	script := Script(expression, args...)
	return Run(tab, fmt.Sprintf("%.300s", script), chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// Await returns once a Script is true, even if the tab goes to another page meanwhile.
func (tab *Tab) Await(condition string, args ...any) {
	tab.t.Helper()
	script := "Boolean(" + Script(condition, args...) + ")"
	deadline := time.After(patience)
	for poll := time.Tick(50 * time.Millisecond); ; {
		met, err := try(tab, chromedp.Evaluate[bool](script))
		if met {
			return
		}
		select {
		case <-poll:
		case <-deadline:
			tab.t.Fatalf("never true: %s (%v)\n%s", script, err, tab.describe())
		}
	}
}

// Open goes to an address, and returns once its page has loaded.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	Run(tab, "open "+url, chromedp.Navigate(url))
}

// Reload loads the page again.
func (tab *Tab) Reload() {
	tab.t.Helper()
	Run(tab, "reload", chromedp.Reload())
}

// Resize sets the size of the window's content, in pixels.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	Run(tab, "resize", chromedp.EmulateViewport(width, height))
}

// Unroll makes the window that wide and as tall as the page, since what is out of view may not be drawn.
func (tab *Tab) Unroll(width int64) {
	tab.t.Helper()
	height := int64(900)
	for range 3 { // what is drawn may be taller than was reckoned
		tab.Resize(width, height)
		drawn := Eval[int64](tab, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(document.documentElement.scrollHeight))))`)
		if drawn <= height {
			return
		}
		height = drawn
	}
}

// Theme makes the user prefer "light" or "dark", and no motion.
func (tab *Tab) Theme(name string) {
	tab.t.Helper()
	call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: name}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
}

// Screenshot returns what is in the window as a PNG.
func (tab *Tab) Screenshot() []byte {
	tab.t.Helper()
	return Run(tab, "take a screenshot", chromedp.CaptureScreenshot())
}
