package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// ModelFlag is the flag of belay demo that calls ServeModel, with the demo's folder.
const ModelFlag = "serve-model"

const (
	modelLifetime = 24 * time.Hour
	modelStart    = time.Minute
	folderPoll    = time.Second
	// pretendPrice gives the page costs to show.
	pretendPrice = "{input: 3, output: 15}"
)

// Job is a task or a project of the home to explore.
type Job struct {
	ID        task.ID
	Repo      string
	Text      string
	Tasks     []task.Item
	Pipeline  string
	Into      string
	Approve   []string
	Amendment string
	// Until is the state in which the demo leaves it.
	Until task.State
}

// NewToExplore builds a demo whose model is a process of its own, and so outlasts this one.
// It also returns the jobs that fill its home, in rounds: each needs the one before it.
func NewToExplore(ctx context.Context, env proc.Env) (*Demo, [][]Job, error) {
	d, err := newScratch(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	site := filepath.Join(d.Dir, "site")
	err = d.makeRepo(ctx, site, "Print the front page")
	var url string
	if err == nil {
		url, err = d.spawnModel()
	}
	if err == nil {
		err = d.makeHome(url, pretendPrice)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("set up the demo: %w", err), os.RemoveAll(d.Dir))
	}
	return d, jobs(d.Repo, site), nil
}

// spawnModel starts ServeModel with no terminal and no variable, and returns its address.
func (d *Demo) spawnModel() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(executable, "demo", "--"+ModelFlag, d.Dir)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = d.Dir, []string{}, &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("start the scripted model: %w", err)
	}
	late := time.AfterFunc(modelStart, func() { _ = cmd.Process.Kill() })
	defer late.Stop()
	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("the scripted model did not start: %w", errors.Join(err, cmd.Wait()))
	}
	go func() { _ = cmd.Wait() }()
	return strings.TrimSpace(url), nil
}

// ServeModel writes the address of the model of a home to explore, and then answers
// until dir is removed, or for a day.
func ServeModel(ctx context.Context, dir string, w io.Writer) error {
	model, err := scripted.Serve(newStories().reply)
	if err != nil {
		return err
	}
	defer model.Close()
	if _, err := fmt.Fprintln(w, model.URL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, modelLifetime)
	defer cancel()
	for poll := time.Tick(folderPoll); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-poll:
			if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
				return nil
			}
		}
	}
}
