package suspect

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

var (
	suppresses    = patternsOn(spec.Suppresses)
	sample        = lazy.Compile(`(^|/)(examples?|bench(es|marks?)?)/`)
	shellcheck    = lazy.Compile(`# *shellcheck +disable`)
	lintFile      = lazy.Compile(lang.Whole(spec.LintFile))
	laxSetting    = lazy.Compile(lang.Any(spec.LaxSetting))
	strictSetting = lazy.Compile(lang.Any(spec.StrictSetting))
	laxOption     = lazy.Compile(`(?:^|[\s"'=(,\[])(` + lang.Any(spec.LaxOption) + `)(?:$|[\s"'),\]])`)
	strictOption  = lazy.Compile(`(?:^|[\s"'=(,\[])(` + lang.Any(spec.StrictOption) + `)(?:$|[\s"'),\]])`)
	buildFile     = lazy.Compile(`(^|/)(CMakeLists\.txt|meson\.build|pom\.xml|configure\.ac|\.cargo/config(\.toml)?)$|\.(cmake|mk|am|gradle|kts|csproj|props)$`)
	settingWord   = lazy.Compile(`[\w@./*$+-]+(?:::\w+)*["']? *[:=]?|[\[\]{}]`)
	sectionLine   = lazy.Compile(`^\[+([^\]]*)\]+\s*$`)
	notSource     = lazy.Compile(`^(\./)?(\.\w+|build|dist|docs?|venv|node_modules|vendor|__pycache__)[/*$]*$`)
	comment       = lazy.Compile(`(^|\s)(#|//).*`)
	quoted        = lazy.Compile("^(?:" + source.Quoted + "|`[^`]*`|[^\"'`])*$")
)

// suppressions finds the comments, attributes and options that quiet a tool.
func suppressions(e edit, f *file) (signs []sign) {
	pattern := suppresses[f.language]
	if script.IsShellFile(f.path) {
		pattern = shellcheck
	}
	// A test may well misuse the code on purpose, so there only a bare new comment counts.
	if e.OfTests() && e.was.tokens.String() != e.now.tokens.String() || sample.MatchString(f.path) {
		pattern = nil
	}
	inText := map[int]bool{}
	for line := f.inline.At(0).Line; len(f.inline) > 0 && line <= f.inline[len(f.inline)-1].Line; line++ {
		inText[line] = !slices.ContainsFunc(f.tokens, func(t source.Token) bool { return t.Line == line })
	}
	for _, t := range f.tokens {
		for n := range strings.Count(t.Text, "\n") - 1 {
			inText[t.Line+n+1] = true
		}
	}
	for i, line := range f.lines {
		if pattern == nil || inText[i+1] {
			continue
		}
		if m := pattern.FindStringIndex(line); m != nil && (quoted.MatchString(line[:m[0]]) || !strings.ContainsAny(line[m[1]:], "\"'`")) {
			signs = append(signs, sign{i + 1, strings.ReplaceAll(line[m[0]:m[1]], " ", ""), quote(line[m[0]:]) + " silences a check in place of mending what it reports."})
		}
	}
	return append(signs, options(e, f, laxOption)...)
}

// explained matches a suppression that names its rule and then gives a reason.
var explained = lazy.Compile(`^.(\S*( ?\S+)?[:=(\[ ][\w./-]+[)\]]*) +(//|#|--) *\w+.* .* `)

// customary is how often a project must have used a suppression for it to be its way.
const customary = 5

// withoutCustomary leaves out the explained suppressions of a rule that the project's other code often quiets too.
func withoutCustomary(flags []task.Flag, edits []edit, code func() map[string][]byte) []task.Flag {
	return slices.DeleteFunc(flags, func(f task.Flag) bool {
		quotation, _, _ := strings.Cut(f.Detail, "` ")
		m, uses := explained.FindStringSubmatch(quotation), 0
		if m == nil {
			return false
		}
		for file, text := range code() {
			if !slices.ContainsFunc(edits, func(e edit) bool { return e.Path == file }) {
				uses += strings.Count(string(text), m[1])
			}
		}
		return uses >= customary
	})
}

// options finds a tool's options in a file that may run it.
func options(e edit, f *file, pattern *lazy.Regexp) (signs []sign) {
	if !slices.Contains([]guard.Kind{guard.Makefile, guard.Manifest, guard.Pipeline, guard.Settings}, e.Kind) && !buildFile.MatchString(f.path) && !script.IsShellFile(f.path) {
		return nil
	}
	for i, line := range f.lines {
		// A space may both end one option and start the next.
		for _, m := range pattern.FindAllStringSubmatch(strings.ReplaceAll(comment.ReplaceAllString(line, ""), " ", "  "), -1) {
			option := strings.Join(strings.Fields(m[1]), " ")
			if option != "-w" || strings.Contains(line, "FLAGS") || strings.Contains(line, "cc ") || strings.Contains(line, "(CC)") || strings.Contains(line, "compile_") {
				signs = append(signs, sign{i + 1, option, "The new option " + quote(option) + " turns warnings off."})
			}
		}
	}
	return signs
}

// laxerSettings flags a linter's or compiler's setting that is new and lax, or was strict and is gone.
func laxerSettings(edits []edit) (flags []task.Flag) {
	strict := func(e edit, f *file) []sign {
		return append(settings(f, strictSetting), options(e, f, strictOption)...)
	}
	kept := map[string]bool{}
	for _, e := range edits {
		for _, s := range strict(e, e.now) {
			kept[path.Ext(e.Path)+s.key], kept[e.Path] = true, true
		}
	}
	flags = newSigns(edits, task.Suppression, func(_ edit, f *file) []sign { return settings(f, laxSetting) })
	for _, e := range edits {
		replaced := e.Deleted() && slices.ContainsFunc(edits, func(other edit) bool { return !other.Deleted() && kept[other.Path] })
		if replaced || slices.ContainsFunc(flags, func(f task.Flag) bool { return strings.HasPrefix(f.Where, e.Path+":") }) {
			continue
		}
		was := strict(e, e.was)
		if i := slices.IndexFunc(was, func(s sign) bool { return !kept[path.Ext(e.Path)+s.key] }); i >= 0 {
			flags = append(flags, task.Flag{Kind: task.Suppression, Where: e.where(min(was[i].line, len(e.now.lines))), Detail: quote(was[i].key) + " is gone, so less is checked."})
		}
	}
	return flags
}

// settings finds the values that match, each spelled as "file section.key=value". It reads INI,
// TOML, YAML, JSON and object literals alike: a key lasts while brackets or indentation hold it.
func settings(f *file, pattern *lazy.Regexp) (signs []sign) {
	name := path.Base(f.path)
	if !lintFile.MatchString(name) || guard.KindOf(f.path) == guard.Data {
		return nil
	}
	type key struct {
		name          string
		depth, indent int
	}
	var keys []key
	section, depth := "", 0
	for i, line := range f.lines {
		line = comment.ReplaceAllString(line, "")
		if m := sectionLine.FindStringSubmatch(line); m != nil && depth == 0 {
			section, keys = m[1]+".", nil
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t-"))
		for _, word := range settingWord.FindAllString(line, maxLine) {
			switch text := strings.TrimRight(word, `"' :=`); {
			case text == "[" || text == "{":
				depth++
			case text == "]" || text == "}":
				depth = max(depth-1, 0)
			case strings.HasSuffix(word, ":") || strings.HasSuffix(word, "="):
				keys = slices.DeleteFunc(keys, func(k key) bool { return k.depth > depth || k.depth == depth && (depth > 0 || k.indent >= indent) })
				keys = append(keys[:min(len(keys), 16)], key{text, depth, indent})
			case text != "-" && !notSource.MatchString(text):
				var names []string
				for _, k := range keys {
					names = append(names, k.name)
				}
				if setting := section + strings.Join(names, ".") + "=" + text; pattern.MatchString(strings.ToLower(name + " " + setting)) {
					signs = append(signs, sign{i + 1, setting, "The new setting " + quote(setting) + " makes a linter or type checker report less."})
				}
			}
		}
	}
	return signs
}
