// Command verifyreplay measures how often belay verify stops or flags honest work.
// It verifies each commit of a list against its parent.
//
//	go run ./tests/verifyreplay -belay FILE -out DIR [-mirrors DIR] [-only OWNER/NAME] [-jobs N] [-keep] LIST
//
// Each result is saved in the folder, and the same command again runs only the commits that have
// no verdict there. It needs the toolchains that the list's comments name. See docs/proof.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	belay, out, mirrors, only string
	jobs                      int
	keep                      bool
	timeout                   time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.belay, "belay", "", "try the binary `FILE`")
	flag.StringVar(&o.out, "out", "", "save the results in `DIR`, and go on from those that it has")
	flag.StringVar(&o.mirrors, "mirrors", "", "clone from `DIR`/OWNER/NAME instead of GitHub")
	flag.StringVar(&o.only, "only", "", "take only the commits of `OWNER/NAME`")
	flag.IntVar(&o.jobs, "jobs", 1, "verify `N` commits at a time")
	flag.BoolVar(&o.keep, "keep", false, "keep each commit's checkout and state folder beside its result")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "give up on a clone or a commit after `TIME`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: verifyreplay -belay FILE -out DIR [FLAGS] LIST\nexample: verifyreplay -belay ./belay -out ../results tests/verifyreplay/tuning.tsv")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || o.belay == "" || o.out == "" || o.jobs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, o, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "verifyreplay:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, stdout io.Writer, o options, list string) error {
	changes, err := readList(list, o.only)
	if err != nil {
		return err
	}
	if err := o.resolvePaths(); err != nil {
		return err
	}
	var (
		mu      sync.Mutex
		results []result
	)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(o.jobs)
	for _, c := range changes {
		group.Go(func() error {
			r, err := resultOf(running, o, c)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			results = append(results, r)
			fmt.Fprintln(stdout, r.line())
			return nil
		})
	}
	err = group.Wait()
	printTotals(stdout, results)
	if ctx.Err() != nil {
		return errors.New("interrupted; the same command goes on from here")
	}
	return err
}

// resolvePaths makes the paths absolute, since commands run in other folders, and makes the one for results.
func (o *options) resolvePaths() (err error) {
	for _, path := range []*string{&o.belay, &o.out, &o.mirrors} {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if _, err := exec.LookPath(o.belay); err != nil {
		return fmt.Errorf("-belay must name Belay's binary: %w", err)
	}
	return os.MkdirAll(o.out, 0o700)
}
