// Package codex runs the Codex CLI as an agent.
package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/proc"
)

const (
	program = "codex"
	handIn  = "When you are done, end with a message that holds only your result, as one JSON object."
)

type cli struct {
	def  agent.Definition
	argv []string
}

// New checks that the CLI is installed and that a key which def names is set.
// Only a run can tell whether the user is logged in.
func New(def agent.Definition, env proc.Env) (agent.Agent, error) {
	if len(def.Command) == 0 {
		def.Command = []string{program}
	}
	argv, err := headless.Locate(def.Command, env)
	if err != nil {
		return nil, fmt.Errorf("kind codex: %w; install Codex (npm install -g @openai/codex), "+
			"or set command to its absolute path", err)
	}
	if def.APIKeyEnv != "" && env.Get(def.APIKeyEnv) == "" {
		return nil, fmt.Errorf("kind codex: api_key_env names %s, which is not set; export it, "+
			"or leave api_key_env out to use Codex's own login", def.APIKeyEnv)
	}
	return cli{def, argv}, nil
}

// Installed reports whether the CLI is on env's PATH.
func Installed(env proc.Env) bool {
	_, err := env.LookPath(program)
	return err == nil
}

// Describe says in one line what runs and who pays.
func Describe(def agent.Definition, env proc.Env) string {
	what := "Codex"
	if def.Model != "" {
		what += " with " + def.Model
	}
	switch a := accountOf(def, env); {
	case a.keyEnv != "":
		return what + ", paid by the key in " + a.keyEnv
	case !a.login:
		return what + ", at its base_url with no key"
	case a.billed:
		return what + ", paid by the key that it is logged in with"
	default:
		return what + ", paid by its own login; a subscription has no known price, so the token budget caps it"
	}
}

// Run starts the CLI, or resumes the conversation of an earlier Run.
func (c cli) Run(ctx context.Context, req agent.Request) (json.RawMessage, error) {
	payer := accountOf(c.def, req.Env)
	if err := prepare(req, payer); err != nil {
		return nil, agent.Faultf(agent.Crashed, "cannot prepare the run of Codex: %v", err)
	}
	costs := meter{billed: payer.billed, price: c.def.Price}
	if err := settleCrash(req, costs); err != nil {
		return nil, err
	}
	return headless.Converse(ctx, req, handIn, func(ctx context.Context, s *headless.Session, message string) (json.RawMessage, error) {
		return newStart(req, s, costs, payer.home(req)).run(ctx, headless.Program{
			Argv:  slices.Concat(c.argv, arguments(c.def, req, payer, s.ID)),
			Env:   payer.environment(req),
			Needs: payer.needs(req),
			Stdin: message,
			Log:   filepath.Join(req.Files, "codex.jsonl"),
		})
	})
}

func schemaPath(req agent.Request) string { return filepath.Join(req.Files, "codex-schema.json") }

func prepare(req agent.Request, payer account) error {
	schema, err := strict(req.Schema)
	if err != nil {
		return err
	}
	if !payer.login {
		if err := os.MkdirAll(payer.home(req), 0o700); err != nil {
			return err
		}
	}
	return os.WriteFile(schemaPath(req), schema, 0o600)
}
