package codex

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/belay/belay/internal/agent"
	"github.com/belay/belay/internal/agent/headless"
	"github.com/belay/belay/internal/agent/login"
	"github.com/belay/belay/internal/agent/price"
	"github.com/belay/belay/internal/sys/proc"
)

const (
	keyVariable   = "CODEX_API_KEY"
	tokenVariable = "CODEX_ACCESS_TOKEN"
	// renewalVariable names another server at which a login is renewed.
	renewalVariable = "CODEX_REFRESH_TOKEN_URL_OVERRIDE"
	loginFile       = "auth.json"
)

// account is who pays for a run.
type account struct {
	// keyEnv names the variable whose key is sent, if any is.
	keyEnv string
	// login leaves the provider and its credential to the user's own Codex home.
	login bool
	payer price.Payer
}

func accountOf(def agent.Definition, env proc.Env) account {
	switch {
	case def.BypassesLogin():
		return account{keyEnv: def.APIKeyEnv, payer: price.At(def.BaseURL, def.APIKeyEnv != "")}
	case env.Get(keyVariable) != "":
		return account{keyEnv: keyVariable, payer: price.Metered}
	default:
		return account{login: true, payer: payerOf(userHome.Path(env))}
	}
}

func describe(def agent.Definition, env proc.Env) string {
	payer := headless.Subscription
	if a := accountOf(def, env); a.keyEnv != "" {
		payer = "the key in " + a.keyEnv
	} else if a.payer != price.Subscription {
		payer = "the key or provider that it is set up with"
	}
	return cli.Describe(def, payer)
}

func server(def agent.Definition, env proc.Env) string {
	if !accountOf(def, env).login {
		return publicAPI
	}
	s := readSettings(userHome.Path(env))
	if s.Provider == "" || s.Provider == "openai" {
		return cmp.Or(s.BaseURL, publicAPI) // what blocks this is taken to block a subscription's too
	}
	return s.Providers[s.Provider].BaseURL
}

// settings is what Belay reads of the user's config.toml.
type settings struct {
	Provider     string                      `toml:"model_provider"`
	BaseURL      string                      `toml:"openai_base_url"`
	ChatGPTURL   string                      `toml:"chatgpt_base_url"`
	LoginStore   string                      `toml:"cli_auth_credentials_store"`
	Instructions string                      `toml:"model_instructions_file"`
	Catalogue    string                      `toml:"model_catalog_json"`
	Providers    map[string]providerSettings `toml:"model_providers"`
	Servers      map[string]serverSettings   `toml:"mcp_servers"`
}

// serverSettings say how an MCP server is started.
type serverSettings struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
}

type providerSettings struct {
	BaseURL   string            `toml:"base_url"`
	UsesLogin bool              `toml:"requires_openai_auth"`
	KeyEnv    string            `toml:"env_key"`
	Token     string            `toml:"experimental_bearer_token"`
	Headers   map[string]string `toml:"env_http_headers"`
	Auth      struct {
		Command string   `toml:"command"`
		Args    []string `toml:"args"`
	} `toml:"auth"`
	AWS struct {
		Region string `toml:"region"`
	} `toml:"aws"`
}

// readSettings finds none in a missing file. Of a broken one, the CLI complains.
func readSettings(home string) (s settings) {
	for _, path := range []string{"/etc/codex/config.toml", filepath.Join(home, "config.toml"), "/etc/codex/managed_config.toml"} {
		data, _ := os.ReadFile(path)
		_ = toml.Unmarshal(data, &s)
	}
	return s
}

func (s settings) usesLogin() bool {
	return s.Provider == "" || s.Provider == "openai" || s.Providers[s.Provider].UsesLogin
}

func (s settings) usesBedrock() bool { return strings.HasPrefix(s.Provider, "amazon-bedrock") }

// payerOf is who pays for the provider that the user's own Codex is set up with.
func payerOf(home string) price.Payer {
	s := readSettings(home)
	provider := s.Providers[s.Provider]
	keyed := provider.KeyEnv != "" || provider.Token != "" || provider.Auth.Command != "" || len(provider.Headers) > 0
	switch {
	case keyed, s.usesBedrock():
		return price.At(provider.BaseURL, true)
	case !s.usesLogin():
		return price.Local
	case storesKey(home):
		return price.At(cmp.Or(provider.BaseURL, s.BaseURL), true)
	default:
		return price.Subscription
	}
}

// storesKey tells a login with an API key from a subscription.
func storesKey(home string) bool {
	var auth struct {
		Mode string `json:"auth_mode"`
		Key  string `json:"OPENAI_API_KEY"`
	}
	headless.Load(filepath.Join(home, loginFile), &auth)
	return auth.Key != "" && (auth.Mode == "" || auth.Mode == "apikey")
}

// home is where the CLI keeps its state. A run that needs no login has its own, so that it has
// no login to send to another server. So has one in a sandbox, with links into the user's.
func (a account) home(req agent.Request) string {
	if a.sharesHome(req) {
		return userHome.Path(req.Env)
	}
	return filepath.Join(req.Files, "codex-home")
}

// sharesHome holds in a sandbox only for a login in the keychain, which is filed under the home's path.
func (a account) sharesHome(req agent.Request) bool {
	if !a.login || req.Sandbox == nil {
		return a.login
	}
	s := readSettings(userHome.Path(req.Env))
	return runtime.GOOS == "darwin" && s.usesLogin() && (s.LoginStore == "keyring" || s.LoginStore == "auto")
}

// environment drops what a Codex session passes to its shell, from which Belay
// may have been started. Those variables change with each release, so it is the
// ones to keep that are listed.
func (a account) environment(req agent.Request) proc.Env {
	kept := []string{a.keyEnv, cli.TrustVariable}
	if a.login {
		kept = append(kept, userHome.Variable, tokenVariable, renewalVariable)
	}
	if a.login && req.Sandbox == nil {
		kept = append(kept, "CODEX_SQLITE_HOME")
	}
	env := slices.DeleteFunc(slices.Clone(req.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, "CODEX_") && !slices.Contains(kept, name)
	})
	if a.sharesHome(req) {
		return env
	}
	return env.With(userHome.Variable + "=" + a.home(req))
}

// checkLogin asks `codex login status`, which knows only of a stored login.
func checkLogin(ctx context.Context, def agent.Definition, env proc.Env, argv []string) login.Status {
	payer := accountOf(def, env)
	if !payer.login {
		return login.Has("the key in " + payer.keyEnv)
	}
	return login.Ask(ctx, append(argv, "login", "status"), payer.environment(agent.Request{Env: env}), func(stdout, stderr string) login.Status {
		return readStatus(stdout+stderr, readSettings(userHome.Path(env)).Provider != "")
	})
}

func readStatus(said string, ownProvider bool) login.Status {
	switch has := func(words string) bool { return strings.Contains(said, words) }; {
	case has("Not logged in") && ownProvider:
		return login.Unknown.Because("Codex has no login, but its config.toml names a provider, which may need none; if a run is refused, %s", cli.LogIn)
	case has("Not logged in"):
		return login.LoggedOut.Because("%s, or export %s", cli.LogIn, keyVariable)
	case has("Error checking login status"):
		return login.LoggedOut.Because("Codex cannot read its stored login; %s", cli.LogIn)
	case has("API key configured"), has("Logged in"):
		return login.Has("a stored login")
	default:
		return login.Status{}
	}
}
