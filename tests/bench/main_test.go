//go:build acceptance

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The figures are for people to read. This only sees that each can be had.
func TestEveryScenarioRunsToItsEnd(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, options{small: true, sandbox: "none"}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, label := range []string{"clean, go test", "cold, new home", "status --json", "home page", "3 tasks, instant check", "2 rounds", "200 files", "setup, npm, second task", "setup, tar, second task", "idle", "verify, tests of 0s,", "mutants"} {
		if !regexp.MustCompile(`(?m)^` + label + ` +.*\d`).MatchString(out.String()) {
			t.Errorf("no figure for %q in:\n%s", label, &out)
		}
	}
}

func TestAnotherBinaryIsTimedInTurn(t *testing.T) {
	belay := filepath.Join(t.TempDir(), "belay")
	if out, err := exec.Command("go", "build", "-o", belay, "../../cmd/belay").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var out strings.Builder
	o := options{belay: belay, against: belay, small: true, sandbox: "none", scenarios: []string{"clean", "cold", "status", "swarm"}}
	if err := run(t.Context(), &out, o); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	verdicts := regexp.MustCompile(`(?m)^\S.*\n +against \d.* Belay is (faster|SLOWER)`).FindAllString(out.String(), -1)
	if rows := strings.Count(out.String(), "\n") - 1; len(verdicts) == 0 || 2*len(verdicts) != rows {
		t.Errorf("not every figure has a verdict:\n%s", &out)
	}
}

func TestAnUnknownScenarioIsRefused(t *testing.T) {
	if _, err := choose([]string{"clean", "warm"}); err == nil || !strings.Contains(err.Error(), `no scenario "warm"`) {
		t.Errorf("got %v", err)
	}
}
