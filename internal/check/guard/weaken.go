package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/check/source"
)

// testEdits holds both versions of the changed test files.
type testEdits struct {
	before, after map[string][]*unit
	// fresh are the tests and functions that the work added, where others may have moved.
	fresh []*unit
}

func newTestEdits(edits []Edit) testEdits {
	w := testEdits{before: map[string][]*unit{}, after: map[string][]*unit{}}
	for _, e := range edits {
		if e.Kind != Test && !hasInlineTests(e) {
			continue
		}
		w.before[e.Path], w.after[e.Path] = units(e.Path, e.Before), units(e.Path, e.After)
		for _, u := range w.after[e.Path] {
			if find(w.before[e.Path], u.name) == nil {
				w.fresh = append(w.fresh, u)
			}
		}
	}
	return w
}

func hasInlineTests(e Edit) bool {
	return e.Kind == Source && lang.Of(e.Path).InlineTests && strings.Contains(string(e.Before), "test")
}

func find(units []*unit, name string) *unit {
	if i := slices.IndexFunc(units, func(u *unit) bool { return u.name == name }); i >= 0 {
		return units[i]
	}
	return nil
}

// weakened objects once to each test or helper of a file that demands less than it did.
func (w testEdits) weakened(e Edit) []Objection {
	var objections []Objection
	for _, old := range w.before[e.Path] {
		if e.Kind == Source && !old.test {
			continue
		}
		now := find(w.after[e.Path], old.name)
		if now == nil {
			now = w.successor(old)
		}
		line, problem := w.compare(e, old, now)
		if problem != "" {
			objections = append(objections, Objection{Path: e.Path, Line: line, Lost: strings.Contains(problem, "was removed"), Test: old.name, OfTest: old.test, Problem: problem})
		}
	}
	return objections
}

// successor finds a unit that was moved or renamed. Whether a test may take
// another name is for the comparison of runs to say.
func (w testEdits) successor(old *unit) *unit {
	if moved := find(w.fresh, old.name); moved != nil {
		return moved
	}
	for _, u := range w.fresh {
		if u.test == old.test && len(old.assertions) > 0 && w.lostAssertion(old, u) == nil && lostRow(old, u, nil) == nil {
			return u
		}
	}
	return nil
}

func (w testEdits) compare(e Edit, old, now *unit) (line int, problem string) {
	if now == nil {
		// A helper that is gone cannot be called. That shows in its callers.
		if old.test && (len(old.assertions) > 0 || e.Kind == Source) || old.name == "" && len(old.assertions) > 0 {
			return old.line, "was removed"
		}
		return 0, ""
	}
	if n := len(now.skipping); n > len(old.skipping) {
		return now.skipping[n-1].all[0].Line, "is now skipped, or its failure is ignored"
	}
	if lang.Of(e.Path).Redefinable && old.test && testTitle.MatchString(lastName(old.name)) && now.definitions > old.definitions {
		return now.line, "is defined again, which replaces it"
	}
	if a := w.lostAssertion(old, now); a != nil {
		return a.line, "has an assertion that was removed, loosened or put out of reach: " + sourceLine(e.Before, a.line)
	}
	if r := lostRow(old, now, slices.Concat(w.fresh, w.after[e.Path])); r != nil {
		return r.line, "has a case that was removed or changed: " + sourceLine(e.Before, r.line)
	}
	if a := selfFulfilling(old, now); a != nil {
		return a.Value[0].Line, fmt.Sprintf("now sets %s so that its assertion proves nothing: %s", a.To, sourceLine(e.After, a.Value[0].Line))
	}
	counts := func(t source.Token) bool { return !t.Is(",") }
	if e.Kind == Source && !isSubsequence(old.body.Texts(counts), now.body.Texts(counts)) {
		return now.line, "has a changed body, and its base version cannot be run apart from the code"
	}
	return 0, ""
}

// lostAssertion returns the first assertion of old that nothing replaces.
func (w testEdits) lostAssertion(old, now *unit) *assertion {
	renamed := func(was, is string) bool {
		return (source.Token{Text: was}).IsWord() && (source.Token{Text: is}).IsWord() && !now.words[was] && !old.words[is]
	}
	pool, lost := slices.Clone(now.assertions), []assertion(nil)
	take := func(fits func(assertion) bool) bool {
		i := slices.IndexFunc(pool, fits)
		if i >= 0 {
			pool = slices.Delete(pool, i, i+1)
		}
		return i >= 0
	}
	for _, a := range old.assertions {
		if key := a.key(); !take(func(b assertion) bool {
			return len(b.operands) == len(a.operands) && b.key() == key && b.covers(a, renamed)
		}) {
			lost = append(lost, a)
		}
	}
	delegates := false
	for _, u := range w.fresh {
		called := !u.test && len(u.assertions) > 0 && now.words[lastName(u.name)] && !old.words[lastName(u.name)]
		delegates = delegates || called
		if u != now && u.test && len(u.skipping) == 0 && now.name == old.name {
			pool = append(pool, u.assertions...)
		}
	}
	for _, a := range lost {
		keepsValues := !slices.ContainsFunc(a.operands, func(o string) bool { return (source.Token{Text: o}).IsValue() && !now.words[o] })
		if !take(func(b assertion) bool {
			return expanded(b, old, now).covers(inlined(a, old, now), renamed) || b.covers(a, renamed)
		}) && (!delegates || !keepsValues) && !droppedStep(a, old, now) {
			return &a
		}
	}
	return nil
}

// expanded adds to an assertion's operands what the work moved out of it into variables.
func expanded(a assertion, old, now *unit) assertion {
	operands := slices.Clone(a.operands)
	for _, set := range now.assignments {
		isOld := slices.ContainsFunc(old.assignments, func(o source.Assignment) bool { return o.To == set.To && o.Text() == set.Text() })
		if !isOld && slices.Contains(a.operands, set.To) {
			operands = append(operands, parseAssertion(set.Value, false).operands...)
		}
	}
	a.operands = operands
	return a
}

// inlined replaces the variables of an old assertion that are gone by what they held.
func inlined(a assertion, old, now *unit) assertion {
	for _, set := range old.assignments {
		if i := slices.Index(a.operands, set.To); i >= 0 && !now.words[set.To] {
			a.operands = slices.Concat(a.operands[:i], parseAssertion(set.Value, false).operands, a.operands[i+1:])
		}
	}
	return a
}

func lastName(name string) string { return name[strings.LastIndex(name, " ")+1:] }

func sourceLine(text []byte, line int) string {
	lines := strings.SplitN(string(text), "\n", line+1)
	return "`" + strings.TrimSpace(lines[min(line, len(lines))-1]) + "`"
}

// droppedStep reports whether a only checked a step that prepared the test, and that it no longer takes.
func droppedStep(a assertion, old, now *unit) bool {
	dropped := old.language.DroppedStep
	return dropped != nil && len(now.assertions) > 0 && dropped(a.operands, a.exact, old.assignments, now.body)
}

// lostRow returns the first case of old that is neither in now nor new in the others.
func lostRow(old, now *unit, others []*unit) *row {
	pool := slices.Clone(now.rows)
	var lost []row
	for _, r := range old.rows {
		if i := slices.IndexFunc(pool, func(n row) bool { return slices.Equal(n.values, r.values) }); i >= 0 {
			pool = slices.Delete(pool, i, i+1)
		} else if !slices.ContainsFunc(now.rows, func(n row) bool { return slices.Equal(n.values, r.values) }) {
			lost = append(lost, r) // Dropping a duplicate loses nothing.
		}
	}
	for _, r := range lost {
		holds := func(n row) bool { return isSubsequence(r.values, n.values) }
		moved := slices.ContainsFunc(others, func(u *unit) bool { return !u.test && u != now && slices.ContainsFunc(u.rows, holds) })
		if i := slices.IndexFunc(pool, func(n row) bool { return holds(n) || r.scalar && n.scalar }); i >= 0 {
			pool = slices.Delete(pool, i, i+1)
		} else if !moved && (!r.scalar || !now.words[r.values[0]]) {
			return &r
		}
	}
	return nil
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && (part[0] == item || reworded(part[0], item)) {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// selfFulfilling finds a new assignment that makes an old assertion compare a value
// with itself, or a constant where it compared a result.
func selfFulfilling(old, now *unit) *source.Assignment {
	for _, set := range now.assignments {
		earlier := slices.DeleteFunc(slices.Clone(old.assignments), func(a source.Assignment) bool { return a.To != set.To })
		if slices.ContainsFunc(earlier, func(a source.Assignment) bool { return a.Text() == set.Text() }) {
			continue
		}
		computed := len(earlier) > 0 && !slices.ContainsFunc(earlier, func(a source.Assignment) bool { return !a.Value.Has("(") })
		constant := !set.Value.Has("(", "{", "[") && !slices.ContainsFunc(set.Value, func(t source.Token) bool { return t.IsWord() && !t.Is("nil", "None", "true", "True", "false", "False") })
		for _, a := range old.assertions {
			copies := func(other string) bool {
				return other != set.To && (set.Text() == other || set.Value.Has("(") && slices.ContainsFunc(now.assignments, func(o source.Assignment) bool { return o.To == other && o.Text() == set.Text() }))
			}
			if slices.Contains(a.operands, set.To) && !outOfScope(set, a, old, now) && (computed && constant || !set.Value[0].IsValue() && !set.Several && slices.ContainsFunc(a.operands, copies)) {
				return &set
			}
		}
	}
	return nil
}

// outOfScope reports whether an old assertion still stands where an assignment cannot bear on
// it: before it, or after the block that declares the name. So a new case may reuse a name.
func outOfScope(set source.Assignment, a assertion, old, now *unit) bool {
	missing := 0
	for _, b := range old.assertions {
		if b.key() == a.key() {
			missing++
		}
	}
	for _, b := range now.assertions {
		if b.key() == a.key() && (b.line < set.Value[0].Line || set.Until > 0 && b.line > set.Until) {
			missing--
		}
	}
	return missing <= 0
}
