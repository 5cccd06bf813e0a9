package deps

import (
	"fmt"
	"slices"
	"strings"
)

func declares(reqs []requirement, name string) bool {
	return slices.ContainsFunc(reqs, func(req requirement) bool { return req.name == name })
}

func notInstalled(name, manifest string) string {
	return fmt.Sprintf("%s is declared in %s, but is not installed where it is imported. "+
		"Declare it for the package that imports it, renew the lockfile, or ask for a `setup` that installs it.", name, manifest)
}

// isOwn reports whether the project has a source file, or a folder of them, by
// that name. Its import then fails for a wrong path, which no package would mend.
func isOwn(change Change, name string, extensions ...string) bool {
	return slices.ContainsFunc(change.Files, func(file string) bool {
		return slices.ContainsFunc(extensions, func(ext string) bool {
			stem, ok := strings.CutSuffix(file, ext)
			return ok && slices.Contains(strings.Split(stem, "/"), name)
		})
	})
}
