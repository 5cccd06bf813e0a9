package search

import (
	"math"
	"slices"
	"strings"
)

// A score is a sum of evidence, in which a word that only one lesson has, once
// in its body, counts 1.
const (
	baseFloor = 1.3
	// A hit must reach this share of the best score.
	shareOfBest = 0.4

	inTitle     = 1.15 // or in its paths
	repeated    = 1.1
	everydayUse = 0.3
	// firstWord discounts the strongest match, since one word in common is mostly chance.
	firstWord = 0.5
	// typicalTerms is the length of a lesson beyond which its words count for less.
	typicalTerms = 60
	// passageTerms is how much of a task is weighed at once. A long task has most
	// words somewhere, but has a lesson's words together only if it is about it.
	passageTerms = 48
)

// rarity is 1 for what one doc has, and falls towards 0 for what all have. The
// base counts as larger than it is, so that a few docs prove little.
func rarity(docs, size int) float64 {
	const unseen = 20
	n := float64(size + unseen)
	return math.Log(n/float64(max(docs, 1))) / math.Log(n)
}

// weight is what a term tells, given how many docs have it.
func weight(term string, docs, size int) float64 {
	if everyday[term] {
		return everydayUse * rarity(docs, size)
	}
	return rarity(docs, size)
}

// floor is the score that chance rarely reaches. Chance does better with more
// words to match.
func floor(terms int) float64 {
	const ordinary, growth = 12, 0.2
	return baseFloor * (1 + growth*math.Log(float64(max(terms, ordinary))/ordinary))
}

// passages cuts terms into runs that overlap by half, each without repeats.
func passages(terms []string) (all [][]string) {
	for start := 0; start == 0 || start+passageTerms/2 < len(terms); start += passageTerms / 2 {
		all = append(all, distinct(terms[start:min(start+passageTerms, len(terms))]))
	}
	return all
}

func distinct(terms []string) []string { return slices.Compact(slices.Sorted(slices.Values(terms))) }

// profile says how much a doc is about each of its terms.
type profile map[string]float64

func profileOf(title, body, paths string) profile {
	words := strings.Fields(body)
	once := math.Sqrt(typicalTerms / float64(max(len(words), typicalTerms)))
	p := make(profile, len(words))
	for _, term := range words {
		if p[term] == 0 {
			p[term] = once
		} else {
			p[term] = once * repeated
		}
	}
	for term := range strings.FieldsSeq(title + " " + paths) {
		p[term] = inTitle
	}
	return p
}

// score is the evidence in the passage that has most.
func (p profile) score(passages [][]string, weights map[string]float64) (best float64) {
	for _, passage := range passages {
		sum, top := 0.0, 0.0
		for _, term := range passage {
			if about := p[term]; about > 0 {
				sum += about * weights[term]
				top = max(top, about*weights[term])
			}
		}
		best = max(best, sum-(1-firstWord)*top)
	}
	return best
}
