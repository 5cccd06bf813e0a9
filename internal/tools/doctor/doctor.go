// Package doctor looks at all that a task needs, and names the fix for each problem.
package doctor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/disk"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/task"
)

// Health says how one of the things that a task needs is doing.
type Health string

// The grades. Only Broken keeps a task from running.
const (
	Healthy  Health = "ok"
	Degraded Health = "warning"
	Broken   Health = "problem"
)

// Result is what Run found out about one thing. The Detail of one that is
// not Healthy names the fix.
type Result struct {
	Subject string `json:"subject"`
	Health  Health `json:"health"`
	Detail  string `json:"detail"`
	// Live is set for an agent's live run.
	Live *Live `json:"live,omitempty"`
}

// Report is what Run found.
type Report []Result

func (r *Report) grade(subject string, health Health, detail string) {
	*r = append(*r, Result{Subject: subject, Health: health, Detail: detail})
}

// Add notes what was seen of a subject, or else the error, which it spells out only once.
func (r *Report) Add(subject, seen string, err error) {
	if err == nil {
		r.grade(subject, Healthy, seen)
		return
	}
	detail := strings.TrimPrefix(err.Error(), subject+": ")
	if i := slices.IndexFunc(*r, func(s Result) bool { return s.Detail == detail }); i >= 0 {
		detail = "mend the " + (*r)[i].Subject + " first"
	}
	r.grade(subject, Broken, detail)
}

// Run looks at all that a task in dir would need, but for the service. Unlike
// preflight.NewDraft it goes on after a problem. It runs no check, and spends tokens only with live.
func Run(ctx context.Context, dir string, env []string, live bool) (r Report) {
	version, gitErr := git.Version(ctx, env)
	r.Add("git", version, gitErr)
	var root string
	repo, err := git.Open(ctx, dir, env)
	if err == nil {
		root = repo.Root()
	} else if gitErr != nil {
		err = errors.New("install git first")
	}
	r.Add("repository", root, err)
	cfg, err := config.Load(env, root)
	r.Add("settings", settingsOf(cfg), err)
	if err != nil {
		// A broken belay.yaml hides only what is the repository's to say.
		repo = nil
		cfg, err = config.Load(env, "")
		if err != nil {
			return r
		}
	}
	r.agents(ctx, cfg, env, live)
	d := preflight.Draft{Spec: task.Spec{Pipeline: task.NewPipeline(cfg.Pipeline, cfg.Reviewers)}}
	d.DescribePipeline()
	r.Add("pipeline", strings.TrimPrefix(strings.Join(d.Notices, "\n"), "Pipeline: "), nil)
	if repo != nil {
		r.checks(ctx, repo, cfg, env)
		r.forge(ctx, repo, cfg, env)
		if len(cfg.Copy) > 0 {
			r.Add("copy", strings.Join(cfg.Copy, ", "), repo.CheckCopy(cfg.Copy))
		}
	}
	r.sandbox(cfg.Sandbox, env)
	r.Add("disk", "there is room", disk.Check(cfg.Home.State, root))
	return r
}

// sandbox warns of all that is not enforced, and returns the settings as a task would have them.
func (r *Report) sandbox(settings sandbox.Settings, env []string) (resolved sandbox.Settings, ok bool) {
	resolved, notice, err := settings.Resolve(env)
	notice = strings.TrimPrefix(notice, "Sandbox: ")
	if d, _ := settings.Describe(env); err == nil && (resolved.Mode == sandbox.None || len(d.Gaps) > 0) {
		r.grade("sandbox", Degraded, notice)
	} else {
		r.Add("sandbox", notice, err)
	}
	return resolved, err == nil
}

func settingsOf(cfg config.Config) string {
	if _, err := os.Stat(cfg.Home.File()); err != nil {
		return "none of your own, which would go in " + cfg.Home.File()
	}
	return cfg.Home.File()
}

// errNoChecks rewords preflight.ErrNoChecks, whose flags are those of another command.
var errNoChecks = errors.New("none found in this repository; add them to belay.yaml, which `belay init` writes, or give `belay run` --check or --no-checks")

// chooseChecks returns HEAD and its suite, as a task would have them.
func chooseChecks(ctx context.Context, repo *git.Repo, cfg config.Config, env []string) (preflight.Draft, error) {
	head, err := repo.Resolve(ctx, "")
	d := preflight.Draft{Request: preflight.Request{Env: env}, Repo: repo, Spec: task.Spec{Base: head}}
	if err == nil {
		err = d.ChooseChecks(ctx, cfg)
	}
	if errors.Is(err, preflight.ErrNoChecks) {
		err = errNoChecks
	}
	return d, err
}

func (r *Report) checks(ctx context.Context, repo *git.Repo, cfg config.Config, env []string) {
	d, err := chooseChecks(ctx, repo, cfg, env)
	r.Add("checks", strings.Join(d.Notices, "\n"), err)
	for _, c := range d.Spec.Suite.Checks {
		if name := missingProgram(ctx, c.Run, env); name != "" {
			r.grade("check "+c.Name, Degraded, name+" is not on PATH; install it, unless setup does, or correct the command in belay.yaml")
		}
	}
}

// missingProgram returns the bare name that begins a command, if the shell knows no such
// program. It is empty for a path, which the task may yet create.
func missingProgram(ctx context.Context, command string, env []string) string {
	words := strings.Fields(command)
	if len(words) == 0 || strings.ContainsAny(words[0], "/=$`'\"\\(){};&|<>#") {
		return ""
	}
	exit, err := proc.Run(ctx, proc.Cmd{Argv: append(proc.Shell(`command -v "$0"`), words[0]), Dir: "/", Env: env, Timeout: time.Minute})
	if err != nil || exit.OK() {
		return ""
	}
	return words[0]
}
