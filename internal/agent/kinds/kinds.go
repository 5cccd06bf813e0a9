// Package kinds is the registry of the kinds of agent. Configuration, detection, doctor,
// redaction and the sandbox all learn of them here.
package kinds

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/builtin/anthropic"
	"github.com/belay/belay/internal/agent/builtin/hosted"
	"github.com/belay/belay/internal/agent/builtin/openai"
	"github.com/belay/belay/internal/agent/claude"
	"github.com/belay/belay/internal/agent/codex"
	"github.com/belay/belay/internal/agent/command"
	"github.com/belay/belay/internal/agent/driver"
	"github.com/belay/belay/internal/agent/gemini"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/agent/login"
	"github.com/belay/belay/internal/agent/opencode"
	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/sys/network"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
)

// All lists the kinds, in the order in which they are detected.
func All() []driver.Driver {
	return []driver.Driver{
		claude.Driver,
		codex.Driver,
		gemini.Driver,
		opencode.Driver,
		anthropic.Driver,
		openai.Driver,
		hosted.Google,
		hosted.OpenRouter,
		hosted.DeepSeek,
		command.Driver,
	}
}

// Names lists the kinds as a definition spells them.
func Names() (names []agent.Kind) {
	for _, d := range All() {
		names = append(names, d.Kind)
	}
	return names
}

// Find returns the driver of a kind.
func Find(kind agent.Kind) (driver.Driver, bool) {
	for _, d := range All() {
		if d.Kind == kind {
			return d, true
		}
	}
	return driver.Driver{}, false
}

// New makes the agent that def describes; see driver.Driver.
func New(def agent.Definition, env proc.Env) (agent.Agent, error) {
	d, known := Find(def.Kind)
	if !known {
		return nil, fmt.Errorf("there is no agent kind %q; set kind to one of %v", def.Kind, Names())
	}
	return d.New(def, env)
}

// Describe says in one line what the agent is and who pays for it.
func Describe(def agent.Definition, env proc.Env) string {
	d, known := Find(def.Kind)
	if !known {
		return fmt.Sprintf("an agent of the unknown kind %q", def.Kind)
	}
	return d.Describe(def, env)
}

// Login checks the agent's access to its model, if its kind can.
func Login(ctx context.Context, def agent.Definition, env proc.Env) login.Status {
	if d, _ := Find(def.Kind); d.Login != nil {
		return d.Login(ctx, def, forge.WithoutTokens(env, nil, def.APIKeyEnv))
	}
	return login.Status{}
}

// KeyVariables lists the variables in which any kind looks for a key, and those that
// the definitions name.
func KeyVariables(agents map[task.AgentName]agent.Definition) (names []string) {
	for _, d := range All() {
		names = append(names, d.KeyVariables...)
	}
	for _, def := range agents {
		if def.APIKeyEnv != "" {
			names = append(names, def.APIKeyEnv)
		}
	}
	return names
}

// LoginFiles lists where the kinds keep the logins of the user with env.
func LoginFiles(env proc.Env) (paths []string) {
	for _, d := range All() {
		dir := d.Home.Path(env)
		if !filepath.IsAbs(dir) {
			dir = d.Home.Path(env.Without(d.Home.Variable))
		}
		if filepath.IsAbs(dir) {
			paths = append(paths, headless.JoinEach(dir, d.LoginFiles...)...)
		}
	}
	return paths
}

// Account digests what decides whose limits an agent draws on, so that another key,
// server, login or model is another account. A CLI may use any provider's variables.
func Account(def agent.Definition, env proc.Env) string {
	parts := append([]string{string(def.Kind), def.Model, def.BaseURL, env.Get(def.APIKeyEnv), env.Get("HOME")}, def.Command...)
	for _, d := range All() {
		for _, name := range append([]string{d.ServerVariable, d.Home.Variable}, d.KeyVariables...) {
			parts = append(parts, env.Get(name))
		}
	}
	// What one shell's proxy or certificates do says nothing of another's.
	parts = append(parts, network.Settings(env).Without("PWD")...)
	return task.Digest(parts...)
}
