package gitlab

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/belay/belay/internal/forge"
)

// page is the address of an issue or a merge request, which a note does not give.
func (c *client) page(repo forge.Repo, kind string, number int) string {
	return c.api.BaseURL().JoinPath("../..", string(repo), "-", kind, strconv.Itoa(number)).String()
}

// comments leaves out internal notes, which an answer or a commit would publish.
func comments(threads []*gl.Discussion, page string) []forge.Comment {
	var all []forge.Comment
	for _, thread := range threads {
		notes := slices.DeleteFunc(slices.Clone(thread.Notes), func(n *gl.Note) bool {
			return n == nil || n.System || n.Internal || n.Confidential //nolint:staticcheck // Older servers have only the older field.
		})
		resolved := slices.ContainsFunc(notes, func(n *gl.Note) bool { return n.Resolved }) &&
			!slices.ContainsFunc(notes, func(n *gl.Note) bool { return n.Resolvable && !n.Resolved })
		for _, n := range notes {
			id := strconv.FormatInt(n.ID, 10)
			comment := forge.Comment{
				ID: id, URL: page + "#note_" + id, Body: n.Body, Author: user(n.Author.ID, n.Author.Username),
				Created: when(n.CreatedAt), Resolved: resolved,
			}
			// An answer beside a plain comment would make a thread of it, and an open thread can block the merge.
			if !thread.IndividualNote {
				comment.Thread = thread.ID
			}
			if at := cmp.Or(n.Position, notes[0].Position); at != nil {
				comment.Path, comment.Line = cmp.Or(at.NewPath, at.OldPath), int(at.NewLine)
			}
			all = append(all, comment)
		}
	}
	slices.SortFunc(all, func(a, b forge.Comment) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return all[:min(len(all), forge.MaxItems)]
}

// reviewGap is the most time between two notes of one review. The API does not name a note's
// review, but GitLab creates its notes one after the other when it is submitted.
const reviewGap = 5 * time.Second

// markReviews names each review after its first comment.
func markReviews(all []forge.Comment) {
	latest := map[forge.User]*forge.Comment{}
	for i := range all {
		c := &all[i]
		if before := latest[c.Author]; before != nil && c.Created.Sub(before.Created) <= reviewGap {
			before.Review = cmp.Or(before.Review, before.ID)
			c.Review = before.Review
		}
		latest[c.Author] = c
	}
}

// markApprovals finds the summaries that were submitted with an approval.
func markApprovals(all []forge.Comment, threads []*gl.Discussion) {
	for _, thread := range threads {
		for _, n := range thread.Notes {
			if n == nil || !n.System || n.Body != "approved this merge request" {
				continue
			}
			for i, c := range all {
				if c.Author.ID == n.Author.ID && c.Thread == "" && when(n.CreatedAt).Sub(c.Created).Abs() <= reviewGap {
					all[i].Approves = true
				}
			}
		}
	}
}

// withoutQuickActions keeps GitLab from running a line such as "/merge" with the token's rights.
// It spares no code block, since GitLab's versions differ on where one ends.
func withoutQuickActions(text string) string {
	var out strings.Builder
	// GitLab drops carriage returns before it looks, and may trim the start of a text.
	begun := false
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "")) {
		trimmed := strings.TrimSpace(line)
		switch {
		case !begun && isQuickAction(trimmed):
			line = strings.Replace(line, "/", `\/`, 1)
		case isQuickAction(line):
			line = " " + line
		}
		out.WriteString(line)
		begun = begun || trimmed != ""
	}
	return out.String()
}

// isQuickAction takes any word for a command, but not a path such as /usr/bin.
func isQuickAction(line string) bool {
	return strings.HasPrefix(line, "/") && !strings.Contains(strings.Fields(line)[0][1:], "/")
}
