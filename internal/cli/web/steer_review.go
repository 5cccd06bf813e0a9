package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/textfile"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// lineComment is a person's comment on one line of a diff, as review.js sends it.
type lineComment struct {
	File string `json:"file"`
	// Line is counted in the old file if it was Removed, and otherwise in the new one.
	Line    int    `json:"line"`
	Removed bool   `json:"removed"`
	Code    string `json:"code"`
	Text    string `json:"text"`
}

func (f *postedForm) comments() []lineComment {
	comments, err := parseComments(f.word("comments"))
	if err != nil {
		f.refuse("the comments cannot be read (%w); reload the page, which keeps them", err)
	}
	return comments
}

// parseComments returns them in the order of files and lines.
func parseComments(sent string) (comments []lineComment, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(sent, "[]")), &comments); err != nil {
		return nil, err
	}
	for i, c := range comments {
		text, err := textfile.Decode([]byte(c.Text))
		if err != nil {
			return nil, fmt.Errorf("comment %d: %w", i+1, err)
		}
		comments[i].Text = strings.TrimSpace(text)
		if c.File == "" || c.Line < 1 || comments[i].Text == "" {
			return nil, fmt.Errorf("comment %d lacks its file, its line or its text", i+1)
		}
	}
	slices.SortStableFunc(comments, func(a, b lineComment) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return comments, nil
}

// amendmentText makes one request of a note and the comments on a commit. What comes from the
// repository stays on a line of its own, so that it cannot pass for the person's words.
func amendmentText(commit task.Commit, note string, comments []lineComment) string {
	if len(comments) == 0 {
		return note
	}
	const maxCode = 500
	var parts []string
	if note != "" {
		parts = append(parts, note)
	}
	parts = append(parts, fmt.Sprintf("Address %s on commit %s. Each quotes the line that it is about.", task.Count(len(comments), "review comment"), commit.Short()))
	for _, c := range comments {
		place := fmt.Sprintf("%s:%d", singleLine(c.File), c.Line)
		if c.Removed {
			place += " (a removed line, numbered as before the change)"
		}
		parts = append(parts, fmt.Sprintf("%s\n> %s\n\n%s", place, task.Clip(singleLine(c.Code), maxCode), c.Text))
	}
	return strings.Join(parts, "\n\n")
}

func singleLine(text string) string { return strings.ReplaceAll(display.Safe(text), "\n", `\n`) }
