package headless

import (
	"fmt"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/proc"
)

// Product is an agent CLI as users know and install it. Its program has the name of its kind.
type Product struct {
	Kind          agent.Kind
	Name, Package string
}

// Installed reports whether the CLI is on env's PATH.
func (p Product) Installed(env proc.Env) bool {
	_, err := env.LookPath(string(p.Kind))
	return err == nil
}

// Find returns the command that starts the CLI, having checked that it is installed and
// that a key which def names is set. Only a run can tell whether the user is logged in.
func (p Product) Find(def agent.Definition, env proc.Env) ([]string, error) {
	if len(def.Command) == 0 {
		def.Command = []string{string(p.Kind)}
	}
	argv, err := Locate(def.Command, env)
	if err != nil {
		return nil, fmt.Errorf("kind %s: %w; install %s (npm install -g %s), or set command to its absolute path", p.Kind, err, p.Name, p.Package)
	}
	if def.APIKeyEnv != "" && env.Get(def.APIKeyEnv) == "" {
		return nil, fmt.Errorf("kind %s: api_key_env names %s, which is not set; export it, or leave api_key_env out to use %s's own login",
			p.Kind, def.APIKeyEnv, p.Name)
	}
	return argv, nil
}
