package workspace

import (
	"strings"
	"testing"
)

func TestRewriteAndPatch(t *testing.T) {
	f := newFixture(t, standard+`printf 'a\nb\nc\n' | tee '*.sh' >other.sh; chmod +x '*.sh'; save`)
	base := f.resolve("HEAD")
	contents := map[string]string{"*.sh": "A\nb\nC\n", "other.sh": ""}
	commit, err := f.repo.Rewrite(t.Context(), base, contents)
	f.ok(err)
	again, err := f.repo.Rewrite(t.Context(), base, contents)
	f.ok(err)
	f.equal(again, commit)

	patch, err := f.repo.Patch(t.Context(), base, commit, "*.sh")
	f.ok(err)
	if strings.Count(patch, "\n@@ ") != 2 || strings.Contains(patch, "other.sh") || strings.Contains(patch, "new mode") {
		t.Errorf("got %s", patch)
	}
	_, err = f.repo.Rewrite(t.Context(), base, map[string]string{"absent": ""})
	f.refused(err, "lacks 1")
}
