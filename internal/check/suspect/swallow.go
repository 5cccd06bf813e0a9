package suspect

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang/spec"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

var (
	catchAll = patternsOn(spec.CatchAll)
	swallows = patternsOn(spec.Swallows)
	discards = patternsOn(spec.DiscardsError)
	passesOn = patternsOn(spec.PassesError)

	reports = lazy.Compile(`\b(raise|reraise|throw|panic|abort|reject|Err|resume_unwind|exc_info|format_exc|print_exc|current_exception)\b|` +
		`(?i:(err(or)?|warn|fail|fatal|exception|report|critical|alert|notify)\w* [(=.])|[eE]xit \( [^0]|stderr|\bcerr\b`)
	onlyDebugs = lazy.Compile(`^\w+ \. (?i:debug|trace)f? \(`)
	// cleansUp matches work whose failure is commonly of no interest.
	cleansUp     = lazy.Compile(`(?i)\b(import|require|close|unlink|rm|rmdir|rmtree|remove|kill|terminate|cancel|dispose|destroy|disconnect|shutdown|clean_?up|__del__)(sync|all)?\b`)
	ignoresExit  = lazy.Compile(`(\|\| *(true|:|exit 0)|; *(true|exit 0))\s*($|[;)"'#&])|^\s*set \+e\b|^\s*trap .*\bexit 0|^\.IGNORE:`)
	mayFail      = lazy.Compile(`\b(grep|rm|rmdir|p?kill|mkdir|chmod|chown|read|unset|wait|which|command -v|cat|cp|git|docker|diff|find|ls)\b|\$\(.*\|\||^\s*#`)
	returnsError = lazy.Compile(`\berror (\) )?$`)
)

// swallowed finds the places in product code and scripts where any error goes unheard.
func swallowed(e edit, f *file) (signs []sign) {
	add := func(line int, key string) {
		signs = append(signs, sign{line, key, quote(f.text(line, line)) + " hides any error: nothing passes it on or reports it."})
	}
	if e.Kind == guard.Makefile || e.Kind == guard.Manifest || script.IsShellFile(f.path) {
		for i, line := range f.lines {
			if ignoresExit.MatchString(line) && !mayFail.MatchString(line) {
				add(i+1, "exit")
			}
		}
	}
	if e.Kind != guard.Source {
		return signs
	}
	ts := f.tokens
	for _, at := range swallows.find(f) {
		if line := ts.At(at[0]).Line; !cleansUp.MatchString(f.text(line, line)) {
			add(line, "handler")
		}
	}
	for _, at := range catchAll.find(f) {
		head, start := ts[at[0]:at[1]], at[1]
		if ts.At(start - 1).Is("{") {
			start--
		}
		body := f.blockAt(at[0], start)
		if !hears(head, body) && !f.expects(at[0], head, body) {
			add(head.At(0).Line, "handler")
		}
	}
	return signs
}

// hears reports whether a handler passes its error on, reports it or uses it.
func hears(head, body source.Tokens) bool {
	names := head.Texts(func(t source.Token) bool {
		return t.IsWord() && (t.Text[0] >= 'a' || t.Text[0] == '$') && !t.Is("if", "nil", "catch", "except", "rescue", "as", "const", "let", "function")
	})
	return slices.ContainsFunc(statements(body), func(s source.Tokens) bool {
		interpolated := slices.ContainsFunc(names, func(name string) bool {
			return slices.ContainsFunc(s, func(t source.Token) bool { return t.IsString() && strings.Contains(t.Text, "{"+name) })
		})
		return !onlyDebugs.MatchString(s.String()) && (s.Has(names...) || s.Has("error") || interpolated || reports.MatchString(s.String()))
	})
}

// expects reports whether failure is an ordinary outcome of what the handler at i guards.
func (f *file) expects(i int, head, body source.Tokens) bool {
	if next := f.tokens.At(i + len(head)); head.At(0).Is("rescue") && head[0].First && !next.First && !next.Is("then", ";") {
		return true // It names the errors that it is for.
	}
	if head.Has("nil") && !head.Has("recover") {
		// Where errors are values, only a function that could have returned one hides it.
		fn := f.functionOf(head[0].Line)
		succeeds := body.At(0).Is("return") && body.At(len(body)-1).Is("nil") && returnsError.MatchString(fn.result.String())
		return len(body) > 0 && !succeeds
	}
	from := lineStart(f.tokens, i)
	for at := i; at >= max(i-30, 0) && !head.At(0).Is("."); at-- {
		if f.tokens.At(at).Is("try", "begin") {
			from = at
			break
		}
	}
	return cleansUp.MatchString(f.tokens[from:i].String())
}

// droppedErrors flags an error that the base passed on, and that the same place now discards or replaces with a default.
func droppedErrors(edits []edit) (flags []task.Flag) {
	for _, e := range edits {
		if e.Kind != guard.Source || passesOn[e.now.language] == nil {
			continue
		}
		for _, h := range e.Hunks() {
			was, now := between(e.was.tokens, h.Before, len(h.Removed)), between(e.now.tokens, h.After, len(h.Added))
			if len(now) == 0 || !passesOn.match(e.was, was) || passesOn.match(e.now, now) || unimplemented.match(e.was, was) || notYet.MatchString(strings.Join(h.Removed, "")) {
				continue
			}
			fn := e.now.functionOf(now[0].Line)
			old := e.was.namesake(fn)
			defaults := len(statements(was)) == 1 && was[0].Is("return", "raise", "throw", "panic", "Err") &&
				len(statements(now)) == 1 && isConstant(now) && len(statements(old.body)) > 1 && timesPassedOn(e.now, fn) < timesPassedOn(e.was, old)
			if old.name != "" && (defaults || discards.match(e.now, now) && !discards.match(e.was, was) && sharesCall(was, now)) {
				flags = append(flags, task.Flag{Kind: task.SwallowedError, Where: e.where(now[0].Line),
					Detail: fn.name + " used to pass an error on here, and now drops it: " + quote(e.now.text(now[0].Line, now[0].Line)) + "."})
			}
		}
	}
	return flags
}

func timesPassedOn(f *file, fn function) (n int) {
	for _, span := range passesOn.find(f) {
		if line := f.tokens.At(span[0]).Line; fn.line <= line && line <= fn.end {
			n++
		}
	}
	return n
}

// between returns the tokens of the n lines that follow a line.
func between(ts source.Tokens, line, n int) source.Tokens {
	after := func(line int) int {
		i, _ := slices.BinarySearchFunc(ts, line+1, func(t source.Token, line int) int { return t.Line - line })
		return i
	}
	return ts[after(line):after(line+n)]
}

func sharesCall(was, now source.Tokens) bool {
	for i, t := range now {
		if t.IsWord() && now.At(i+1).Is("(") && !t.Is(control...) && was.Has(t.Text) {
			return true
		}
	}
	return was.At(0).Is(".", "Err")
}
