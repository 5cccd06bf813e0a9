package knowledge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestALessonsKeysMayHaveAnyLetterCase(t *testing.T) {
	want, err := Parse([]byte("---\ntitle: Run make\npaths: [db/A.sql]\nkeywords: кэш\n---\nIt is generated.\n"))
	if err != nil || len(want.Paths) != 1 {
		t.Fatal(want, err)
	}
	got, err := Parse([]byte("\ufeff---\r\nTitle: Run make\r\nPATHS: [db/A.sql]\r\nKeywords: кэш\r\n---\r\nIt is generated.\r\n"))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for front, want := range map[string]string{"title: A\nTitle: B": "line 3", "Shown: 3": `only Belay sets "shown"`} {
		if _, err := Parse([]byte("---\n" + front + "\n---\nText.")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", front, err, want)
		}
	}
}
