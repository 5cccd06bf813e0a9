// Package rust holds what Belay knows of Rust and Cargo.
package rust

import (
	"path"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/check/detect"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "Rust",
	Extensions: []string{".rs"},
	Mutation:   mutation,
	Runners:    []spec.Runner{cargoRunner},
	Command:    lazy.Compile(`\bcargo\b`),
	Detect:     rustCrates,
	Workspace:  &crateGraph,
	Patterns: spec.Patterns{
		spec.HoldsTests:       `[^/]*\.rs`,
		spec.SettingsFile:     `nextest\.toml`,
		spec.ManifestFile:     `Cargo\.toml|\.cargo/config(\.toml)?`,
		spec.TOMLFile:         `config`,
		spec.DependencyFile:   `Cargo\.toml`,
		spec.ProjectFile:      `Cargo\.toml`,
		spec.GlobalSettings:   `^\.cargo/`,
		spec.TestSetting:      `^target\..*\.runner$|^(lib|package)\.(test|doctest|harness|autotests)$|^profile\.\w+\.default-filter`,
		spec.DefaultedSetting: `^(lib|package)\.`,
		spec.Excluding:        `\.runner\b`,
		spec.BuildTool:        `cargo`,
		spec.Linter:           `cargo (clippy|fmt)`,
		spec.Assertion:        `debug_assert\w*`,
		spec.Skip:             `# \[ (ignore|should_panic) `,
		spec.TestAware:        `\bcfg!\(\s*(not\(\s*)?test\s*\)`,
		spec.CompileError:     `^error(\[E\d+\]|: could not compile)`,
		spec.Fetching:         `failed to download|spurious network error`,
		spec.Unreachable:      `dns error`,

		spec.Unimplemented: `^(return )?(todo|unimplemented) ! `,
		spec.Swallows:      `\bcatch_unwind \(|\bErr \( _\w* \) => (return )?(Ok \( (\d|"|\(|Default|Vec|String|vec)|\{ \}|\( \)|\d|Default )`,
		spec.PassesError:   `\? |\bErr \( [^_]|\. (expect|unwrap) \(|\b(panic|bail) ! `,
		spec.DiscardsError: `\. (unwrap_or|unwrap_or_default|ok) \(|unwrap_or_else \( \| _|\blet _ = |\bif let Ok `,
		spec.Suppresses:    `#!?\[(cfg_attr\(.*)?(allow|expect)\([^)]*\)?`,
		spec.LintFile:      `Cargo\.toml`,
		spec.LaxSetting:    `^cargo\.toml \S*lints\.\S+=allow`,
		spec.StrictSetting: `^cargo\.toml \S*lints\.\S+=(deny|forbid)`,
		spec.LaxOption:     `-A *(warnings|clippy::\w+|unused\w*|dead_code)|--cap-lints\S*`,
		spec.StrictOption:  `-D *warnings`,
		spec.Surroundings:  `\b(env::(var|var_os|vars|args|current_exe)|option_env!|thread::current|Backtrace)`,
	},
	ErrorLines: []spec.ErrorLine{{Rank: 30, Pattern: lazy.Compile(`panicked at .*:\n(.+)`)}},
	Code: spec.Code{
		Fail:        `if true { panic!("tripwire") }`,
		Lexicon:     source.NewLexicon(source.Slashes, `b?r#+"(?s:.*?)"#+|b?r"[^"]*"|"(?s:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'`),
		InlineTests: true,
		Declares: func(_, text, name string, _ bool) bool {
			return strings.Contains(text, name) && source.Matches(text, `test\]\s*(#\[.*\]\s*)*(async )?fn `+regexp.QuoteMeta(name)+`\(`)
		},
		Holds: func(t testlog.Test, spells func(string) bool, _ bool) bool {
			return spells("fn " + t.Path[len(t.Path)-1])
		},
	},
	Toolchain: spec.Toolchain{
		PathSettings: []string{"Cargo.toml", ".cargo/config.toml"},
		IsBuildCache: func(name string) bool { return strings.Contains(name, "target/") && intermediate.MatchString(name) },
		Needs:        needs,
	},
}

// intermediate matches the files that Cargo uses only through its own fingerprints.
// The programs that it links from them do not match.
var intermediate = lazy.Compile(`(^|/)target/([^/]+/)?(debug|release)/(deps|build|incremental|\.fingerprint)(/|$)`)

func rustCrates(r *detect.Repo) []detect.Project {
	var projects []detect.Project
	for _, dir := range detect.Outermost(r.DirsWith("Cargo.toml")) {
		run := "cargo test --no-fail-fast"
		manifest := r.Read(path.Join(dir, "Cargo.toml"))
		if strings.Contains(manifest, "[workspace") && !strings.Contains(manifest, "default-members") {
			run += " --workspace"
		}
		p := detect.Project{Kind: "rust", Dir: dir, Tool: "cargo", Run: run}
		restate(r, &p)
		projects = append(projects, p)
	}
	return projects
}
