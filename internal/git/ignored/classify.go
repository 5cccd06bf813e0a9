// Package ignored tells apart the files that a worker wrote and git ignores: source
// that belongs to the change, the output of tools, and what may hold secrets.
//
// It judges by names and contents alone, and reads no disk.
package ignored

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/secret"
)

// Kind is what an ignored file is taken for.
type Kind string

// The kinds.
const (
	// Output is what a build, a test or an installation made.
	Output Kind = "output"
	// Source belongs to the change.
	Source Kind = "source"
	// Unclear may be either.
	Unclear Kind = "unclear"
	// Aside is not plainly output, but nothing says that the change needs it.
	Aside Kind = "aside"
	// Secret may hold credentials.
	Secret Kind = "secret"
)

// maxWritten is the most files that a worker is taken to write into one ignored folder.
const maxWritten = 200

// File is an ignored file that the worker wrote.
type File struct {
	Path string
	// Top is the outermost folder around it in which nothing is tracked, or else Path.
	Top string
	// Staged means that the worker gave it to git add --force.
	Staged bool
	// BySetup means that set-up made Top.
	BySetup bool
}

// Project is what surrounds the files.
type Project struct {
	// Tracked lists the files that git does not ignore, and Changed those of them
	// that the worker added or edited.
	Tracked, Changed []string
	// Read returns the start of a file of either sort.
	Read func(path string) []byte
	// Search lists the tracked files that hold any of the words.
	Search func(words []string) []string
	// Task is the task's text, and Summary what the worker says that it did.
	Task, Summary string
	Secrets       secret.Set
	// Delegated means that a calling agent wrote Task, so a person is asked about the code that it names.
	Delegated bool
}

// Classify gives each file its kind.
func Classify(p Project, files []File) map[string]Kind {
	kinds := map[string]Kind{}
	sizes := map[string]int{}
	for _, f := range files {
		kinds[f.Path] = Output
		if !IsByProduct(f.Path) {
			sizes[f.Top]++
		}
	}
	open := slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return IsByProduct(f.Path) && !fixturesFolder.MatchString(f.Path) || sizes[f.Top] > maxWritten && !HasSecretName(f.Path)
	})
	if len(open) == 0 {
		return kinds
	}
	s := newClassifier(p, open)
	for _, f := range open {
		kinds[f.Path] = s.kind(f)
	}
	s.follow(open, kinds)
	for _, f := range open {
		if (kinds[f.Path] == Source || kinds[f.Path] == Unclear) && HoldsSecret(f.Path, p.Read(f.Path), p.Secrets) {
			kinds[f.Path] = Secret
		}
	}
	return kinds
}

type classifier struct {
	Project
	// uses says how other files refer to each of the ignored ones.
	uses map[string]*use
	// named finds the ignored files by the first part of their own and their folders' names.
	named map[string][]File
	// stems maps a tracked file's path without its extensions to the whole paths.
	stems map[string][]string
	// edited holds the digests of what the worker has changed.
	edited map[[sha256.Size]byte]bool
	// made holds the files that a tool is seen to have made, and builds their folders.
	made, builds map[string]bool
}

func newClassifier(p Project, files []File) *classifier {
	s := &classifier{
		Project: p, uses: map[string]*use{}, named: map[string][]File{}, stems: map[string][]string{},
		edited: map[[sha256.Size]byte]bool{}, made: map[string]bool{}, builds: map[string]bool{},
	}
	for _, name := range p.Tracked {
		s.stems[stem(name)] = append(s.stems[stem(name)], name)
	}
	for _, name := range p.Changed {
		s.edited[sha256.Sum256(p.Read(name))] = true
	}
	for _, f := range files {
		s.uses[f.Path] = new(use)
		for _, key := range f.keys() {
			s.named[key] = append(s.named[key], f)
		}
	}
	for _, name := range p.Search(slices.Sorted(maps.Keys(s.named))) {
		s.scan(name)
	}
	for _, f := range files {
		s.made[f.Path] = s.uses[f.Path].written || !template.MatchString(f.Path) && s.isGenerated(f)
		// A folder with pages in it is a report, a site or a manual.
		pages := f.Top != f.Path && path.Base(f.Path) == "index.html" && !names(p.Task, f.Path)
		program := inBuildFolder(f) && !data.MatchString(f.Path) && isBinary(p.Read(f.Path))
		if s.made[f.Path] || pages || program {
			s.builds[f.Top] = true
		}
	}
	return s
}

// isGenerated reports whether a file says so itself, or is a copy or a translation of another.
func (s *classifier) isGenerated(f File) bool {
	const minCopy = 8
	content := s.Read(f.Path)
	return hasGeneratorMark(content) || len(content) >= minCopy && s.edited[sha256.Sum256(content)] || s.isCompiled(f)
}

func (s *classifier) kind(f File) Kind {
	use, asked := s.uses[f.Path], names(s.Task, f.Path)
	switch {
	case HasSecretName(f.Path):
		if !asked && (inBuildFolder(f) || toolFolder.MatchString(f.Path) || f.BySetup || s.isTemplateCopy(f.Path)) {
			return Output
		}
		return Secret
	case s.made[f.Path]:
		return Output
	case inBuildFolder(f) || inHiddenFolder(f):
		return s.kindInBuildFolder(f)
	case f.Staged, use.imported(), template.MatchString(f.Path) && !s.builds[f.Top]:
		return Source
	case f.BySetup, s.builds[f.Top]:
		return Output
	case !isAuthored(f.Path, s.Read(f.Path)):
		return s.kindOfData(f)
	case asked && s.Delegated:
		return Unclear
	case asked:
		return Source
	case isScratch(f) && !use.mentioned:
		return Aside
	case use.listed, s.isBesideSource(f.Top) && !use.mentioned:
		return s.asideUnlessAlone()
	default:
		return Unclear
	}
}

// asideUnlessAlone asks rather than say that a task which wrote something needed no change.
func (s *classifier) asideUnlessAlone() Kind {
	if len(s.Changed) == 0 {
		return Unclear
	}
	return Aside
}

// kindInBuildFolder is for a folder such as build/, which may also be a package of that
// name among the source. At a project's root, code imports what was built into it.
func (s *classifier) kindInBuildFolder(f File) Kind {
	asked, atRoot := names(s.Task, f.Path), s.isProjectRoot(path.Dir(f.Top))
	switch {
	case s.builds[f.Top], f.BySetup:
		return Output
	case asked && inHiddenFolder(f) && !outputName.MatchString(f.Path):
		return Unclear
	case !isAuthored(f.Path, s.Read(f.Path)):
		return Output
	case s.uses[f.Path].imported() && !atRoot:
		return Source
	case isOnlyEverOutput(f) && (atRoot || isScratch(f)):
		return Output
	case isOnlyEverOutput(f):
		return Aside
	case f.Staged, asked, s.isImportedByChange(f):
		return Unclear
	case inHiddenFolder(f):
		return Aside
	default:
		return s.asideUnlessAlone()
	}
}

// kindOfData is for what a program is as likely to write as a person.
func (s *classifier) kindOfData(f File) Kind {
	use, binary := s.uses[f.Path], isBinary(s.Read(f.Path))
	switch {
	case binary && !data.MatchString(f.Path):
		return Output
	case fixturesFolder.MatchString(f.Path) && use.mentioned:
		return Source
	case IsByProduct(f.Path): // among fixtures, as Go's golden *.out are
		return Aside
	case outputName.MatchString(f.Path):
		return Output
	case names(s.Task, f.Path) && !binary:
		return Unclear
	case !data.MatchString(f.Path) && (use.listed || strings.HasPrefix(path.Base(f.Path), ".")):
		return Output
	case use.listed, isScratch(f), !data.MatchString(f.Path):
		return Aside
	case use.mentioned, fixturesFolder.MatchString(f.Path), names(s.Summary, f.Path):
		return Unclear
	default:
		return s.asideUnlessAlone()
	}
}

// follow takes in what delivered files import, and the rest of a folder that the worker
// wrote by hand.
func (s *classifier) follow(files []File, kinds map[string]Kind) {
	var queue []File
	for _, f := range files {
		if kinds[f.Path] == Source {
			queue = append(queue, f)
		}
	}
	for i := 0; i < len(queue); i++ {
		source := queue[i]
		s.scan(source.Path)
		for _, f := range files {
			if kinds[f.Path] == Source || HasSecretName(f.Path) || s.made[f.Path] {
				continue
			}
			if s.isSibling(f, source) || s.uses[f.Path].imported() && s.kind(f) == Source {
				kinds[f.Path] = Source
				queue = append(queue, f)
			}
		}
	}
}

func (s *classifier) isSibling(f, source File) bool {
	if f.Top != source.Top || s.builds[f.Top] || f.BySetup {
		return false
	}
	if path.Dir(f.Path) != path.Dir(source.Path) && (inBuildFolder(f) || inHiddenFolder(f)) {
		return false
	}
	return data.MatchString(f.Path) && !outputName.MatchString(f.Path) || isAuthored(f.Path, s.Read(f.Path))
}

// isCompiled reports whether a tracked file is the source of this one, as src/a.ts is of
// lib/esm/a.js, pkg/a.py of build/lib/pkg/a.py, or a.ts of the a.js beside it. A source
// does not import its own output.
func (s *classifier) isCompiled(f File) bool {
	stems := []string{stem(f.Path)}
	rest, inside := strings.CutPrefix(stem(f.Path), f.Top+"/")
	for inside {
		for _, folder := range []string{"src", "source", "sources"} {
			stems = append(stems, path.Join(path.Dir(f.Top), folder, rest))
		}
		// A bare name, such as index.js, is too common to tell.
		if strings.Contains(rest, "/") || inBuildFolder(f) {
			stems = append(stems, path.Join(path.Dir(f.Top), rest))
		}
		_, rest, inside = strings.Cut(rest, "/")
	}
	for _, other := range stems {
		for _, source := range s.stems[other] {
			if path.Base(source) != "__init__.py" && compilesTo(source, f.Path) && !slices.Contains(s.uses[f.Path].importers, source) {
				return true
			}
		}
	}
	return false
}

// isTemplateCopy reports whether a file is no more than a copy of a tracked .env.example.
func (s *classifier) isTemplateCopy(name string) bool {
	return slices.ContainsFunc(s.Tracked, func(other string) bool {
		return template.MatchString(other) && bytes.Equal(s.Read(other), s.Read(name))
	})
}

// isBesideSource is true of the lib/ that compilers fill from the src/ beside it.
func (s *classifier) isBesideSource(top string) bool {
	src := path.Join(path.Dir(top), "src") + "/"
	return compiledFolder.MatchString(path.Base(top)) && slices.ContainsFunc(s.Tracked, func(name string) bool { return strings.HasPrefix(name, src) })
}

func (s *classifier) isProjectRoot(dir string) bool {
	return dir == "." || slices.ContainsFunc(s.Tracked, func(name string) bool {
		return path.Dir(name) == dir && projectFile.MatchString(path.Base(name))
	})
}

func (s *classifier) isImportedByChange(f File) bool {
	return slices.ContainsFunc(s.uses[f.Path].importers, func(name string) bool { return slices.Contains(s.Changed, name) })
}
