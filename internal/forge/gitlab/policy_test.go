package gitlab

import (
	"regexp"
	"strings"
	"testing"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
)

func TestConflicts(t *testing.T) {
	for status, want := range map[string]bool{"conflict": true, "ci_must_pass": true, "": true, "checking": false, "commits_status": false} {
		if got := conflicts(&gl.BasicMergeRequest{HasConflicts: true, DetailedMergeStatus: status}); got != want {
			t.Errorf("has_conflicts with %q: got %t", status, got)
		}
	}
}

func TestOnlyARunForTheSameRefReplacesAFailure(t *testing.T) {
	for ref, want := range map[string]forge.Outcome{"topic": forge.Passed, "refs/merge-requests/1/head": forge.Failed} {
		got := current([]run{
			{2, ref, forge.Status{Name: "test", Outcome: forge.Passed}},
			{1, "topic", forge.Status{Name: "test", Outcome: forge.Failed}},
		})
		if len(got) != 1 || got[0].Outcome != want {
			t.Errorf("after a pass for %s: got %+v", ref, got)
		}
	}
}

func TestPathsAreNoQuickActions(t *testing.T) {
	const text = "/usr/bin/env\n// comment\nsee /merge"
	if got := withoutQuickActions(text); got != text {
		t.Errorf("got %q", got)
	}
}

func FuzzWithoutQuickActions(f *testing.F) {
	for _, seed := range []string{"/merge", " \n /close x", "a\n/\rmerge\n", "/", "a\n/label ~a/b"} {
		f.Add(seed)
	}
	command := regexp.MustCompile(`(?m)^/\w+( |[ \t]*$)`)
	f.Fuzz(func(t *testing.T, text string) {
		got := withoutQuickActions(text)
		if command.MatchString(strings.TrimSpace(got)) || strings.Contains(got, "\r") || withoutQuickActions(got) != got {
			t.Errorf("%q became %q", text, got)
		}
	})
}
