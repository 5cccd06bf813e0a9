// Package javascript holds what Belay knows of JavaScript and TypeScript, their package managers and test runners.
package javascript

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/lang/tap"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "JavaScript",
	Extensions: []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".mjsx", ".cjsx", ".mtsx", ".ctsx"},
	Mutation:   mutation,
	Measure:    measure,
	Runners: []spec.Runner{
		preloadRunner,
		jestRunner,
		vitestRunner,
		bunRunner,
		nodeTestRunner,
		mochaRunner,
		avaRunner,
		jasmineRunner,
		uvuRunner,
	},
	Command:      lazy.Compile(`\b(node|npm|npx|pnpm|yarn|bun|jest|vitest|mocha|ava|jasmine|uvu|tape|qunit|turbo|lerna|nx)\b`),
	NewSplitter:  newSplitter,
	Detect:       findPackages,
	Workspace:    &packageGraph,
	Dependencies: &packages,
	Patterns: spec.Patterns{
		spec.TestFile:       `setupTests\.\w+|test[-_].*` + extension,
		spec.HoldsTests:     `(test|__tests__)/[^/]*` + extension,
		spec.SettingsFile:   `playwright\.(config|workspace)\.\w+|\.taprc|\.(nyc|c8)rc(\.json)?`,
		spec.ManifestFile:   `package\.json|\.npmrc|\.yarnrc(\.yml)?`,
		spec.DependencyFile: `package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.npmrc|\.yarnrc(\.yml)?|[^/]*\.lockb`,
		spec.ProjectFile:    `package\.json`,
		spec.IrrelevantFile: `\.eslintrc[^/]*`,
		spec.VendorDir:      `node_modules`,
		spec.ForeignFile:    `(^|/)node_modules/`,
		spec.RunnerModule:   `(^|/)node_modules/(\.bin|jest|vitest|mocha|ava|jasmine|uvu|tape?|qunit|chai|expect|assert)/`,

		spec.SelectingKey: `test(Ignore|Dir)|projects|setupFiles\w*|globalSetup|globalTeardown|runner|filter|passWithNoTests|` +
			`include|exclude|ignore|spec|grep|fgrep|invert|files|retry|retries|lines|branches|functions|statements`,
		spec.WideningSetting: `projects|include|spec`,
		spec.StricterSetting: `lines|branches|functions|statements`,
		spec.Excluding:       `script-?[sS]hell|node-options`,

		spec.TestCommand:     `\b(eslint|tape|qunit)\b`,
		spec.BuildTool:       `bun|deno|npm|pnpm|yarn`,
		spec.Linter:          `(npx |uv run )?(eslint|prettier|tsc)|(npm run|pnpm|yarn) (lint|fmt|format|typecheck)`,
		spec.Builds:          `\btsc\b`,
		spec.Installs:        `npm (ci|i)`,
		spec.Interpreter:     `node|tsx`,
		spec.Wrapper:         `cross-env|npx`,
		spec.Launcher:        `npx|bunx|pnpm|yarn`,
		spec.Shadowable:      `node|npm`,
		spec.HarmlessFlag:    `--reporter=.*|--check-coverage`,
		spec.RunnerVariable:  `NODE_OPTIONS`,
		spec.OptionsVariable: `NODE_OPTIONS`,

		spec.Filler:        `strict`,
		spec.Skip:          `\. (skipIf|runIf|todo|failing|fails) |\b(t|it|test|describe|suite|this|ctx|context) \. skip |^(xit|xtest|xdescribe) \( `,
		spec.Focus:         `\b(it|test|describe|suite) \. only |(^|[;{})] )(fit|fdescribe) \( " , |\( " , \{ only : true`,
		spec.AffectsOthers: `\b(global|globalThis|prototype) \. |\bmock \. module \( `,
		spec.ReplacesRunner: `\b(assert|expect|chai)` + source.SetsAssertion + `|\bObject \. (assign|defineProperty) \( assert |` +
			`\brequire \( " \) \. (ok|(deep|strict|deepStrict)?[eE]qual) = |\b(global|globalThis) \. (expect|test|it) = `,
		spec.DefinesRunner: `\b(const|let|var) (assert = \{|(assert|expect|test|it) = (function|\( [\w ,.]*\) =>))|\bfunction (assert|expect) \( `,
		spec.OverridesExit: `\bprocess \. (on|once) \( " , [^;]{0,80}process \. (exitCode = 0|(exit|reallyExit) \( 0? ?\))`,
		spec.ComputedTitle: "\\b(test|it|describe)\\((`[^`]*\\$\\{|[\\w.\\[\\]]+\\s*[,+]|['\"][^'\"]*['\"]\\s*\\+)",

		spec.CompileError: `\b(ReferenceError|EJSONPARSE)\b|\berror TS\d+|Cannot find module|^\s+\d+:\d+\s+error\s`,
		spec.LowCoverage:  `ERROR: Coverage `, // c8 and Vitest
		spec.Fetching:     `npm (?:error|ERR!) |ERR_PNPM_|error (?:An unexpected error occurred: )?"?https?:`,
		spec.RateLimited:  `\bE429\b|FETCH_429`,
		spec.Unauthorized: `\bE401\b|\bENEEDAUTH\b|FETCH_401`,
		spec.Unreachable:  `\bE(?:NOTFOUND|AI_AGAIN|CONNREFUSED|CONNRESET|TIMEDOUT|NETUNREACH|50[0234])\b`,
		spec.MissingTool:  `\bspawn(?:Sync)? ([\w.+-]+) ENOENT`,

		spec.Unimplemented: `^throw new (NotImplemented|Unimplemented)\w* `,
		spec.CatchAll:      `\. catch \( (async )?(function )?(\( (\w+ (: \w+ )?)?\) |\w+ )(=> )?\{|\bcatch (\( [\w$]+ (: \w+ )?\) )?\{|\bprocess \. on \( " , (\( \w+ \)|err|e) => \{`,
		spec.Swallows:      `\. catch \( (noop |(\( (\w+ )?\)|\w+) => (null|undefined|void 0|\d+|"|true|false|\[ \]|\( \{ \} \)) )\)|\bfinally \{ return |\bprocess \. on \( " , \( \) => \{ \}`,
		spec.PassesError:   `\b(throw|reject) `,
		spec.Suppresses:    `(//|/\*) *(@ts-(ignore|nocheck|expect-error)|(eslint|oxlint)-disable[\w-]*( +[\w@/-]+(, *[\w@/-]+)*)?|eslint +[\w@/-]+: *("?off|0)|(biome|deno-lint)-ignore|tslint:disable|jshint ignore|\$FlowFixMe)`,
		spec.LintFile:      `[tj]sconfig.*\.json|\.eslintrc(\.\w+)?|\.eslintignore|eslint\.config\.\w+|biome\.jsonc?|package\.json`,
		spec.LaxSetting:    `^[tj]sconfig\S* (compileroptions\.((strict\w*|no(implicit|unused|unchecked|fallthrough)\w+|noemitonerror|checkjs)=false|(nocheck|suppress\w+|allowunreachablecode)=true)|exclude=\S*\.tsx?$)|(eslint|biome).*(rules\.\S+=(off|0|warn)$|ignore(s|patterns)=\S*(src|lib|\.[jt]s))|^\.eslintignore =\S*(src|lib|\.[jt]s)`,
		spec.StrictSetting: `^[tj]sconfig\S* compileroptions\.(strict\w*|no(implicit|unused|unchecked)\w+|checkjs)=true|eslint.*rules\.\S+=(error|2)$`,
		spec.LaxOption:     `--noCheck|--transpile-only|--(strict|noImplicit)\w* +false`,
		spec.StrictOption:  `--max-warnings[= ]+0`,
		spec.Surroundings:  `\b(process|meta|Deno|Bun)\.(env|argv|execArgv)\b|\.stack\b|require\.main\b`,
		spec.MissingName:   `\bis not a (function|constructor)\b|does not provide an export|ERR_MODULE_NOT_FOUND`,
	},
	Code: spec.Code{Fail: `if (true) throw new Error("tripwire");`},
	Config: spec.Config{
		ScriptRunners: map[string]script.Follower{
			"npm": follow, "pnpm": follow, "yarn": follow, "bun": follow, "run-s": follow, "run-p": follow, "npm-run-all": follow,
		},
		ReadSettings: readSettings,
		Weakens:      scriptsProblem,
	},
	Toolchain: spec.Toolchain{
		VerboseEnv:  verboseEnv,
		InstallDirs: []string{"node_modules"},
		Litter:      []string{"node_modules", ".eslintcache", ".nyc_output", ".tap", ".turbo", ".nx"},
		CompiledFrom: map[string][]string{
			".js":  {".ts", ".tsx", ".jsx", ".mjs", ".coffee", ".vue", ".svelte", ".res"},
			".mjs": {".js", ".ts", ".tsx", ".jsx", ".mts"},
			".cjs": {".js", ".ts", ".tsx", ".jsx", ".cts"},
			".ts":  {".tsx", ".js", ".proto", ".graphql"},
		},
		Needs: needs,
	},
}

const (
	extension  = `\.[cm]?[jt]sx?`
	scriptFile = `\S+` + extension
)

var stackFrame = lazy.Compile(`^\s+at .*(:\d+\)?|<anonymous>\))$`)

// quoteOwn quotes a line of a failure, unless it is a frame inside Node or a dependency.
func quoteOwn(run *testlog.Run, line string) {
	if run.Open != nil && !tap.NodeFrame.MatchString(line) && (!strings.Contains(line, "node_modules/") || !stackFrame.MatchString(line)) {
		run.Quote(line)
	}
}

var (
	npmSwitch = lazy.Compile(`^(script-?[sS]hell|node-options|nodeOptions|ignore-scripts|if-present|workspaces?|prefix|yarnPath|yarn-path)\b`)
	published = lazy.Compile(`^[^:/]*$|^(workspace|catalog):`)
)

func readSettings(into spec.Settings, name string, text []byte) bool {
	if name == ".npmrc" || strings.HasPrefix(name, ".yarnrc") {
		into.Lines(text, npmSwitch)
		return true
	}
	if name != "package.json" {
		return false
	}
	manifest := packageFields(text)
	for _, library := range []string{"jest", "mocha", "ava", "vitest", "tap", "tape", "jasmine", "uvu", "qunit", "nyc", "c8", "chai", "expect"} {
		into.Keys(source.CLike.Lex(manifest[library]))
		for _, list := range []string{"dependencies", "devDependencies", "overrides", "resolutions"} {
			var sources map[string]string
			_ = json.Unmarshal(manifest[list], &sources) // Most lists are absent.
			if !published.MatchString(sources[library]) {
				into.Set("the source of "+library, sources[library])
			}
		}
	}
	return true
}

// packageFields reads a package.json as npm does. A struct would not do: it takes
// "Scripts" for "scripts".
func packageFields(manifest []byte) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(source.StripBOM(manifest), &fields) // A broken file has none, which is a change.
	return fields
}

func packageScripts(manifest []byte) map[string]string {
	var scripts map[string]string
	_ = json.Unmarshal(packageFields(manifest)["scripts"], &scripts) // There may be none.
	return scripts
}

// scriptsProblem says how package.json's scripts check less than they did, or nothing.
func scriptsProblem(c script.Change) string {
	if !c.Configures {
		return ""
	}
	was, now := packageScripts(c.Before), packageScripts(c.After)
	for _, name := range append([]string{"test"}, c.Targets...) {
		if was[name] == "" || strings.Contains(was[name], "no test specified") {
			continue
		}
		steps := func(scripts map[string]string) []string {
			return script.Lines([]byte(strings.ReplaceAll(scripts["pre"+name]+"\n"+scripts[name]+"\n"+scripts["post"+name], "&&", "\n")))
		}
		problem := c.LinesProblem(steps(was), steps(now))
		if hook := now["pre"+name]; problem == "" && was["pre"+name] == "" && hook != "" && !buildsOnly.MatchString(hook) {
			problem = "now runs `" + hook + "` first"
		}
		if problem == "" && source.Grew(masks, was[name], now[name]) {
			problem = "hides an exit code"
		}
		if problem != "" {
			return fmt.Sprintf("changes the script %q: it %s", name, problem)
		}
	}
	return ""
}

var (
	masks      = lazy.Compile(`[;|]`)
	buildsOnly = lazy.Compile(`^((npm run|pnpm( run)?|yarn) (build|lint)|tsc|eslint|standard)\b[^;&|]*$`)
)

func follow(r *script.Reach, dir string, args []string, direct bool) {
	file := path.Join(dir, "package.json")
	r.Step()
	scripts := packageScripts(r.Read(file))
	for _, name := range args {
		text, exists := scripts[name]
		if !exists || name[0] == '-' || slices.Contains(r.Targets[file], name) || !script.LooksLikeCheck(name) && !r.RunsTests.MatchString(text) && (!direct || name == "build") {
			continue
		}
		r.Targets[file] = append(r.Targets[file], name)
		r.Follow(dir, scripts["pre"+name]+"\n"+text+"\n"+scripts["post"+name], false)
	}
}
