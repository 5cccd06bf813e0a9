// Package swift holds what Belay knows of Swift.
package swift

import (
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/mutate"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "Swift",
	Extensions: []string{".swift"},
	Mutation:   mutate.Syntax{BareConditions: true, TailValues: true},
	Patterns: spec.Patterns{
		spec.TestFile: `.*[a-z]Tests?\.swift`,

		spec.Surroundings:  `processInfo\.(environment|arguments)`,
		spec.CatchAll:      `\bcatch \{`,
		spec.PassesError:   `\bthrow |\btry \w`,
		spec.DiscardsError: `\btry \? `,
		spec.Suppresses:    `// *swiftlint:disable.*`,
	},
	Code: spec.Code{Fail: `if true { fatalError("tripwire") };`},
}
