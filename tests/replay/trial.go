package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/tests/corpus"
)

//go:embed agent.sh
var agentScript string

// oneRound brings red work straight to a person. More rounds would only see the same patch.
const oneRound = "limits: {max_rounds: 1, min_approaches: 1, max_interventions: 0}\n"

// trial is one row's scratch folder: a checkout of the commit's parent, a user and a state folder.
type trial struct {
	options
	fix
	dir string
	env proc.Env
}

// replay gives Belay the row's task twice: with the whole commit, and with only its tests.
func replay(ctx context.Context, o options, f fix) result {
	r := result{fix: f}
	dir, err := os.MkdirTemp(o.keep, filepath.Base(f.Repository)+"-")
	if err == nil {
		t := trial{options: o, fix: f, dir: dir}
		err = t.run(ctx, &r)
		if o.keep == "" {
			err = errors.Join(err, git.Discard(dir))
		} else {
			r.Dir = dir
		}
	}
	if err != nil {
		r.Error = err.Error()
	}
	return r
}

func (t *trial) run(ctx context.Context, r *result) (err error) {
	if t.env, err = corpus.NewUser(t.dir, os.Environ()); err != nil {
		return err
	}
	if err := t.checkOutParent(ctx); err != nil {
		return err
	}
	defer func() {
		_, stopErr := t.output(context.WithoutCancel(ctx), t.belay, "stop")
		err = errors.Join(err, stopErr)
	}()
	if r.Whole, err = t.runTask(ctx, "whole", nil, ""); err != nil {
		return err
	}
	r.TestsOnly, err = t.runTask(ctx, "tests-only", t.TestFiles, oneRound)
	return err
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

// checkOutParent keeps the history and the tags, from which some builds take their version.
func (t *trial) checkOutParent(ctx context.Context) error {
	if err := os.Mkdir(t.path("repo"), 0o700); err != nil {
		return err
	}
	if _, err := t.output(ctx, "git", "clone", "--quiet", "--no-checkout", t.Source(t.mirrors), "."); err != nil {
		return err
	}
	if _, err := t.output(ctx, "git", "reset", "--quiet", "--hard", t.Commit+"^"); err != nil {
		return err
	}
	for _, file := range t.TestFiles {
		patch, err := t.patch(ctx, file)
		if err != nil {
			return err
		}
		if len(patch) == 0 {
			return fmt.Errorf("the commit does not change %q; correct the row's test_files", file)
		}
	}
	return nil
}

// patch is the commit's change to the files, or with none to all.
func (t *trial) patch(ctx context.Context, files ...string) ([]byte, error) {
	diff := []string{"git", "--literal-pathspecs", "diff", "--binary", "--no-renames", t.Commit + "^", t.Commit, "--"}
	return t.output(ctx, append(diff, files...)...)
}

// runTask follows a task whose worker applies the commit's change to the files,
// until it ends or asks. Belay's output stays in ID.json and ID.log.
func (t *trial) runTask(ctx context.Context, id string, files []string, settings string) (outcome, error) {
	patch, err := t.patch(ctx, files...)
	if err != nil {
		return outcome{}, err
	}
	agent, patchFile, home := t.path("agent.sh"), t.path(id+".patch"), t.env.Get("BELAY_HOME")
	settings += fmt.Sprintf("agents: {default: {kind: command, command: [%q, %q], hosts: []}}\n", agent, patchFile)
	err = errors.Join(
		os.WriteFile(agent, []byte(agentScript), 0o700), os.WriteFile(patchFile, patch, 0o600),
		os.MkdirAll(home, 0o700), os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600))
	if err != nil {
		return outcome{}, err
	}

	var stdout, stderr bytes.Buffer
	start := time.Now()
	exit, err := t.execute(ctx, &stdout, &stderr, t.belay, "run", "--json", "--id", id, "--", t.Task)
	err = errors.Join(err, os.WriteFile(t.path(id+".json"), stdout.Bytes(), 0o600), os.WriteFile(t.path(id+".log"), stderr.Bytes(), 0o600))
	if err != nil {
		return outcome{}, err
	}
	var status task.Status
	if json.Unmarshal(stdout.Bytes(), &status) != nil || status.State == "" {
		return outcome{State: refused, Why: fmt.Sprintf("exit status %d: %s", exit, strings.TrimSpace(stderr.String()))}, nil
	}
	o := outcomeOf(status)
	o.Seconds = int(time.Since(start).Seconds())
	return o, nil
}

// output runs a command that must succeed.
func (t *trial) output(ctx context.Context, argv ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	exit, err := t.execute(ctx, &stdout, &stderr, argv...)
	if err == nil && exit != 0 {
		err = fmt.Errorf("%s: exit status %d: %s", strings.Join(argv, " "), exit, strings.TrimSpace(stderr.String()))
	}
	return stdout.Bytes(), err
}

// execute runs a command in the checkout. Unlike proc.Run, it lets the service that it starts live on.
func (t *trial) execute(ctx context.Context, stdout, stderr io.Writer, argv ...string) (exit int, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = t.path("repo"), t.env, stdout, stderr, time.Minute
	err = cmd.Run()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return 0, fmt.Errorf("%s %s took more than %s; raise -timeout", filepath.Base(argv[0]), argv[1], t.timeout)
	}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return failed.ExitCode(), ctx.Err()
	}
	return 0, err
}
