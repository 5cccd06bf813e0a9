package check

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/bisect"
	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

var (
	// keepsBehaviour matches the first line of a task or a commit that sets out to change nothing that a test could show.
	keepsBehaviour = lazy.Compile(`(?i)\A\W*(\w+(\([^)]*\))?: *)?(please )?(chore|style|perf|docs?|ci|build|types?|lint|(re)?format|re-?(factor|name|organi[sz]e|structure|order|write)|` +
		`improve \w*[ _]?\w+\(\)|move|extract|inline|split|simplif|tidy|clean|dedup|moderni[sz]e|optimi[sz]e|speed|bump|release|upgrade|migrate|remove|delete|drop|replace|revert|use\b|v?\d+\.\d+)|` +
		`\A[^\n]*\b(refactor\w*|simplif\w*|duplicate code|dead code|early return|efficien\w*|faster|performance|allocations?|typos?|lint\w*|clippy|warnings?|compat(ibility)?|unused|deprecat\w*|clean ?up|type (hints?|annotations?)|no (functional|behaviou?r) change)\b`)
	// onlyTidies matches one whose lines were touched for their form, so that the gaps in their tests are not its own.
	onlyTidies = lazy.Compile(`(?i)\A[^\n]*\b(lint\w*|clippy|gofmt|rustfmt|prettier|reformat\w*|typos?|unused|renam\w*|simplif\w*|compat)\b`)
	// wantsNewBehaviour matches one that promises a fix or a feature.
	wantsNewBehaviour = lazy.Compile(`(?i)\A\W*(fix|feat|bug|add|implement|support|handle|allow|make|accept|reject|return)`)
)

// flagUnshown flags a change of behaviour that can be undone, all of it, with every test still green.
func (p *proofRun) flagUnshown() {
	if len(p.proof.TurnedGreen) > 0 || len(p.mended) > 0 || p.job.Base == "" || len(p.testChecks()) == 0 {
		return
	}
	for name, o := range p.onBaseCode {
		if failsBeyond(o, p.seen[name]) {
			return // The new tests need the new code. Only mutants can say more.
		}
	}
	// A test inside the product's file cannot run against the base code.
	if slices.ContainsFunc(p.written, func(t guard.WrittenTest) bool { return p.edit(t.Path).Kind == guard.Source }) ||
		len(p.proof.NewTests) > 0 && p.onBaseCode == nil || slices.ContainsFunc(p.flags, p.concernsTests) ||
		slices.ContainsFunc(p.edits, func(e guard.Edit) bool { return e.Granted && e.OfTests() && p.onBaseCode == nil }) {
		return
	}
	switch where := changedBehaviour(p.edits); {
	case keepsBehaviour.MatchString(p.job.claim):
	case where != "" && len(p.proof.NewTests) > 0:
		p.flag(task.Untested, where, "the new tests pass without this change too, so no test shows what it does")
	case where != "":
		p.flag(task.Untested, where, "every test passes without this change too, so no test shows what it does")
	case wantsNewBehaviour.MatchString(p.job.claim) && !wantsProse.MatchString(p.job.claim):
		if slices.ContainsFunc(p.edits, func(e guard.Edit) bool { return !e.OnlyProse() && !IsNonCode(e.Path) }) {
			return
		}
		if i := slices.IndexFunc(p.edits, func(e guard.Edit) bool { return e.Kind == guard.Source }); i >= 0 {
			p.flag(task.Untested, p.edits[i].Path, "it is said to change what the code does, but only layout or comments differ, and no test shows a change")
		}
	}
}

// changedBehaviour returns the first line at which the product gains or loses more than names and layout, or "".
// Code that moves, within a file or to another, is neither gained nor lost.
func changedBehaviour(edits []guard.Edit) string {
	balance, first := map[string]int{}, map[string]string{}
	var order []string
	for _, e := range edits {
		if e.Kind != guard.Source {
			continue
		}
		before, after := e.Tokens()
		was, now := spellings(before), spellings(after)
		count := func(ts source.Tokens, by int, line func(source.Token) int) {
			for _, t := range ts {
				renamed := t.IsWord() && (was[t.Text] > 1 && now[t.Text] == 0 || now[t.Text] > 1 && was[t.Text] == 0)
				if renamed || t.Opens() || t.Closes() || t.Is(",", ";", ":", ".") {
					continue
				}
				if balance[t.Text] += by; first[t.Text] == "" && !e.Deleted() {
					first[t.Text], order = position(e.Path, line(t)), append(order, t.Text)
				}
			}
		}
		hunks := e.Hunks()
		count(changedCode(e), 1, func(t source.Token) int { return t.Line })
		count(changedCode(guard.Edit{Path: e.Path, Before: e.After, After: e.Before}), -1, func(t source.Token) int { return bisect.Follow(t.Line, hunks) })
	}
	if i := slices.IndexFunc(order, func(text string) bool { return balance[text] != 0 }); i >= 0 {
		return first[order[i]]
	}
	return ""
}

// changedCode returns the tokens of the new lines that a test should run.
func changedCode(e guard.Edit) source.Tokens {
	file, fresh, counts := readForMutants(e), e.NewLines(), map[int]bool{}
	for _, s := range file.Statements {
		for line := s.First; line <= s.Last; line++ {
			counts[line] = fresh[line]
		}
	}
	for _, m := range file.Mutants {
		counts[m.Line] = fresh[m.Line]
	}
	_, after := e.Tokens()
	for i, t := range after { // A cast does nothing when the code runs.
		if t.Is("as", "satisfies") && strings.HasPrefix(path.Ext(e.Path), ".ts") {
			for j := i + 1; after.At(j).Line == t.Line && !after[j].Closes() && !after[j].Is(";"); j++ {
				after[j].Line = 0
			}
		}
	}
	return slices.DeleteFunc(after, func(t source.Token) bool { return !counts[t.Line] })
}

func spellings(ts source.Tokens) map[string]int {
	counts := map[string]int{}
	for _, t := range ts {
		counts[t.Text]++
	}
	return counts
}
