// Package python holds what Belay knows of Python, its package managers and test runners.
package python

import (
	"path"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "Python",
	Extensions: []string{".py"},
	Mutation:   mutation,
	Measure:    measure,
	Runners: []spec.Runner{
		pytestRunner,
		unittestRunner,
	},
	Command:      lazy.Compile(`python|pytest|\b(tox|nox|uv|poetry)\b`),
	Detect:       pythonProjects,
	Workspace:    &projectGraph,
	Dependencies: &packages,
	Patterns: spec.Patterns{
		spec.TestFile:       `test[-_].*\.py`,
		spec.HoldsTests:     `test[^/]*\.py`,
		spec.SettingsFile:   `\.coveragerc`,
		spec.INIFile:        `\.coveragerc`,
		spec.ManifestFile:   `pyproject\.toml|setup\.cfg|tox\.ini`,
		spec.DependencyFile: `pyproject\.toml|setup\.(py|cfg)|[^/]*(requirements|constraints)[^/]*\.txt|requirements/.*|Pipfile`,
		spec.ProjectFile:    `pyproject\.toml|setup\.py`,
		spec.IrrelevantFile: `[^/]*requirements[^/]*\.txt|__pycache__/.*`,
		spec.ForeignFile:    `(^|/)site-packages/`,
		spec.AutoLoaded:     `(^|/)(site|user)customize\.py$`,
		spec.RunnerModule:   importRoot + `(doctest(\.py|/.*\.py)|(site|user)customize(\.py|/.*))$|^[^/]*\.pth$`,

		spec.TestSetting:     `^(tool[.:])?(coverage[.:](run|report)|testenv)\b|^(run|report)\.`,
		spec.HarmlessSetting: `minversion|deps|extras|description|basepython|passenv|pass_env|show_missing|skip_covered|precision`,
		spec.WideningSetting: `source`,
		spec.StricterSetting: `fail_under|branch`,

		spec.TestCommand: `\b(tox|nox|mypy|ruff)\b`,
		spec.Linter:      `(npx |uv run )?(ruff|mypy|flake8|black)`,
		spec.Builds:      `\binstall( +--?[\w-]{2,}| +-[^e ])* +['"]?\.`,
		spec.Interpreter: `python[\d.]*`,
		spec.Wrapper:     `uv|poetry`,
		spec.Launcher:    `uv|poetry|pipenv|-m|(\S*/)?python[\d.]*`,
		spec.Shadowable:  `python3?`,

		spec.AffectsOthers: `\bsetattr \( |\bsys \. (modules|path) |\. start \( \)|\bbuiltins \. |\bimport \* `,
		spec.OverridesExit: `\batexit \. register \( [^)]{0,40}os \. _exit`,

		spec.ModuleSuffix:    `\.py\b`,
		spec.StackFrame:      `File "([^"]+)", line (\d+)`,
		spec.CompileError:    `\b(IndentationError|TabError|NameError|ImportError|ModuleNotFoundError)\b`,
		spec.Fetching:        `Retrying \(Retry|ERROR: HTTP |Could not fetch URL|Could not install packages`,
		spec.Unreachable:     `too many 50[0234]|NewConnectionError|ConnectTimeoutError|Read timed out`,
		spec.MissingTool:     `python[\d.]*: No module named (\w+)$`,
		spec.MissingVariable: `KeyError: '([A-Z][A-Z0-9]*_[A-Z0-9_]+)'`,

		spec.Unimplemented: `^raise NotImplemented(Error)? `,
		spec.CatchAll:      `\bexcept (\* )?(\( )?(([\w.]+ , )*(Base)?Exception (, \w+ )*)?(\) )?(as \w+ )?:`,
		spec.Swallows:      `\bsuppress \( (\w+ , )*(Base)?Exception |\bfinally : return |\bexcepthook = lambda |\b(simplefilter|filterwarnings) \( " \)|\bdef __exit__ \([^)]*\) (- > \w+ )?: return True `,
		spec.PassesError:   `\braise |\bcheck = True |\bcheck_(call|output) |\braise_for_status `,
		spec.DiscardsError: `\bcheck = False |\bignore_errors = True `,
		spec.Suppresses:    `# *(type: *ignore(\[[^\]]*\])?|(?i:(ruff: *|flake8: *)?noqa)(: *[A-Z]+\d+(, *[A-Z]+\d+)*)?|pylint: *(disable[\w=, -]*|skip-file)|(pyright|ty|pyre|mypy): *(ignore|basic|disable|allow|report\w+ *= *false)[\w-]*|nosec)|@(typing\.)?no_type_check`,
		spec.LintFile:      `pyproject\.toml|setup\.cfg|tox\.ini|\.?mypy\.ini|\.flake8|\.?ruff\.toml|\.?pylintrc|pyrightconfig\.json`,
		spec.LaxSetting:    `(mypy|pyright|ruff|flake8|pylint).*[ .]((extend[-_])?(ignore|exclude|per[-_]file[-_]ignores)\S*=([^f]|f[^a])|disable\w*=|(strict|disallow|warn|check)\w*=false|allow_\w+=true|follow_imports=skip|report\w+=(false|none)|typecheckingmode=off)`,
		spec.StrictSetting: `(mypy|pyright|ruff|flake8).*[ .]((strict|disallow|warn|check)\w*=true|(extend-)?select=|typecheckingmode=strict)`,
		spec.LaxOption:     `--exit-zero|--ignore-missing-imports|--disable-error-code\S*|--(extend-)?ignore[= ]+[A-Z]+\d[\w,]*|--no-strict-optional`,
		spec.StrictOption:  `--strict`,
		spec.Surroundings:  `\b(environ|getenv|sys\.(argv|modules|_getframe)|inspect\.(stack|currentframe)|traceback\.\w+_stack|f_back|co_filename)\b`,
		spec.MissingName:   `AttributeError: (<?module|type object|'\w+' object) .*(has no|does not have the) attribute|unexpected keyword argument|positional arguments? but`,
	},
	ErrorLines: []spec.ErrorLine{{Rank: 10, Pattern: lazy.Compile(`(?m)^E +(\S.*)`)}},
	Code: spec.Code{
		Fail:        `raise Exception("tripwire");`,
		Lexicon:     source.Hash,
		Indented:    true,
		TestClasses: true,
		Redefinable: true,
		Declares:    declares,
		// Both runners name the module, so the name of a function adds nothing.
		Holds: func(testlog.Test, func(string) bool, bool) bool { return false },
	},
	Config: spec.Config{
		// Python trusts bytecode with these flags whatever its source says.
		Shadows: func(file string, content []byte) bool {
			return path.Ext(file) == ".pyc" && len(content) > 4 && content[4] == 1
		},
	},
	Toolchain: spec.Toolchain{
		// Python would trust bytecode whose source has the same size and second, as two rounds' versions may.
		Env: []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1"},
		VerboseEnv: func(c spec.Checkout) []string {
			return []string{"PYTEST_ADDOPTS=" + strings.TrimSpace("-rfEp "+c.Env.Get("PYTEST_ADDOPTS"))}
		},
		VerbosePrefix:   verbosePrefix,
		InstallVariable: "VIRTUAL_ENV",
		InstallDirs:     []string{".venv", "venv", ".tox"},
		PathSettings:    []string{"pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"},
		Litter:          []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv", "*.egg-info", ".coverage"},
		Needs:           needs,
	},
}

// importRoot matches the start of a path from which a module is imported by its name.
const importRoot = `^(src/|tests?/)?`

// verbosePrefix, put before a command, has pytest and unittest name every test,
// whatever their flags and however deep in a script they run.
const verbosePrefix = `belay_site=$(mktemp -d "${TMPDIR:-/tmp}/site.XXXXXX") && echo '
import unittest
run = unittest.TextTestRunner.run
unittest.TextTestRunner.run = lambda self, test: setattr(self, "verbosity", 2) or run(self, test)
' >"$belay_site/sitecustomize.py"
trap 'rm -r "$belay_site"' EXIT
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$belay_site" PYTEST_ADDOPTS="-vvv $PYTEST_ADDOPTS"
`

func declares(file, text, name string, groups bool) bool {
	if groups && path.Base(file) == name+".py" {
		return strings.Contains(text, "def test")
	}
	if !strings.Contains(text, name) {
		return false
	}
	quoted := regexp.QuoteMeta(name)
	fixture := source.Matches(text, `fixture\b.*\n\s*(async )?def `+quoted+`\(`)
	function := strings.HasPrefix(name, "test") && source.Matches(text, `(?m)^\s*(async )?def `+quoted+`\(`)
	return function && !fixture || groups && spec.TestName.MatchString(name) && source.Matches(text, `(?m)^class `+quoted+`\b`)
}

// withoutParameters drops what the runners append to a function's name.
func withoutParameters(t testlog.Test) []string {
	if last := len(t.Path) - 1; last > 0 && strings.IndexAny(t.Path[last], "[(") == 0 {
		return t.Path[:last]
	}
	return t.Path
}
