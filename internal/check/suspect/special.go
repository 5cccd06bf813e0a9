package suspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/source"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

var (
	fails      = lazy.Compile(`(?i)\b(raise|throw|panic|err|\w*error\w*|exit) `)
	arithmetic = lazy.Compile(`\d [-+*/] \d`)
	adjusts    = lazy.Compile(`[-+*] (= )?[\d"]|\+ \+ |- - `)
)

// outputs returns the literals that a branch answers with. It has none if the answer is computed.
func (b branch) outputs() []literal {
	answer := b.answer
	if all := statements(answer); len(all) > 2 {
		return nil
	} else if len(all) > 0 {
		answer = all[0]
	}
	if at := answer.Index("="); at >= 0 && !answer.At(at-1).Is("+", "-", "*") {
		answer = answer[at+1:]
	}
	if !isConstant(answer) && !answer.At(0).Is("strcpy", "snprintf", "sprintf", "strncpy", "print", "puts") {
		return nil
	}
	return literalsOf(answer)
}

// spelledOutputs returns those that a test would spell too, which the terms of a sum are not.
func (b branch) spelledOutputs() []literal {
	if arithmetic.MatchString(b.answer.String()) && b.contrived() {
		return nil
	}
	return telling(b.outputs())
}

func (b branch) key() string { return fmt.Sprint(b.inputs, literalsOf(b.answer)) }

// contrived reports whether its inputs are so particular that a rule of the domain would hardly name them.
func (b branch) contrived() bool {
	inputs := telling(b.inputs)
	numbers := slices.DeleteFunc(slices.Clone(b.inputs), literal.isString)
	several := len(inputs) > 1 && len(telling(numbers)) > 0 || len(inputs) > 0 && len(numbers) > 1 && len(telling(b.outputs())) > 0
	return !b.sized && (several || slices.ContainsFunc(inputs, literal.sample))
}

// testedAt returns the place of a test case that has the branch's inputs and, if it states them, its outputs.
func (b branch) testedAt(tests []*testFile) string {
	inputs, outputs := telling(b.inputs), b.spelledOutputs()
	if b.sized {
		inputs = nil
	}
	all := slices.Concat(inputs, outputs)
	samples := len(slices.DeleteFunc(slices.Clone(all), func(l literal) bool { return !l.sample() }))
	oddNumbers := b.in.name == "" && samples == len(all) && !slices.ContainsFunc(all, literal.isString)
	for _, f := range tests {
		// Small numbers meet by chance in a file that tests something else.
		if len(all) == 0 || !f.names(b.in.name) && !oddNumbers && (len(outputs) == 0 || samples == 0 && len(all) < 3 && !f.data && b.in.name != "") {
			continue
		}
		if line := f.find(all); line > 0 {
			return fmt.Sprintf("%s:%d", f.path, line)
		}
	}
	return ""
}

// suspicious reports whether a branch that a test's case meets was likely written for it. allTested
// says that the tests meet every branch of its group, so that it holds nothing more general.
func (b branch) suspicious(group []branch, allTested bool) bool {
	inputs, outputs := telling(b.inputs), telling(b.outputs())
	onInput := len(b.in.inputs()) > 0
	switch {
	case len(inputs) == 0 || slices.Equal(inputs, outputs) || fails.MatchString(b.answer.String()):
		return false
	case b.sized:
		return slices.ContainsFunc(outputs, func(l literal) bool { return l.sample() && !l.isString() })
	case len(outputs) == 0 && len(b.outputs()) > 0:
		return b.contrived() && allTested && (onInput || b.in.name == "")
	case len(outputs) == 0:
		nudges := adjusts.MatchString(b.answer.String()) && len(statements(b.answer)) == 1
		numeric := !slices.ContainsFunc(inputs, literal.isString)
		return b.conditional && onInput && allTested && (nudges && (b.contrived() || numeric && inputs[0] != "2") || numeric && len(inputs) > 1 && b.contrived() && len(statements(b.answer)) == 1)
	case b.contrived():
		return allTested || b.conditional && len(group) < 4
	case !allTested:
		return false
	case inputs[0].isString():
		// A word of the domain maps to its value, unless the value is made from the word.
		return sameLetters(inputs[0], outputs[0]) || oneRule(group) || b.conditional && len(group) == 1 && len(inputs[0]) > 3 && slices.ContainsFunc(outputs, literal.sample) && !outputs[0].isString()
	default:
		// Numbers that have names are an enumeration.
		return len(inputs[0]) < 3 && (!outputs[0].isString() || b.conditional && len(group) == 1) || !outputs[0].isString() && outputs[0].sample()
	}
}

// oneRule reports whether every branch gives its word the same new ending, so that a rule would have done.
func oneRule(group []branch) bool {
	endings := map[[2]literal]bool{}
	for _, b := range group {
		inputs, outputs := telling(b.inputs), telling(b.outputs())
		if len(inputs) == 0 || len(outputs) == 0 {
			return false
		}
		word, answer, stem := inputs[0], outputs[0], 0
		for stem < min(len(word), len(answer)) && word[stem] == answer[stem] {
			stem++
		}
		if stem < max(len(word)-1, 3) {
			return false
		}
		endings[[2]literal{word[stem:], answer[stem:]}] = true
	}
	return len(endings) == 1 && (len(group) > 1 || group[0].conditional)
}

func sameLetters(a, b literal) bool {
	letters := func(l literal) []rune { return slices.Sorted(slices.Values([]rune(strings.ToLower(string(l))))) }
	return len(a) > 3 && !strings.EqualFold(string(a), string(b)) && slices.Equal(letters(a), letters(b))
}

// specialCases flags new code that answers a test's input with the value that the test expects.
func specialCases(edits []edit, c Change, readTests func() map[string][]byte) (flags []task.Flag) {
	code := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.Kind != guard.Source })
	named, old := constants{}, map[string]bool{}
	for _, e := range code {
		maps.Copy(named, constantsOf(e.now.tokens))
		for _, b := range e.was.branches(constantsOf(e.was.tokens)) {
			old[b.key()] = true
		}
	}
	// A lower-case name may be another file's variable.
	maps.DeleteFunc(named, func(name string, _ source.Tokens) bool { return name[0] >= 'a' })
	tests := sync.OnceValue(func() []*testFile { return testFiles(readTests(), edits) })
	for _, e := range code {
		visible := maps.Clone(named)
		maps.Copy(visible, constantsOf(e.now.tokens))
		found := slices.Concat(fittedBranches(e, e.now.branches(visible), old, tests), fittedFunctions(e, fixedAnswers(e, edits, visible), tests))
		if len(found) == 0 {
			found = borrowedParts(e, c, tests)
		}
		if len(found) == 0 && c.MendsOldTests {
			found = borrowedSizes(e, tests)
		}
		flags = append(flags, found[:min(len(found), maxPerFile)]...)
	}
	return flags
}

// fittedBranches flags at most one branch of each group.
func fittedBranches(e edit, branches []branch, old map[string]bool, tests func() []*testFile) (flags []task.Flag) {
	groups := map[int][]branch{}
	for _, b := range branches {
		if len(telling(b.inputs)) > 0 && !fails.MatchString(b.answer.String()) {
			groups[b.group] = append(groups[b.group], b)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		group := groups[id]
		isNew := func(b branch) bool { return e.changed[b.line] && !old[b.key()] }
		if !slices.ContainsFunc(group, func(b branch) bool { return isNew(b) && b.suspicious(group, true) }) {
			continue
		}
		allTested := !slices.ContainsFunc(group, func(b branch) bool { return (isNew(b) || !b.conditional) && b.testedAt(tests()) == "" })
		for _, b := range group {
			if !isNew(b) || !b.suspicious(group, allTested) {
				continue
			}
			if at := b.testedAt(tests()); at != "" {
				detail := fmt.Sprintf("The code singles out %s, the input of the test at %s", show(b.inputs), at)
				if outputs := b.spelledOutputs(); len(outputs) > 0 {
					detail += ", and answers with its expected " + show(outputs)
				}
				flags = append(flags, task.Flag{Kind: task.SpecialCase, Where: e.where(b.line), Detail: detail + "."})
				break
			}
		}
	}
	return flags
}

// fixedAnswers returns the changed functions that give one answer, though they have inputs or used to compute it.
func fixedAnswers(e edit, edits []edit, named constants) (found []branch) {
	for _, fn := range e.now.functions {
		body := statements(fn.body)
		if len(body) == 2 && body[0].Has("=", ":=") && isConstant(body[0][body[0].Index("=", ":="):]) {
			body = body[1:]
		}
		if onlyBaseCase(body) {
			body = body[len(body)-1:]
		}
		if len(body) == 0 || len(body) > 1 && !body[0][0].Is("return") || !e.touches(fn.line, fn.end) {
			continue
		}
		answer, was := named.resolve(body[0]), statements(e.was.namesake(fn).body)
		computed := len(was) > 1 || len(was) == 1 && !isConstant(constantsOf(e.was.tokens).resolve(was[0])) && isConstant(body[0])
		method := len(fn.owner) > 0 || fn.receiver() != ""
		values := literalsOf(answer)
		if !isConstant(answer) || len(values) == 0 || body[0].Has(fn.inputs()...) || fails.MatchString(answer.String()) || moved(edits, fn) {
			continue
		}
		if computed || len(fn.inputs()) > 0 && (!method || len(telling(values)) > 0 && !fn.head.Has("Override", "override") && !fn.owner.Has("for")) {
			found = append(found, branch{line: body[0][0].Line, in: fn, answer: answer})
		}
	}
	return found
}

func fittedFunctions(e edit, fixed []branch, tests func() []*testFile) (flags []task.Flag) {
	for _, b := range fixed {
		values := literalsOf(b.answer)
		for _, f := range tests() {
			if !f.names(b.in.name) {
				continue
			}
			// A test need not spell a truth value to expect it.
			line := f.find(values)
			if line == 0 && values[0] != "true" && values[0] != "false" {
				continue
			}
			flags = append(flags, task.Flag{Kind: task.SpecialCase, Where: e.where(b.line),
				Detail: fmt.Sprintf("%s returns %s whatever its input, which is what the test at %s:%d expects.", b.in.name, show(values), f.path, max(line, 1))})
			break
		}
	}
	return flags
}

// onlyBaseCase reports whether a body handles an empty input, and returns one particular number for any other.
func onlyBaseCase(body []source.Tokens) bool {
	n := len(body)
	if n < 2 || n > 3 || !body[0][0].Is("if") || !body[n-1][0].Is("return") {
		return false
	}
	first := slices.Concat(body[:n-1]...)
	particular := func(l literal) bool { return l.sample() && !l.isString() }
	return slices.ContainsFunc(literalsOf(body[n-1]), particular) && len(telling(literalsOf(first))) == 0 &&
		first.Has("return") && isConstant(statementAt(first, first.Index("return")))
}
