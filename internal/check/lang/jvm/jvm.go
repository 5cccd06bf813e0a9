// Package jvm holds what Belay knows of Java, Kotlin and Scala, with Maven and Gradle.
package jvm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/detect"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "JVM",
	Extensions: []string{".java", ".kt", ".scala"},
	Runners:    []spec.Runner{mavenRunner, gradleRunner},
	Detect:     findBuilds,
	Patterns: spec.Patterns{
		spec.TestFile:       `.*[a-z]Tests?\.(java|kt|scala)`,
		spec.TestFolder:     `src/(\w+Test|testFixtures)`,
		spec.ProductCode:    `src/(main|\w+Main)/(java|kotlin|scala)/.*\.(java|kt|scala)`,
		spec.ManifestFile:   `pom\.xml|[^/]*\.gradle(\.kts)?`,
		spec.DependencyFile: `pom\.xml|[^/]*\.gradle(\.kts)?`,
		spec.ProjectFile:    `pom\.xml|build\.gradle.*`,
		spec.BuildTool:      `mvnw?|gradlew?`,
		spec.Builds:         `\b(mvnw?|gradlew?)\b`,
		spec.Skip:           `@ (Disabled\w*|Enabled(If|On|For)\w*|Ignore) |\bassume(True|False|That|NotNull) \(|@ Test \( .*\benabled = false `,
		spec.ModuleSuffix:   `\.(java|kt|scala)\b`,

		spec.Unimplemented: `^(return )?TODO \(|^throw (new )?(UnsupportedOperationException|NotImplemented\w+) |^\? \? \? $`,
		spec.CatchAll:      `\bcatch \( (final )?((Exception|Throwable|RuntimeException) \w+|\w+ : (Exception|Throwable|RuntimeException)) \) \{`,
		spec.Swallows:      `\brunCatching \{.{0,400}?\} \. getOr(Null|Default) `,
		spec.PassesError:   `\bthrow `,
		spec.Suppresses:    `@(file:)?(SuppressWarnings|Suppress|SuppressFBWarnings|SuppressLint)\([^)]*\)?|// *(NOPMD|NOSONAR|CHECKSTYLE:OFF|noinspection|ktlint-disable)`,
		spec.LaxOption:     `-nowarn|-Xlint:(none|-\w+)|(ignoreFailures|suppressWarnings) *= *true`,
		spec.StrictOption:  `allWarningsAsErrors *= *true`,
		spec.Surroundings:  `System\.(getenv|getProperty)|[sS]tackTrace\b`,
	},
	Code: spec.Code{
		Fail:       `Integer.parseInt("tripwire");`,
		Lexicon:    source.NewLexicon(source.Slashes, `"""(?s:.*?)"""|`+"`[^`\\n]*`|"+source.Quoted),
		NoPatching: true,
		Simplify:   simplify,
		AssertionAt: func(ts source.Tokens, i int) bool {
			return ts[i].Is("t") && ts.At(i+1).Is(".") && ts.At(i+2).Is("equal", "ok") || i == 0 && slices.ContainsFunc(ts, func(t source.Token) bool { return demands.MatchString(t.Text) })
		},
		Declares: declares,
		Holds: func(t testlog.Test, spells func(string) bool, _ bool) bool {
			class, _, _ := strings.Cut(t.Scope[strings.LastIndexByte(t.Scope, '.')+1:], "$")
			return class != "" && spells("class "+class)
		},
	},
	Config: spec.Config{ReadSettings: readSettings},
	Toolchain: spec.Toolchain{
		VerboseEnv: func(c spec.Checkout) []string {
			if !slices.ContainsFunc(gradleFiles, c.Has) {
				return nil
			}
			return []string{"GRADLE_OPTS=" + c.Env.Get("GRADLE_OPTS") + noBuildCache}
		},
		Litter:      []string{".gradle", ".kotlin"},
		BuildOutput: buildOutput,
		Needs:       needs,
	},
}

// unseenSetting matches what changes the tests while their names stay. A test that is left out shows in the run.
var unseenSetting = lazy.Compile(`<(testSourceDirectory|testClassesDirectory|enableAssertions)>([^<]*)|\b(enableAssertions)[ =(]+(false)|[>"' ](-da|-disableassertions)\b`)

func readSettings(into spec.Settings, name string, text []byte) bool {
	if name != "pom.xml" && !strings.HasSuffix(strings.TrimSuffix(name, ".kts"), ".gradle") {
		return false
	}
	for _, m := range unseenSetting.FindAllStringSubmatch(string(text), -1) {
		into.Set(m[1]+m[3]+m[5], m[2]+m[4]+m[5])
	}
	return true
}

// demands matches the words of Kotest and Mockito, and a call that fails the test.
var demands = lazy.Compile(`^(should[A-Z]\w*|verifyNo\w+|fail)$`)

// buildOutput also knows the modules that a Gradle build configures from its root.
func buildOutput(file string, exists func(string) bool) string {
	for _, dir := range detect.Ancestors(path.Dir(file)) {
		beside := func(name string) bool { return exists(path.Join(dir, "..", name)) }
		switch path.Base(dir) {
		case "target":
			if beside("pom.xml") {
				return dir
			}
		case "build":
			if slices.ContainsFunc(gradleFiles, beside) || beside("src") && exists(dir+"/tmp") && exists(dir+"/classes") {
				return dir
			}
		}
	}
	return ""
}

// testMethod matches a test's annotation and the name of the first method after it.
var testMethod = lazy.Compile(`@\w*Test\b[^;]*?\b(?:void|fun) ` + "`?([^`(]+)`?" + `\(`)

func declares(_, text, name string, groups bool) bool {
	return slices.ContainsFunc(testMethod.FindAllStringSubmatch(text, -1), func(m []string) bool { return m[1] == name }) ||
		groups && strings.Contains(text, "@Test") && source.Matches(text, `(?m)^(public |final )*class `+regexp.QuoteMeta(name)+`\b`)
}

// starts reports whether a command is the tool or its wrapper.
func starts(c spec.Command, tool string) bool {
	program := c.Program
	if (program == "sh" || program == "bash") && len(c.Args) > 0 {
		program = path.Base(c.Args[0])
	}
	return program == tool || program == tool+"w"
}

var className = lazy.Compile(`^[\pL_][\pL\pN_.$]*$`)

func inClasses(tests []testlog.Test) bool {
	return !slices.ContainsFunc(tests, func(t testlog.Test) bool { return !className.MatchString(t.Scope) })
}

// selector names a test's method, or its class where the report gives only a display name.
func selector(t testlog.Test, separator string) string {
	if !spec.Identifier.MatchString(t.Path[0]) {
		return t.Scope
	}
	return t.Scope + separator + t.Path[0]
}
