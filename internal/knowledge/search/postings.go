package search

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxPostings is how many docs are read for one term, the latest first. A term
// that more have tells little, and reading them all would take most of the time.
const maxPostings = 200

// postings returns the docs that have each of the terms.
func postings(ctx context.Context, tx *sql.Tx, terms []string) (map[string][]docID, error) {
	return lookUp(ctx, tx, terms,
		`SELECT rowid AS id FROM terms WHERE terms MATCH '"' || wanted.value || '"' ORDER BY rowid DESC LIMIT ?2`, maxPostings)
}

// frequency is how many docs have a term, given its postings. Where those were
// cut short, it goes by how close together they lie.
func frequency(docs []docID, size int) int {
	if len(docs) < maxPostings {
		return len(docs)
	}
	span := int(slices.Max(docs)-slices.Min(docs)) + 1
	return max(len(docs), len(docs)*size/span)
}

// lookUp runs a query for ids once for each value, which the query knows as
// wanted.value; arg is its ?2. The ids come joined, as a row costs more than its id.
func lookUp(ctx context.Context, tx *sql.Tx, values []string, query string, arg any) (map[string][]docID, error) {
	found := map[string][]docID{}
	query = "SELECT wanted.value, (SELECT group_concat(id) FROM (" + query + ")) FROM json_each(?1) AS wanted"
	err := eachRow(ctx, tx, query, []any{array(values), arg}, func(rows *sql.Rows) error {
		var value string
		var joined sql.NullString
		if err := rows.Scan(&value, &joined); err != nil || !joined.Valid {
			return err
		}
		var ids []docID
		for field := range strings.SplitSeq(joined.String, ",") {
			id, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return fmt.Errorf("%w: %w", errUnusable, err)
			}
			ids = append(ids, docID(id))
		}
		found[value] = ids
		return nil
	})
	return found, err
}

// roughScores weighs each doc's best passage by the postings alone, to choose
// the docs that are worth reading.
func roughScores(passages [][]string, found map[string][]docID, weights map[string]float64) map[docID]float64 {
	best, sums := map[docID]float64{}, map[docID]float64{}
	for _, passage := range passages {
		clear(sums)
		for _, term := range passage {
			// Across many passages, common terms cost the most and decide nothing.
			if docs, w := found[term], weights[term]; len(docs) < maxPostings || len(passages) < 8 {
				for _, id := range docs {
					sums[id] += w
				}
			}
		}
		for id, sum := range sums {
			best[id] = max(best[id], sum)
		}
	}
	return best
}

// leaders returns the n docs that score highest, best first.
func leaders(scores map[docID]float64, n int) []docID {
	type entry struct {
		id    docID
		score float64
	}
	entries := make([]entry, 0, len(scores))
	for id, score := range scores {
		entries = append(entries, entry{id, score})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id)) })
	ids := make([]docID, min(n, len(entries)))
	for i := range ids {
		ids[i] = entries[i].id
	}
	return ids
}
