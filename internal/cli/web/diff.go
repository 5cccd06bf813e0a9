package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/preflight"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/page"
	"github.com/belay/belay/starter"
)

const (
	// A change beyond any of these is loaded file by file.
	maxInlineLines = 5000
	maxInlineFiles = 300
	maxInlineBytes = 2 << 20

	maxListedFiles = 3000
	maxFileBytes   = 8 << 20
)

// diffView is a task's change, or with ?amendment=last only its last amendment.
type diffView struct {
	starter.Comparison
	Diff         page.Diff
	HasAmendment bool
	// Unlisted counts the files that Diff leaves out.
	Unlisted int
	Problem  string
}

// Version differs once the view has to be replaced.
func (v diffView) Version() string {
	return fmt.Sprint(v.Base, " ", v.Commit, " ", v.Tip, v.Verified, v.HasAmendment, v.Problem != "", v.Diff.NoteCount())
}

func (s *Server) diffRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /tasks/{id}/diff", s.serveDiff)
}

func (s *Server) diffView(r *http.Request, status starter.Status) diffView {
	comparison, err := s.compare(r, status)
	view := diffView{Comparison: comparison, HasAmendment: starter.LastAmendment(status) != nil}
	if view.ID = status.ID; err == nil && view.Commit != "" {
		view.Diff, err = wholeDiff(r.Context(), comparison)
		view.Diff.Place(s.diffNotes(status, comparison.Change))
		view.Unlisted = max(len(comparison.Files)-maxListedFiles, 0)
	}
	if err != nil {
		view.Problem = err.Error()
	}
	return view
}

func (s *Server) compare(r *http.Request, status starter.Status) (starter.Comparison, error) {
	if r.URL.Query().Get("amendment") == "last" && starter.LastAmendment(status) != nil {
		return s.Client.CompareLastAmendment(r.Context(), status, s.reader())
	}
	return s.Client.Compare(r.Context(), status, s.reader())
}

// wholeDiff has only the names of the files if the change is large.
func wholeDiff(ctx context.Context, c starter.Comparison) (page.Diff, error) {
	if c.Stat.Added+c.Stat.Deleted <= maxInlineLines && len(c.Files) <= maxInlineFiles {
		patch := proc.NewCapture(maxInlineBytes)
		if err := c.WritePatch(ctx, patch); err != nil || !patch.Truncated() {
			return page.NewDiff(c.ID, patch.String(), nil), err
		}
	}
	diff := page.Diff{Task: c.ID}
	for _, f := range c.Files[:min(len(c.Files), maxListedFiles)] {
		query := url.Values{"file": {f.Path}, "commit": {string(c.Commit)}}
		if c.Amendment != 0 {
			query.Set("amendment", "last")
		}
		diff.Files = append(diff.Files, &page.File{
			Path: f.Path, From: f.From, Added: f.Added, Deleted: f.Deleted, Binary: f.Binary, Source: "/tasks/" + string(c.ID) + "/diff?" + query.Encode(),
		})
	}
	return diff, nil
}

// diffNotes are those that were made of the commit that is shown, so that their lines are its lines.
func (s *Server) diffNotes(status starter.Status, change starter.Change) []page.Note {
	if work := status.Delivered(); work != nil && work.Commit == change.Commit {
		return page.NotesOf(status)
	}
	events, _ := s.Client.Store().Task(status.ID).EventLog() // the timeline says if it cannot be read
	var findings []task.Finding
	for _, e := range events {
		if e.Commit == change.Commit {
			findings = append(findings, e.Findings...)
		}
	}
	return page.Notes(nil, findings)
}

// serveDiff answers with the diff, or with ?file= one file of it.
func (s *Server) serveDiff(w http.ResponseWriter, r *http.Request) {
	status, err := s.Client.Status(r.Context(), starter.ID(r.PathValue("id")))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if !r.URL.Query().Has("file") {
		s.fragment(w, "diff", s.diffView(r, status))
		return
	}
	switch diff, err := s.fileDiff(r, status); {
	case err != nil:
		s.fail(w, r, err)
	case r.Header.Get("Sec-Fetch-Mode") == "navigate":
		s.render(w, r, r.URL.Query().Get("file"), "diffFile", diff)
	default:
		s.fragment(w, "files", diff)
	}
}

func (s *Server) fileDiff(r *http.Request, status starter.Status) (diff page.Diff, err error) {
	c, err := s.compare(r, status)
	if err != nil {
		return diff, err
	}
	path, commit := r.URL.Query().Get("file"), task.Commit(r.URL.Query().Get("commit"))
	if commit != "" && commit != c.Commit {
		return diff, preflight.Refuse("the task has a newer change than this page shows; reload the page")
	}
	i := slices.IndexFunc(c.Files, func(f git.FileStat) bool { return f.Path == path })
	if i < 0 {
		return diff, preflight.Refuse("the change has no file %q; pick one from the task's page", path)
	}
	paths := []string{path}
	if from := c.Files[i].From; from != "" {
		paths = append(paths, from)
	}
	patch := proc.NewCapture(maxFileBytes)
	if err := c.WritePatch(r.Context(), patch, paths...); err != nil {
		return diff, err
	}
	if patch.Truncated() {
		return diff, preflight.Refuse("this file's change is too large for a page; run `belay diff %s`", c.ID)
	}
	diff = page.NewDiff(c.ID, patch.String(), s.diffNotes(status, c.Change))
	// To git, a path also stands for a folder that has taken a file's place.
	diff.Files = slices.DeleteFunc(diff.Files, func(f *page.File) bool { return f.Path != path })
	return diff, nil
}
