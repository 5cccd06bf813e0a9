package javascript

import (
	"path"
	"strings"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/mutate"
)

var mutation = mutate.Syntax{Nothing: "{}", Never: "Boolean(0) && (%s)", Alter: alter}

// otherValue keeps the type where it can. It throws for a missing value, which no test need look at.
const otherValue = `(function other(v) { return v instanceof Promise ? v.then(other) : typeof v === "boolean" ? !v : typeof v === "number" ? v + 1 : ` +
	`typeof v === "string" ? "mutant" : Array.isArray(v) ? (v.length ? v.slice(1) : [0]) : v.valueOf && {} })`

func alter(r mutate.Returned) string {
	if strings.Contains(path.Ext(r.Path), "t") {
		return strings.Replace(otherValue, "other(v)", "other(v: any): any", 1) + "(" + r.Expression + ")"
	}
	return otherValue + "(" + r.Expression + ")"
}

// measure has every Node process of the check write V8's own counts.
func measure(r cover.Request) (run string, env []string) {
	return r.Run, []string{"NODE_V8_COVERAGE=" + r.Out}
}
