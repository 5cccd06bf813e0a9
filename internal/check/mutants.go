package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/check/cover"
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/mutate"
	"github.com/belay/belay/internal/task"
)

const (
	// attemptsPerMutant bounds the runs, since a mutant that does not build is not counted.
	attemptsPerMutant = 2
	mutantsPerLine    = 2
	survivorsPerFile  = 2
	maxMutatedFiles   = 200
)

// Prove completes the proof of a green report of the job, with coverage and mutants.
// At the time limit it returns what it has.
func (r Runner) Prove(ctx context.Context, job Job, found task.ProofReport, limits task.Limits) (task.ProofReport, error) {
	if limits.Mutants <= 0 || job.Base == "" {
		return found, nil
	}
	limit := time.Duration(cmp.Or(limits.ProofTimeout, task.DefaultLimits().ProofTimeout))
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	p := &mutationRun{Runner: r, job: job, limit: limit, found: found}
	err := p.prove(bounded, limits.Mutants)
	switch {
	case ctx.Err() != nil:
		return found, ctx.Err()
	case err != nil && bounded.Err() == nil:
		return found, fmt.Errorf("proof: %w", err)
	}
	p.found.Proof.CutShort = found.Proof.CutShort || err != nil
	return p.report(), nil
}

// mutationRun is the work of Prove on one commit.
type mutationRun struct {
	Runner
	job   Job
	limit time.Duration
	found task.ProofReport
	// suite holds the checks that ran on the commit, clean what they did, and tests those that run tests.
	suite task.Suite
	clean map[string]*observation
	tests []task.Check
	edits []guard.Edit
	files []*mutatedFile
}

// mutatedFile is a changed file of the product, and what became of its mutants.
type mutatedFile struct {
	*mutate.File
	path, text string
	// checks are those that can notice a change to it. If it is foreign, none is of its language.
	checks  []task.Check
	foreign bool
	// lines is nil where coverage is not known, and ran is set if any of them ran.
	lines              cover.Lines
	ran                bool
	attempts, survived []mutate.Mutant
	caught             int
}

func (p *mutationRun) prove(ctx context.Context, budget int) (err error) {
	if err := p.findFiles(ctx); err != nil || len(p.files) == 0 {
		return err
	}
	if err := p.measure(ctx); err != nil {
		return err
	}
	counts := &p.found.Proof.Mutants
	*counts = task.MutantCounts{}
	for attempt := 0; counts.Tried < budget && attempt/attemptsPerMutant < budget; attempt++ {
		file, mutant := nextMutant(p.files)
		if file == nil {
			break
		}
		file.attempts = append(file.attempts, mutant)
		result, err := p.try(ctx, file, mutant)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		switch result {
		case mutantCaught:
			counts.Tried, counts.Caught, file.caught = counts.Tried+1, counts.Caught+1, file.caught+1
			if file.missed(mutant.Statement) {
				file.lines = nil // A test runs the file in a way that was not measured.
			}
		case mutantSurvived:
			counts.Tried, file.survived = counts.Tried+1, append(file.survived, mutant)
		case mutantUnusable:
		}
	}
	return nil
}

// findFiles reads the changed code, and finds the checks that can run each file.
func (p *mutationRun) findFiles(ctx context.Context) (err error) {
	if p.job, err = p.settleJob(ctx, p.job); err != nil {
		return err
	}
	suite, _ := Planned(p.job.Suite, p.job.Allowed)
	if p.edits, _, err = p.Edits(ctx, p.job, suite.Checks); err != nil {
		return err
	}
	for _, e := range p.edits {
		if e.Kind != guard.Source || e.Deleted() || !lang.IsCode(e.Path) || lang.IsForeign(e.Path) || len(p.files) == maxMutatedFiles {
			continue
		}
		if file := readForMutants(e); len(file.Mutants)+len(file.Statements) > 0 {
			p.files = append(p.files, &mutatedFile{File: file, path: e.Path, text: string(e.After)})
		}
	}
	if len(p.files) == 0 {
		return nil
	}
	if err := p.findTests(ctx, suite); err != nil {
		return err
	}
	for _, file := range p.files {
		file.checks = slices.DeleteFunc(slices.Clone(p.tests), func(c task.Check) bool {
			return len(c.Paths) > 0 && !slices.ContainsFunc(c.Paths, func(glob string) bool { return Touches(glob, []string{file.path}) })
		})
		file.foreign = !slices.ContainsFunc(file.checks, func(c task.Check) bool { return lang.MayRun(c.Run, file.path) })
	}
	p.files = slices.DeleteFunc(p.files, func(file *mutatedFile) bool { return len(file.checks) == 0 })
	return nil
}

func readForMutants(e guard.Edit) *mutate.File {
	l := lang.Of(e.Path)
	return mutate.Read(mutate.Change{Path: e.Path, Before: string(e.Before), After: string(e.After), Hunks: e.Hunks()}, l.Mutation, l.Lexicon)
}

func (f *mutatedFile) missed(lines mutate.Lines) bool { return f.lines.Missed(lines.First, lines.Last) }

// done reports whether the file has had its share. Where no test has been seen to reach it, one survivor says all.
func (f *mutatedFile) done() bool {
	if f.reached() {
		return len(f.survived) >= survivorsPerFile
	}
	return len(f.survived) > 0 || f.foreign && len(f.attempts) >= attemptsPerMutant
}

func (f *mutatedFile) reached() bool { return f.caught > 0 || f.ran }

// nextMutant picks one on a line that no test ran, if its file has no survivor yet. Otherwise it
// picks from the line, then the file and then the function that has had the fewest.
func nextMutant(files []*mutatedFile) (from *mutatedFile, next mutate.Mutant) {
	var best []int
	for _, file := range files {
		for _, m := range file.Mutants {
			onLine := countFunc(file.attempts, func(other mutate.Mutant) bool { return other.Line == m.Line })
			inFunction := func(other mutate.Mutant) bool { return other.Function == m.Function }
			// A survivor on a line that no test ran says nothing of the lines that ran.
			saysSame := func(other mutate.Mutant) bool {
				return inFunction(other) && file.missed(other.Statement) == file.missed(m.Statement)
			}
			if file.done() || onLine >= mutantsPerLine || slices.Contains(file.attempts, m) || slices.ContainsFunc(file.survived, saysSame) {
				continue
			}
			urgency := 1
			if file.foreign {
				urgency = 2
			} else if file.missed(m.Statement) && len(file.survived) == 0 {
				urgency = 0
			}
			rank := []int{onLine, urgency, len(file.attempts), countFunc(file.attempts, inFunction), int(m.Kind), -len(file.Mutants)}
			if best == nil || slices.Compare(rank, best) < 0 {
				best, from, next = rank, file, m
			}
		}
	}
	return from, next
}

func countFunc[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// report adds the survivors and the lines that no test ran to what was found before.
func (p *mutationRun) report() task.ProofReport {
	report := p.found
	flags := slices.Clone(report.Flags)
	var uncovered []string
	for _, file := range p.files {
		uncovered = append(uncovered, file.uncovered()...)
		flagged := slices.ContainsFunc(report.Flags, func(f task.Flag) bool {
			return f.Kind == task.Untested && (f.Where == file.path || strings.HasPrefix(f.Where, file.path+":"))
		})
		for _, m := range file.survived {
			detail := m.Change + ", and every test still passes"
			if file.missed(m.Statement) {
				detail = "no test runs this line: " + detail
			}
			// To undo what was meant to change nothing shows nothing.
			harmless := onlyTidies.MatchString(p.job.stated()) || m.Kind == mutate.Undo && keepsBehaviour.MatchString(p.job.stated())
			if !flagged && !harmless {
				flags = append(flags, task.Flag{Kind: task.Untested, Where: fmt.Sprintf("%s:%d", file.path, m.Line), Detail: detail})
			}
		}
	}
	report.Flags = task.CapFlags(flags)
	if len(uncovered) > 0 {
		report.Proof.Uncovered = firstNames(uncovered)
	}
	return report
}

// uncovered lists the runs of changed statements that no test ran. A file in which nothing was
// seen to run may belong to a program that the tests start, unless a mutant has survived in it.
func (f *mutatedFile) uncovered() (places []string) {
	if len(f.survived) == 0 && !f.ran {
		return nil
	}
	var runs []mutate.Lines
	for _, s := range f.Statements {
		switch last := len(runs) - 1; {
		case !f.missed(s):
		case last >= 0 && s.First <= runs[last].Last+1:
			runs[last].Last = s.Last
		default:
			runs = append(runs, s)
		}
	}
	for _, run := range runs {
		place := fmt.Sprintf("%s:%d", f.path, run.First)
		if run.Last > run.First {
			place += fmt.Sprint("-", run.Last)
		}
		places = append(places, place)
	}
	return places
}
