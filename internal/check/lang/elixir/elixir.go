// Package elixir holds what Belay knows of Elixir.
package elixir

import (
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/check/source"
)

// Language is the entry for lang.All.
var Language = spec.Language{
	Name:       "Elixir",
	Extensions: []string{".ex", ".exs"},
	Mutation:   mutate.Syntax{Indented: true, BareConditions: true, TailValues: true, Nothing: "nil"},
	Patterns: spec.Patterns{
		spec.DependencyFile: `mix\.exs`,
		spec.BuildTool:      `mix`,

		spec.CatchAll:    `\brescue [a-z_]\w* - >`,
		spec.PassesError: `\braise `,
		spec.Suppresses:  `# *credo:disable[\w-]*|@dialyzer +\{:no`,
	},
	Code: spec.Code{Lexicon: source.Hash},
}
