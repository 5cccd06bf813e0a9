package forge

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/secret"
)

var (
	tokenName = lazy.Compile(`(?i)(^|_)(GH|GITHUB|GL|GLAB|GITLAB|GITEA|FORGEJO)_(\w+_)?(TOKEN|PAT)(_|$)|^(ACTIONS|CI_JOB)_(\w+_)?TOKEN$`)
	// loginSetting matches git's settings for a login, some of which have it in their key.
	loginSetting = lazy.Compile(`(?i)^credential\.|\.(extraheader|cookiefile)$|https?://[^/\s]*@`)
	urlLogin     = lazy.Compile(`(?i)(https?://)[^/\s]*@`)
)

// minToken keeps a placeholder such as "none" from being sought in other variables.
const minToken = 12

// WithoutTokens returns env without the variables that hold a forge's token, under its own
// name or another, or as one of git's settings. named are tokens whatever they are
// called. Those that match a name in passed stay.
func WithoutTokens(env proc.Env, named []string, passed ...string) proc.Env {
	isToken := func(name string) bool { return tokenName.MatchString(name) || slices.Contains(named, name) }
	passes := func(name string) bool {
		return slices.ContainsFunc(passed, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
	}
	var tokens []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if isToken(name) && !passes(name) && len(strings.TrimSpace(value)) >= minToken {
			tokens = append(tokens, strings.TrimSpace(value))
		}
	}
	holdsToken := func(text string) bool {
		return slices.ContainsFunc(tokens, func(token string) bool { return strings.Contains(text, token) })
	}
	if !passes("GIT_CONFIG_COUNT") {
		env = withoutGitLogins(env, holdsToken)
	}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return (isToken(name) || holdsToken(value)) && !passes(name)
	})
}

// withoutGitLogins numbers the remaining settings anew, since git fails at a gap.
func withoutGitLogins(env proc.Env, holdsToken func(string) bool) proc.Env {
	count, err := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	if err != nil {
		return env
	}
	rest := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_CONFIG_KEY_") || strings.HasPrefix(pair, "GIT_CONFIG_VALUE_")
	})
	kept := 0
	for i := range min(count, len(env)) {
		key := env.Get(fmt.Sprint("GIT_CONFIG_KEY_", i))
		value, ok := GitSetting(key, env.Get(fmt.Sprint("GIT_CONFIG_VALUE_", i)))
		if ok && !holdsToken(key+"="+value) {
			rest = append(rest, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", kept, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", kept, value))
			kept++
		}
	}
	return rest.With(fmt.Sprint("GIT_CONFIG_COUNT=", kept))
}

// GitSetting returns the value of one of git's settings without the login in a URL. It reports
// false for a setting that is itself a login.
func GitSetting(key, value string) (string, bool) {
	value = urlLogin.ReplaceAllString(value, "$1")
	return value, !loginSetting.MatchString(key) && !secret.IsCredential(key[strings.LastIndex(key, ".")+1:], value)
}
