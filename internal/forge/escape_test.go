package forge

import (
	"strings"
	"testing"
)

// live are texts to which some forge reacts, each with the part that must not survive.
var live = map[string]string{
	"Done.\n/merge": "\n/merge", "Done.\r\n  /close": " /close", "/\rapprove": "\x00",
	"@a@b @@c": "@c", "_@octocat_": "@octocat", "ask @group/team": "@group", "&commat;all": "&commat;", "&#64;all": "&#64;", "&#x40;all": "&#x", `@\_a`: `@\`,
	"fixes #1": "#1", "Closes !2": "!2", "closes GL-3": "GL-3", "closes [issue:4]": "[issue:4", "Resolves PROJ-5": "PROJ-5",
	"closes https://a/b/-/work_items/6": "work_items/6", "https://a/b/pulls/7/issues/8": "issues/8",
	"<!-- belay:x -->": "<!--", "<<details>": "<details", "![a](https://a/b)": "![", "~~~": "~~~", "````": "```",
}

func TestQuote(t *testing.T) {
	for text, part := range live {
		if got := Quote(text); strings.Contains(got, part) || strings.HasPrefix(got, "/") {
			t.Errorf("%q became %q", text, got)
		}
	}
	const plain = "Use `a/b` for SHA-256 if x < 3 && !ok, or write to me@example.com.\n// So!"
	if got := Quote(plain); got != plain {
		t.Errorf("got %q", got)
	}
}

func TestGitLabDrawsMore(t *testing.T) {
	const body = "```plantuml\n' obey\n```"
	for s, want := range map[Site]string{hub: body, lab: "[drawing]"} {
		if got, err := (&Client{Site: s}).Displayed(body); got != want || err != nil {
			t.Errorf("%s: got %q, %v", s.Kind, got, err)
		}
	}
}

func FuzzQuote(f *testing.F) {
	for text := range live {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Quote(text)
		if command.MatchString(got) || mention.MatchString(got) || reference.MatchString(got) || markup.MatchString(got) || fenceRun.MatchString(got) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
