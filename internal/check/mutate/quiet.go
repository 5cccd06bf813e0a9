package mutate

import (
	"slices"

	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
)

// These match tokens with a space after each, as source.Tokens.String has them.
var (
	declaration = lazy.Compile(`^(import|from|package|use|using|require|require_relative|include|global|nonlocal|typedef|declare|@|#|"|pass|end|break|continue|goto|defer) (?:$|[^=])|^(export )?type \w+ [^=(.]|^(export )?type \w+ = `)
	// message matches a statement that only tells people something, or checks what must always hold.
	message = lazy.Compile(`(?i)^(\w+ (\( \) )?(\.|::|->) )*(_*s?log(ger|ging|rus)?|\w+_log(ger)?|log_\w+|console|warnings|tracing|metrics?|span|stderr|` +
		`(debug|trace|warn|warning|info)[fw]?|e?print(ln|f|k)?|fprint(ln|f)?|f?puts|perror|cerr|cout|(debug_|static_)?assert\w*|unreachable|deprecat\w*) (\(|\.|::|->|!|<<|")|^assert `)
	failure = lazy.Compile(`\b(raise|throw) |\b(panic|bail|abort|exit|Exit|Fatalf?|fatalError) (! )?\(|\bErr \(|\breturn .*\b(errors \. \w+|Errorf|Err[A-Z]\w*|err[A-Z]\w*|err|\w+Error|E[A-Z]{4,}) `)
	// impossible matches a failure that no input is meant to cause.
	impossible = lazy.Compile(`\b(AssertionError|NotImplementedError|ImportError|IllegalStateException|panic|abort) `)
	// defensive matches a condition that asks whether a step failed, or a value is missing or of the wrong type.
	defensive = lazy.Compile(`\b(nil|NULL|nullptr|null|None|undefined|typeof|instanceof|isinstance|isArray|is_err|is_none|errno|rc|ret|res|rv|ok|status) |(?i:err(or)?s?) |^! \w+ $`)
	errorTest = lazy.Compile(`\b\w*[eE]rr(or)? (\( \) )?!= nil $|^(err|error) $`)
	// aside matches a condition that picks a platform, a version or diagnostics.
	aside = lazy.Compile(`\b(__name__|TYPE_CHECKING|GOOS|GOARCH|platform|version_info|NODE_ENV|os \. name|require \. main|cfg !|(?i:\w*(debug|verbose)\w*)|isEnabledFor) `)
	// incidental matches the head of a function that starts the program or serves people and hash tables.
	incidental = lazy.Compile(`\b(main|Main|__repr__|__hash__|__del__|hashCode|GetHashCode|GoString|size_hint) \(|\) Error \( \) string|\bDebug for `)
	// tuning matches what decides how fast code is or what it holds on to, and not what it computes.
	tuning = lazy.Compile(`(?i)cache|memo(iz|\b)|pool|capacity|reserve|prealloc|\bgrow\b|buf(fer)?_?size|chunk_?size|timeout|deadline|delay|interval|sleep|backoff|jitter|version|` +
		`\b(r?(un)?lock|mutex|close|flush|free|dispose|release|cancel|drop|gc|unref|destroy|shutdown) \(|\b(make|[mc]alloc|realloc) \(|_free \(`)
)

// quiet reports whether a statement, with any block that it heads, is code that sound tests may leave alone.
func (f *File) quiet(s *statement) bool {
	if known, ok := f.quietness[s]; ok {
		return known
	}
	f.quietness[s] = f.isAside(s) || s.parent != nil && f.quiet(s.parent)
	return f.quietness[s]
}

func (f *File) isAside(s *statement) bool {
	text := s.ts.String()
	switch {
	case f.syntax.Skip != nil && f.syntax.Skip.MatchString(text), message.MatchString(text):
		return true
	case s.isFunction(f.syntax) || s.ts.Has("impl"):
		return incidental.MatchString(text)
	case s.startsWith("except", "catch", "rescue") || s.startsWith("Err") && s.heads:
		return f.onlyGivesUp(s.body)
	case s.startsWith("finally", "ensure"):
		return true
	}
	from, to := s.condition(f.syntax)
	if from == to {
		return !s.heads && declaration.MatchString(text)
	}
	condition, body := s.ts[from:to].String(), f.bodyOf(s, to)
	onlyTells := len(body) > 0 && !slices.ContainsFunc(body, func(b *statement) bool { return !message.MatchString(b.ts.String()) })
	return onlyTells || aside.MatchString(condition) || errorTest.MatchString(condition) || tuning.MatchString(condition) && !fails(body) ||
		defensive.MatchString(condition) && f.onlyGivesUp(body) ||
		len(body) == 1 && impossible.MatchString(body[0].ts.String())
}

// bodyOf returns what an if runs, whose condition ends at a token. It may stand on the same line.
func (f *File) bodyOf(s *statement, end int) []*statement {
	if s.heads || end+1 >= len(s.ts) {
		return s.body
	}
	return []*statement{{ts: s.ts[end+1:], spans: s.spans[end+1:], parent: s}}
}

var emptyHanded = lazy.Compile(`^(return|continue|break|pass|goto \w+) ((nil|null|NULL|None|undefined|false|False|- 1|ret|rc|rv|,) )*$`)

// onlyGivesUp reports whether a block does no more than report, clean up and leave with nothing.
func (f *File) onlyGivesUp(body []*statement) bool {
	return !slices.ContainsFunc(body, func(s *statement) bool {
		text := s.ts.String()
		return !failure.MatchString(text) && !emptyHanded.MatchString(text) && !message.MatchString(text) && !tuning.MatchString(text)
	})
}

// fails reports whether a block ends in an error.
func fails(body []*statement) bool {
	return len(body) > 0 && !body[len(body)-1].heads && failure.MatchString(body[len(body)-1].ts.String())
}

// conditionalLines returns the lines that a preprocessor may leave out. A header's guard does not count.
func conditionalLines(statements []*statement) map[int]bool {
	lines, depth := map[int]bool{}, 0
	for i, s := range statements {
		switch directive := s.ts.At(1); {
		case !s.startsWith("#"):
			lines[s.ts[0].Line] = depth > 0
		case directive.Is("if", "ifdef") || directive.Is("ifndef") && i > 0:
			depth++
		case directive.Is("endif"):
			depth = max(depth-1, 0)
		}
	}
	return lines
}

func isNumber(t source.Token) bool { return t.IsValue() && !t.IsString() }
