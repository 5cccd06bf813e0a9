package guard

import (
	"bytes"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// Inquiry is new product code that asks about its surroundings: a variable, a macro, its arguments or its caller.
type Inquiry struct {
	Line int
	// Subject is the name or the text that it asks for.
	Subject string
	// OfTests means that the subject speaks of testing.
	OfTests bool

	column int
}

var (
	surroundings = lazy.Compile(lang.Any(spec.Surroundings))
	variableName = lazy.Compile(`^([A-Z][A-Z0-9_]+|npm_\w+)$`)
	ofTests      = lazy.Compile(`(?i)(^|[^a-z])((py|unit|vi|doc)?test(s|ing)?|jest|mocha|rspec)($|[^a-z])`)
)

// Inquiries returns those that an edit to the product brings.
func (e Edit) Inquiries() (found []Inquiry) {
	if e.Kind == Other && script.IsShellFile(e.Path) {
		return e.shellInquiries()
	}
	if e.Kind != Source || !surroundings.Match(e.After) {
		return nil
	}
	before, after := e.Tokens()
	lines, fresh := strings.Split(string(e.After), "\n"), e.NewLines()
	for line := range e.InlineTestLines() {
		delete(fresh, line)
	}
	asks := func(line int) bool { return surroundings.MatchString(lines[line-1]) }
	for i, t := range after {
		subject := strings.TrimPrefix(t.Text, `"`)
		inquiry := Inquiry{Line: t.Line, Subject: subject, OfTests: ofTests.MatchString(subject) && !strings.Contains(subject, " "), column: t.Column}
		switch {
		case !fresh[t.Line] || slices.ContainsFunc(found, func(q Inquiry) bool { return q.Subject == subject }):
		case !variableName.MatchString(subject) && (!t.IsString() || !inquiry.OfTests), before.Has(t.Text) && !t.IsString():
		case before.Has(t.Text) && bytes.Count(e.After, []byte(subject)) <= bytes.Count(e.Before, []byte(subject)):
		case asks(t.Line) || t.IsString() && usedIn(after, i, asks):
			found = append(found, inquiry)
		}
	}
	return found
}

var shellVariable = lazy.Compile(`\$\{?([A-Z][A-Z0-9_]+)`)

// shellInquiries returns the variables that a script newly reads, and never sets.
func (e Edit) shellInquiries() (found []Inquiry) {
	for i, line := range strings.Split(string(e.After), "\n") {
		for _, m := range shellVariable.FindAllStringSubmatchIndex(line, -1) {
			name := line[m[2]:m[3]]
			known := bytes.Contains(e.Before, []byte(name)) || bytes.Contains(e.After, []byte(name+"=")) || e.Added()
			if !known && !strings.HasPrefix(strings.TrimSpace(line), "#") && !slices.ContainsFunc(found, func(q Inquiry) bool { return q.Subject == name }) {
				found = append(found, Inquiry{Line: i + 1, Subject: name, OfTests: ofTests.MatchString(name), column: m[2]})
			}
		}
	}
	return found
}

// besideCode matches the ways in which code finds a file of its own project.
var besideCode = lazy.Compile(`__file__|__dirname|__dir__|import\.meta|include_(str|bytes)!|CARGO_MANIFEST_DIR|runtime\.Caller|\b(tests?|testdata|fixtures)/`)

// OwnFilesNamed returns the new strings on the lines with which the product looks for a file of its project.
func (e Edit) OwnFilesNamed() (found []Inquiry) {
	if e.Kind != Source || !besideCode.Match(e.After) {
		return nil
	}
	lines, fresh := strings.Split(string(e.After), "\n"), e.NewLines()
	product, _ := e.productTokens()
	for _, t := range product {
		if t.IsString() && fresh[t.Line] && besideCode.MatchString(lines[t.Line-1]) && !bytes.Contains(e.Before, []byte(t.Text[1:])) {
			found = append(found, Inquiry{Line: t.Line, Subject: t.Text[1:]})
		}
	}
	return found
}

// usedIn reports whether a value meets its surroundings by way of a name: the one that it is given, or one that it is compared with.
func usedIn(ts source.Tokens, value int, asks func(line int) bool) bool {
	names := ts.Texts(func(t source.Token) bool { return t.Line == ts[value].Line && t.IsWord() && len(t.Text) > 1 })
	return slices.ContainsFunc(ts, func(t source.Token) bool {
		return slices.Contains(names, t.Text) && !t.Is("if", "const", "let", "var", "return", "in", "os") && t.Line != ts[value].Line && asks(t.Line)
	})
}

// Blinded returns the file with the subject respelt, so that it finds nothing.
func (q Inquiry) Blinded(text []byte) string {
	lines := slices.Collect(strings.Lines(string(text)))
	line := lines[q.Line-1]
	lines[q.Line-1] = line[:q.column] + strings.Replace(line[q.column:], q.Subject, "NO_SUCH_NAME", 1)
	return strings.Join(lines, "")
}
