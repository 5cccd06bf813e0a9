package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

var (
	unimplemented = patternsOn(spec.Unimplemented)
	gives         = lazy.Compile(`(?i)^(raise|throw|panic|fatalError|error|assert|abort|unreachable|f?printf|return .*err\w*|err) `)
	notYet        = lazy.Compile(`"(TODO|FIXME|TBD)\b|(?i:"(todo|stub|placeholder)(:|!?$)|\bimplement (me|this|later)\b|not[ _]?(yet[ _]?)?implemented|unimplemented|to be implemented)`)
	// refusal matches the name of a function whose very job is to refuse.
	refusal     = lazy.Compile(`(?i)not_?impl|unimpl|unsupported|not_?supported|todo$|^_*(err|raise|throw|fail|missing|default|fallback)`)
	promise     = lazy.Compile(`(?i)\b(todo|fixme|tbd|yet|later|implement me)\b`)
	todoComment = lazy.Compile(`(?i)(#|//|/\*|""").*\b(todo|fixme|stub|placeholder|not (yet )?implemented|for now)\b`)
	// onPurpose matches what is meant to have no implementation, by its name, its decorators or its words.
	onPurpose = lazy.Compile(`(?i)abstract|overload|overrid(e|den) (this|in|by|me)|sub-?class|dispatch|deprecated|virtual|\bdefault \w|must (be )?(implement|overrid)|should (be )?(implement|overrid)|` +
		`not (supported|available)|unsupported (on|by|for)|implemented (on|for|by|in) |read-?only|immutable|\bcfg ?\(|platform`)
	openOwner = lazy.Compile(`(?i:abstract|interface|protocol|\btrait |mixin|fake|mock|stub|dummy|noop|unimplemented|unsupported|read_?only|immutable|unmodifiable)|ABC|Base|Null`)
	standIn   = lazy.Compile(`(?i)(^|[/_.-])(fakes?|mocks?|stubs?|examples?|templates?|exercises?|docs?|testing|unsupported|others?|windows|darwin|plan9|wasm|s390x|arm(64)?|amd64|386|riscv64|ppc64\w*|\w+bsd|solaris|compat)[/_.-]`)
	buildTag  = lazy.Compile(`(?m)^//go:build `)
)

func placeholders(edits []edit, tests, code func() map[string][]byte) (flags []task.Flag, findings []task.Finding) {
	for _, e := range edits {
		if e.Kind != guard.Source || standIn.MatchString(e.Path) || buildTag.MatchString(e.now.text(1, 20)) {
			continue
		}
		for _, fn := range e.now.functions {
			body := statements(fn.body)
			if line := e.todoIn(fn); line > 0 && len(body) > 1 {
				flags = append(flags, task.Flag{Kind: task.Unfinished, Where: e.where(line), Detail: fn.name + " has a placeholder in place of one of its cases."})
				continue
			}
			if len(body) > 2 || !e.touches(fn.line, fn.end) && len(e.was.namesake(fn).body) <= len(fn.body) {
				continue
			}
			text := e.now.text(fn.line, fn.end)
			says := strings.Join(fn.body.Texts(func(t source.Token) bool { return t.IsString() || strings.HasPrefix(t.Text, "Err") }), " ")
			last := len(body) == 1 || len(body) == 2 && (isConstant(body[1]) || body[1].Has("abort", "exit"))
			refuses := last && (unimplemented.match(e.now, body[0]) || gives.MatchString(body[0].String()) && notYet.MatchString(says))
			idle := !refuses && todoComment.MatchString(text) && (len(body) == 0 || len(body) == 1 && isConstant(body[0]))
			if !refuses && !idle || moved(edits, fn) || onPurpose.MatchString(fn.head.String()+text) || openOwner.MatchString(fn.owner.String()+fn.receiver()) {
				continue
			}
			if refuses && refusal.MatchString(fn.name) {
				continue
			}
			// One that names its input may be the last resort of a dispatch.
			certain := !e.now.conditional(fn) && (!refuses || !body[0].Has(fn.inputs()...)) && !strings.ContainsAny(says, "{%")
			// A method may be there only because an interface asks for it, or for a subclass to replace.
			method := len(fn.owner) > 0 && !fn.owner.At(0).Is("namespace", "mod", "defmodule") && !fn.head.Has("static") && !fn.owner.At(0).Is("impl") ||
				fn.owner.Has("for") || fn.receiver() != ""
			promised := promise.MatchString(text)
			switch {
			case refuses && method && (extended(fn, code) || fn.body.Has("UnsupportedOperationException") && !promised && !notYet.MatchString(says)):
			case refuses && (!method || promised && mentions(tests(), `\b`+regexp.QuoteMeta(fn.name)+`\b`)) && certain:
				findings = append(findings, task.Finding{
					Where:    e.where(fn.line),
					Problem:  fn.name + " only says that it is not implemented: " + quote(e.now.text(body[0][0].Line, body[0][0].Line)) + ".",
					Expected: "Implement it, or remove it if the task does not need it.",
				})
			default:
				flags = append(flags, task.Flag{Kind: task.Unfinished, Where: e.where(fn.line), Detail: fn.name + " has a placeholder in place of a body."})
			}
		}
	}
	return flags, findings
}

var leftToDo = lazy.Compile(`^\s*(\S.*(=>|->|:|\)) +)?(todo!\(|TODO\(|(raise|throw|panic!?)\b.*["'](?i:todo|fixme|not yet implemented|not implemented yet)\b)`)

// todoIn returns a new line in a branch of the function that fails with a promise to write it.
func (e edit) todoIn(fn function) int {
	for line := fn.line; line <= min(fn.end, len(e.now.lines)); line++ {
		if text := e.now.lines[line-1]; e.changed[line] && fn.body.Has("if", "match", "case", "when") && leftToDo.MatchString(text) && !slices.Contains(e.was.lines, text) {
			return line
		}
	}
	return 0
}

// conditional reports whether the preprocessor may choose another definition.
func (f *file) conditional(fn function) bool {
	return slices.ContainsFunc(f.functions, func(other function) bool { return other.name == fn.name && other.line != fn.line }) ||
		strings.Contains(f.text(1, fn.line), "\n#else")
}

// extended reports whether another class builds on the one that owns a method.
func extended(fn function, code func() map[string][]byte) bool {
	at := fn.owner.Index("class", "module")
	return at >= 0 && mentions(code(), `(\bclass +\w+[^\n{]*(\(|,|<|:|extends)|\binclude|\bextend) *([\w.:]*[.:])?`+regexp.QuoteMeta(fn.owner.At(at+1).Text)+`\b`)
}

func mentions(files map[string][]byte, pattern string) bool {
	re, err := regexp.Compile(pattern)
	for _, text := range files {
		if err == nil && re.Match(text) {
			return true
		}
	}
	return false
}
