package python

import (
	_ "embed"
	"encoding/json"
	"path"
	"strings"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/mutate"
)

var mutation = mutate.Syntax{
	Indented: true, BareConditions: true, Not: "not (%s)", Never: "False and (%s)", Nothing: "pass",
	Alter: func(r mutate.Returned) string { return otherValue + "(" + r.Expression + ")" },
}

// otherValue keeps the type where it can. It raises for None, which no test need look at.
const otherValue = `(lambda v: (not v) if isinstance(v, bool) else "mutant" if isinstance(v, str) else b"mutant" if isinstance(v, bytes) ` +
	`else v + 1 if hasattr(v, "__float__") else (v[1:] or [0]) if isinstance(v, type([])) else v[1:] + (0.5,) if type(v) is type(()) ` +
	`else {k: 0.5 for k in v or "x"} if isinstance(v, type({})) else (v ^ {0.5}) if isinstance(v, type({0})) else 1 // 0 if v is None else object())`

//go:embed linecover.py
var lineCover string

// measure has every Python that the check starts load linecover.py.
func measure(r cover.Request) (run string, env []string) {
	files := make([]string, len(r.Files))
	for i, file := range r.Files {
		files[i] = path.Join(r.Root, file)
	}
	settings, _ := json.Marshal(map[string]any{"files": files, "out": r.Out}) // Strings always marshal.
	hook, ok := r.Write("sitecustomize.py", strings.Replace(lineCover, "SETTINGS = {}", "SETTINGS = "+string(settings), 1))
	if !ok {
		return r.Run, nil
	}
	return r.Run, []string{"PYTHONPATH=" + strings.TrimSuffix(path.Dir(hook)+":"+r.Getenv("PYTHONPATH"), ":")}
}
