// Package php holds what Belay knows of PHP.
package php

import (
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/mutate"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "PHP",
	Extensions: []string{".php"},
	Mutation:   mutate.Syntax{Semicolons: true},
	Patterns: spec.Patterns{
		spec.Surroundings:   `\$_(ENV|SERVER)\b`,
		spec.TestFile:       `.*[a-z]Tests?\.php`,
		spec.SettingsFile:   `phpunit\.xml(\.dist)?`,
		spec.OptionsFile:    `phpunit\.xml(\.dist)?`,
		spec.DependencyFile: `composer\.json`,
		spec.ProjectFile:    `composer\.json`,
		spec.TestCommand:    `\bphpunit\b`,

		spec.CatchAll:    `\bcatch \( (\\ )?(Exception|Throwable) (\$\w+ )?\) \{`,
		spec.Swallows:    `\berror_reporting \( 0 \)`,
		spec.PassesError: `\bthrow `,
		spec.Suppresses:  `@(phpstan-ignore|psalm-suppress)[\w-]*|phpcs:(ignore|disable)`,
	},
	Code: spec.Code{Fail: `throw new \Exception("tripwire");`},
}
