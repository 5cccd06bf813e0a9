package bisect

import (
	"errors"
	"slices"
	"testing"
)

func TestBoundary(t *testing.T) {
	outcomes := map[byte]Outcome{'g': Good, 'b': Bad, '?': Unknown}
	for history, want := range map[string][2]int{
		"gb": {0, 1}, "gggggbb": {4, 5}, "gbbbbbb": {0, 1}, "gg??bb": {1, 4}, "g???b": {0, 4}, "g?g?gb?b": {4, 5},
	} {
		good, bad, err := Boundary(0, len(history)-1, func(i int) (Outcome, error) { return outcomes[history[i]], nil })
		if got := [2]int{good, bad}; got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", history, got, err, want)
		}
	}
}

func upTo(n int) []int {
	parts := make([]int, n)
	for i := range parts {
		parts[i] = i
	}
	return parts
}

// change is bad with its cause, and builds only if each part has the one it needs.
func change(cause int, needs map[int]int, probes *int) func([]int) (Outcome, error) {
	return func(applied []int) (Outcome, error) {
		*probes++
		for part, needed := range needs {
			if slices.Contains(applied, part) && !slices.Contains(applied, needed) {
				return Unknown, nil
			}
		}
		if slices.Contains(applied, cause) {
			return Bad, nil
		}
		return Good, nil
	}
}

func TestIsolateHalves(t *testing.T) {
	for cause := range 64 {
		probes := 0
		split, err := Isolate(upTo(64), change(cause, nil, &probes))
		if err != nil || !slices.Equal(split.Suspects, []int{cause}) || probes != 6 {
			t.Errorf("cause %d: %v, %v after %d probes", cause, split.Suspects, err, probes)
		}
	}
}

func TestIsolateClearsWhatTheCauseNeeds(t *testing.T) {
	for cause := range 10 {
		for needed := range 10 {
			split, _ := Isolate(upTo(10), change(cause, map[int]int{cause: needed}, new(int)))
			if !slices.Equal(split.Suspects, []int{cause}) {
				t.Errorf("%d needs %d: %v", cause, needed, split.Suspects)
			}
		}
	}
}

func TestIsolateKeepsWhatCannotBeParted(t *testing.T) {
	split, _ := Isolate(upTo(10), change(2, map[int]int{2: 7, 7: 2}, new(int)))
	if !slices.Equal(split.Suspects, []int{2, 7}) {
		t.Errorf("got %v", split.Suspects)
	}
}

func TestIsolateReturnsItsProgressWithAnError(t *testing.T) {
	probes, late := 0, errors.New("late")
	probe := change(5, nil, &probes)
	split, err := Isolate(upTo(8), func(applied []int) (Outcome, error) {
		if probes == 1 {
			return Unknown, late
		}
		return probe(applied)
	})
	if !errors.Is(err, late) || !slices.Equal(split.Suspects, []int{4, 5, 6, 7}) {
		t.Errorf("got %v, %v", split.Suspects, err)
	}
}

func TestHunks(t *testing.T) {
	const old = "a\nb\nc\nd\ne"
	hunks := Hunks("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -0,0 +1,2 @@\n+@@ x\n+y\n@@ -2 +3,0 @@ a\n-b\n" +
		"@@ -5 +6 @@ d\n-e\n\\ No newline at end of file\n+E\n")
	if len(hunks) != 3 {
		t.Fatalf("got %+v", hunks)
	}
	for want, some := range map[string][]Hunk{
		old: nil, "a\nc\nd\ne": hunks[1:2], "@@ x\ny\na\nb\nc\nd\nE\n": {hunks[2], hunks[0]}, "@@ x\ny\na\nc\nd\nE\n": hunks,
	} {
		if got := Apply(old, some); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for line, want := range map[int]int{1: 3, 2: 3, 3: 4, 5: 6} {
		if got := Follow(line, hunks); got != want {
			t.Errorf("line %d moved to %d, want %d", line, got, want)
		}
	}
}
