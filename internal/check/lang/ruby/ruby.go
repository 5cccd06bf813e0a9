// Package ruby holds what Belay knows of Ruby, with minitest, test-unit and RSpec.
package ruby

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "Ruby",
	Extensions: []string{".rb"},
	Mutation:   mutation,
	Runners:    []spec.Runner{minitestRunner, testUnitRunner, rspecRunner},
	Detect:     findProjects,
	Patterns: spec.Patterns{
		spec.TestFile:        `test[-_].*\.rb|spec_helper\.rb`,
		spec.HoldsTests:      `(test|tc)_[^/]*\.rb`,
		spec.ProductCode:     `lib/(.*/)?test_(case|helpers?|task|support)\.rb`,
		spec.ManifestFile:    `[Rr]akefile(\.rb)?|[^/]*\.rake`,
		spec.WideningSetting: `Rake's pattern`,
		spec.SharedFixtures:  `(spec|test|rails)_helper\.rb`,
		spec.DependencyFile:  `Gemfile|[^/]*\.gemspec`,
		spec.ProjectFile:     `Gemfile`,
		spec.ForeignFile:     `(^|/)(\.bundle/gems|vendor/bundle)/`,
		spec.Interpreter:     `ruby`,
		spec.Launcher:        `bundle`,
		spec.BuildStep:       `(bundle exec )?rake compile`,
		spec.Installs:        `bundle check`,
		spec.Assertion:       `refute(_\w+)?|expect_any_instance_of`,
		spec.Skip:            `^(skip|omit|omit_if|omit_unless|pend|pending) ($|\(|")|^(it|describe) \( " \) skip |\S rescue `,
		spec.Focus:           `\b(fit|fspecify|fcontext) "|, (: focus|focus : true) `,
		spec.ReplacesRunner:  `\b(module|class) Minitest : : (Assertions|Test|Runnable) |\bdef assert(_equal)? `,
		spec.OverridesExit:   `\bat_exit (\{|do) exit `,
		spec.AffectsOthers:   `\bRSpec \. configure |\b(class_eval|define_method|prepend) `,
		spec.RunnerLibrary:   `Minitest`,
		spec.TestAware:       `defined\?[ (]*(::)?(Minitest|RSpec|Test::Unit)\b`,
		spec.ModuleSuffix:    `\.rb\b|#`,
		spec.CompileError:    `\(LoadError\)`,

		spec.Unimplemented: `^(raise|fail) NotImplementedError `,
		spec.CatchAll:      `\brescue\b( (StandardError|Exception))?( => \w+)?`,
		spec.PassesError:   `\braise `,
		spec.Suppresses:    `# *((rubocop|standard):(disable|todo)[\w/, ]*|typed: *(ignore|false))`,
		spec.LintFile:      `\.rubocop(_todo)?\.yml`,
		spec.LaxSetting:    `^\.rubocop\S+ \S*(enabled=false|exclude=|disabledbydefault=true)`,
		spec.Surroundings:  `\bENV\b|\$0|\$PROGRAM_NAME|\bcaller\b`,
		spec.MissingName:   `\bNoMethodError\b`,
	},
	Code: spec.Code{
		Fail:        `raise "tripwire";`,
		Lexicon:     source.NewLexicon(`#.*`, source.Quoted),
		Redefinable: true,
		Simplify:    simplify,
		AssertionAt: expects,
		Declares:    declares,
		Holds: func(t testlog.Test, spells func(string) bool, _ bool) bool {
			title, _, _ := strings.Cut(t.Path[len(t.Path)-1], "[")
			inClass := slices.ContainsFunc(strings.Split(t.Scope, "::"), spells)
			return inClass && (spells(title) || spells(strings.TrimPrefix(title, "test_")))
		},
	},
	Config: spec.Config{ReadSettings: readRakefile},
	Toolchain: spec.Toolchain{
		VerboseEnv:  verboseEnv,
		InstallDirs: []string{".bundle"},
		Litter:      []string{".bundle", ".rspec_status", rspecReport},
		Needs:       needs,
	},
}

// taskSetting matches where a task of tests is told which files to load, and how.
var taskSetting = lazy.Compile(`(?m)^\s*(?:t|test|task)\.(pattern|exclude_pattern|test_files|test_globs|test_prelude|loader|rspec_opts)\s*(?:\+?=|<<)(.*)`)

func readRakefile(into spec.Settings, name string, text []byte) bool {
	if !slices.Contains(rakefiles, name) && path.Ext(name) != ".rake" {
		return false
	}
	values := map[string]string{}
	for _, m := range taskSetting.FindAllStringSubmatch(string(text), -1) {
		// Rake takes the same globs as a pattern or as a list.
		key := strings.NewReplacer("test_files", "pattern", "test_globs", "pattern").Replace(m[1])
		for _, literal := range stringLiteral.FindAllString(m[2], -1) {
			values[key] += " " + literal[1:len(literal)-1]
		}
		into.Set("Rake's "+key, values[key])
	}
	return true
}

var stringLiteral = lazy.Compile(source.Quoted)

// verboseEnv keeps the user's own flags. RSpec prints nothing once it is given a format for a file, so it gets one for the log too.
func verboseEnv(c spec.Checkout) (env []string) {
	if slices.ContainsFunc(rakefiles, c.Has) {
		env = append(env, "TESTOPTS="+strings.TrimSpace(c.Env.Get("TESTOPTS")+" -v"))
	}
	if c.HasSuffix("_spec.rb") {
		options := c.Env.Get("SPEC_OPTS")
		if !strings.Contains(" "+options, " -f") && !strings.Contains(options, "--format") {
			options += " --format progress"
		}
		env = append(env, "SPEC_OPTS="+strings.TrimSpace(options+" --format json --out "+rspecReport))
	}
	return env
}

func declares(_, text, name string, groups bool) bool {
	quoted := regexp.QuoteMeta(name)
	return strings.Contains(text, name) && (source.Matches(text, `(?m)^\s*(x?it|x?specify|test)[ (]+["']`+quoted+`["']`) ||
		strings.HasPrefix(name, "test") && source.Matches(text, `(?m)^\s*def `+quoted+`\b`) ||
		groups && source.Matches(text, `(?m)^\s*class `+quoted+` *< *\S*Test`))
}
