package opencode

import (
	"cmp"
	"path/filepath"

	"github.com/belay/belay/internal/proc"
)

// needs opens the folders of the CLI's conversations and login. That of its settings
// and plugins must exist, and stays read-only.
func needs(env proc.Env) proc.Needs {
	folder := func(variable, inHome string) string {
		return filepath.Join(cmp.Or(env.Get(variable), filepath.Join(env.Get("HOME"), inHome)), program)
	}
	data, settings := folder("XDG_DATA_HOME", ".local/share"), folder("XDG_CONFIG_HOME", ".config")
	return proc.Needs{
		Folders: []string{data, settings, folder("XDG_STATE_HOME", ".local/state"), folder("XDG_CACHE_HOME", ".cache")},
		Logins:  []string{filepath.Join(data, "auth.json")},
		Read:    []string{settings},
	}
}
