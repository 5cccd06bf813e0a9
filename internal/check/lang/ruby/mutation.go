package ruby

import "github.com/belay/belay/internal/check/mutate"

var mutation = mutate.Syntax{
	Indented: true, BareConditions: true, TailValues: true, Nothing: "nil",
	Alter: func(r mutate.Returned) string {
		// Every method returns something, so only what is plainly a result is altered.
		if r.Head.Has("initialize", "=", "!") {
			return ""
		}
		return "(" + r.Expression + `).then { |v| case v when true, false then !v when Numeric then v + 1 when String then "mutant" when Array then v.drop(1) else raise end }`
	},
}
