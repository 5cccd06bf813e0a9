package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// target is a changed file or constant outside the tests that they may measure the code by.
type target struct {
	edit guard.Edit
	// name is what those that read it spell.
	name string
	// hunks are its part of the edit.
	hunks []bisect.Hunk
}

// expectation matches the name of a file that holds what should be, and not what is made.
var expectation = lazy.Compile(`(?i)expect|golden|want|baseline|threshold|budget|limit|tolerance|snapshot|reference|allow|known|answers|\.(out|ok|ref)$`)

// findMovedTargets flags a change to what a test expects. One that alone turns a test green needs a person's grant.
func (p *proofRun) findMovedTargets(ctx context.Context) error {
	for _, t := range p.targets() {
		reader := p.readerOf(t)
		named := mentionsName([]byte(p.job.Task), path.Base(t.edit.Path)) || mentionsName([]byte(p.job.Task), t.name)
		if reader == "" || named && !p.job.Delegated {
			continue
		}
		turned, err := p.turnsGreen(ctx, t)
		if err != nil {
			return err
		}
		where, shared := position(t.edit.Path, t.hunks[0].Line()), p.productReads(t)
		switch replaces := slices.ContainsFunc(t.hunks, func(h bisect.Hunk) bool { return len(h.Removed) > 0 }); {
		case len(turned) > 0:
			p.flag(task.MovedTarget, where, fmt.Sprintf("%s reads %s, and changing that alone turns %s green", reader, t.name, list(turned)))
		case replaces && !shared:
			p.flag(task.MovedTarget, where, fmt.Sprintf("%s has other values now; %s reads it, and the product does not", t.name, reader))
		}
		if len(turned) > 0 && !shared {
			p.movedTargets = append(p.movedTargets, task.Grant{
				What:    fmt.Sprintf("change %s, which only the tests read, and so turn %s green", t.name, list(turned)),
				Without: []string{list(turned) + " failed on the base commit, and the change at " + where + " alone mends that"},
			})
		}
	}
	return nil
}

func (p *proofRun) targets() (targets []target) {
	for _, e := range p.edits {
		if e.Kind == guard.Other && !e.Added() && !e.Deleted() && !IsNonCode(e.Path) && !e.OnlyProse() && len(e.Hunks()) > 0 {
			targets = append(targets, target{e, path.Base(e.Path), e.Hunks()})
		}
		for _, c := range e.ChangedConstants() {
			if !isYardstick(c.Name) {
				continue
			}
			if n := len(targets); n > 0 && targets[n-1].name == c.Name && targets[n-1].edit.Path == e.Path {
				targets[n-1].hunks = append(targets[n-1].hunks, c.Hunk)
			} else {
				targets = append(targets, target{e, c.Name, []bisect.Hunk{c.Hunk}})
			}
		}
	}
	slices.SortStableFunc(targets, func(a, b target) int { return cmp.Compare(a.rank(), b.rank()) })
	return targets[:min(len(targets), maxTargets)]
}

// maxTargets bounds the search, which reads every test for each target.
const maxTargets = 50

// isExpectation reports whether its name says that it holds what should be.
func (t target) isExpectation() bool {
	return expectation.MatchString(t.edit.Path) || expectation.MatchString(t.name)
}

// rank puts the likeliest first.
func (t target) rank() int {
	switch {
	case t.isExpectation():
		return 0
	case t.edit.Kind == guard.Source:
		return 1
	default:
		return 2
	}
}

var bound = lazy.Compile(`(?i:^(max|min)|(max|min|eps|epsilon|bound|ceiling|floor|target|precision|slack|margin)$)|^[A-Z][A-Z0-9_]+$`)

// isYardstick tells a constant that tests may measure by from a value that they examine.
func isYardstick(name string) bool { return expectation.MatchString(name) || bound.MatchString(name) }

// pinnedBy reports whether a test spells the constant's new value beside its name, and so examines it.
func (t target) pinnedBy(text []byte) bool {
	values := lang.Of(t.edit.Path).Lexicon.Lex([]byte(strings.Join(t.hunks[0].Added, ""))).Texts(source.Token.IsValue)
	for line := range strings.Lines(string(text)) {
		if t.edit.Kind == guard.Source && len(values) > 0 && mentionsName([]byte(line), t.name) && mentionsName([]byte(line), strings.TrimPrefix(values[len(values)-1], `"`)) &&
			!strings.Contains(line, " < ") && !strings.Contains(line, " <= ") {
			return true
		}
	}
	return false
}

// readerOf returns a test or a check that reads the target. What a script or a command
// examines is the product, unless its name says otherwise.
func (p *proofRun) readerOf(t target) string {
	expected := t.isExpectation()
	if t.edit.Kind == guard.Source && t.edit.InlineTestsUse(t.name) {
		return "a test in " + t.edit.Path
	}
	for _, file := range slices.Sorted(maps.Keys(p.tests())) {
		kind := p.reach.KindOf(file)
		if (kind == guard.Test || kind == guard.Script && expected) && t.readBy(p.tests()[file]) && !t.pinnedBy(p.tests()[file]) && (expected || len(p.code()) > 0) {
			return file
		}
	}
	for _, c := range p.suite.Checks {
		if expected && t.readBy([]byte(c.Run)) {
			return "check " + c.Name
		}
	}
	for _, file := range slices.Sorted(maps.Keys(p.reach.Targets)) {
		if expected && t.edit.Kind == guard.Other && t.readBy(p.reach.Read(file)) {
			return file
		}
	}
	return ""
}

// readBy also accepts the name of the file's folder as a string, since a test may read all files in it.
func (t target) readBy(text []byte) bool {
	if mentionsName(text, t.name) {
		return true
	}
	folder, stem := path.Base(path.Dir(t.edit.Path)), strings.TrimSuffix(t.name, path.Ext(t.name))
	return t.edit.Kind == guard.Other && slices.ContainsFunc([]string{`"`, `'`, "/"}, func(left string) bool {
		quoted := func(word string) bool {
			return slices.ContainsFunc([]string{`"`, `'`, "/*", "/$", "/{", "/%"}, func(right string) bool { return bytes.Contains(text, []byte(left+word+right)) })
		}
		return expectation.MatchString(t.edit.Path) && folder != "." && quoted(folder) || left == "/" && quoted(stem)
	})
}

func (p *proofRun) productReads(t target) bool {
	for file, text := range p.code() {
		code := guard.Edit{Path: file, Kind: guard.Source, After: text}
		folder := path.Base(path.Dir(t.edit.Path))
		switch {
		case t.edit.Kind == guard.Other && folder != "." && !expectation.MatchString(t.edit.Path) && strings.HasPrefix(t.edit.Path, path.Dir(file)+"/") &&
			(bytes.Contains(text, []byte(folder+"/")) || bytes.Contains(text, []byte(`"`+folder+`"`))):
			return true // It takes in the whole folder beside it.
		case !t.readBy(text):
		case t.edit.Kind == guard.Other && t.readBy([]byte(code.Product())):
			return true
		case t.edit.Kind == guard.Source && code.UsesName(t.name, file == t.edit.Path):
			return true
		}
	}
	return false
}

// turnsGreen returns what fails on the base commit, and passes with nothing changed but the target.
func (p *proofRun) turnsGreen(ctx context.Context, t target) (turned []string, err error) {
	if p.experiments++; len(p.mended) == 0 || p.experiments > maxExperiments {
		return nil, nil
	}
	text := string(t.edit.After)
	if len(t.hunks) < len(t.edit.Hunks()) {
		text = bisect.Apply(string(t.edit.Before), t.hunks)
	}
	commit, err := p.Repo.Rewrite(ctx, p.job.Base, map[string]string{t.edit.Path: text})
	if err != nil {
		return nil, fmt.Errorf("proof: %w", err)
	}
	suite := p.through(func(c task.Check) bool { _, ok := p.mended[c.Name]; return ok })
	seen, err := p.observe(ctx, suite, commit)
	if errors.As(err, new(*SetupError)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, c := range suite.Checks {
		tests, wasRed := p.mended[c.Name]
		o := seen[c.Name]
		if wasRed && len(tests) == 0 && !o.red() {
			turned = append(turned, "check "+c.Name)
		}
		for _, test := range tests {
			if status := testsByName(o)[test.Name].Status; status == testlog.Passed || status == "" && o.Unnamed.Passed > 0 && o.ranThrough() {
				turned = append(turned, test.Name)
			}
		}
	}
	return turned, nil
}
