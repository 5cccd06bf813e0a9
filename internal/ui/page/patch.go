package page

import (
	"strconv"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

// File is one file's part of a patch.
type File struct {
	// Path is empty for what follows a cut in the patch. From is the path before a rename.
	Path, From     string
	Added, Deleted int
	Binary         bool
	// Notes are about the file, or about lines that the patch does not have.
	Notes []Note
	// Source is where the file is to be loaded from, if it has come without its lines.
	Source string

	oldMode, newMode string
	lines            []line
}

type lineKind string

// The kinds are also classes of the stylesheet.
const (
	unchanged lineKind = "same"
	added     lineKind = "add"
	deleted   lineKind = "del"
	// hunk heads a run of lines, and remark is what git says of the line before it.
	hunk   lineKind = "hunk"
	remark lineKind = "remark"
)

type line struct {
	kind lineKind
	// before and after are its numbers, or 0 on a side that lacks it.
	before, after int
	text          string
	notes         []Note
}

var hunkHead = lazy.Compile(`^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@`)

// parsePatch reads what git diff writes, of which the middle may have been cut out. What follows
// a cut has no path, and no line numbers until its next hunk, since either would be a guess.
func parsePatch(patch string) []*File {
	var p patchParser
	for text := range strings.Lines(patch) {
		p.read(strings.TrimSuffix(text, "\n"))
	}
	return p.files
}

type patchParser struct {
	files    []*File
	file     *File
	inHeader bool
	// before and after are the numbers of the next line.
	before, after int
}

func (p *patchParser) begin(path string) {
	p.file, p.before, p.after = &File{Path: path}, 0, 0
	p.files = append(p.files, p.file)
}

func (p *patchParser) read(text string) {
	if names, ok := strings.CutPrefix(text, "diff --git "); ok {
		// Git writes a change of type, such as from a file to a link, as a deletion and an addition.
		if path := samePath(names); p.file == nil || path == "" || path != p.file.Path {
			p.begin(path)
		}
		p.inHeader = true
		return
	}
	if p.file == nil {
		p.begin("")
	}
	if strings.HasPrefix(text, "@@ ") {
		if m := hunkHead.FindStringSubmatch(text); m != nil {
			p.before, _ = strconv.Atoi(m[1]) // which has only digits
			p.after, _ = strconv.Atoi(m[2])
			p.inHeader, p.file.lines = false, append(p.file.lines, line{kind: hunk, text: text})
			return
		}
	}
	if p.inHeader && p.file.readHeader(text) {
		return
	}
	if p.inHeader || !p.readLine(text) {
		if p.file.Path != "" {
			p.begin("")
		}
		p.inHeader, p.before, p.after = false, 0, 0
		p.file.lines = append(p.file.lines, line{kind: remark, text: text})
	}
}

func (p *patchParser) readLine(text string) bool {
	if text == "" {
		return false
	}
	l := line{text: text[1:]}
	switch text[0] {
	case ' ':
		l.kind, l.before, l.after = unchanged, advance(&p.before), advance(&p.after)
	case '+':
		l.kind, l.after = added, advance(&p.after)
		p.file.Added++
	case '-':
		l.kind, l.before = deleted, advance(&p.before)
		p.file.Deleted++
	case '\\':
		l.kind, l.text = remark, strings.TrimSpace(l.text)
	default:
		return false
	}
	p.file.lines = append(p.file.lines, l)
	return true
}

// advance returns a line number and moves it on, unless it is unknown.
func advance(number *int) int {
	if *number == 0 {
		return 0
	}
	*number++
	return *number - 1
}

func (f *File) readHeader(text string) bool {
	var unused string
	for prefix, field := range map[string]*string{
		"old mode ": &f.oldMode, "deleted file mode ": &f.oldMode, "new mode ": &f.newMode, "new file mode ": &f.newMode,
		"rename from ": &f.From, "rename to ": &f.Path,
		"index ": &unused, "similarity index ": &unused, "--- ": &unused, "+++ ": &unused,
	} {
		if value, ok := strings.CutPrefix(text, prefix); ok {
			*field = unquote(value)
			return true
		}
	}
	binary := strings.HasPrefix(text, "Binary files ")
	f.Binary = f.Binary || binary
	return binary
}

// samePath reads "a/PATH b/PATH". It returns nothing of a rename, whose header has its paths again.
func samePath(names string) string {
	half := len(names) / 2
	if half == 0 {
		return ""
	}
	path, ok := strings.CutPrefix(unquote(names[:half]), "a/")
	if !ok || unquote(names[half+1:]) != "b/"+path {
		return ""
	}
	return path
}

// unquote undoes git's quoting of an odd path.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
