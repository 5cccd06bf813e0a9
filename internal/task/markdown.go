package task

import (
	"fmt"
	"regexp"
	"strings"
)

// markup matches what could start Markdown, HTML or an automatic link.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!#@]|://|www\\.")

// Literal folds s into one line of Markdown that shows it as plain text.
func Literal(s string) string {
	return markup.ReplaceAllStringFunc(strings.Join(strings.Fields(s), " "), func(m string) string {
		if m == "www." {
			return `www\.`
		}
		return `\` + m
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
