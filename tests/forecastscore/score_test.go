package main

import "testing"

func TestForecastUsesOnlyEarlierSteps(t *testing.T) {
	scores := tally{}
	scores.replay([]step{{"read", 3600, 1000}, {"read", 400, 2000}, {"run", 0, 2200}, {"run", 0, 0}})
	for m, want := range map[method][2]float64{
		product: {100, 500}, informed: {0, 0}, fixed: {100, 400}, repeat: {-1000, 800}, flat: {-1000, -200},
	} {
		if got := scores[m]; len(got) != 2 || [2]float64{got[0].by, got[1].by} != want {
			t.Errorf("%s missed by %v, want %v", m, got, want)
		}
	}
}
