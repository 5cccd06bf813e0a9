package hook

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/lazy"
	"github.com/belay/belay/internal/task"
)

const (
	preCommitConfig = ".pre-commit-config.yaml"
	// maxDepth is how far scripts are followed into the scripts that they run.
	maxDepth = 4
)

// settings matches the names, at a repository's root, by which hook managers find their hooks.
var settings = lazy.Compile(`^(\.pre-commit-config\.ya?ml|\.husky(rc.*)?|husky\.config\..*|\.?lefthook(-local)?(\.\w+)?|\.overcommit\.yml|\.git-hooks|` +
	`\.lintstagedrc.*|lint-staged\.config\..*|\.commitlintrc.*|commitlint\.config\..*|\.gitlint|\.?simple-git-hooks\..*)$`)

// support lists the settings of hook managers in the user's checkout.
func (r Runner) support() (names []string) {
	entries, _ := os.ReadDir(r.Repo.Root()) // The hook itself says what it lacks.
	for _, entry := range entries {
		if settings.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// ownFiles returns those of the changed files that are part of the hooks: what is in
// their folder, their managers' settings, and the scripts that any of these run.
func (r Runner) ownFiles(ctx context.Context, base task.Commit, changed []string) ([]string, error) {
	tracked, _, err := r.Repo.Outline(ctx, base)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(tracked, changed)
	own := map[string]bool{}
	texts := []string{r.Text()}
	for depth := range maxDepth {
		var run []string
		for _, text := range texts {
			run = append(run, scriptsIn(text)...)
		}
		var found []string
		for _, file := range all {
			isRun := slices.ContainsFunc(run, func(script string) bool { return names(script, file) })
			if !own[file] && (isRun || depth == 0 && r.holds(file)) {
				own[file] = true
				found = append(found, file)
			}
		}
		contents, err := r.Repo.ReadAll(ctx, base, found)
		if err != nil {
			return nil, err
		}
		texts = nil
		for _, content := range contents {
			texts = append(texts, string(content))
		}
	}
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !own[file] }), nil
}

// holds reports whether a file is in the hooks' folder, is on the way to it, or is a manager's.
func (r Runner) holds(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	dir := strings.TrimSuffix(r.Dir, "/_") // husky keeps its launchers below the hooks
	if filepath.IsAbs(dir) {
		return settings.MatchString(top)
	}
	if dir == "." {
		return settings.MatchString(top) || r.Has(file)
	}
	return settings.MatchString(top) || strings.HasPrefix(file, dir+"/") || strings.HasPrefix(r.Dir+"/", file+"/")
}

// anywhere stands for a folder that only the running script knows.
const anywhere = "*"

var (
	computedDir = lazy.Compile("(\\$\\([^()]*\\)|`[^`]*`|\\$\\{[^}]*\\}|\\$\\w+)\"?/")
	separator   = lazy.Compile("[;&|(){}`\n]|\\b(entry|run):")
	keyword     = lazy.Compile(`^(\w+=.*|-.*|exec|env|time|xargs|if|then|else|elif|do|while|!|uv|poetry|run|npx)$`)
	interpreter = lazy.Compile(`^((ba|da|z)?sh|python[\d.]*|node|ruby|perl|tsx|\.|source)$`)
	unquote     = strings.NewReplacer(`"`, "", `'`, "")
)

// scriptsIn returns the files that shell text runs. A file that is only an argument is not
// among them: that is what the hook examines.
func scriptsIn(text string) (scripts []string) {
	for _, command := range separator.Split(computedDir.ReplaceAllString(text, anywhere+"/"), -1) {
		interpreted := false
		for _, word := range strings.Fields(unquote.Replace(command)) {
			if keyword.MatchString(word) {
				continue
			}
			if !interpreted && interpreter.MatchString(path.Base(word)) {
				interpreted = true
				continue
			}
			if word[0] != '#' && word[0] != '/' && (interpreted || strings.Contains(word, "/")) {
				scripts = append(scripts, word)
			}
			break
		}
	}
	return scripts
}

// names reports whether a script, as scriptsIn gives it, may be that file.
func names(script, file string) bool {
	rest, computed := strings.CutPrefix(script, anywhere+"/")
	if !computed {
		return path.Clean(script) == file
	}
	return strings.HasSuffix("/"+file, path.Clean("/"+rest))
}
