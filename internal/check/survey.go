package check

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// maxSurvey bounds the walk over a checkout.
const maxSurvey = 1_000_000

// installed are the folders that package managers fill. A survey notes that
// they exist and does not look inside.
var installed = []string{"node_modules", ".venv", "venv", ".tox"}

// inventory maps paths in a checkout to marks that change when a file does.
type inventory map[string]string

const folderMark = "folder"

// survey lists the wanted files below root. What cannot be read is left out.
func survey(root string, wanted func(name string) bool) inventory {
	found, visited := inventory{}, 0
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch visited++; {
		case visited > maxSurvey:
			return fs.SkipAll
		case err != nil || entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() && slices.Contains(installed, entry.Name()):
			if wanted(name) {
				found[name] = folderMark
			}
			return fs.SkipDir
		case entry.Type().IsRegular() && wanted(name):
			if info, err := entry.Info(); err == nil {
				found[name] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return found
}

// since returns the files that were written after the earlier survey, and the
// installed folders, whose insides may have been.
func (v inventory) since(earlier inventory) inventory {
	written := maps.Clone(v)
	maps.DeleteFunc(written, func(name, mark string) bool { return mark != folderMark && earlier[name] == mark })
	return written
}

// holds reports whether all of part is there, unchanged.
func (v inventory) holds(part inventory) bool {
	for name, mark := range part {
		if v[name] != mark {
			return false
		}
	}
	return true
}
