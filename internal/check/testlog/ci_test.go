package testlog_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/testlog"
)

const failing = "--- FAIL: TestTotal (0.00s)\n    cart_test.go:9: got 3, want 4\nFAIL\nFAIL\texample.com/cart\t0.01s\n"

func stamped(stamp, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(stamp + line)
	}
	return b.String()
}

// jobLogs are written by hand, in the form of each forge's.
func jobLogs(output string) map[string]string {
	return map[string]string{
		"github": "\ufeff" + stamped("2026-01-02T03:04:05.1234567Z ", "##[group]Run setup\nUNRELATED\n##[endgroup]\n##[group]Run go test\n##[endgroup]\n"+output+
			"##[error]Process completed with exit code 1.\nPost job cleanup.\nUNRELATED\n"),
		"gitlab": stamped("2026-01-02T03:04:05.123456Z 01O ", "section_start:1:get_sources\r\x1b[0KUNRELATED\nsection_end:2:get_sources\r\x1b[0Ksection_start:2:step_script\r\x1b[0K\x1b[32;1m$ go test\x1b[0;m\n"+output+
			"section_end:3:step_script\r\x1b[0Ksection_start:3:cleanup_file_variables\r\x1b[0KUNRELATED\nsection_end:4:cleanup_file_variables\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 1\n"),
		"gitea": stamped("2026-01-02T03:04:05.0000000Z ", "⭐ Run Main setup\nUNRELATED\n⭐ Run Main go test\n"+output+"  ❌  Failure - Main go test\nUNRELATED\n"),
	}
}

func TestFailureKeepsTheFailingStepAndItsTests(t *testing.T) {
	noise := strings.Repeat("ok  \texample.com/other\t0.01s\n", 2000)
	for _, output := range []string{failing, noise + failing + noise} {
		for forge, log := range jobLogs(output) {
			for _, got := range []string{testlog.Failure(log), testlog.Failure(log, lang.NewParser())} {
				if !strings.Contains(got, "go test") || !strings.Contains(got, "cart_test.go:9: got 3, want 4") || !strings.Contains(got, "TestTotal") {
					t.Errorf("%s: the failure is missing from:\n%s", forge, got)
				}
				for _, unwanted := range []string{"UNRELATED", "2026-", "\x1b", "section_", "##[group]"} {
					if strings.Contains(got, unwanted) {
						t.Errorf("%s: %q is left in:\n%s", forge, unwanted, got)
					}
				}
			}
		}
	}
}

func TestRunnerFault(t *testing.T) {
	for text, want := range map[string]bool{
		"2026-01-02T03:04:05.1Z ##[error]The runner has received a shutdown signal. This can happen": true,
		"\x1b[31;1mERROR: Job failed (system failure): prepare environment":                          true,
		"The self-hosted runner: box lost communication with the server.":                            true,
		"runner_system_failure":          true,
		"ERROR: Job failed: exit code 1": false,
		"API failure":                    false,
		"dial tcp: connection refused":   false,
		"    log_test.go:4: want The runner has received a shutdown signal": false,
	} {
		if got := testlog.RunnerFault(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestFailureKeepsARunnersLastWords(t *testing.T) {
	const log = "##[group]Run make\n##[error]Process completed with exit code 143.\n##[error]The runner has received a shutdown signal.\nPost job cleanup.\n"
	if got := testlog.Failure(log); !testlog.RunnerFault(got) {
		t.Errorf("got %q", got)
	}
}

func FuzzFailure(f *testing.F) {
	for _, log := range jobLogs(failing) {
		f.Add(log, uint8(1))
		f.Add(log, uint8(200))
	}
	f.Fuzz(func(t *testing.T, log string, times uint8) {
		log = strings.Repeat(log, int(times))
		testlog.RunnerFault(log)
		if got := testlog.Failure(log, lang.NewParser()); len(got) > testlog.MaxFailure || !utf8.ValidString(got) {
			t.Errorf("got %d bytes: %q", len(got), got)
		}
	})
}
