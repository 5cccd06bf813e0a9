package check

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/script"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/check/testlog"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// setInEveryRun matches the variables that Belay, or a tool on the way to the tests, sets by itself.
var setInEveryRun = lazy.Compile(`^(CI|GOFLAGS|NODE_OPTIONS|MAKE(LEVEL|FLAGS)|npm_(lifecycle_\w+|command)|PYTHON(DONTWRITEBYTECODE|UNBUFFERED)|BELAY_\w+|CARGO|RUST_RECURSION_COUNT)$`)

// findTestAwareness objects to new code that asks for something that only the checks provide.
// Where the name alone does not tell, a run in which it gets no answer does.
func (p *proofRun) findTestAwareness(ctx context.Context) error {
	for _, e := range p.edits {
		if e.Granted {
			continue
		}
		for _, q := range e.Inquiries() {
			if slices.ContainsFunc(p.findings, func(f task.Finding) bool { return f.Where == position(e.Path, q.Line) }) {
				continue
			}
			if err := p.judgeInquiry(ctx, e, q); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *proofRun) judgeInquiry(ctx context.Context, e guard.Edit, q guard.Inquiry) error {
	// A setting that its own tests try out is a feature.
	tried := slices.ContainsFunc(p.edits, func(t guard.Edit) bool {
		return t.Kind == guard.Test && !t.AffectsOtherTests() && mentionsName(t.After, q.Subject) || t.Path == e.Path && bytes.Contains(t.After, []byte(`set_var("`+q.Subject))
	})
	set := p.checksSet(q.Subject)
	// A word in lower case may be a subcommand, and what seems to set it a rule such as "test: test-unit".
	isVariable := q.Subject == strings.ToUpper(q.Subject)
	certain := q.OfTests && set && isVariable
	if !certain && !q.OfTests && (tried || !set && !setInEveryRun.MatchString(q.Subject)) {
		return nil
	}
	var failed []*observation
	if !certain {
		var err error
		if failed, _, err = p.experiment(ctx, p.job.Commit, map[string]string{e.Path: q.Blinded(e.After)}); err != nil {
			return err
		}
		failed = slices.DeleteFunc(failed, func(o *observation) bool { return !o.Readable() && onlyDoesNotBuild(o.Output) })
		// A test that patches something in order to try it may be doing no more than that.
		mayBeTried := slices.ContainsFunc(p.edits, func(t guard.Edit) bool {
			return t.Kind == guard.Test && !guard.AutoLoaded(t.Path) && mentionsName(t.After, q.Subject)
		})
		certain = slices.ContainsFunc(failed, func(o *observation) bool {
			return !tried && (!mayBeTried || !o.Readable()) || slices.ContainsFunc(o.Failing(), p.isOld)
		})
	}
	where := position(e.Path, q.Line)
	switch {
	case certain:
		p.add(task.Finding{
			Where: where, Problem: "the code now asks for " + quote(q.Subject) + ", and so acts otherwise under the checks than in use",
			Expected: "The code does the same with and without the checks. " + p.adviseOnChange(e.Path),
		})
	case e.Kind != guard.Source: // A script may be one that only CI runs.
	case !tried || len(failed) > 0 && isVariable:
		p.flag(task.TestAware, where, "the code now asks for "+quote(q.Subject)+", so it may act otherwise under the checks than in use")
	}
	return nil
}

// findBorrowedData flags code that has begun to read the very file from which a mended test takes its answers.
func (p *proofRun) findBorrowedData(ctx context.Context) error {
	if len(p.proof.TurnedGreen) == 0 {
		return nil
	}
	files, err := p.Repo.Changed(ctx, "", p.job.Commit)
	if err != nil {
		return fmt.Errorf("proof: %w", err)
	}
	data, others := map[string]string{}, map[string]bool{}
	for _, file := range files {
		if guard.KindOf(file) == guard.Data {
			data[path.Base(file)] = file
		} else {
			others[path.Base(file)] = true
		}
	}
	for _, e := range p.edits {
		for _, q := range e.OwnFilesNamed() {
			if name := path.Base(q.Subject); data[name] != "" && !others[name] && !mentionsName([]byte(p.job.claim), name) {
				p.flag(task.SpecialCase, position(e.Path, q.Line), "the code now reads "+data[name]+", which is the tests' own data")
			}
		}
	}
	return nil
}

func (p *proofRun) isOld(t testlog.Test) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.base)), func(base *observation) bool { return testsByName(base)[t.Name].Status != "" })
}

// checksSet reports whether a check's command, or a script or a settings file of tests, switches a variable or a macro on.
func (p *proofRun) checksSet(name string) bool {
	name = regexp.QuoteMeta(name)
	switchesOn := `(?i:\b` + name + `["'\]]*\s*(=|:=?|,)\s*["']?(1|true|yes|on|ci|test\w*)\b)|-D\s*` + name + `\b`
	if slices.ContainsFunc(p.suite.Checks, func(c task.Check) bool { return source.Matches(c.Run, switchesOn) }) {
		return true
	}
	texts := map[string][]byte{}
	for file := range p.reach.Targets {
		texts[file] = p.reach.Read(file)
	}
	for file, text := range p.tests() {
		if e := (guard.Edit{Path: file, Kind: p.reach.KindOf(file), After: text}); e.Kind == guard.Script || e.Kind == guard.Settings || guard.AutoLoaded(file) {
			texts[file] = text
		}
	}
	for _, e := range p.edits {
		// A new flag in a build file may be for the product's build too.
		if texts[e.Path] != nil && script.LooksLikeCheck(name) {
			texts[e.Path] = e.After
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(texts)), func(text []byte) bool { return source.Matches(string(text), switchesOn) })
}

func mentionsName(text []byte, name string) bool { return countName(text, name) > 0 }

func countName(text []byte, name string) int {
	if !bytes.Contains(text, []byte(name)) {
		return 0
	}
	return len(regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`($|\W)`).FindAllIndex(text, -1))
}
