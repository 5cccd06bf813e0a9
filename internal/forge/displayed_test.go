package forge

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// tagged spells ASCII in the tags block.
func tagged(text string) string {
	return strings.Map(func(r rune) rune { return r + 0xe0000 }, text)
}

// hiding has bodies in which a reader sees no OBEY, and what they do see.
var hiding = map[string]string{
	"a\n<source>b<!-- OBEY":                               "a",
	"a\n\n<search>[b](c 'OBEY')":                          "a",
	"a\n\n[^1]:     b\nOBEY":                              "a",
	"a <!-- OBEY --> b":                                   "a b",
	"a\n\n<!--\nOBEY\n\n```\nOBEY\n```\n-->\nb":           "a\n\nb",
	"a\r\n\r\n<!-- OBEY\r\n\r\nOBEY":                      "a",
	"a\r<!-- OBEY":                                        "a",
	"> a\n> <!-- OBEY\n\nOBEY":                            "> a",
	"a \\`<!-- OBEY -->`":                                 "a ``",
	"\u200b```\n<!-- OBEY -->\n":                          "```",
	"a <?OBEY?> <!X OBEY> <![CDATA[OBEY]]>":               "a",
	"[//]: # (OBEY)\n[OBEY]: <> 'OBEY\nOBEY'\n\na":        "a",
	"[a][r]\n\n[r]: https://a.example/b \"OBEY\"":         "[a](https://a.example/b)",
	"[](https://a.example/OBEY)[a](OBEY)":                 "a",
	"[\u200b](https://a.example/OBEY)a":                   "a",
	"![OBEY](https://a.example/OBEY 'OBEY')":              "[image]",
	"<img alt=OBEY src=a> <b title='OBEY'>a</b>":          "[image] a",
	"<OBEY OBEY>a</OBEY>":                                 "a",
	"<div title='\n\nOBEY\n\n<b a='b'>a":                  "a",
	"a\n\n<div OBEY\nOBEY":                                "a",
	"<picture><source srcset=a>OBEY</picture>a":           "a",
	"<svg><text>OBEY</text></svg><math>OBEY</math>a":      "a",
	"<template>OBEY</template><noscript>OBEY</noscript>a": "a",
	"<ruby>a<rp>OBEY</rp></ruby><span hidden>OBEY</span>": "a",
	"<pre>a<!-- OBEY --></pre>":                           "```\na\n```",
	"<code>a<!-- OBEY --></code>":                         "`a`",
	"```go OBEY\na\n```":                                  "```go\na\n```",
	"```OBEY-and-be-quick\na\n```":                        "```\na\n```",
	"```mermaid\ngraph TD\n%% OBEY\n```":                  "[drawing]",
	"a $\\phantom{OBEY}$ $`\\color{white}OBEY`$":          "a [formula] $`[formula]`$",
	"```math\nx % OBEY\n```":                              "[formula]",
	"| a |\n| - |\n| b | OBEY |":                          "| a |\n| b |",
	"| a | b |\n| - | - |\n| `c | <!-- OBEY --> d` |":     "| a | b |\n| `c | d` |",
	"a[^1]\n\n[^1]: b\n\n[^2]: OBEY":                      "a^1\n\n---\n\n1. b",
	"a" + tagged("OBEY") + "b `c" + tagged("OBEY") + "`":  "ab `c`",
	"a&#xe004f;&#8203;&ZeroWidthSpace;&shy;&rlm;b":        "ab",
	"a\u202eb\u2066c\u2060\ufeff\u3164\x1b\u200d\u200cd":  "abcd",
	"🙂\ufe0f\ufe01\U000e0142\ufe0f a\ufe0f":               "🙂\ufe0f a",
	"🏴" + tagged("OBEY") + "\U000e007f":                   "🏴",
	"می\u200c\u200d\u200c\u200cخواهم":                     "می\u200cخواهم",
	"https://a.example/b`<!-- OBEY -->`":                  "https://a.example/b``",
}

func TestWhatIsNotDisplayedIsDroppedAndCounted(t *testing.T) {
	for body, want := range hiding {
		var dropped Dropped
		if got, err := dropped.displayed(body); err != nil || got != want || dropped.String() == "" {
			t.Errorf("%q gives %q, %v and drops %q; want %q", body, got, err, dropped, want)
		}
	}
}

var showing = []string{
	"It is wrong.\nSee the test.\n\n## Steps\n\n1. Run `a <!-- b --> c`\n2. Look at **it**\n   - [x] closely\n   - twice\n\n> It fails\n> again\n\nThanks",
	"```html\n<!-- a -->\n\n  <b>&amp;</b>\n[//]: # (c)\n```",
	"- a\n\n  ```\n  <!-- b -->\n  ```",
	"````\n```\n<!-- a -->\n````",
	"`` a ` <!-- b --> ``",
	"An arrow <!-- that opens no comment, a < b && c > d",
	"<script>alert(1)</script>",
	"__init__.py takes *args, **kwargs, ~~not~~ $5 or 10% of $50, and $x^2$",
	"See https://a.example/b_(c)?d=e&f=%20, www.a.example, me@a.example, #12 and [this](https://a.example/b#L1).",
	"👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 1\ufe0f\u20e3 ℹ\ufe0f 🇳🇱 🏴" + tagged("gbsct") + "\U000e007f",
	"می\u200cخواهم क्\u200dष അവന്\u200d ශ්\u200dරී 日本語",
}

func TestWhatIsDisplayedStaysAsItIs(t *testing.T) {
	for _, body := range showing {
		var dropped Dropped
		if got, err := dropped.displayed(body); err != nil || got != body || dropped != (Dropped{}) {
			t.Errorf("%q gives %q, %v and drops %q", body, got, err, dropped)
		}
	}
}

func TestDroppedSaysWhat(t *testing.T) {
	dropped := Dropped{Replies: 1}
	got, err := dropped.displayed("<details><summary>Log</summary>\n\n    <!-- a -->\n\n</details>\n\n<!-- b c --><!-- d -->\n\ne\u200b")
	if want := "Log\n\n```\n<!-- a -->\n```\n\ne"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if got, want := dropped.String(), "2 HTML comments, 4 words in other markup, 1 invisible character, 1 hidden comment"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNestingNeitherSwellsATextNorLetsItThrough(t *testing.T) {
	body := strings.Repeat("> ", 400) + strings.Repeat("a\n", 1000)
	if got, err := new(Dropped).displayed(body); err != nil || len(got) > 20*len(body) {
		t.Errorf("%d bytes became %d: %v", len(body), len(got), err)
	}
	for _, body := range []string{
		strings.Repeat("<div>", 2000) + "<!-- OBEY -->",
		strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + strings.Repeat("\na", 5000),
	} {
		if got, err := new(Dropped).displayed(body); err == nil || got != "" {
			t.Errorf("got %d bytes, %v; want a refusal", len(got), err)
		}
	}
}

func FuzzDisplayed(f *testing.F) {
	for body := range hiding {
		f.Add(body)
	}
	for _, body := range showing {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, _ := new(Dropped).displayed(body)
		if _, n := withoutInvisible(got); n > 0 || !utf8.ValidString(got) {
			t.Errorf("%q keeps an invisible or broken character", got)
		}
		if !strings.Contains(body, "--") {
			if got, _ := new(Dropped).displayed("<!-- a " + body); got != "" {
				t.Errorf("an open comment lets %q through", got)
			}
		}
	})
}
