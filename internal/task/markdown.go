package task

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// markup matches what could start Markdown, HTML, mathematics, an automatic
	// link or a typographic replacement.
	markup      = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!#$]|://|--+|\\.\\.+|www\\.|^[-+]|^\\d+\\.")
	punctuation = regexp.MustCompile(`[^\w/]|_`)
)

// Literal folds s into one line of Markdown that shows it as plain text.
func Literal(s string) string {
	return markup.ReplaceAllStringFunc(strings.Join(strings.Fields(s), " "), func(m string) string {
		return punctuation.ReplaceAllString(m, `\$0`)
	})
}

// Markdown tells the task's story so far.
func (s *Status) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**", s.State)
	if s.Doing != "" {
		fmt.Fprintf(&b, " · %s", Literal(s.Doing))
	}
	fmt.Fprintf(&b, " · %s\n\n", Literal(s.Spent.String()))
	for _, e := range s.Timeline {
		fmt.Fprintf(&b, "- **%s** %s\n", Literal(e.Heading()), Literal(e.Text))
		for _, detail := range e.Details {
			fmt.Fprintf(&b, "  - %s\n", Literal(detail))
		}
	}
	return b.String()
}
