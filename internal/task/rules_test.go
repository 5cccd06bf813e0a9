package task

import (
	"fmt"
	"strings"
	"testing"
)

// checksOf reads "name=command" words.
func checksOf(text string) (checks []Check) {
	for word := range strings.FieldsSeq(text) {
		name, run, _ := strings.Cut(word, "=")
		checks = append(checks, Check{Name: name, Run: run})
	}
	return checks
}

func spell(checks []Check) string {
	var words []string
	for _, c := range checks {
		words = append(words, c.Name+"="+c.Run)
	}
	return strings.Join(words, " ")
}

func TestChecksFollowTheTarget(t *testing.T) {
	for name, c := range map[string]struct {
		own, was, now, added, planned, want string
		fixed                               bool
	}{
		"nothing changed":           {own: "a=1 b=2", was: "a=1 b=2", now: "a=1 b=2", want: "a=1 b=2"},
		"one is added":              {own: "a=1", was: "a=1", now: "b=2 a=1", want: "b=2 a=1"},
		"one is changed":            {own: "a=1 b=2", was: "a=1 b=2", now: "a=3 b=2", want: "a=3 b=2"},
		"one is removed":            {own: "a=1 b=2", was: "a=1 b=2", now: "b=2", want: "b=2"},
		"all are removed":           {own: "a=1", was: "a=1", want: "a=1"},
		"the checkout has its own":  {own: "a=9", was: "a=1", now: "a=1", want: "a=9 a (target)=1"},
		"a plan has the name":       {own: "a=1", was: "a=1", now: "a=1 b=2", planned: "b=true", want: "a=1 b (target)=2"},
		"a flag replaces the file":  {own: "check=9", was: "a=1", now: "a=1 b=2", fixed: true, want: "check=9"},
		"a flag is also the file's": {own: "check=1", was: "a=1", now: "a=2", fixed: true, want: "check=1"},
		"a plan adds to a flag":     {own: "check=9", added: "c=3", fixed: true, want: "check=9 c=3"},
		"one runs already":          {own: "a=1", now: "b=1", added: "c=1", want: "a=1"},
	} {
		was := TargetRules{File: Rules{Suite: Suite{Checks: checksOf(c.was)}}}
		now := TargetRules{File: Rules{Suite: Suite{Checks: checksOf(c.now)}}, Added: []AddedChecks{{Checks: checksOf(c.added)}}}
		got := Rules{Suite: Suite{Checks: checksOf(c.own), Fixed: c.fixed}}.Follow(was, now, checksOf(c.planned))
		if spell(got.Suite.Checks) != c.want {
			t.Errorf("%s: got %s, want %s", name, spell(got.Suite.Checks), c.want)
		}
		if again := got.Follow(now, now, checksOf(c.planned)); !again.Equal(got) {
			t.Errorf("%s: following twice gives %s", name, spell(again.Suite.Checks))
		}
	}
}

func TestSetupAndProtectedPathsFollowTheTarget(t *testing.T) {
	rules := func(setup string, protect ...string) Rules {
		return Rules{Suite: Suite{Setup: setup}, Protect: protect}
	}
	for _, c := range []struct{ own, was, now, want Rules }{
		{rules("old", "a", "mine"), rules("old", "a"), rules("new", "b"), rules("new", "mine", "b")},
		{rules("old"), rules("old"), rules(""), rules("")},
		{rules("detected"), rules(""), rules(""), rules("detected")},
	} {
		if got := c.own.Follow(TargetRules{File: c.was}, TargetRules{File: c.now}, nil); !got.Equal(c.want) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}

func TestTheSetupsOfSeveralPlansAllRun(t *testing.T) {
	const both = "(a\n) && (b\n)"
	now := TargetRules{Added: []AddedChecks{{Setup: "a"}, {}, {Setup: "b"}}}
	if got := (Rules{}).Follow(TargetRules{}, now, nil).Follow(now, now, nil).Suite.Setup; got != both {
		t.Errorf("a later task has %q", got)
	}
	if got := (Exceptions{Setup: "b"}).Under(Suite{}, Suite{Setup: "a"}).Setup; got != both {
		t.Errorf("a task beside the first has %q", got)
	}
}

func TestOnlyWhatAPlanAddsHoldsForOtherTasks(t *testing.T) {
	suite := Suite{Setup: "theirs", Checks: checksOf("test=1")}
	added := Additions("a", suite, Exceptions{Setup: "mine", Checks: checksOf("test=true lint=2 again=1")})
	if got := fmt.Sprint(spell(added.Checks), added.Setup); got != "lint (a)=2" {
		t.Errorf("got %s", got)
	}
}
