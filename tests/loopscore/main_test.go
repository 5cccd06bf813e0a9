package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	polls := func(outcome string, hitLimit bool, n int) string {
		steps := strings.Repeat(`,{"kind":"run","input_sha":"a","output_sha":"b","output_bytes":9,"is_error":null}`, n)
		return fmt.Sprintf(`{"outcome":%q,"hit_limit":%t,"steps":[%s]}`+"\n", outcome, hitLimit, steps[1:])
	}
	// The sixth poll is halted, which is too late where it was the last anyway.
	runs := polls("limit", true, 7) + polls("limit", true, 6) +
		polls("resolved", false, 6) + strings.Repeat(polls("resolved", false, 5), 3) + polls("resolved", true, 9) + polls("unresolved", false, 9)
	path := filepath.Join(t.TempDir(), "runs.jsonl")
	if err := os.WriteFile(path, []byte(runs), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := report(&out, path, false); err != nil || out.String() != `{"caught": 0.5000, "false_alarms": 0.2500}`+"\n" {
		t.Errorf("got %s, %v", &out, err)
	}
}
