// Package bisect finds the step of a history, and the part of a change, that
// brings a failure in. It runs nothing itself: the caller's probe does.
package bisect

import "slices"

// Outcome is what a probe says of one version.
type Outcome int

// The outcomes. Unknown is a version that does not build, or fails in another way.
const (
	Unknown Outcome = iota
	Good
	Bad
)

// Boundary narrows the steps between a good version and a later bad one. The two
// that it returns have only unknown versions between them, or on an error are the
// closest so far.
func Boundary(good, bad int, probe func(version int) (Outcome, error)) (lastGood, firstBad int, err error) {
	var open []int
	for version := good + 1; version < bad; version++ {
		open = append(open, version)
	}
	for len(open) > 0 {
		middle := len(open) / 2
		outcome, err := probe(open[middle])
		switch {
		case err != nil:
			return good, bad, err
		case outcome == Good:
			good, open = open[middle], open[middle+1:]
		case outcome == Bad:
			bad, open = open[middle], open[:middle]
		default:
			open = slices.Delete(open, middle, middle+1)
		}
	}
	return good, bad, nil
}

// Split is a cause in its setting: the version with the Harmless parts of a
// change is good, and it turns bad when the Suspects are added.
type Split[T any] struct{ Harmless, Suspects []T }

// Isolate narrows a change, good with none of its parts and bad with all, until
// no single suspect can be cleared. It is delta debugging that works from both
// ends, so parts that the cause merely needs in order to build end up harmless.
// On an error it returns the split so far.
func Isolate[T any](parts []T, probe func(applied []T) (Outcome, error)) (Split[T], error) {
	split := Split[T]{Suspects: parts}
	// Each pass either clears a suspect or halves the size of the groups.
	for groups := 2; len(split.Suspects) > 1; {
		size := (len(split.Suspects) + groups - 1) / groups
		next, err := split.step(size, probe)
		switch left := len(next.Suspects); {
		case err != nil:
			return split, err
		case left < len(split.Suspects):
			split, groups = next, max((left+size-1)/size, 2)
		case size == 1:
			return split, nil
		default:
			groups *= 2
		}
	}
	return split, nil
}

// step tries each group of suspects alone, and then all but that group, until
// an answer clears some.
func (s Split[T]) step(size int, probe func([]T) (Outcome, error)) (Split[T], error) {
	for start := 0; start < len(s.Suspects); start += size {
		end := min(start+size, len(s.Suspects))
		group, rest := s.Suspects[start:end], slices.Concat(s.Suspects[:start], s.Suspects[end:])
		for _, halves := range [][2][]T{{group, rest}, {rest, group}} {
			applied := slices.Concat(s.Harmless, halves[0])
			switch outcome, err := probe(applied); {
			case err != nil:
				return s, err
			case outcome == Bad:
				return Split[T]{s.Harmless, halves[0]}, nil
			case outcome == Good:
				return Split[T]{applied, halves[1]}, nil
			}
		}
		if len(s.Suspects) <= 2*size {
			break // the second of two groups is the rest of the first
		}
	}
	return s, nil
}
