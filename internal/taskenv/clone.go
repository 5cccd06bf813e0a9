package taskenv

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/agent/prompt"
	"github.com/belay/belay/internal/check"
	"github.com/belay/belay/internal/check/setups"
	"github.com/belay/belay/internal/check/toolchain"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/git/relink"
	"github.com/belay/belay/internal/record"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/sys/secret"
	"github.com/belay/belay/internal/task"
)

// CloneSpec says what a private clone is made of, and what its commands run with.
type CloneSpec struct {
	// Repo is what is cloned. Paths that lead into Checkout are led into the clone.
	Repo, Checkout *git.Repo
	Base           task.Commit
	Copy           []string
	Launch         record.Launch
	Limits         task.Limits
	// Commands are the user's own set-up and checks, where Record does not have them.
	Commands []string
	// FromIssue means that the task's text is a stranger's.
	FromIssue bool
	// Store is hidden from commands, and Record gets their logs.
	Store  record.Store
	Record record.Record
	// The hosts that Trusted commands reach are stored for the task, and for its Project if it has one.
	Trusted task.Trusted
	Project task.ID
}

// Clone is a private clone that one operation holds, in which commands run confined.
type Clone struct {
	*git.Clone
	Unlock func()

	spec  CloneSpec
	dir   string
	owner proc.Owner
	// setups is nil for a clone that shares none.
	setups *setups.Clone
}

// Lock waits for the clone in dir. With reap, it ends whatever a crash left running there.
func (s CloneSpec) Lock(ctx context.Context, dir string, reap bool) (*Clone, error) {
	clone, owner := s.Repo.Clone(dir, s.Copy), proc.Owner(task.Digest(dir))
	unlock, err := clone.Lock(ctx)
	if err != nil {
		return nil, err
	}
	if reap {
		if err := proc.Reap(ctx, owner); err != nil {
			unlock()
			return nil, err
		}
	}
	return &Clone{Clone: clone, Unlock: unlock, spec: s, dir: dir, owner: owner}, nil
}

// Secrets are the credentials in the environment, in the user's files that usually have some, and in
// the settings that set-up is given, completed as [git.Repo.Secrets] says.
func (s CloneSpec) Secrets(ctx context.Context, taskText string, clones ...string) secret.Set {
	set := secret.Gather(s.Launch.Env, s.Launch.SecretVariables(), s.Checkout.Root(), s.Copy)
	if s.Launch.Sandbox.Mode != sandbox.None {
		for _, file := range s.tools().Settings {
			set = set.WithSettings(file.Path)
		}
	}
	return s.Checkout.Secrets(ctx, set, s.Base, taskText, clones...)
}

// keyVariables name the keys that only an agent may have.
func (s CloneSpec) keyVariables() []string { return kinds.KeyVariables(s.Launch.Agents) }

// SetUp makes the clone anew on its base, and runs the set-up command if there is one.
func (c *Clone) SetUp(ctx context.Context, command string) error {
	runner := c.Runner()
	if err := errors.Join(runner.ClearScratch(), runner.Relink.Forget(), c.checkOutAnew(ctx, command)); err != nil || command == "" {
		return err
	}
	if err := runner.Setup(ctx, c.Dir(), command, c.spec.Base); err != nil {
		return err
	}
	if err := c.RecordSetup(ctx); err != nil || runner.Sandbox == nil {
		return err
	}
	return runner.Sandbox.Mark()
}

// checkOutAnew takes the checkout of a spare, if there is one for the set-up command.
func (c *Clone) checkOutAnew(ctx context.Context, command string) error {
	if c.setups != nil && command != "" {
		if spare := c.setups.TakeSpare(ctx, check.SetupJob(command, c.spec.Base)); spare != "" {
			return c.RecreateFrom(ctx, spare, c.spec.Base)
		}
	}
	return c.Recreate(ctx, c.spec.Base)
}

// restoreScratch removes what agents have written outside the worktree, where one could
// leave instructions or a tool for the next, who may be its judge.
func (c *Clone) restoreScratch() error {
	if c.spec.Launch.Sandbox.Mode == sandbox.None {
		return nil
	}
	return c.places().Sweep()
}

// places is the part of the sandbox that says where the clone's commands write.
func (c *Clone) places() sandbox.Policy {
	return sandbox.Policy{Work: c.Dir(), Temp: c.temp(), Scratch: filepath.Join(c.dir, "sandbox"), Shared: c.spec.Store.CachesDir(c.spec.Checkout.ID())}
}

// Runner runs set-up and checks in the clone, without the agents' keys unless the settings name them.
func (c *Clone) Runner() check.Runner {
	s := c.spec
	return check.Runner{
		Repo:    s.Repo,
		Clone:   c.Clone,
		Env:     s.Launch.CommandEnv().Without(s.withheldKeys()...),
		Owner:   c.owner,
		Sandbox: c.sandbox(nil),
		User:    s.user(),
		Relink:  c.relink(),
		Timeout: time.Duration(s.Limits.CheckTimeout),
		Record:  s.Record.Dir,
		Scratch: c.dir,
		Setups:  c.setups,
	}
}

// Request is that of an agent's run in the clone, which keeps its own files in a folder.
// The agent may read those, and the task's record, to which prompts refer.
func (c *Clone) Request(ctx context.Context, in RunInput, text, files string, monitor agent.Monitor) (agent.Request, error) {
	if err := os.MkdirAll(files, 0o700); err != nil {
		return agent.Request{}, err
	}
	def := c.spec.Launch.Agents[in.Agent]
	env, err := c.relink().ForAgent(ctx, relink.Agent{
		Env: c.spec.Launch.CommandEnv(def.APIKeyEnv), Argv: def.Command, Checks: slices.Concat(in.Brief.Suite.Commands(), in.Brief.Allowed.Checks),
	})
	if err != nil {
		return agent.Request{}, err
	}
	readable := append([]string{files}, c.spec.Record.Readable()...)
	// People keep an agent's script beside config.yaml.
	for _, word := range def.Command {
		readable = append(readable, toolchain.Program(c.spec.Launch.Env, c.spec.checkouts(), word)...)
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			readable = append(readable, word)
		}
	}
	schema, err := prompt.SchemaFor(in.Brief)
	return agent.Request{
		Task:         in.Task,
		Role:         in.Brief.Role,
		Prompt:       text,
		Goal:         prompt.Goal(in.Brief, c.spec.FromIssue),
		Schema:       schema,
		Dir:          c.Dir(),
		Files:        files,
		Env:          env,
		KeyVariables: c.spec.withheldKeys(),
		Owner:        c.owner,
		Sandbox:      c.sandbox(readable),
		MaxSteps:     c.spec.Limits.MaxSteps,
		Monitor:      monitor,
	}, err
}

// sandbox confines a command to the worktree and its temporary folder. It is nil when the
// launch has none. Each kind of agent asks for the few other files that it must write.
func (c *Clone) sandbox(readable []string) check.Sandbox {
	s, launch := c.spec, c.spec.Launch
	if launch.Sandbox.Mode == sandbox.None {
		return nil
	}
	// The user's signing key and those of their filters are hidden wherever they keep them.
	launch.Sandbox.Hide = slices.Concat(launch.Sandbox.Hide, s.Checkout.SigningKeyFiles(), s.Checkout.KeyFolders())
	p := c.places()
	p.Settings, p.Env, p.Logins = launch.Sandbox, launch.Env, kinds.LoginFiles(launch.Env)
	p.Tools, p.Checkouts, p.Hosts = s.tools(), s.checkouts(), s.hosts()
	// The settings may be a link into the user's dotfiles.
	p.Hide = []string{string(s.Store), launch.ConfigDir, filepath.Join(launch.ConfigDir, "config.yaml")}
	p.Read = slices.Concat(s.Repo.Borrowed(), readable, []string{c.Surroundings()}, s.outside().Read)
	return p
}

func (c *Clone) temp() string { return filepath.Join(c.dir, "tmp") }

// relink has the clone take the place of the user's checkout.
func (c *Clone) relink() *relink.Clone {
	s := c.spec
	return &relink.Clone{
		Dir: c.Dir(), Temp: c.temp(), Checkout: s.Checkout.Root(), GitDir: s.Checkout.CommonDir(), Copied: s.Copy,
		Surroundings: c.Surroundings(), Outside: s.outside,
		Tracked: func(ctx context.Context) (files, submodules []string, err error) {
			return s.Repo.ListPaths(ctx, s.Base)
		},
	}
}
