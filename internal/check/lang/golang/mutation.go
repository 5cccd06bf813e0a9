package golang

import (
	"go/build"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/sys/lazy"
)

var mutation = mutate.Syntax{BareConditions: true, Alter: alter, SkipFile: builtElsewhere}

// alter keeps the expression, since a variable that is no longer used does not build.
func alter(r mutate.Returned) string {
	head, at := r.Head, 0
	for i, t := range head {
		if t.Is("func") {
			at = i + 1
		}
	}
	if after := head.Skip(at); head.At(at).Is("(") && head.At(after).IsWord() && head.At(after+1).Is("(") {
		at = after // the receiver
	}
	for at < len(head) && !head[at].Is("(") {
		at = head.Skip(at)
	}
	result := head[head.Skip(at):]
	if result.At(0).Is("(") {
		if result = result.Inside(0); result.At(0).IsWord() && (result.At(1).IsWord() || result.At(1).Is("[")) && !result[0].Is("map") {
			result = result[1:] // its name
		}
	}
	switch {
	case result.At(0).Is("string"):
		return "(" + r.Expression + `)[:0] + "x"`
	case result.At(0).Is("[") && result.At(1).Is("]"):
		return "(" + r.Expression + ")[:0]"
	default:
		return mutate.AlterAs(result.At(0).Text, r.Expression)
	}
}

// builtElsewhere reports whether a file's name or constraints keep it out of a plain build on this platform.
func builtElsewhere(file, text string) bool {
	platform := build.Default
	platform.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	matches, err := platform.MatchFile(".", path.Base(file))
	return err == nil && !matches
}

var (
	// loneTest matches a command with one go test. A second would overwrite the profile.
	loneTest  = lazy.Compile(`^(\w+=\S* )*go test [^;&|\n]*$`)
	plainPath = lazy.Compile(`^[\w./-]+$`)
)

// measure counts what any package's tests run of the files' packages.
func measure(r cover.Request) (run string, env []string) {
	var packages []string
	for _, file := range r.Files {
		if below, ok := strings.CutPrefix(file, r.Dir+"/"); (ok || r.Dir == ".") && plainPath.MatchString(below) {
			packages = append(packages, "./"+path.Dir(below))
		}
	}
	if len(packages) == 0 || !loneTest.MatchString(r.Run) || strings.Contains(r.Run, "-coverp") {
		return r.Run, nil
	}
	slices.Sort(packages)
	flags := `-coverprofile="$BELAY_COVER_PROFILE" -coverpkg=` + strings.Join(slices.Compact(packages), ",")
	return strings.Replace(r.Run, "go test ", "go test "+flags+" ", 1), []string{"BELAY_COVER_PROFILE=" + path.Join(r.Out, "go.out")}
}
