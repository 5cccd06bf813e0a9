package task

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestAnInertMessageClosesAndMentionsNothing(t *testing.T) {
	for text, want := range map[string]string{
		"Fixes #12, thanks @a/b":                "Fixes no. 12, thanks a/b",
		"Closes acme/shop#1 and GH-2":           "Closes acme/shop no. 1 and no. 2",
		"Resolves https://host/a/b/-/issues/3":  "Resolves https://host/a/b/- no. 3",
		"Closes SHOP-4 [skip ci]":               "Closes (see) SHOP-4 (skip ci)",
		"Fix the #include order in the C files": "Fix the #include order in the C files",
	} {
		if got := strings.Join(strings.Fields(Submission{CommitMessage: text}.Inert().CommitMessage), " "); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestFeedbackAndItsRepliesAreBounded(t *testing.T) {
	long := strings.Repeat("word ", 20_000)
	f := (&Feedback{Items: slices.Repeat([]FeedbackItem{{Text: long, Context: long}}, MaxFeedbackItems)}).Bounded(strings.Clone)
	for limit, value := range map[int]any{maxFeedback: f, maxReplies: f.Replies(Submission{Summary: long}, true)} {
		if data, err := json.Marshal(value); err != nil || len(data) > limit*5/4 {
			t.Errorf("%T has %d bytes: %v", value, len(data), err)
		}
	}
}
