package git

import (
	"strings"
	"testing"
)

func TestTheWorkOfAMergeLeavesOutWhatCameInCleanly(t *testing.T) {
	f := newFixture(t, standard+`git checkout -qb side; echo side >b.txt; touch theirs; save
		git checkout -q main; echo main >b.txt; save
		g merge -q side >/dev/null || true; echo both >b.txt; touch mine; save`)
	tip, merge := f.resolve("HEAD~"), f.resolve("HEAD")

	before, err := f.repo.BeforeWork(t.Context(), tip, merge)
	f.ok(err)
	files, _, err := f.repo.FileStats(t.Context(), before, merge)
	f.ok(err)
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	f.equal(strings.Join(paths, " "), "b.txt mine")

	before, err = f.repo.BeforeWork(t.Context(), f.resolve("HEAD~2"), tip)
	f.ok(err)
	f.equal(before, f.resolve("HEAD~2"))
}
