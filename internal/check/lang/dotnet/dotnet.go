// Package dotnet holds what Belay knows of C#.
package dotnet

import (
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/mutate"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "C#",
	Extensions: []string{".cs"},
	Mutation:   mutate.Syntax{Semicolons: true},
	Patterns: spec.Patterns{
		spec.TestFile:  `.*[a-z]Tests?\.cs`,
		spec.BuildTool: `dotnet`,

		spec.Unimplemented: `^throw new NotImplementedException `,
		spec.Surroundings:  `GetEnvironmentVariable`,
		spec.CatchAll:      `\bcatch (\( (System \. )?Exception (\w+ )?\) )?\{`,
		spec.PassesError:   `\bthrow `,
		spec.Suppresses:    `#pragma +warning +disable.*|#nullable +disable|\[SuppressMessage`,
	},
	Code: spec.Code{Fail: `int.Parse("tripwire");`},
}
