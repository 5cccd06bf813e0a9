package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/tests/corpus"
)

// resultOf returns the change's saved verdict, or else verifies it and saves what came of that.
func resultOf(ctx context.Context, o options, c change) (result, error) {
	dir := filepath.Join(o.out, c.name())
	file := dir + ".json"
	var saved result
	if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &saved) == nil && saved.change == c && saved.Error == "" {
		return saved, nil
	}
	if err := ctx.Err(); err != nil {
		return result{}, err
	}
	if err := git.Discard(dir); err != nil {
		return result{}, err
	}
	r := result{change: c}
	if err := r.verify(ctx, o, dir); err != nil {
		r.Error = err.Error()
	}
	if !o.keep {
		if err := git.Discard(dir); err != nil {
			return result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return result{}, err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return result{}, err
	}
	return r, os.WriteFile(file, append(text, '\n'), 0o600)
}

// verify runs belay verify as a new user in dir, with a checkout of the commit and a state folder of its own.
func (r *result) verify(ctx context.Context, o options, dir string) error {
	env, err := corpus.NewUser(dir, os.Environ())
	if err != nil {
		return err
	}
	repo := filepath.Join(dir, "repo")
	for _, argv := range [][]string{
		{"git", "clone", "--quiet", "--no-checkout", r.Source(o.mirrors), repo},
		{"git", "-C", repo, "reset", "--quiet", "--hard", r.Commit},
	} {
		var stderr bytes.Buffer
		exit, err := proc.Run(ctx, proc.Cmd{Argv: argv, Dir: dir, Env: env, Stderr: &stderr, Timeout: o.timeout})
		if err != nil {
			return err
		}
		if !exit.OK() {
			return fmt.Errorf("check out the commit: %s: %s", exit, &stderr)
		}
	}

	argv := []string{o.belay, "verify", r.Commit, "--base", r.Commit + "^", "--json"}
	if r.Check != detected {
		argv = append(argv, "--check", r.Check)
	}
	if r.Setup != detected {
		env = env.With("BELAY_SETUP=" + r.Setup)
	}
	var stdout, stderr bytes.Buffer
	start := time.Now()
	exit, err := proc.Run(ctx, proc.Cmd{Argv: argv, Dir: repo, Env: env, AsUser: true, Stdout: &stdout, Stderr: &stderr, Timeout: o.timeout})
	r.Seconds, r.Stderr = time.Since(start).Seconds(), stderr.String()
	if err != nil {
		return err
	}
	if json.Valid(stdout.Bytes()) {
		r.Output = stdout.Bytes()
	}
	out, err := r.output()
	if want, known := exitCodes[out.Verdict]; err != nil || !known || exit.TimedOut || exit.Code != want {
		return errors.Join(fmt.Errorf("%s with the verdict %q: %s", exit, out.Verdict, &stderr), err)
	}
	return nil
}
