package page

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/task"
	"github.com/belay/belay/internal/ui/display"
)

// Diff is what the template "files" takes.
type Diff struct {
	// Task keeps the anchors of a page's diffs apart.
	Task  task.ID
	Files []*File
}

// NewDiff reads a patch, and puts each note where it belongs.
func NewDiff(id task.ID, patch string, notes []Note) Diff {
	d := Diff{Task: id, Files: parsePatch(patch)}
	d.Place(notes)
	return d
}

// Place puts each note at its line, or else at the head of its file. It leaves out those that
// name no file of the diff.
func (d Diff) Place(notes []Note) {
	anchored := map[string]bool{}
	for _, note := range notes {
		if !anchored[note.Where] {
			anchored[note.Where], note.Anchor = true, NoteAnchor(d.Task, note.Where)
		}
		var found *File
		number := 0
		for _, f := range d.Files {
			if n, ok := note.lineIn(f.Path); ok && (found == nil || len(f.Path) > len(found.Path)) {
				found, number = f, n
			}
		}
		if found != nil {
			found.place(note, number)
		}
	}
}

// NoteAnchor is the id of the first note at a place in a task's diff.
func NoteAnchor(id task.ID, where string) string {
	sum := sha256.Sum256([]byte(string(id) + "/" + where))
	return fmt.Sprintf("note-%x", sum[:6])
}

// HasAnchor reports whether a note with that id has found a place.
func (d Diff) HasAnchor(anchor string) bool {
	has := func(notes []Note) bool {
		return slices.ContainsFunc(notes, func(n Note) bool { return n.Anchor == anchor })
	}
	return slices.ContainsFunc(d.Files, func(f *File) bool {
		return has(f.Notes) || slices.ContainsFunc(f.lines, func(l line) bool { return has(l.notes) })
	})
}

func (f *File) place(note Note, number int) {
	for i := range f.lines {
		if l := &f.lines[i]; number > 0 && l.after == number {
			l.notes = append(l.notes, note)
			return
		}
	}
	f.Notes = append(f.Notes, note)
}

// Stat sums up the files.
func (d Diff) Stat() task.DiffStat {
	sum := task.DiffStat{Files: len(d.Files)}
	for _, f := range d.Files {
		sum.Added, sum.Deleted = sum.Added+f.Added, sum.Deleted+f.Deleted
	}
	return sum
}

// Long reports whether a browser should lay out only the lines that are in view.
func (d Diff) Long() bool {
	stat := d.Stat()
	return stat.Added+stat.Deleted > 500
}

// NoteCount counts the notes that have found a place.
func (d Diff) NoteCount() (n int) {
	for _, f := range d.Files {
		n += f.NoteCount()
	}
	return n
}

// maxHighlighting is the time that one diff may take. Its later lines have no colours.
const maxHighlighting = time.Second

// FileView is what the template "file" takes.
type FileView struct {
	*File
	Anchor string
	// highlightUntil is shared by the files of a diff.
	highlightUntil time.Time
}

// Views are the files, ready to be shown at once.
func (d Diff) Views() []FileView {
	views, until := make([]FileView, len(d.Files)), time.Now().Add(maxHighlighting)
	for i, f := range d.Files {
		sum := sha256.Sum256([]byte(string(d.Task) + "/" + f.Path))
		views[i] = FileView{f, fmt.Sprintf("file-%x", sum[:6]), until}
	}
	return views
}

// Name is the path on one line.
func (f *File) Name() string {
	if f.Path == "" {
		return "After a part that is left out"
	}
	return oneLine(f.Path)
}

// OldName is the path before a rename, on one line.
func (f *File) OldName() string { return oneLine(f.From) }

func oneLine(path string) string {
	if strings.ContainsFunc(path, isHidden) || strings.ContainsAny(path, "\t\ufffd") {
		return strconv.Quote(path)
	}
	return path
}

var modeNames = map[string]string{"100644": "plain file", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}

// Labels say what has happened to the file, apart from its lines.
func (f *File) Labels() (labels []string) {
	switch {
	case f.oldMode != "" && f.newMode != "":
		labels = append(labels, modeNames[f.oldMode]+" → "+modeNames[f.newMode])
	case f.oldMode != "":
		labels = append(labels, "deleted")
	case f.newMode == "100644":
		labels = append(labels, "new")
	case f.newMode != "":
		labels = append(labels, "new "+modeNames[f.newMode])
	}
	if f.From != "" {
		labels = append(labels, "renamed")
	}
	if f.Binary {
		labels = append(labels, "binary")
	}
	return labels
}

// NoteCount counts the notes at its head and at its lines.
func (f *File) NoteCount() int {
	n := len(f.Notes)
	for _, l := range f.lines {
		n += len(l.notes)
	}
	return n
}

// Note is a flag or a finding.
type Note struct {
	Label, Where, Text, More string
	Tone                     display.Tone
	// Anchor is set by Place, for the first note with that Where.
	Anchor string
}

// Notes makes one list of flags and findings.
func Notes(flags []task.Flag, findings []task.Finding) (notes []Note) {
	for _, f := range flags {
		notes = append(notes, Note{Label: "Flag", Where: f.Where, Text: f.Detail, Tone: display.Warning})
	}
	for _, f := range findings {
		note := Note{Label: "Note", Where: f.Where, Text: f.Problem, Tone: display.Plain}
		if f.Blocks() {
			note.Label, note.Tone = "Finding", display.Bad
		}
		if f.Expected != "" {
			note.More = "Expected: " + f.Expected
		}
		notes = append(notes, note)
	}
	return notes
}

// NotesOf returns those of a task's delivered work, with the flags that a judge has cleared.
func NotesOf(status task.Status) []Note {
	work := status.Delivered()
	if work == nil {
		return nil
	}
	notes := Notes(work.Result.Flags, work.Result.Notes)
	for _, j := range work.Result.JudgedFlags {
		if j.Harmless {
			notes = append(notes, Note{Label: "Cleared flag", Where: j.Flag.Where, Text: j.Flag.Detail, More: j.Reason, Tone: display.Plain})
		}
	}
	return notes
}

// lineIn reports whether the note is about a file, and returns its line, or 0 if it names none.
func (n Note) lineIn(path string) (int, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(n.Where, "./"), path)
	if !ok || path == "" || rest != "" && !strings.ContainsAny(rest[:1], ":, ") {
		return 0, false
	}
	rest = strings.TrimPrefix(strings.TrimLeft(rest, ":, "), "line ")
	number, _ := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
	return number, true
}
