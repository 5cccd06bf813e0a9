package browser

import (
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// find is a Script for the first visible element that matches a selector and whose text or label has some words.
const find = `[...document.querySelectorAll(%s)].find(e => e.checkVisibility() &&
	[e.textContent, e.ariaLabel, ...[...e.labels ?? []].map(l => l.textContent)].join(" ").includes(%s))`

// See returns once a visible element that matches the selector has the words, in its text or its label.
func (tab *Tab) See(selector, words string) {
	tab.t.Helper()
	tab.Await(find, selector, words)
}

// Miss returns once See would find nothing on a page that has loaded.
func (tab *Tab) Miss(selector, words string) {
	tab.t.Helper()
	tab.Await(`document.readyState == "complete" && !`+find, selector, words)
}

// Click clicks what See finds, once that is enabled and nothing covers it. It finds and clicks
// in one step, since a live page may replace or move the element at any moment.
func (tab *Tab) Click(selector, words string) {
	tab.t.Helper()
	tab.Await(`(e => {
		if (!e || e.disabled || document.readyState != "complete") return false;
		e.scrollIntoView({block: "center", inline: "nearest", behavior: "instant"});
		const box = e.getClientRects()[0];
		if (!e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		e.focus();
		e.click();
		return true;
	})(`+find+`)`, selector, words)
}

// Type replaces the text of the field that See finds.
func (tab *Tab) Type(selector, label, text string) {
	tab.t.Helper()
	tab.Await(`(e => e && document.readyState == "complete" && (e.focus(), e.select(), document.activeElement == e))(`+find+`)`, selector, label)
	call(tab, input.InsertText, input.InsertTextParams{Text: text})
}

// Press sends keys, such as those of chromedp's package kb, to whatever has the focus.
func (tab *Tab) Press(keys string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		// The text goes with the key, as from a keyboard, so that a page that takes the key gets no text.
		if len(events) == 3 && len(modifiers) == 0 {
			down.Text = events[1].Text
		}
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			chromedp.KeyModifiers(modifiers...)(&event)
			call(tab, input.DispatchKeyEvent, event)
		}
	}
}
