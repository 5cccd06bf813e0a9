package gitea

import (
	"slices"
	"testing"
	"time"

	"github.com/belay/belay/internal/forge"
)

var labelled = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestEditorsSince(t *testing.T) {
	for name, want := range map[string][]forge.User{
		`<strong>ann</strong> edited <relative-time datetime="2026-03-01T12:00:00Z">`:                 {{Login: "ann"}},
		`<strong>a.b (Full Name)</strong> bearbeitet <relative-time datetime="2026-03-02T00:00:00Z">`: {{Login: "a.b"}},
		`<strong>ann</strong> edited <relative-time datetime="2026-03-01T12:30:00+01:00">`:            nil,
		`<strong>ann</strong> edited <relative-time datetime="lately">`:                               {{Login: "ann"}},
		`another layout`: {{}},
	} {
		if got := editorsSince([]revision{{name, 2}, {"the first text", 1}}, labelled); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func FuzzEditorsSince(f *testing.F) {
	f.Add(`<strong>ann</strong> edited <relative-time datetime="2026-03-01T12:00:00Z">`)
	f.Fuzz(func(t *testing.T, name string) {
		if got := editorsSince([]revision{{name, 1}, {name, 2}}, time.Time{}.AddDate(-2, 0, 0)); len(got) != 1 {
			t.Errorf("an edit has the editors %+v", got)
		}
	})
}
