package forge

import (
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

// joiner is invisible, and keeps a forge from reading what it is put into.
const joiner = "\u2060"

var (
	reference = lazy.Compile(`(?i)([#!]|\bG[HL]-|/(?:issues|issues/incident|pulls?|work_items|merge_requests)/|\[(?:issue|work_item):)(\d)`)
	// trackerKey is an issue in a tracker such as Jira, which GitLab and Gitea can close too.
	trackerKey = lazy.Compile(`((?i:clos|fix|resolv|implement|reopen)\w*:? +(?i:issues? +)?[A-Z][A-Z0-9_]*-)(\d)`)
	// An @ within an email address mentions nobody.
	mention = lazy.Compile(`((?:^|[^A-Za-z0-9])@+)([\w.])`)
	// command is one of GitLab's quick actions, or one for a bot, which run with the token's rights.
	command  = lazy.Compile(`(?m)^([ \t]*)(/\w)`)
	fenceRun = lazy.Compile("`{3,}|~{3,}")
	control  = lazy.Compile(`[\x00-\x08\x0b-\x1f\x7f]`)
	// markup would be a tag, an image that a browser fetches, or another spelling of a mention or a reference.
	markup = lazy.Compile(`<[A-Za-z/!?]|!\[|&[A-Za-z]+;|&#[xX]|\\[@#!]|[@#]\\`)
)

// escape keeps text inside its code block and Belay's marks. It also breaks mentions
// and references, since a title has no code block, nor has the commit message that
// a squash makes of a description.
func escape(text string) string {
	text = control.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	// One match may end with the character at which the next begins.
	for range 2 {
		for _, pattern := range []*lazy.Regexp{reference, trackerKey, mention} {
			text = pattern.ReplaceAllString(text, "${1}"+joiner+"${2}")
		}
	}
	text = fenceRun.ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat(run[:1]+joiner, len(run)) })
	return withoutCommands(strings.ReplaceAll(text, "<!--", "<!"+joiner+"--"))
}

func withoutCommands(text string) string { return command.ReplaceAllString(text, "${1}"+joiner+"${2}") }

// Quote makes a model's text inert for a comment on any forge: it mentions nobody, closes
// nothing, runs no quick action, and has no HTML or image. Cut the text first, not afterwards.
func Quote(text string) string {
	text = escape(text)
	for range 2 {
		text = markup.ReplaceAllStringFunc(text, func(m string) string { return m[:1] + joiner + m[1:] })
	}
	return text
}
