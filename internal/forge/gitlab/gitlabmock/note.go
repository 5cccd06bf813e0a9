package gitlabmock

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/forge"
	"github.com/belay/belay/internal/forge/forgetest"
)

type thread struct {
	id       string
	notes    []*note
	position object
	resolved bool
}

type note struct {
	thread           *thread
	id               int64
	author, body     string
	created          time.Time
	system, internal bool
}

func (t *thread) individual() bool { return t.position == nil && len(t.notes) == 1 }

func (i *item) notes() []*note {
	var notes []*note
	for _, t := range i.threads {
		notes = append(notes, t.notes...)
	}
	slices.SortFunc(notes, func(a, b *note) int { return cmp.Compare(a.id, b.id) })
	return notes
}

// addNote starts a thread if it is given none. It returns false for a note that was all quick actions.
func (s *Server) addNote(i *item, t *thread, n *note) bool {
	if n.body = s.runQuickActions(i, n.author, n.body); n.body == "" {
		return false
	}
	if t == nil {
		t = &thread{}
	}
	if t.id == "" {
		t.id = fmt.Sprintf("%040x", s.nextID())
		i.threads = append(i.threads, t)
	}
	n.thread, n.id, n.created = t, s.nextID(), s.now()
	t.notes, i.updated = append(t.notes, n), n.created
	return true
}

func (s *Server) addSystemNote(i *item, by, body string) {
	s.addNote(i, nil, &note{author: by, body: body, system: true})
}

// pause puts the time that a person would need between two things that they send.
func (s *Server) pause(i *item, by string) {
	for _, n := range i.notes() {
		if next := n.created.Add(6 * time.Second); n.author == by && next.After(s.last) {
			s.last = next
		}
	}
}

// CommentOnPullRequest adds a plain comment.
func (s *Server) CommentOnPullRequest(repo forge.Repo, number int, by, body string) {
	s.onMergeRequest(repo, number, func(i *item) {
		s.pause(i, by)
		s.addNote(i, nil, &note{author: by, body: body})
	})
}

// CommentInternally adds a note that only the project's members see.
func (s *Server) CommentInternally(repo forge.Repo, number int, by, body string) {
	s.onMergeRequest(repo, number, func(i *item) { s.addNote(i, nil, &note{author: by, body: body, internal: true}) })
}

// Review publishes the comments and then the summary, with nothing that ties them together.
func (s *Server) Review(repo forge.Repo, number int, by, body string, comments ...forgetest.LineComment) {
	s.onMergeRequest(repo, number, func(i *item) {
		s.pause(i, by)
		for _, c := range comments {
			position := object{"position_type": "text", "old_path": c.Path, "new_path": c.Path, "old_line": nil, "new_line": c.Line}
			s.addNote(i, &thread{position: position}, &note{author: by, body: c.Body})
		}
		s.addNote(i, nil, &note{author: by, body: body})
	})
}

// Approve submits a review that approves.
func (s *Server) Approve(repo forge.Repo, number int, by, body string) {
	s.Review(repo, number, by, body)
	s.onMergeRequest(repo, number, func(i *item) { s.addSystemNote(i, by, "approved this merge request") })
}

func (s *Server) onNote(repo forge.Repo, number int, c forge.Comment, act func(*item, *note)) {
	s.onMergeRequest(repo, number, func(i *item) {
		for _, n := range i.notes() {
			if strconv.FormatInt(n.id, 10) == c.ID {
				act(i, n)
				return
			}
		}
		s.t.Fatalf("there is no note %s", c.ID)
	})
}

// EditComment edits as the author.
func (s *Server) EditComment(repo forge.Repo, number int, c forge.Comment, body string) {
	s.onNote(repo, number, c, func(i *item, n *note) { n.body = s.runQuickActions(i, n.author, body) })
}

// Resolve closes a comment's thread.
func (s *Server) Resolve(repo forge.Repo, number int, c forge.Comment) {
	s.onNote(repo, number, c, func(_ *item, n *note) { n.thread.resolved = true })
}

// QuickActions returns the commands, such as "/merge", that any text has given so far.
func (s *Server) QuickActions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.quickActions)
}

var quickAction = regexp.MustCompile(`(?mi)^/(merge|close|reopen|approve|assign|label|unlabel|lock|title|target_branch|rebase|draft|ready)(?: .*)?[ \t]*(?:\n|$)`)

// runQuickActions returns the text without its commands. Unlike GitLab, it also runs those in code blocks.
func (s *Server) runQuickActions(i *item, by, text string) string {
	return strings.TrimSpace(quickAction.ReplaceAllStringFunc(strings.TrimSpace(strings.ReplaceAll(text, "\r", "")), func(line string) string {
		command := strings.ToLower(strings.Fields(line)[0])
		s.quickActions = append(s.quickActions, command)
		writer := i.project.members[by] >= Developer
		switch {
		case i.state != "opened":
		case command == "/close" && (writer || by == i.author):
			i.state = "closed"
		case command == "/merge" && writer && i.change != nil:
			s.merge(i)
		}
		return ""
	}))
}

func (s *Server) note(i *item, n *note) object {
	t := n.thread
	resolvable := i.change != nil && !n.system && !t.individual()
	o := object{
		"id": n.id, "type": nil, "body": n.body, "author": s.user(n.author), "created_at": n.created, "system": n.system,
		"resolvable": resolvable, "internal": n.internal, "confidential": n.internal,
	}
	if resolvable {
		o["type"], o["resolved"] = "DiscussionNote", t.resolved
	}
	if t.position != nil {
		o["type"], o["position"] = "DiffNote", t.position
	}
	return o
}

func (s *Server) listNotes(r *request) any {
	var notes []object
	for _, n := range r.item.notes() {
		notes = append(notes, s.note(r.item, n))
	}
	return sorted(r, notes)
}

func (s *Server) listDiscussions(r *request) any {
	var threads []object
	for _, t := range r.item.threads {
		var notes []object
		for _, n := range t.notes {
			notes = append(notes, s.note(r.item, n))
		}
		threads = append(threads, object{"id": t.id, "individual_note": t.individual(), "notes": notes})
	}
	return threads
}

func (s *Server) createNote(r *request) any {
	var in *thread
	if id := r.PathValue("thread"); id != "" {
		at := slices.IndexFunc(r.item.threads, func(t *thread) bool { return t.id == id })
		if at < 0 {
			return notFound("Discussion")
		}
		in = r.item.threads[at]
	}
	n := &note{author: r.account, body: r.params.Get("body")}
	if !s.addNote(r.item, in, n) {
		return object{"commands_changes": object{}}
	}
	return s.note(r.item, n)
}
