// Package golang holds what Belay knows of Go.
package golang

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/belay/belay/internal/check/detect"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/check/toolchain"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:         "Go",
	Extensions:   []string{".go"},
	Mutation:     mutation,
	Measure:      measure,
	Runners:      []spec.Runner{goTestRunner},
	Command:      lazy.Compile(`\bgo test\b`),
	Detect:       goModules,
	Workspace:    &moduleGraph,
	Dependencies: &modules,
	Patterns: spec.Patterns{
		spec.ManifestFile:    `go\.(mod|work)`,
		spec.DependencyFile:  `go\.(mod|sum|work)`,
		spec.ProjectFile:     `go\.mod`,
		spec.IrrelevantFile:  `go\.sum`,
		spec.TestCommand:     `\(GO\) test|\b(gotestsum|golangci-lint)\b`,
		spec.BuildTool:       `go`,
		spec.Linter:          `go vet|gofmt|golangci-lint|staticcheck`,
		spec.Installs:        `go get`,
		spec.Shadowable:      `go`,
		spec.RunnerVariable:  `GOFLAGS`,
		spec.OptionsVariable: `GOFLAGS`,
		spec.Filler:          `reflect|cmp|slices|maps|bytes`,
		spec.CompileError:    `errors parsing go\.mod`,
		spec.Fetching:        `\bgo: |\S+@v\d\S*: `,
		spec.Unreachable:     `dial tcp|TLS handshake timeout`,
		spec.MissingTool:     `"([\w.+-]+)": executable file not found in`,

		spec.CatchAll:      `\berr != nil \{|\b\w+ := recover \( \) ; \w+ != nil \{|\brecover \( \) != nil \{`,
		spec.Swallows:      `(\{|_ =) recover \( \) [^!=;]|\b(SIGSEGV|SIGABRT) \) .{0,200}os \. Exit \( 0 \)`,
		spec.PassesError:   `\b(err|Err\w+|Errorf|panic) |errors \. New |^return [\w. ]+\( `,
		spec.DiscardsError: `, _ :?= |(^| )_ = [\w. ]+\( `,
		spec.Suppresses:    `// ?(nolint(:[\w,-]+)?|lint:(file-)?ignore \w+|#nosec|revive:disable)`,
		spec.LintFile:      `\.golangci\.\w+|staticcheck\.conf`,
		spec.LaxSetting:    `^\.golangci\S+ (\S*(disable|(exclu|skip-)\S*)=|\S*default=none|run\.(tests=false|issues-exit-code=0))|^staticcheck\S+ checks=-`,
		spec.StrictSetting: `^\.golangci\S+ linters\.enable(-all)?=`,
		spec.LaxOption:     `-vet=off|--issues-exit-code[= ]+0`,
		spec.Surroundings:  `\b(Getenv|LookupEnv|os\.(Args|Environ|Executable)|runtime\.(Callers?|Stack|FuncForPC)|debug\.Stack|flag\.Lookup)\b`,
	},
	ErrorLines: []spec.ErrorLine{
		{Rank: 50, Pattern: lazy.Compile(`(?m)^(panic: .*)`)},
		{Rank: 50, Pattern: lazy.Compile(`(?m)^\s*\S+\.go:\d+(?::\d+)?: (.+)`)},
	},
	Code: spec.Code{
		Fail:        `if true { panic("tripwire") };`,
		Lexicon:     source.NewLexicon(source.Slashes, "`[^`]*`|"+source.Quoted),
		TestSuffix:  "_test.go",
		NoPatching:  true,
		AssertionAt: func(ts source.Tokens, i int) bool { return ts[i].Is("require") && ts.At(i+1).Is(".") },
		DroppedStep: droppedErrorCheck,
		Declares: func(_, text, name string, _ bool) bool {
			return strings.Contains(text, name) && source.Matches(text, `(?m)^func `+regexp.QuoteMeta(name)+`\(\w+ \*testing\.[TF]\)`)
		},
		Holds: func(t testlog.Test, spells func(string) bool, inScope bool) bool {
			return spells("func "+t.Path[0]) && inScope
		},
	},
	Config: spec.Config{ReadSettings: readSettings, Weakens: workspaceProblem},
	Toolchain: spec.Toolchain{
		VerboseEnv:   verboseEnv,
		PathSettings: []string{"go.mod", "go.work", "vendor/modules.txt"},
		CompiledFrom: map[string][]string{".go": {".proto", ".templ"}},
		Needs:        needs,
	},
}

// verboseEnv adds -test.v, which no other go command takes. The variable hides the flags
// in go's own files, so those are repeated.
func verboseEnv(c spec.Checkout) []string {
	program, err := c.Env.LookPath("go")
	if err != nil || !c.Has("go.mod") {
		return nil
	}
	program, _ = filepath.EvalSymlinks(program) // Without it, go is asked.
	defaults := toolchain.ReadPairs(filepath.Join(cmp.Or(c.Env.Get("GOROOT"), filepath.Dir(filepath.Dir(program))), "go.env"))
	written := toolchain.ReadPairs(toolchain.Home{Env: c.Env}.Config("GOENV", "go/env"))
	flags, ok := cmp.Or(c.Env.Get("GOFLAGS"), slices.Concat(defaults, written).Get("GOFLAGS")), true
	// A version manager's shim does not lie in GOROOT.
	if len(defaults) == 0 {
		flags, ok = c.Ask(c.Env.With("GOTOOLCHAIN=local"), "go", "env", "GOFLAGS")
	}
	if !ok {
		return nil
	}
	return []string{"GOFLAGS=" + strings.TrimSpace("-test.v "+flags)}
}

var replacedLibrary = lazy.Compile(`(testify|go-cmp|gotest\.tools|gomega|ginkgo|quicktest)\S* .*=>`)

func readSettings(into spec.Settings, name string, text []byte) bool {
	if name == "go.mod" {
		into.Lines(text, replacedLibrary)
	}
	return name == "go.mod" || name == "go.work"
}

func workspaceProblem(c script.Change) string {
	if path.Base(c.Path) != "go.work" {
		return ""
	}
	now := strings.Fields(string(c.After))
	for _, word := range strings.Fields(string(c.Before)) {
		if word[0] == '.' && !slices.Contains(now, word) {
			return "no longer uses the module " + word
		}
	}
	return ""
}

// droppedErrorCheck reports whether an assertion is the error check of a step that only
// prepared the test, and that it no longer takes.
func droppedErrorCheck(operands []string, exact bool, before []source.Assignment, after source.Tokens) bool {
	if n := len(operands); n > 2 && operands[0] == "os" && operands[1] != "Stat" && operands[n-1] == "err" {
		return !strings.Contains(after.String(), "os . "+operands[1]+" ")
	}
	return slices.Equal(operands, []string{"err"}) && exact && slices.ContainsFunc(before, func(set source.Assignment) bool {
		callee := set.Value.At(set.Value.Index("(") - 1)
		prepares := set.Several && set.To != "err" && set.To != "_" || set.To == "err" && set.Value.At(0).Is("os", "ioutil", "io", "filepath")
		return prepares && callee.IsWord() && !after.Has(callee.Text)
	})
}

// goModules gives each module a check, since ./... stops at a nested one.
func goModules(r *detect.Repo) []detect.Project {
	modules := r.DirsWith("go.mod")
	code, tested := map[string]bool{}, map[string]bool{}
	for _, name := range r.Paths {
		if path.Ext(name) != ".go" {
			continue
		}
		dirs := detect.Ancestors(path.Dir(name))
		if i := slices.IndexFunc(dirs, func(dir string) bool { return slices.Contains(modules, dir) }); i >= 0 {
			code[dirs[i]] = true
			tested[dirs[i]] = tested[dirs[i]] || strings.HasSuffix(name, "_test.go")
		}
	}
	var projects []detect.Project
	for _, dir := range modules {
		// A module that only pins tools has no package to test.
		if !tested[dir] && len(modules) > 1 && (!code[dir] || path.Base(dir) == "tools") {
			continue
		}
		run := "go test -count=1 -v ./..."
		if outsideWorkspace(r, dir) {
			run = "GOWORK=off " + run
		}
		p := detect.Project{Kind: "go", Dir: dir, Tool: "go", Run: run, Untested: !tested[dir]}
		restate(r, &p)
		projects = append(projects, p)
	}
	return projects
}

// outsideWorkspace reports whether a go.work governs the module without using
// it, which makes go refuse to test it.
func outsideWorkspace(r *detect.Repo, module string) bool {
	for _, dir := range detect.Ancestors(module) {
		name := r.First(dir, "go.work")
		if name == "" {
			continue
		}
		work, err := modfile.ParseWork(name, []byte(r.Read(name)), nil)
		return err == nil && !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(dir, use.Path) == module })
	}
	return false
}
