// Package watch decides what to do about a pull request or a labelled issue, given what a forge
// says of it. It is pure policy, which workflow code calls; package watcher acts.
package watch

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/task"
)

const markStart, markEnd = "<!-- belay:", " -->"

// Mark is the last line of each comment that Belay posts. The key may be any text.
func Mark(key string) string { return markStart + task.Digest(key) + markEnd }

// Marked returns a comment's text with its Mark.
func Marked(body, key string) string { return body + "\n\n" + Mark(key) }

// IsMarked reports whether a comment is some Belay's, as under an earlier token, and so asks
// nothing. One that quotes Belay's has its mark behind ">".
func IsMarked(c forge.Comment) bool {
	line := lastLine(c.Body)
	return strings.HasPrefix(line, markStart) && strings.HasSuffix(line, markEnd)
}

// IsOwn reports whether Belay posted a comment as me. If the forge does not say who me is, the mark alone decides.
func IsOwn(c forge.Comment, me forge.User) bool {
	return (me.Login == "" || strings.EqualFold(c.Author.Login, me.Login)) && IsMarked(c)
}

// Posted reports whether Belay has posted the comment with that key.
func Posted(comments []forge.Comment, me forge.User, key string) bool {
	mark := Mark(key)
	return slices.ContainsFunc(comments, func(c forge.Comment) bool { return IsOwn(c, me) && lastLine(c.Body) == mark })
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
