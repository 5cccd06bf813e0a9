// Package config reads Belay's settings: BELAY_* variables over the
// repository's belay.yaml, over the user's config.yaml, over the defaults.
//
// A setting that cannot take effect is an error that says where it was written.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/kinds"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/sandbox"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/notify"
)

// RepoFile is the name of the settings file at a repository's root.
const RepoFile = "belay.yaml"

// Config is the settings in force, before any flag. Its tags are the keys of a settings file.
type Config struct {
	Home Home `json:"-"`
	// Agents is empty when the user leaves Belay to detect one.
	Agents map[task.AgentName]agent.Definition `json:"agents"`
	// Roles holds only the roles that were given an agent; RoleAgents fills in the rest.
	Roles    task.RoleAgents  `json:"roles"`
	Sandbox  sandbox.Settings `json:"sandbox"`
	Temporal Temporal         `json:"temporal"`
	// Remote is the URL, path or name of the git remote that several machines share.
	Remote string        `json:"remote"`
	Notify notify.Target `json:"notify"`
	// Forges need not list github.com and gitlab.com.
	Forges []Forge     `json:"forges"`
	Limits task.Limits `json:"limits"`
	// Setup and Checks are left to detection when they are empty.
	Setup  string       `json:"setup"`
	Checks []task.Check `json:"checks"`
	// KnownFailures names tests or checks that may stay red where the base commit has them red.
	KnownFailures []string `json:"known_failures"`
	// Copy lists untracked files that a task needs, relative to the repository's root.
	Copy []string `json:"copy"`
	// Protect lists globs of files that the work may not change unasked.
	Protect []string `json:"protect"`
	// Pipeline is empty unless one was chosen.
	Pipeline task.PipelineName `json:"pipeline"`
	// Reviewers run after the standard one.
	Reviewers []task.ExtraReviewer `json:"reviewers"`
}

// Rules are the configured set-up, checks, known failures and protected paths.
func (c Config) Rules() task.Rules {
	return task.Rules{Suite: task.Suite{Setup: c.Setup, Checks: c.Checks, KnownFailures: c.KnownFailures}, Protect: c.Protect}
}

// SecretVariables name the agents' keys and the forges' tokens, whatever they are called.
func (c Config) SecretVariables() []string {
	return append(kinds.KeyVariables(c.Agents), TokenVariables(c.Forges)...)
}

// Temporal names an outside server. The zero value leaves the choice to
// Temporal's own environment configuration, and then to the embedded server.
type Temporal struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
}

// Load reads the settings for the repository at repoRoot, or only the user's
// when repoRoot is empty. It takes variables from env, never from the process.
func Load(env proc.Env, repoRoot string) (Config, error) {
	return load(env, repoRoot, func() (layer, error) {
		if repoRoot == "" {
			return layer{}, nil
		}
		return readFile(filepath.Join(repoRoot, RepoFile))
	})
}

// LoadCommitted is Load with the content of a commit's belay.yaml, which errors call by name.
func LoadCommitted(env proc.Env, repoRoot, name string, content []byte) (Config, error) {
	return load(env, repoRoot, func() (layer, error) { return decodeRepoFile(name, content) })
}

// LoadForChecks is LoadCommitted, but passes over what the file
// says of agents, which this user need not have.
func LoadForChecks(env proc.Env, repoRoot, name string, content []byte) (Config, error) {
	return load(env, repoRoot, func() (layer, error) {
		repo, err := decodeRepoFile(name, content)
		for key := range repo {
			if section, _, _ := strings.Cut(key, "."); section == "roles" || section == "reviewers" || strings.Contains(key, "budget") {
				delete(repo, key)
			}
		}
		return repo, err
	})
}

func load(env proc.Env, repoRoot string, readRepo func() (layer, error)) (Config, error) {
	home, err := FindHome(env)
	if err != nil {
		return Config{}, err
	}
	user, errUser := readFile(home.File())
	repo, errRepo := readRepo()
	variables, errVariables := readVariables(env)
	if err := cmp.Or(errUser, errRepo, errVariables); err != nil {
		return Config{}, err
	}
	own := merge(user)
	if err := (userSettings{own, home.File()}).permit(repo, variables); err != nil {
		return Config{}, err
	}
	all := merge(user, repo, variables)
	// A variable sets only the mode, and keeps the rest of the user's sandbox.
	mode := all.Sandbox.Mode
	all.Sandbox = own.Sandbox
	all.Sandbox.Mode = mode
	if err := all.validate(repoRoot); err != nil {
		return Config{}, err
	}
	all.Home = home
	return all.tidied(), nil
}

// tidied spells valid paths as git does, and kinds of forge in lower case.
func (c Config) tidied() Config {
	for i, check := range c.Checks {
		c.Checks[i].Paths = tidy(check.Paths, tidyGlob)
	}
	for i, r := range c.Reviewers {
		c.Reviewers[i].Instructions, c.Reviewers[i].Paths = strings.TrimSpace(r.Instructions), tidy(r.Paths, tidyGlob)
	}
	for i, f := range c.Forges {
		c.Forges[i].Kind = strings.ToLower(f.Kind)
	}
	c.Copy, c.Protect = tidy(c.Copy, filepath.Clean), tidy(c.Protect, tidyGlob)
	c.KnownFailures = tidy(c.KnownFailures, strings.TrimSpace)
	return c
}

// Home is where one user's Belay keeps its files. The folders may not exist yet.
type Home struct {
	Config string
	State  string
}

// File is the path of the user's settings.
func (h Home) File() string { return filepath.Join(h.Config, "config.yaml") }

// FindHome returns BELAY_HOME for both folders, or else the XDG folders.
func FindHome(env proc.Env) (Home, error) {
	if dir := env.Get("BELAY_HOME"); dir != "" {
		// A tilde survives quotes and .env files, and would make a folder named "~".
		if rest, ok := strings.CutPrefix(dir, "~/"); ok && env.Get("HOME") != "" {
			dir = filepath.Join(env.Get("HOME"), rest)
		}
		dir, err := filepath.Abs(dir)
		if err != nil {
			return Home{}, fmt.Errorf("BELAY_HOME: %w; give an absolute path", err)
		}
		return Home{Config: dir, State: dir}, nil
	}
	home := Home{
		Config: xdgFolder(env, "XDG_CONFIG_HOME", ".config"),
		State:  xdgFolder(env, "XDG_STATE_HOME", ".local/state"),
	}
	if !filepath.IsAbs(home.Config) || !filepath.IsAbs(home.State) {
		return Home{}, errors.New("HOME names no folder, so Belay has nowhere to keep its files; set HOME or BELAY_HOME")
	}
	return home, nil
}

// xdgFolder ignores a relative path in the variable, as the XDG specification asks.
func xdgFolder(env proc.Env, variable, belowHome string) string {
	if dir := env.Get(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "belay")
	}
	return filepath.Join(env.Get("HOME"), belowHome, "belay")
}
