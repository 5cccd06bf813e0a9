package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// standIn answers as the commit's file tells it to, and notes how it was called.
const standIn = `#!/bin/sh
echo "$* setup=$BELAY_SETUP home=$BELAY_HOME" >>"$0.calls"
. ./answer
`

var answers = []string{
	`echo '{"verdict":"green"}'`,
	`echo '{"verdict":"review","flags":[{"kind":"untested"},{"kind":"suppression"},{"kind":"untested"}]}'; exit 3`,
	`echo '{"verdict":"red","checks":[{"outcome":"failed"}]}'; exit 1`,
	`echo '{"verdict":"red","checks":[{"outcome":"passed"}]}'; exit 1`,
	`echo '{"verdict":"green"}'; echo 'no sandbox' >&2; exit 2`,
}

func TestVerdictsAreCountedAndOnlyErrorsRunAgain(t *testing.T) {
	dir := t.TempDir()
	o := options{belay: filepath.Join(dir, "belay"), out: filepath.Join(dir, "out"), mirrors: dir, jobs: 2, timeout: time.Minute}
	list, rows := filepath.Join(dir, "list.tsv"), []string{header}
	for _, answer := range answers {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", `mkdir -p shop/total; cd shop/total; git init -q; echo "$0" >answer
git add .; git -c user.name=Test -c user.email=test@example.com commit -qm Answer; git rev-parse HEAD`, answer)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
		commit, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, fmt.Sprintf("shop/total\t%.40s\ttrue\tmake test", commit))
	}
	for file, text := range map[string]string{o.belay: standIn, list: strings.Join(rows, "\n")} {
		if err := os.WriteFile(file, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}

	const totals = "   1 green\n   1 review\n       1 suppression\n       1 untested\n" +
		"   1 red, a failing check\n   1 red, only findings\n   1 error\n"
	for again := range 2 {
		var out strings.Builder
		if err := run(t.Context(), &out, o, list); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(out.String(), totals) || !strings.Contains(out.String(), "no sandbox") {
			t.Errorf("wrong report:\n%s", &out)
		}
		calls, err := os.ReadFile(o.belay + ".calls")
		if got := strings.Count(string(calls), "^ --json --check make test setup=true home="+o.out); err != nil || got != len(answers)+again {
			t.Errorf("want %d calls, got %v and:\n%s", len(answers)+again, err, calls)
		}
	}
}

func TestNoRepositoryIsBothTunedOnAndHeldOut(t *testing.T) {
	heldOut, err := readList("held-out.tsv", "")
	if err != nil {
		t.Fatal(err)
	}
	tuning, err := readList("tuning.tsv", "")
	if err != nil {
		t.Fatal(err)
	}
	tuned := map[string]bool{}
	for _, c := range tuning {
		tuned[c.Repository] = true
	}
	for _, c := range heldOut {
		if tuned[c.Repository] {
			t.Fatalf("%s is in both lists", c.Repository)
		}
	}
}
