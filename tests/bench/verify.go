package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// recorder stands in for go during one run of verify. For each go test it keeps a copy of the
// files, and a script that repeats the command.
const recorder = `#!/bin/sh
if [ "$1" = test ]; then
	run=$(mktemp -d "$RUNS/XXXXXX") && cp -R . "$run/files" || exit
	{
		printf "GOFLAGS='%s' go" "$GOFLAGS"
		for word; do
			case $word in -coverprofile=*) word=-coverprofile=cover.out ;; esac
			printf " '%s'" "$word"
		done
	} >"$run/repeat.sh"
fi
exec "$REAL_GO" "$@"
`

// withChange gives use a branch that adds a function and its test. Each run of the tests
// takes wait longer than it has to.
func (b bench) withChange(ctx context.Context, wait time.Duration, use func(home) error) error {
	return b.withFixture(ctx, tested, func(f *fixture) error {
		errWait := f.write("repo/main_test.go", fmt.Sprintf("package sum\n\nimport (\n\t\"testing\"\n\t\"time\"\n)\n\n"+
			"func TestMain(m *testing.M) {\n\ttime.Sleep(%d)\n\tm.Run()\n}\n", wait))
		_, errBase := f.time(ctx, nil, "sh", "-c", "git add --all && git commit -qm Wait && git branch -M main && git checkout -qb change")
		errCode := f.write("repo/fee.go", "package sum\n\nfunc Fee(total int) int {\n\tif total > 100 {\n\t\treturn total / 10\n\t}\n\treturn total + 5\n}\n")
		errTest := f.write("repo/fee_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestFee(t *testing.T) {\n"+
			"\tif Fee(100) != 105 || Fee(101) != 10 || Fee(990) != 99 {\n\t\tt.Fail()\n\t}\n}\n")
		_, errChange := f.time(ctx, nil, "sh", "-c", "git add --all && git commit -qm 'Add a fee'")
		if err := errors.Join(errWait, errBase, errCode, errTest, errChange); err != nil {
			return err
		}
		return use(f.homes[len(f.homes)-1])
	})
}

// verify times the command, whose verdict may be green or review.
func (h home) verify(ctx context.Context, mutants int, variables ...string) (cost, error) {
	variables = append(variables, "BELAY_HOME="+h.path(h.name), "BELAY_LIMITS_MUTANTS="+strconv.Itoa(mutants))
	return h.time(ctx, variables, "sh", "-c", `"$0" verify --check "$CHECK" >&2 || [ $? = 3 ]`, h.binary)
}

// recordRuns counts the runs of the tests that verify makes, and keeps them for repeatRuns.
func (h home) recordRuns(ctx context.Context, mutants int) (int, error) {
	program, err := exec.LookPath("go")
	runs := h.path("runs")
	if err := errors.Join(err, h.write("recorder/go", recorder), os.RemoveAll(runs), os.Mkdir(runs, 0o700)); err != nil {
		return 0, err
	}
	_, err = h.verify(ctx, mutants, "BELAY_SANDBOX=none", "RUNS="+runs, "REAL_GO="+program, "PATH="+h.path("recorder")+":"+os.Getenv("PATH"))
	recorded, errRead := os.ReadDir(runs)
	if err == nil && len(recorded) == 0 {
		err = errors.New("verify was not seen to run the tests")
	}
	return len(recorded), errors.Join(err, errRead)
}

// repeatRuns times the recorded runs alone. Like verify, it has them in a folder that is new
// to Go's build cache. Some are meant to fail.
func (h home) repeatRuns(ctx context.Context) (cost, error) {
	dir := h.path(h.nextID())
	if _, err := h.time(ctx, nil, "cp", "-R", h.path("runs"), dir); err != nil {
		return cost{}, err
	}
	return h.time(ctx, nil, "sh", "-c", `for run in "$0"/*; do mv "$run/files" "$0.now" && (cd "$0.now" && sh "$run/repeat.sh"); mv "$0.now" "$run/files" || exit; done`, dir)
}

// inTurn returns the median costs of two measures, after a lap that fills caches.
func (b bench) inTurn(first, second func() (cost, error)) ([]cost, error) {
	var laps [][]cost
	for range pick(b, 6, 1) {
		one, errFirst := first()
		other, errSecond := second()
		if err := errors.Join(errFirst, errSecond); err != nil {
			return nil, err
		}
		laps = append(laps, []cost{one, other})
	}
	return medians(laps[min(1, len(laps)-1):]), nil
}

// verify compares the command, without mutants, with the runs of the tests that it makes.
func verify(ctx context.Context, b bench) (err error) {
	b.against = "" // It may not have the command.
	for _, wait := range pick(b, []time.Duration{0, 3 * time.Second}, []time.Duration{0}) {
		err = errors.Join(err, b.withChange(ctx, wait, func(h home) error {
			runs, err := h.recordRuns(ctx, 0)
			if err != nil {
				return err
			}
			costs, err := b.inTurn(func() (cost, error) { return h.repeatRuns(ctx) }, func() (cost, error) { return h.verify(ctx, 0) })
			if err == nil {
				b.compare(fmt.Sprintf("verify, tests of %s, %d runs", wait, runs), costs)
			}
			return err
		}))
	}
	return err
}

// mutants compares verify with and without the default number of them.
func mutants(ctx context.Context, b bench) error {
	b.against = ""
	most := pick(b, 8, 1)
	return b.withChange(ctx, 0, func(h home) error {
		without, errWithout := h.recordRuns(ctx, 0)
		with, errWith := h.recordRuns(ctx, most)
		if err := errors.Join(errWithout, errWith); err != nil {
			return err
		}
		costs, err := b.inTurn(func() (cost, error) { return h.verify(ctx, 0) }, func() (cost, error) { return h.verify(ctx, most) })
		if err == nil {
			b.row("mutants", "none: %d runs, %s; up to %d: %d runs, %s; %+.3f s", without, costs[0], most, with, costs[1], (costs[1].took - costs[0].took).Seconds())
		}
		return err
	})
}
