package guard

import (
	"maps"
	"strings"
	"testing"
)

// FuzzReaders requires steady readings, since the guard takes any difference
// between two of them for an edit.
func FuzzReaders(f *testing.F) {
	for _, files := range []map[string]string{samples, configured} {
		for name, text := range files {
			f.Add(name, text)
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		line, last := 1, 1+strings.Count(text, "\n")
		for _, token := range lex(name, []byte(text)) {
			if token.text == "" || token.line < line || token.line > last {
				t.Fatalf("%+v follows line %d of %d", token, line, last)
			}
			line = token.line
		}
		if first, again := settingsOf(name, []byte(text)), settingsOf(name, []byte(text)); !maps.Equal(first, again) {
			t.Errorf("read %v, then %v", first, again)
		}
		same := Edit{Path: name, Before: []byte(text), After: []byte(text)}
		if problem := makefileProblem(same, []string{"test"}) + scriptProblem(same); problem != "" {
			t.Errorf("no change is objected to: %s", problem)
		}
	})
}
