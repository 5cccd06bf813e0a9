// Package demo sets up what belay demo runs in: a scratch repository with real
// scripts and tests, a home of its own, and a scripted model on loopback.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/agent/scripted"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/sys/shell"
)

// The task that the demo runs.
const (
	ID   = "commas"
	Task = "Receipts print $1234.56; group the thousands, as in $1,234.56"
)

//go:embed shop site
var repositories embed.FS

const configuration = `agents:
  default:
    kind: openai
    base_url: %s/v1
    model: scripted
    price: %s
`

// Demo is a demo that is ready to run.
type Demo struct {
	// Dir holds all of the demo.
	Dir, Repo, Home string
	// Env reaches the demo's home, and has none of the user's Belay, Temporal
	// or git settings.
	Env   proc.Env
	model *scripted.Server
}

// New builds a demo in a new temporary folder, which outlasts it so that
// the user can look around.
func New(ctx context.Context, env proc.Env) (*Demo, error) {
	d, err := newScratch(ctx, env)
	if err != nil {
		return nil, err
	}
	d.model, err = scripted.Serve(newScript().reply)
	if err != nil {
		return nil, err
	}
	if err := d.makeHome(d.model.URL, "{input: 0, output: 0}"); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// newScratch makes the demo's folder, with the shop's repository.
func newScratch(ctx context.Context, env proc.Env) (*Demo, error) {
	dir, err := os.MkdirTemp(env.Get("TMPDIR"), "belay-demo-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("make a folder for the demo: %w", err)
	}
	d := &Demo{Dir: dir, Repo: filepath.Join(dir, "shop"), Home: filepath.Join(dir, "home")}
	d.Env = slices.DeleteFunc(slices.Clone(env), isUserSetting).With(
		"BELAY_HOME="+d.Home, "HOME="+dir, "GIT_CONFIG_NOSYSTEM=1")
	if _, err := (sandbox.Settings{}).Describe(d.Env); err != nil {
		d.Env = d.Env.With("BELAY_SANDBOX=none") // every command is Belay's own
	}
	if err := d.makeRepo(ctx, d.Repo, "Print receipts and payouts"); err != nil {
		return nil, fmt.Errorf("make the demo's repository: %w", err)
	}
	return d, nil
}

func (d *Demo) makeHome(modelURL, price string) error {
	settings := fmt.Appendf(nil, configuration, modelURL, price)
	if err := errors.Join(os.Mkdir(d.Home, 0o700), os.WriteFile(filepath.Join(d.Home, "config.yaml"), settings, 0o600)); err != nil {
		return fmt.Errorf("make the demo's home: %w", err)
	}
	return nil
}

// Close stops the scripted model of a demo that New made.
func (d *Demo) Close() { d.model.Close() }

func isUserSetting(variable string) bool {
	return slices.ContainsFunc([]string{"BELAY_", "TEMPORAL_", "GIT_", "XDG_"}, func(prefix string) bool {
		return strings.HasPrefix(variable, prefix)
	})
}

// makeRepo commits, in dir, the embedded files of that folder's name.
func (d *Demo) makeRepo(ctx context.Context, dir, message string) error {
	files, err := fs.Sub(repositories, filepath.Base(dir))
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	if _, err := d.Env.LookPath("git"); err != nil {
		return fmt.Errorf("%w; Belay needs git", err)
	}
	output := proc.NewCapture(4096)
	exit, err := proc.Run(ctx, proc.Cmd{
		Argv: proc.Shell(`git init -q && git symbolic-ref HEAD refs/heads/main &&
			git config user.name "Belay demo" && git config user.email demo@belay.invalid &&
			git add . && git commit -qm ` + shell.Word(message)),
		Dir: dir, Env: d.Env, Stdout: output, Stderr: output, Timeout: time.Minute,
	})
	if err == nil && !exit.OK() {
		err = fmt.Errorf("%s: %s", exit, output)
	}
	return err
}
