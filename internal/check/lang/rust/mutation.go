package rust

import (
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/sys/lazy"
)

var mutation = mutate.Syntax{
	Semicolons: true, BareConditions: true, TailValues: true, Alter: alter,
	Skip: lazy.Compile(`# \[ ((\w+ :: )*(test|bench|rstest)|cfg \() |\bmacro_rules `),
}

func alter(r mutate.Returned) string {
	arrow := r.Head.Index("->")
	switch result := r.Head.At(arrow + 1); {
	case arrow < 0:
		return ""
	case result.Is("String"):
		return `{ let _: String = ` + r.Expression + `; String::from("mutant") }`
	case result.Is("&") && r.Head[len(r.Head)-1].Is("str"):
		return `{ let _ = ` + r.Expression + `; "mutant" }`
	case result.Is("Vec"):
		return `{ let mut all: Vec<_> = ` + r.Expression + `; all.pop(); all }`
	case result.Is("Option"):
		return `Option::filter(` + r.Expression + `, |_| false)`
	case result.Is("f32", "f64"):
		return "(" + r.Expression + ") + 1.0"
	default:
		return mutate.AlterAs(result.Text, r.Expression)
	}
}
