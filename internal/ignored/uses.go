package ignored

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/lazy"
)

// use is how other files refer to an ignored one.
type use struct {
	importers []string
	// mentioned means that a file which the worker changed names it.
	mentioned bool
	// written means that a recipe or a program writes it, or its folder.
	written bool
}

func (u *use) imported() bool { return len(u.importers) > 0 }

// maxLine leaves out minified files, which would be slow to read and say nothing.
const maxLine = 1000

var (
	word = lazy.Compile(`[\pL\pN_@~$./\\:+-]+`)
	// importing is what precedes, on its line, a file that is loaded as code.
	importing = lazy.Compile(`\b(import|from|require|include|load|dofile)(_once|_relative)?\b|^\s*(pub\s+)?(use|using|mod)\s|` +
		`(^|[;&|(]|\bthen|\bdo)\s*(\.|source|(ba)?sh|node|python3?|ruby)\s[^;&|>]*$|\b(src|href)=["']?$|^\s*(\w+\s+)?"$`)
	// writing is what precedes a file or folder that is made or cleared away.
	writing = lazy.Compile(`(?i)((^|[\s\d"')])>>?|\s-[od]|\s--?(out|dest)[\w-]*|\b(out(put)?|declaration|dest(ination)?|build)[_-]?(dir|file|path)["']?\s*[:=]|` +
		`\b(write_to|version.file)\s*=|\b(mkdir|rm|rimraf|tee|touch)(\s+[^\s;&|]+)*|\b(cp|mv|rsync)(\s+-\S+)*(\s+[^\s;&|-][^\s;&|]*)+|` +
		`(write_?file|mkdir|makedirs|create|to_csv|to_json|save)\w*\()[\s=]*["']?$`)
	// opensToWrite is what follows such a file.
	opensToWrite = lazy.Compile(`^["'](,\s*["'][wax]|\)\.write)`)
	separators   = strings.NewReplacer(`\`, "/", "::", "/")
)

// searchWords are such that whatever refers to one of the files holds one.
func searchWords(files []File) []string {
	words := map[string]bool{}
	for _, f := range files {
		words[path.Base(stem(f.Path))] = true
		if f.Top != f.Path {
			words[path.Base(f.Top)], words[path.Base(path.Dir(f.Path))] = true, true
		}
	}
	return slices.Sorted(maps.Keys(words))
}

// scan notes how one file refers to the ignored ones.
func (s *sorter) scan(from string, files []File) {
	content := s.Read(from)
	if isBinary(content) || strings.HasSuffix(from, "ignore") || strings.HasSuffix(from, ".md") {
		return
	}
	isCode, changed := code.MatchString(from) || path.Ext(from) == "", slices.Contains(s.Changed, from)
	for line := range strings.Lines(string(content)) {
		if len(line) > maxLine {
			continue
		}
		for _, at := range word.FindAllStringIndex(line, -1) {
			before, after := line[:at[0]], line[at[1]:]
			r := newReference(from, line[at[0]:at[1]])
			for _, f := range files {
				if f.Path == from || !r.mayConcern(f) {
					continue
				}
				use := s.uses[f.Path]
				isTarget := before == "" && strings.HasSuffix(r.text, ":") && !code.MatchString(from)
				switch {
				case r.covers(f) && (isTarget || writing.MatchString(before) || opensToWrite.MatchString(after)):
					use.written = true
				case isCode && r.loads(f.Path) && importing.MatchString(before):
					use.importers = append(use.importers, from)
				case changed && path.Base(r.path) == path.Base(f.Path):
					use.mentioned = true
				}
			}
		}
	}
}

// reference is a word that may be a path or the name of a module.
type reference struct {
	// dir is the folder of the file that it stands in.
	dir, text, path string
}

func newReference(from, text string) reference {
	return reference{dir: path.Dir(from), text: text, path: path.Clean(separators.Replace(strings.TrimRight(text, ":")))}
}

// mayConcern is a quick test that spares most words the others.
func (r reference) mayConcern(f File) bool {
	return strings.Contains(r.text, path.Base(stem(f.Path))) ||
		f.Top != f.Path && (strings.Contains(r.text, path.Base(f.Top)) || strings.Contains(r.text, path.Base(path.Dir(f.Path))))
}

// covers reports whether the word is the file's path, or that of an untracked folder around it.
func (r reference) covers(f File) bool {
	return slices.ContainsFunc([]string{path.Join(r.dir, r.path), r.path}, func(name string) bool {
		return name == f.Path || len(name) >= len(f.Top) && strings.HasPrefix(f.Path, name+"/")
	})
}

// loads reports whether an import of the word would take in the file.
func (r reference) loads(name string) bool {
	module := strings.TrimSuffix(name, path.Ext(name))
	targets := []string{name, module}
	// These languages import a folder, or the file that stands for it.
	if base := path.Base(module); base == "index" || base == "mod" || slices.Contains([]string{".go", ".py"}, path.Ext(name)) {
		targets = append(targets, path.Dir(name))
	}
	if path.Ext(name) == ".ts" {
		targets = append(targets, module+".js")
	}
	if strings.HasPrefix(r.text, "./") || strings.HasPrefix(r.text, "../") {
		// A shell script runs from the root, wherever it is.
		return slices.Contains(targets, path.Join(r.dir, r.path)) || r.path == name
	}
	spellings := []string{strings.TrimLeft(r.path, "@~$/")}
	if !strings.Contains(r.path, "/") {
		spellings = append(spellings, strings.Trim(strings.ReplaceAll(r.path, ".", "/"), "/"))
	}
	for _, spelling := range spellings {
		for _, target := range targets {
			whole := target == spelling || target == path.Join(r.dir, spelling)
			// An alias, a module's prefix or a variable stands for the start of the path.
			_, rest, nested := strings.Cut(spelling, "/")
			partial := nested && (endsIn(target, spelling) || endsIn(spelling, target) || strings.Contains(rest, "/") && endsIn(target, rest))
			if whole || partial {
				return true
			}
		}
	}
	return false
}
