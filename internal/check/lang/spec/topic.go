package spec

// Patterns holds a regular expression for each topic on which a language or a runner has
// something to say. Those of one topic are joined as alternatives, and apply to every
// repository: a check may be any command, and reach any runner through a script.
type Patterns [topics]string

// Topic is a question that patterns answer. One that is "whole" must match all of its
// subject, and needs no anchors. Any other may match anywhere.
type Topic int

// The topics.
const (
	// Files.

	TestFile       Topic = iota // whole base name: tests, or their helpers
	TestFolder                  // whole end of a folder's path: all below it belongs to the tests
	ProductCode                 // whole end of a path: code whose name and folders say nothing of tests
	HoldsTests                  // whole end of a path: a file in which a runner looks for tests
	SharedFixtures              // whole base name: a file that is loaded for all tests near it
	SettingsFile                // whole base name: a file that only configures a runner
	ManifestFile                // whole end of a path: a file that configures tests among other things
	INIFile                     // whole base name: settings in that format, without its extension
	TOMLFile                    // whole base name: the same for TOML
	OptionsFile                 // whole base name: settings in which every line counts
	BuildFile                   // whole base name: a file of targets
	ListsTests                  // whole base name: a file that must name a test's source for it to be built
	DependencyFile              // whole end of a path: a file on which set-up depends
	ProjectFile                 // whole base name: a file that marks the root of a project
	IrrelevantFile              // whole end of a path: a file with no say in tests, even in their folder
	VendorDir                   // whole folder name: other people's code, which may be committed
	ForeignFile                 // path: an installed or generated file, which is never to blame
	AutoLoaded                  // path: a file that a runner loads by its name alone
	RunnerModule                // path below a check's folder: a file that would be loaded in a runner's place
	NotReport                   // path: XML that a run writes, and whose tests do not count
	GlobalSettings              // path: settings that apply to checks in other folders

	// Settings. A key is "section.name".

	TestSetting      // key: decides which tests run or what passes
	HarmlessSetting  // whole last part of a key: does not, whatever its section
	SelectingKey     // whole key in code, JSON or YAML: chooses tests, replaces code or sets a threshold
	WideningSetting  // end of a key: a list in which one more entry means more tests
	StricterSetting  // whole last part of a key: cannot loosen anything by appearing
	DefaultedSetting // key: loosens by appearing, even in a file that had no settings
	SearchPath       // whole last part of a key: a list in which later entries shadow nothing
	Excluding        // key and value: can only run less

	// Commands.

	TestCommand     // command line: runs tests or a linter
	BuildTool       // whole word: a program that does so when given test, vet, check or lint
	Linter          // whole first words: a command that reads code and runs no tests
	Builds          // command line: reads the source, so that its result suits one commit only
	BuildStep       // whole first words: a command that only builds
	Installs        // whole words: a command that fetches packages
	Interpreter     // whole program name: runs the script that it is given
	Wrapper         // whole program name: runs the command that follows
	Launcher        // whole word: may come before a runner, and hands it the arguments
	Shadowable      // whole program name: a shell function of this name would fake the tests
	FilterFlag      // whole word: a flag after which a second filter would clash or go astray
	HarmlessFlag    // whole word: a flag that runs no fewer tests
	StrictFlag      // word: a harmless flag that must not be dropped
	RunnerVariable  // whole name: a variable that may change how tests run
	OptionsVariable // whole name: one that holds a runner's flags

	// Code, as tokens with a space after each and with " for any string.

	Assertion      // whole token: a function or macro that asserts
	Failure        // statement: fails the test
	Filler         // whole token, in lower case: how a library is called, which says nothing of what is asserted
	CaseCall       // the first three tokens of an entry in a table of cases, if it is a call
	Skip           // statement: skips a test or ignores its failure
	Focus          // file: runs only some tests
	AffectsOthers  // file: can change how other files' tests run
	ReplacesRunner // file: assigns to a part of a runner or of its assertions
	DefinesRunner  // file: defines its own version of one
	OverridesExit  // file: sets the exit code of the tests

	// Code, as text.

	RunnerLibrary // a name without which no file can match ReplacesRunner
	AutoUse       // makes a shared fixture apply to tests that do not ask for it
	TestAware     // asks whether it runs under test
	Surroundings  // a line: reads a variable, a macro, the program's arguments or its caller
	ComputedTitle // gives a test a title that is made at run time

	// Signs of a shortcut. The first six apply only to the language's own files, and all but
	// Suppresses to tokens. A setting is "file section.key=value", in lower case.

	Unimplemented // statement: says that there is no implementation
	CatchAll      // the head of a handler that gets every error, up to its block
	Swallows      // hides every error, with no block to read
	PassesError   // hands an error to the caller, or stops at it
	DiscardsError // ignores the error of a call
	Suppresses    // line of text: a comment or attribute that quiets a tool, with the rules that it names
	LintFile      // whole base name: may configure a linter or a type checker
	LaxSetting    // setting: makes one report less
	StrictSetting // setting: makes one report more
	LaxOption     // whole words of a command: the same as LaxSetting
	StrictOption  // whole words of a command: the same as StrictSetting

	// Output.

	ModuleSuffix    // in a test's name: an ending that people and other runners leave out
	StackFrame      // a frame of a trace that lists the innermost last; its groups are file and line
	CompileError    // says that the code is bad
	MissingName     // says that a test calls something that the code does not have
	LowCoverage     // start of a line: says that coverage is below its threshold
	Deselected      // says that a filter left tests out
	NotCollected    // whole message of a JUnit error: its file could not be loaded
	Fetching        // starts a package manager's report of a download
	RateLimited     // after Fetching: the registry limits the rate
	Unauthorized    // after Fetching: it refuses the login
	Unreachable     // after Fetching: it does not answer
	MissingTool     // line: a program is not installed; its group is the name
	MissingVariable // line: a variable is not set; its group is the name

	topics
)
