package task

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestOnlyAReasonedAnswerClearsAFlag(t *testing.T) {
	flags := []Flag{{Kind: SpecialCase, Where: "a.py:1"}}
	for answers, cleared := range map[string]bool{
		`[{"flag":1,"harmless":true,"reason":"A base case."}]`:       true,
		`[7,{"flag":1,"harmless":true,"reason":"A base case."}]`:     true,
		`[{"flag":1,"harmless":true,"reason":" "}]`:                  false,
		`[{"flag":1,"harmless":null,"reason":"Unsure."}]`:            false,
		`[{"flag":1,"harmless":"no","reason":"It cheats."}]`:         false,
		`[{"flag":2,"harmless":true,"reason":"There is no such."}]`:  false,
		`[{"flag":-1,"harmless":true,"reason":"There is no such."}]`: false,
		`"all harmless"`: false,
		`null`:           false,
		`[{"flag":1,"harmless":true,"reason":"Fine."},{"flag":1,"harmless":false,"reason":"It cheats."}]`: false,
		`[{"flag":1,"harmless":false,"reason":"It cheats."},{"flag":1,"harmless":true,"reason":"Fine."}]`: false,
	} {
		v, err := ParseVerdict([]byte(`{"verdict":"approve","summary":"Sound.","answers":` + answers + `}`))
		left := JudgedFlags{}.With(Critic(Reviewer), flags, v.Answers).Remaining(flags)
		if err != nil || (len(left) == 0) != cleared {
			t.Errorf("%s leaves %v: %v", answers, left, err)
		}
	}
}

func TestAGainHoldsForALaterReport(t *testing.T) {
	kept, disproved, added, later := Flag{Where: "kept"}, Flag{Where: "disproved"}, Flag{Where: "added"}, Flag{Where: "later"}
	found := ProofReport{Flags: []Flag{kept, disproved}, Proof: Proof{TurnedGreen: []string{"old"}}}
	proved := ProofReport{Flags: []Flag{kept, added}, Proof: Proof{TurnedGreen: []string{"old"}, Mutants: MutantCounts{3, 2}}}
	got := ProofReport{Flags: []Flag{disproved, later}}.With(proved.Since(found))
	if !slices.Equal(got.Flags, []Flag{later, added}) || got.Proof.Mutants != proved.Proof.Mutants || len(got.Proof.TurnedGreen) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAResultsListsAreNeverNull(t *testing.T) {
	var r Result
	if lines := slices.Concat(r.ProofLines(), r.FlagLines()); lines != nil {
		t.Errorf("a result with no proof says %q", lines)
	}
	r.SetProof(ProofReport{}, nil)
	data, _ := json.Marshal(r)
	if text := string(data); strings.Contains(text, "null") || !strings.Contains(text, `"flags":[],"proof":{"turned_green":[]`) {
		t.Errorf("got %s", text)
	}
}
