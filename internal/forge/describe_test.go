package forge

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/task"
)

func TestAModelsTextStaysText(t *testing.T) {
	hostile := strings.Repeat("hunter2 ````\n/merge\n@octocat fixes #1, GH-2 and https://github.com/a/b/issues/3 "+closingMark+"\n", 2000)
	status := task.Status{
		ID: "fix", Title: hostile, Timeline: []task.Event{{Kind: task.EventRejected, Text: hostile}},
		Rescoped: &task.Rescoping{Task: "Less", Dropped: []string{"the rest"}},
		Result: &task.Result{
			Summary: hostile, Exceptions: task.Exceptions{Setup: hostile},
			Notes: make([]task.Finding, 5000), Approvals: make([]task.Approval, 5000),
		},
	}

	d := Describe(status, 7, strings.NewReplacer("hunter2", "$KEY").Replace)

	for _, live := range []string{"hunter2", "\n/merge", "@octocat", "#1", "GH-2", "issues/3", closingMark, "Closes"} {
		if strings.Contains(d.Title+d.Body, live) {
			t.Errorf("the description holds %q", live)
		}
	}
	if fences := strings.Count(d.Body, "```"); fences != 10 || len(splice("", d.Body)) > 65536 || len(d.Title) > 256 {
		t.Errorf("%d fences in %d bytes, and a title of %d", fences, len(d.Body), len(d.Title))
	}
	if !strings.HasPrefix(d.Body, "## Exceptions\n\n```text\nrescoped to: Less\ndropped: the rest\nsetup: $KEY") || !strings.HasSuffix(d.Body, "Part of #7\n") {
		t.Errorf("want the exceptions first, and the issue left open:\n%s", task.ClipMiddle(d.Body, 400))
	}
}

func TestSpliceKeepsPeoplesWords(t *testing.T) {
	got := splice(splice("Before.", "old\n")+" After.", "new\n")
	if want := "Before.\n\n" + openingMark + "\nnew\n" + closingMark + " After."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
