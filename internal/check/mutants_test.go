package check

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/task"
)

func proveJob(t *testing.T, r Runner, job Job, mutants int) task.ProofReport {
	t.Helper()
	report, err := r.Prove(t.Context(), job, task.ProofReport{}, task.Limits{Mutants: mutants})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestProveKeepsToItsLimitsAndItsRecord(t *testing.T) {
	r, repo := newRunner(t)
	runs := filepath.Join(t.TempDir(), "runs")
	job := Job{
		Suite:  suiteOf("echo >>" + runs + `; printf 'SF:a.c\nDA:2,1\nDA:5,0\n' >lcov.info; grep -q 'return a;' a.c`),
		Base:   repo.commit(nil),
		Commit: repo.commit(files{"a.c": "int f(int a) {\n  return a;\n}\nint g(int b) {\n  return b;\n}\n"}),
	}
	count := func() int {
		text, _ := os.ReadFile(runs)
		return len(text)
	}
	if got := proveJob(t, r, job, 0); count() > 0 || !reflect.DeepEqual(got, task.ProofReport{}) {
		t.Errorf("with no mutants: %d runs and %+v", count(), got)
	}
	if got, err := r.Prove(t.Context(), job, task.ProofReport{}, task.Limits{Mutants: 8, ProofTimeout: 1}); err != nil || !got.Proof.CutShort || len(got.Flags) > 0 {
		t.Errorf("with no time: %+v, %v", got, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Prove(cancelled, job, task.ProofReport{}, task.Limits{Mutants: 8}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	want := task.ProofReport{
		Flags: []task.Flag{{Kind: task.Untested, Where: "a.c:5", Detail: "no test runs this line: another value can be returned in place of `b`, and every test still passes"}},
		Proof: task.Proof{Mutants: task.MutantCounts{Tried: 2, Caught: 1}, Uncovered: []string{"a.c:5"}},
	}
	for range 2 {
		// The commit, its coverage and two mutants.
		if got := proveJob(t, r, job, 8); count() != 4 || !reflect.DeepEqual(got, want) {
			t.Errorf("%d runs and %+v", count(), got)
		}
	}
	found := task.ProofReport{Flags: []task.Flag{{Kind: task.Untested, Where: "a.c", Detail: "undone"}}}
	if got, err := r.Prove(t.Context(), job, found, task.Limits{Mutants: 8}); err != nil || !reflect.DeepEqual(got.Flags, found.Flags) {
		t.Errorf("in a file that has its flag: %+v, %v", got, err)
	}
}

func TestJudgeMutant(t *testing.T) {
	run := func(code int, output string, statuses ...testlog.Status) *observation {
		o := &observation{Code: code, Report: testlog.Report{Output: output}}
		for i, status := range statuses {
			o.Tests = append(o.Tests, testlog.Test{Name: string(rune('a' + i)), Status: status})
		}
		return o
	}
	pass, fail := testlog.Passed, testlog.Failed
	for name, c := range map[string]struct {
		mutant, clean *observation
		want          mutantResult
	}{
		"green":                    {run(0, "", pass), run(0, "", pass), mutantSurvived},
		"a test fails":             {run(1, "", fail, fail), run(1, "", fail, pass), mutantCaught},
		"only a known failure":     {run(1, "", fail, pass), run(1, "", fail, pass), mutantSurvived},
		"a hang":                   {&observation{TimedOut: true}, run(0, ""), mutantCaught},
		"a bare exit code":         {run(2, "a.c:1:2: warning: unused\nAborted"), run(0, ""), mutantCaught},
		"a compiler behind it":     {run(2, "a.c:1:2: error: invalid operands"), run(0, ""), mutantUnusable},
		"a linter after the tests": {run(1, "", pass), run(0, "", pass), mutantUnusable},
		"red anyway":               {run(1, ""), run(1, ""), mutantUnusable},
	} {
		if got := judgeMutant(c.mutant, c.clean); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
