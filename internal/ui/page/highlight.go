package page

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
)

// span is some bytes of a line, with their class in the stylesheet.
type span struct {
	start, end int
	class      string
}

// keywords serve all languages, so they leave out words that are common as names.
var keywords = sync.OnceValue(func() map[string]string {
	classes := map[string]string{}
	for word := range strings.FieldsSeq(`abstract and as assert async await begin break case catch chan class const continue def default
		defer defmodule defp del do elif else elsif end enum esac except export extends extern fi final finally fn for foreach from fun func
		function go goto guard if impl implements import in instanceof interface is lambda let loop mod mut namespace new not or override
		package pass private protected pub public raise range readonly rescue return select self static struct super switch then this throw
		throws trait try type typedef typeof unless unsafe use using var virtual void when where while with yield`) {
		classes[word] = "k"
	}
	for word := range strings.FieldsSeq("true false True False nil null None undefined nullptr") {
		classes[word] = "n"
	}
	return classes
})

func lexiconOf(file string) (source.Lexicon, bool) {
	switch ext := path.Ext(file); {
	case slices.Contains([]string{".sh", ".bash", ".yaml", ".yml", ".toml"}, ext):
		return source.Hash, true
	case ext == ".json":
		return source.CLike, true
	default:
		return lang.Of(file).Lexicon, lang.IsCode(file)
	}
}

// highlight returns each line's colours, as far as it gets by the deadline. It uses the checks'
// lexers, which cost a command nothing at its start.
func highlight(file string, lines []line, deadline time.Time) [][]span {
	colours := make([][]span, len(lines))
	lexicon, known := lexiconOf(file)
	if !known {
		return colours
	}
	// Each side of a hunk is read as one text, for the comments and strings of several lines.
	for start, end := 0, 0; start < len(lines); start = end + 1 {
		for end = start; end < len(lines) && lines[end].kind != hunk; {
			end++
		}
		for _, side := range []lineKind{deleted, added} {
			highlightSide(lexicon, lines[start:end], side, colours[start:end], deadline)
		}
	}
	return colours
}

func highlightSide(lexicon source.Lexicon, lines []line, side lineKind, colours [][]span, deadline time.Time) {
	var b strings.Builder
	var rows, starts []int
	for i, l := range lines {
		if (l.kind == side || l.kind == unchanged) && len(l.text) <= longLine {
			rows, starts, colours[i] = append(rows, i), append(starts, b.Len()), nil
			b.WriteString(l.text + "\n")
		}
	}
	text, row := b.String(), 0
	starts = append(starts, len(text))
	for at, token := range lexicon.Scan(text) {
		if time.Now().After(deadline) {
			return
		}
		class := classOf(token, text[at.End:])
		for class != "" && at.Start < at.End {
			for starts[row+1] <= at.Start {
				row++
			}
			end := min(at.End, starts[row+1])
			colours[rows[row]] = append(colours[rows[row]], span{at.Start - starts[row], end - starts[row], class})
			at.Start = end
		}
	}
}

func classOf(token source.Token, following string) string {
	switch {
	case token.Text == "":
		return "c"
	case token.IsString():
		return "s"
	case token.IsValue():
		return "n"
	case keywords()[token.Text] == "" && token.IsWord() && strings.HasPrefix(following, "("):
		return "f"
	default:
		return keywords()[token.Text]
	}
}
