//go:build acceptance

package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/tests/browser"
)

// samplePatch changes so many lines in each of so many files.
func samplePatch(files, lines int) string {
	var b strings.Builder
	for file := range files {
		fmt.Fprintf(&b, "diff --git a/shop/cart%d.go b/shop/cart%[1]d.go\n@@ -1,%[2]d +1,%[2]d @@ func Fill(cart *Cart) error {\n", file, lines/2)
		for i := range lines / 2 {
			fmt.Fprintf(&b, "-\tif err := add(cart, \"item\", %d); err != nil { // why\n+\tif err := add(cart, \"thing\", %[1]d); err != nil { // why\n", i)
		}
	}
	return b.String()
}

// showDiff opens a page that has only a diff, whose Sources may name /file.
func showDiff(t testing.TB, diff page.Diff) *browser.Tab {
	t.Helper()
	s, view := &Server{}, diffView{Diff: diff}
	view.ID, view.Commit, view.Stat = "t", task.Commit(strings.Repeat("a", 40)), diff.Stat()
	mux := http.NewServeMux()
	mux.Handle("/static/", s.Handler())
	mux.HandleFunc("/live", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		s.fragment(w, "files", page.NewDiff("t", samplePatch(1, 4), nil))
	})
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { s.render(w, r, "Change", "diff", view) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	tab := browser.Start(t).Tab(t)
	tab.Open(server.URL)
	return tab
}

func TestAFileIsLoadedInViewUnlessItIsLarge(t *testing.T) {
	tab := showDiff(t, page.Diff{Files: []*page.File{{Path: "small", Added: 4, Source: "/file"}, {Path: "large", Added: 9000, Source: "/file"}}})
	tab.Await(`document.querySelectorAll(".line.add").length == 2`)
	tab.Click(".file-load a", "Show")
	tab.Await(`document.querySelectorAll(".line.add").length == 4`)
}

func TestAFileIsOneTabStopFromWhichKeysReachEachLine(t *testing.T) {
	tab := showDiff(t, page.NewDiff("t", samplePatch(2, 200), nil))
	browser.Eval[bool](tab, `document.body.append(Object.assign(document.createElement("form"), {id: "review-form"}));
		document.dispatchEvent(new Event("belay:updated"));
		document.addEventListener("belay:line", e => window.picked = e.target.dataset.side + e.target.dataset.line, true);
		document.querySelector(".file > summary").focus(); true`)
	tab.Press(kb.Tab + kb.End + kb.ArrowUp + kb.Enter)
	tab.Await(`window.picked == "old100"`)
	tab.Press(kb.Tab)
	tab.Await(`document.activeElement == document.querySelectorAll(".file > summary")[1]`)
}

// BenchmarkScrolling5000Lines scrolls from top to bottom, by six lines in each frame.
func BenchmarkScrolling5000Lines(b *testing.B) {
	tab := showDiff(b, page.NewDiff("t", samplePatch(20, 250), nil))
	var frames []float64
	var busy float64
	for b.Loop() {
		tab.Reload()
		busy -= processorSeconds(tab)
		frames = append(frames, browser.Eval[[]float64](tab, `(async () => {
			const frame = () => new Promise(requestAnimationFrame), times = [];
			scrollTo(0, 0);
			for (let last = await frame(); scrollY + innerHeight < document.documentElement.scrollHeight - 1; ) {
				scrollBy(0, 120);
				const now = await frame();
				times.push(now - last);
				last = now;
			}
			return times;
		})()`)...)
		busy += processorSeconds(tab)
	}
	slices.Sort(frames)
	b.ReportMetric(frames[len(frames)/2], "ms/median-frame")
	b.ReportMetric(frames[len(frames)*95/100], "ms/p95-frame")
	b.ReportMetric(1000*busy/float64(len(frames)), "cpu-ms/frame")
}

// processorSeconds is the time of the page's main thread, which other load does not stretch.
func processorSeconds(tab *browser.Tab) float64 {
	return browser.Run(tab, "read the metrics", func(ctx context.Context, _ *chromedp.Target) (float64, error) {
		if _, err := chromedp.Call(ctx, performance.Enable, performance.EnableParams{}); err != nil {
			return 0, err
		}
		result, err := chromedp.Call(ctx, performance.GetMetrics, cdp.Empty{})
		if err != nil {
			return 0, err
		}
		for _, metric := range result.Metrics {
			if metric.Name == "ThreadTime" {
				return metric.Value, nil
			}
		}
		return 0, errors.New("there is no ThreadTime")
	})
}
