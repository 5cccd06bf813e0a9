package corpus

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/belay/belay/internal/sys/proc"
)

// inherited matches the variables that lead to toolchains, registries and certificates.
var inherited = regexp.MustCompile(`^(PATH|LANG|LC_\w+|TERM|TZ|(?i:https?_proxy|no_proxy)` +
	`|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|GIT_SSL_CAINFO|NODE_EXTRA_CA_CERTS` +
	`|CGO_ENABLED|GO(ROOT|PATH|CACHE|MODCACHE|PROXY|SUMDB|TOOLCHAIN)|(PIP|UV|PYENV|COREPACK|RUSTUP|(?i:npm_config))_\w+` +
	`|(CARGO|JAVA|GRADLE_USER|GEM|PNPM)_HOME|GEM_PATH|MAVEN_OPTS|JAVA_TOOL_OPTIONS)=`)

// linked are the parts of a home that hold toolchains, their settings and their caches.
var linked = []string{
	"go", ".config/go", ".cache/go-build", "Library/Application Support/go", "Library/Caches/go-build",
	".pyenv", ".config/pip", ".config/uv", ".cache/pip", ".cache/uv",
	".nvm", ".npmrc", ".npm", ".local/share/pnpm", ".cache/pnpm", ".cache/node",
	".cargo", ".rustup", ".m2", ".gradle", ".rbenv", ".gem", ".gemrc", ".bundle",
}

// NewUser makes a home in dir, and returns the environment of a user who has the
// caller's toolchains, and none of their keys, agents or settings for git and Belay.
func NewUser(dir string, caller proc.Env) (proc.Env, error) {
	home := filepath.Join(dir, "user")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	for _, name := range linked {
		theirs, ours := filepath.Join(caller.Get("HOME"), name), filepath.Join(home, name)
		if _, err := os.Stat(theirs); err != nil || !filepath.IsAbs(theirs) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(ours), 0o700); err != nil {
			return nil, err
		}
		if err := os.Symlink(theirs, ours); err != nil {
			return nil, err
		}
	}
	env := slices.DeleteFunc(slices.Clone(caller), func(pair string) bool { return !inherited.MatchString(pair) })
	const identity = "[user]\nname = Replay\nemail = replay@localhost\n"
	return env.With("HOME="+home, "BELAY_HOME="+filepath.Join(dir, "belay")),
		os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(identity), 0o600)
}
