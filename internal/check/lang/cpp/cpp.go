// Package cpp holds what Belay knows of C and C++, with CMake and Meson.
package cpp

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/detect"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
)

var lexicon = source.NewLexicon(source.Slashes, `R"\w*\((?s:.*?)\)\w*"|`+source.Quoted)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "C and C++",
	Extensions: []string{".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"},
	Mutation:   mutate.Syntax{Semicolons: true, Never: "0 && (%s)", Nothing: "(void)0"},
	Runners:    []spec.Runner{ctestRunner, mesonRunner},
	Detect:     findProjects,
	Patterns: spec.Patterns{
		spec.TestFile:      `(test[-_].*|smoke)\.(c|cc|cpp|cxx)|.*[._-]unittests?\.(c|cc|cpp|cxx)|(minunit|greatest|acutest|utest)\.h`,
		spec.ProjectFile:   `CMakeLists\.txt|meson\.build`,
		spec.ManifestFile:  `CMakeLists\.txt|meson\.build`,
		spec.ListsTests:    `CMakeLists\.txt|.*\.cmake|meson\.build|GNUmakefile|[Mm]akefile(\.am)?|.*\.mk`,
		spec.Builds:        `\b(cmake|meson|ninja)\b`,
		spec.BuildStep:     `cmake|meson (setup|compile)`,
		spec.Assertion:     `(EXPECT|ASSERT)_\w+|cmocka_unit_test\w*`,
		spec.Filler:        `check`,
		spec.Skip:          `^(GTEST_SKIP|SKIP\w*|TEST_IGNORE\w*|skip) \(`,
		spec.DefinesRunner: `# (define|undef) (assert|abort|exit) |# undef (CHECK|REQUIRE|VERIFY|EXPECT|(TEST_)?ASSERT)\w* `,

		spec.CatchAll:      `\bcatch \( (\. \. \. |(const )?(std : : )?exception (const )?(& )?(\w+ )?)\) \{`,
		spec.Swallows:      `\bsignal \( SIG(SEGV|ABRT|FPE|BUS|ILL) , (SIG_IGN|.{0,400}?[eE]xit \( (0|EXIT_SUCCESS) \))|[eE]xit \( (0|EXIT_SUCCESS) \) ; \} .{0,1000}?\b(signal|sigaction) \( SIG(SEGV|ABRT|FPE|BUS|ILL) `,
		spec.PassesError:   `\bthrow |\breturn (- \w+|err\w*|rc|\w*ERR\w*) ;|\babort \(`,
		spec.DiscardsError: `\( void \) \w+ \(|^\w+ \([^;]*\) ; $`,
		spec.Suppresses:    `# *pragma +((GCC|clang) +(diagnostic +ignored.*|system_header)|warning *\( *(disable|suppress).*)|_Pragma *\(.*ignored|(//|/\*) *(NOLINT\w*|cppcheck-suppress)|__attribute__ *\(\(no_sanitize`,
		spec.LintFile:      `\.clang-tidy`,
		spec.LaxSetting:    `^\.clang-tidy checks=-\w`,
		spec.LaxOption:     `-w|-Wno-[\w=+-]+|-fpermissive|/wd\d+|werror=false`,
		spec.StrictOption:  `-W(error(=[\w-]+)?|all|extra|pedantic)|/WX|werror=true|-fsanitize=[\w,]+`,
		spec.Surroundings:  `\b(getenv|program_invocation\w+|argv\[0\])|(?m:^\s*#\s*(el)?if)`,
		spec.MissingName:   `undefined reference to|Undefined symbols|implicit declaration of function`,
	},
	Code: spec.Code{
		Fail:    `__builtin_trap();`,
		Lexicon: lexicon, Simplify: simplify, NoPatching: true, Program: testProgram,
		// What CTest calls a test is a program, unless a library has listed its cases.
		Holds: func(t testlog.Test, spells func(string) bool, _ bool) bool {
			return t.Scope == "" && strings.ContainsAny(t.Path[0], ". _") && spells(t.Path[0])
		},
	},
	Config: spec.Config{
		ReadSettings: func(_ spec.Settings, name string, _ []byte) bool { return name == cmakeFile || name == mesonFile },
		Weakens:      buildProblem,
	},
	Toolchain: spec.Toolchain{
		Litter:       []string{cmakeFolder, mesonFolder, "CMakeFiles", "CMakeCache.txt", "cmake_install.cmake", "CTestTestfile.cmake"},
		BuildOutput:  buildOutput,
		CompiledFrom: map[string][]string{".c": {".pyx", ".y", ".l"}, ".cpp": {".pyx"}, ".h": {".in", ".y"}},
		Needs:        needs,
	},
}

func buildOutput(file string, exists func(string) bool) string {
	for _, dir := range detect.Ancestors(path.Dir(file)) {
		if dir != "." && (exists(path.Join(dir, "CMakeCache.txt")) || exists(path.Join(dir, "meson-private"))) && !exists(path.Join(dir, cmakeFile)) {
			return dir
		}
	}
	compiled := func(ext string) bool { return exists(strings.TrimSuffix(file, ".o") + ext) }
	if ext := path.Ext(file); (ext == "" || ext == ".o") && slices.ContainsFunc([]string{".c", ".cc", ".cpp", ".cxx"}, compiled) {
		return file
	}
	return ""
}
