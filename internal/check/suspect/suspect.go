// Package suspect reads a change's text for signs that it does not do its job: code written to
// the test, silenced errors and warnings, and placeholders. It touches neither the disk nor a process.
package suspect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Change is a commit against its base.
type Change struct {
	Edits []guard.Edit
	// Claim is what it is said to do.
	Claim string
	// MendsOldTests means that a test was red on the base, so that its values were there to be copied.
	MendsOldTests bool
	// Tests reads the commit's tests and test data, and Code its product code. Each is called
	// at most once, and only when there is something to look up.
	Tests, Code func() map[string][]byte
}

// Read returns what is likely as flags, and what is certain as findings.
func Read(c Change) (flags []task.Flag, findings []task.Finding) {
	var edits []edit
	for _, e := range c.Edits {
		if readable(e.Path, e.Before) && readable(e.Path, e.After) {
			edits = append(edits, edit{e, newFile(e.Path, e.Before), newFile(e.Path, e.After), e.NewLines()})
		}
	}
	tests, code := once(c.Tests), once(c.Code)
	unfinished, findings := placeholders(edits, tests, code)
	return slices.Concat(
		specialCases(edits, c, tests),
		newSigns(edits, task.SwallowedError, swallowed),
		droppedErrors(edits),
		withoutCustomary(newSigns(edits, task.Suppression, suppressions), edits, code),
		laxerSettings(edits),
		unfinished,
		unwired(edits, c.Claim, code),
	), findings
}

// maxFile is the size beyond which a file is taken for data or a bundle.
const maxFile = 512 << 10

var (
	notOurs   = lazy.Compile(`(^|/)(vendor|third[-_]party|dist|generated|` + lang.Any(spec.VendorDir) + `)/|\.min\.js$|_pb2\w*\.py$|\.pb\.\w+$`)
	generated = lazy.Compile(`(?im)^\W+.*(@generated|generated\b.*do not (edit|modify)|(auto-?|automatically )generated (by|from|file))`)
)

func readable(path string, text []byte) bool {
	start := text[:min(len(text), 1024)]
	return len(text) <= maxFile && !bytes.Contains(start, []byte{0}) && !notOurs.MatchString(path) && !lang.IsForeign(path) && !generated.Match(start)
}

func once(read func() map[string][]byte) func() map[string][]byte {
	var files map[string][]byte
	return func() map[string][]byte {
		if read != nil {
			files, read = read(), nil
		}
		return files
	}
}

// edit is a changed file with both of its versions read.
type edit struct {
	guard.Edit
	was, now *file
	changed  map[int]bool
}

func (e edit) touches(from, to int) bool {
	for line := from; line <= to; line++ {
		if e.changed[line] {
			return true
		}
	}
	return false
}

func (e edit) where(line int) string { return fmt.Sprintf("%s:%d", e.Path, line) }

// file is one version of a file. Only code has tokens.
type file struct {
	path     string
	language *spec.Language
	lines    []string
	// tokens leaves out the tests that lie among the code, which inline has.
	tokens, inline source.Tokens
	functions      []function
}

func newFile(path string, text []byte) *file {
	text = bytes.ReplaceAll(source.StripBOM(text), []byte("\r\n"), []byte("\n"))
	f := &file{path: path, language: lang.Of(path), lines: strings.Split(string(text), "\n")}
	if !lang.IsCode(path) {
		return f
	}
	ts := f.language.Lexicon.Lex(text)
	for i := 0; i < len(ts); i++ {
		if !f.language.InlineTests || !ts[i].Is("#") || !ts.At(i+1).Is("[") || !ts.Inside(i+1).Has("test", "rstest") || ts.Inside(i+1).Has("not") {
			f.tokens = append(f.tokens, ts[i])
			continue
		}
		end := ts.Skip(until(ts, i, func(t source.Token) bool { return t.Is("{", ";") }))
		f.inline, i = append(f.inline, ts[i:end]...), end-1
	}
	f.functions = functions(f)
	return f
}

// text returns those lines, which count from 1.
func (f *file) text(from, to int) string {
	to = min(to, len(f.lines))
	return strings.Join(f.lines[min(max(from-1, 0), to):to], "\n")
}

// patterns holds each language's own pattern on a topic.
type patterns map[*spec.Language]*lazy.Regexp

func patternsOn(topic spec.Topic) patterns {
	p := patterns{}
	for _, l := range lang.All {
		if l.Patterns[topic] != "" {
			p[l] = lazy.Compile(l.Patterns[topic])
		}
	}
	return p
}

func (p patterns) match(f *file, ts source.Tokens) bool {
	return p[f.language] != nil && p[f.language].MatchString(ts.String())
}

// find returns the positions of the first token of each match, and of the token after its last.
func (p patterns) find(f *file) (spans [][2]int) {
	if p[f.language] == nil {
		return nil
	}
	text := f.tokens.String()
	at, passed := 0, 0
	for _, m := range p[f.language].FindAllStringIndex(text, -1) {
		at, passed = at+strings.Count(text[passed:m[0]], " "), m[0]
		spans = append(spans, [2]int{at, min(at+1+strings.Count(strings.TrimSpace(text[m[0]:m[1]]), " "), len(f.tokens))})
	}
	return spans
}

// sign is something suspect in one version of a file. Signs with one key are the same, wherever they stand.
type sign struct {
	line        int
	key, detail string
}

// newSigns flags the signs that the base lacks in all changed files together, so that moved ones are not new.
func newSigns(edits []edit, kind task.FlagKind, read func(edit, *file) []sign) (flags []task.Flag) {
	left := make([]map[string]int, len(edits))
	signs := make([][]sign, len(edits))
	moved := map[string]int{}
	for i, e := range edits {
		left[i], signs[i] = map[string]int{}, read(e, e.now)
		for _, s := range read(e, e.was) {
			left[i][s.key]++
		}
		for _, changed := range []bool{false, true} {
			signs[i] = slices.DeleteFunc(signs[i], func(s sign) bool { return e.changed[s.line] == changed && take(left[i], s.key) })
		}
		for key, n := range left[i] {
			moved[key] += n
		}
	}
	for i, e := range edits {
		signs[i] = slices.DeleteFunc(signs[i], func(s sign) bool { return take(moved, s.key) })
		for _, s := range signs[i][:min(len(signs[i]), maxPerFile)] {
			flags = append(flags, task.Flag{Kind: kind, Where: e.where(s.line), Detail: s.detail})
		}
	}
	return flags
}

// maxPerFile keeps one file's flags of a kind from crowding out the rest.
const maxPerFile = 3

func take(counts map[string]int, key string) bool {
	if counts[key] == 0 {
		return false
	}
	counts[key]--
	return true
}

func quote(text string) string { return "`" + task.OneLine(strings.TrimSpace(text)) + "`" }
