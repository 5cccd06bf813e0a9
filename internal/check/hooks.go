package check

import (
	"context"
	"io"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/task"
)

// Prepare checks a commit out and sets it up as for the checks, and returns its folder.
// Broken set-up is a *SetupError.
func (r Runner) Prepare(ctx context.Context, setup string, commit task.Commit) (string, error) {
	return r.prepare(ctx, setup, commit)
}

// RunAsUser runs a command in a prepared checkout, confined and limited as a check is.
// It is not told that this is CI, where many commit hooks turn themselves off.
func (r Runner) RunAsUser(ctx context.Context, root string, argv []string, needs proc.Needs, out io.Writer) (proc.Exit, error) {
	env := r.env().Without("CI")
	if ci := r.Env.Get("CI"); ci != "" {
		env = env.With("CI=" + ci)
	}
	return proc.Run(ctx, proc.Cmd{
		Argv: argv, Dir: root, Env: env, Stdout: out, Stderr: out,
		Timeout: r.timeout(0), Owner: r.Owner, Sandbox: r.Sandbox, Needs: needs,
	})
}
