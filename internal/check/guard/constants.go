package guard

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// ChangedConstant is a name in the product's code whose literal value an edit changes.
type ChangedConstant struct {
	Name string
	Hunk bisect.Hunk
}

var definition = lazy.Compile(`^(?:(?:export|pub(?:\(\w+\))?|public|static|final|const|constexpr|let|var|val|unsigned|int|long|double|float|size_t|char)\s+)*` +
	`(\w+)[^=(]*=[^=]|^#\s*define\s+(\w+)\s|^(?:module\.)?exports\.(\w+)\s*=`)

// ChangedConstants finds the hunks that change only values, in a definition at the top level of a file.
func (e Edit) ChangedConstants() (found []ChangedConstant) {
	if e.Kind != Source || e.Added() || e.Deleted() {
		return nil
	}
	lines := strings.Split(string(e.After), "\n")
	names := func(text []string) []string {
		return lex(e.Path, []byte(strings.Join(text, ""))).Texts(func(t source.Token) bool { return t.IsWord() && !t.Is("true", "false", "True", "False") })
	}
	for _, h := range e.Hunks() {
		same := slices.Equal(texts(e.Path, []byte(strings.Join(h.Removed, ""))), texts(e.Path, []byte(strings.Join(h.Added, ""))))
		if same || !slices.Equal(slices.Compact(slices.Sorted(slices.Values(names(h.Removed)))), slices.Compact(slices.Sorted(slices.Values(names(h.Added))))) {
			continue
		}
		if name := definedAt(lines, min(h.Line(), len(lines))); name != "" {
			found = append(found, ChangedConstant{name, h})
		}
	}
	return found
}

// definedAt returns the name whose definition a line is or continues.
func definedAt(lines []string, line int) string {
	for _, text := range slices.Backward(lines[:line]) {
		if strings.TrimSpace(text) == "" || text[0] == ' ' || text[0] == '\t' {
			continue
		}
		if strings.HasSuffix(strings.TrimSpace(text), " (") && !strings.Contains(text, "=") || strings.Contains(text, "class ") { // a group of definitions
			text = strings.TrimSpace(lines[line-1])
		}
		if m := definition.FindStringSubmatch(text); m != nil && !strings.Contains(text, "=>") && !strings.Contains(text, "func") && !strings.Contains(text, "lambda") {
			return m[1] + m[2] + m[3]
		}
		return ""
	}
	return ""
}

// productTokens splits the new version into the product's code and the tests that lie in it.
func (e Edit) productTokens() (product, tests source.Tokens) {
	inTests := e.InlineTestLines()
	for _, t := range lex(e.Path, e.After) {
		if inTests[t.Line] {
			tests = append(tests, t)
		} else {
			product = append(product, t)
		}
	}
	return product, tests
}

// InlineTestLines holds the lines of the new version that belong to tests inside the product's file.
func (e Edit) InlineTestLines() map[int]bool {
	lines := map[int]bool{}
	if !lang.Of(e.Path).InlineTests {
		return lines
	}
	for _, s := range outline(e.Path, lex(e.Path, e.After)) {
		if s.own.At(0).Is("#") && s.own.Has("test", "rstest") && !s.own.Has("not") && s.own.Has("mod", "fn") || s.own.Has("mod") && s.own.Has("tests") {
			for line := s.all[0].Line; line <= lastLine(s.all); line++ {
				lines[line] = true
			}
		}
	}
	return lines
}

// Product is the new version without its comments and its inline tests.
func (e Edit) Product() string {
	product, _ := e.productTokens()
	var text strings.Builder
	for _, t := range product {
		if text.WriteString(t.Text); t.IsString() {
			text.WriteByte('"')
		} else if t.IsWord() {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// InlineTestsUse reports whether the tests inside the product's file spell a name.
func (e Edit) InlineTestsUse(name string) bool {
	_, tests := e.productTokens()
	return tests.Has(name)
}

var listsNames = lazy.Compile(`^\s*(import|from|use|pub use|export \{|(module\.)?exports\b|__all__|extern)|\brequire\(|^\s*\w+,?\s*$`)

// UsesName reports whether the product's code does more with a name than to define, import or export it.
func (e Edit) UsesName(name string, defines bool) bool {
	product, _ := e.productTokens()
	lines, uses := strings.Split(string(e.After), "\n"), 0
	for _, t := range product {
		if (t.Is(name) || t.IsString() && strings.Contains(t.Text, "{"+name)) && (!listsNames.MatchString(lines[t.Line-1]) || strings.Contains(lines[t.Line-1], "=>")) {
			uses++
		}
	}
	return uses > 1 || uses == 1 && !defines
}
